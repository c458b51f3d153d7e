"""A saved report, read back so that the app can serve it a picture at a time. It needs no torch."""

import functools
import json
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from hybridwing.errors import HybridwingError
from hybridwing_collection.headers import COLUMNS_READ
from hybridwing_io.pages import render_page

TEMPLATES = Path(__file__).with_name("templates")
PAGE, SCRIPTS = TEMPLATES / "report.html", list(TEMPLATES.glob("*.js"))
_OPENING, _OPENED = b'<script id="', b'" type="application/json">'
_DATA = "about", "model", "specimens"


class SavedReport:
    """The blocks of JSON in a report's file. Those of pictures are nearly all of it, and come last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._blocks: dict[str, str] = {}
        for name, place in self._find_blocks():
            if name in _DATA:
                self._blocks[name] = self._read(place)
            if len(self._blocks) == len(_DATA):
                return
        raise HybridwingError(f"{path} is not a whole report; move it away, and screen again")

    def _find_blocks(self) -> Iterator[tuple[str, range]]:
        """Each one's id and bytes. It ends at the first `<`, which its JSON has as an escape."""
        with self.path.open("rb") as file:
            if not file.read(1):  # An empty file can't be mapped.
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as page:
                end = 0
                while (start := page.find(_OPENING, end)) >= 0:
                    opened, end = page.find(_OPENED, start), page.find(b"<", start + 1)
                    if not start < opened < end:
                        return
                    name = page[start + len(_OPENING) : opened].decode("ascii", "replace")
                    yield name, range(opened + len(_OPENED), end)

    def _read(self, place: range) -> str:
        with self.path.open("rb") as file:
            file.seek(place.start)
            return file.read(len(place)).decode("utf-8")

    @functools.cached_property
    def _places(self) -> dict[str, range]:
        return dict(self._find_blocks())

    @functools.cached_property
    def model(self) -> dict[str, Any]:
        """As `write_report` describes it."""
        return json.loads(self._blocks["model"])

    @functools.cached_property
    def specimens(self) -> list[dict[str, Any]]:
        """The cards."""
        return json.loads(self._blocks["specimens"])

    @functools.cached_property
    def photos(self) -> dict[str, dict[str, Any]]:
        """Each one's row, by its name."""
        return {photo["filename"]: photo for each in self.specimens for photo in each["photos"]}

    def pictures(self, name: str) -> dict[str, str]:
        """A photo's, as addresses."""
        return json.loads(self._read(self._places[f"pictures-{self.photos[name]['index']}"]))

    def with_record(self, record: dict[str, Any]) -> Iterator[bytes]:
        """The whole file, in pieces, with a newer table and decisions."""
        place = self._places["record"]
        with self.path.open("rb") as file:
            yield file.read(place.start) + htmlsafe_json_dumps(record).encode()
            file.seek(place.stop)
            yield from iter(lambda: file.read(2**20), b"")

    def served(self, disk: dict[str, Any]) -> str:
        """The page without its pictures, and with the decisions that are on `disk` now."""
        blocks = {name: Markup(text) for name, text in self._blocks.items()}
        blocks["disk"] = htmlsafe_json_dumps(disk)
        about = json.loads(self._blocks["about"])
        # The app shows the columns where they can be corrected.
        about["notes"] = [note for note in about["notes"] if not note.startswith(COLUMNS_READ)]
        return "".join(render_page(PAGE, SCRIPTS, about=about, model=self.model, blocks=blocks))
