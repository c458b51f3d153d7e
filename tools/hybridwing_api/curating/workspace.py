"""A folder of photos, the folder of results that goes with it, and what the curator has chosen."""

import datetime
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BaseModel, Field

from hybridwing.errors import HybridwingError
from hybridwing_api.screening.listing import name_photos
from hybridwing_api.screening.saved_report import SavedReport
from hybridwing_api.splitting.drawers import without_cut_drawers
from hybridwing_collection.origins import CROPS
from hybridwing_io.bookkeeping import open_bookkeeping
from hybridwing_io.files import file_identity, size_and_time, write_text
from hybridwing_io.locks import holding
from hybridwing_io.outputs import OutputError, require_writable
from hybridwing_io.pages import to_json

RESULTS, BUILT_IN = "hybridwing-results", "built-in"
SUBFOLDERS = "."  # As a table: the names of the photos' own folders.
ModelName = Annotated[str, Field(pattern=rf"^({BUILT_IN}|taught-\d+)$")]
Step = Literal["choose", "screen", "review", "teach", "measure"]


class Job(BaseModel):
    """Commands that were asked for, of which some may be done."""

    name: Literal["screen", "split", "teach", "measure"]
    model: ModelName  # The one that it screens with, and may first teach.
    done: int = 0


class Settings(BaseModel, validate_assignment=True):
    """All that app.json holds."""

    format: Literal[1] = 1
    table: str = ""  # Relative to the photos if it lies among them.
    columns: dict[str, list[str]] = {}
    other_columns: dict[str, dict[str, list[str]]] = {}  # Those of tables that she has tried.
    matches: dict[str, str] = {}  # The photo that was chosen for a name that found none.
    all_drawers: bool = False
    among: list[str] = []
    pure: list[str] = []
    along: str = ""
    learn: dict[str, str] = {}
    between: list[str] = []
    view: str = ""
    ruler: bool = False
    pixels_per_mm: str = ""
    model: ModelName = BUILT_IN
    candidate: ModelName | None = None  # Just taught, and neither kept nor turned down.
    step: Step = "choose"
    job: Job | None = None
    orphans: list[str] = []  # The photos of decisions that have none now.
    retouched: list[str] = []  # Those that had changed at the last look, and kept their decisions.
    outcomes: dict[str, dict[str, Any]] = {}  # What a command last returned, by `Call.key`.


def short_hash(*parts: object) -> str:
    """A name for these values."""
    return hashlib.sha256(os.fsencode(repr(parts))).hexdigest()[:12]


def own_folder() -> Path:
    """For the sample, and for results that can't lie with their photos."""
    return platformdirs.user_documents_path() / "hybridwing"


def _results_folder(photos: Path) -> Path:
    elsewhere = own_folder() / f"{photos.name}-{short_hash(str(photos))}"
    with suppress(OutputError):
        if not (photos / RESULTS).exists():
            require_writable(photos)
        if not elsewhere.exists():
            return photos / RESULTS
    return elsewhere


def place_among_earlier(results: Path, path: Path) -> Path:
    """Where a file or folder of the results is kept once it is superseded."""
    (results / "earlier").mkdir(exist_ok=True)
    name = " ".join(path.relative_to(results).with_suffix("").parts)
    return results / f"earlier/{name} {datetime.datetime.now():%Y-%m-%d %H%M%S}{path.suffix}"


@functools.lru_cache(maxsize=3)
def _read_report(path: Path, _identity: str) -> SavedReport:
    return SavedReport(path)


class Workspace:
    """Nothing is written until she chooses something. All that lasts is on disk."""

    def __init__(self, photos: Path) -> None:
        self.photos = photos
        self.folder = folder = _results_folder(photos)
        self.decisions, self.cut = folder / "decisions.csv", folder / "cut"
        self.patterns, self._settings = folder / "patterns", folder / "app.json"
        self.look_for_photos()

    @property
    def sources(self) -> list[Path]:
        """The folders to search. Crops are found with the photos if the results lie there."""
        crops = self.cut / CROPS
        is_apart = crops.is_dir() and not crops.is_relative_to(self.photos)
        return [self.photos, *[crops] * is_apart]

    def look_for_photos(self) -> None:
        """Bring `named` up to date, with the photos that a command would read now."""
        named = without_cut_drawers(name_photos(self.sources))[0]
        stats = {name: size_and_time(path) for path, name in named.items()}
        self.named, self.paths = named, {name: path for path, name in named.items()}
        self.stats, self.listing = stats, short_hash(stats)

    @property
    def has_decisions(self) -> bool:
        """Whether there is a decisions.csv. One that was emptied is made again."""
        return size_and_time(self.decisions)[0] > 0

    def hidden(self, name: str) -> Path:
        """A file of the app's own."""
        return self.folder / f".{name}"

    def locked(self, name: str) -> AbstractContextManager[None]:
        """Waits for any other thread or app that holds this lock."""
        require_writable(self.folder)
        return holding(open_bookkeeping(self.folder) / f"app-{name}.lock", wait=True)

    @property
    def is_begun(self) -> bool:
        """Whether anything has been chosen."""
        return self._settings.exists()

    @property
    def settings(self) -> Settings:
        """As they are on disk."""
        if not self.is_begun:
            return Settings()
        try:
            return Settings.model_validate(json.loads(self._settings.read_bytes()))
        except ValueError:
            raise HybridwingError(
                f"{self._settings} is damaged, or from a later hybridwing. Move it away and choose "
                "your table again; your decisions are not in it"
            ) from None

    @contextmanager
    def changing(self) -> Iterator[Settings]:
        """Yields the settings, and saves them."""
        with self.locked("settings"):
            yield (settings := self.settings)
            write_text(self._settings, to_json(settings.model_dump()))

    def report_file(self, model: str) -> Path:
        """Each model has a folder, which holds its results."""
        return self.folder / model / "report.html"

    def report(self, model: str) -> SavedReport | None:
        """That of the last screening with this model."""
        path = self.report_file(model)
        return _read_report(path, file_identity(path)) if path.exists() else None

    def current_report(self) -> SavedReport:
        """That of the model in use."""
        if not (report := self.report(self.settings.model)):
            raise HybridwingError("screen the photos first")
        return report

    def count_new(self, model: str) -> int:
        """The photos that its last screening lacks."""
        report = self.report(model)
        return len(self.paths.keys() - (report.photos.keys() if report else ()))

    def models(self) -> list[str]:
        """Those that have screened the photos, oldest first."""
        taught = (path.parent.name for path in self.folder.glob("taught-*/report.html"))
        numbers = (name.removeprefix("taught-") for name in taught)
        return [BUILT_IN, *(f"taught-{n}" for n in sorted(filter(str.isdecimal, numbers), key=int))]

    def next_model(self) -> str:
        """A name for the one that is taught next."""
        last = self.models()[-1]
        return f"taught-{1 if last == BUILT_IN else int(last.removeprefix('taught-')) + 1}"
