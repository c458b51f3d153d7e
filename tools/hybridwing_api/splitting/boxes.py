"""boxes.csv, which grows from run to run. A crop's name keeps its specimen, since labels rely on it."""

import contextlib
from pathlib import Path

from hybridwing_api.splitting.names import stem_of_crop
from hybridwing_collection.origins import BOX_COLUMNS, CROPS, Crop, Origin, read_boxes
from hybridwing_io.outputs import Output, OutputError
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import TableError, same_text


def _key(stem: str) -> str:
    """Some file systems ignore case."""
    return same_text(stem).casefold()


class Boxes:
    """The crops of a folder, by drawer."""

    def __init__(self, table: Output) -> None:
        self.table = table
        self._drawers: dict[str, dict[str, Crop]] = {}
        with contextlib.suppress(FileNotFoundError, TableError):  # --force may replace any file.
            for name, crop in read_boxes(table.path).items():
                self._drawers.setdefault(_key(crop.overview.stem), {})[name] = crop
        firsts = (next(iter(own.values())) for own in self._drawers.values())
        self._sources = {crop.source_checksum for crop in firsts}
        moved = (table.path.parent / CROPS).glob("*/**/*.jpg")
        self._moved = {_key(stem_of_crop(path.name)): path for path in moved}

    def has_source(self, mark: str) -> bool:
        """Whether an earlier run cut the photo that has this checksum."""
        return mark in self._sources

    def rename_sources(self, names: dict[str, list[str]]) -> None:
        """Given the names that some checksums' photos have now, so that a crop leads to its drawer."""
        for own in self._drawers.values():
            for name, crop in own.items():
                now = names.get(crop.source_checksum, [crop.origin.source])
                if Path(crop.origin.source).name not in [Path(each).name for each in now]:
                    own[name] = crop._replace(origin=crop.origin._replace(source=now[0]))

    def has_drawer(self, stem: str) -> bool:
        """Whether some crops' names begin so."""
        return _key(stem) in self._drawers

    def lists(self, picture: Path) -> bool:
        """Whether it is one of the crops or overviews."""
        if picture.parent.name != CROPS:
            return self.has_drawer(picture.stem)
        return same_text(picture.name) in self._drawers.get(_key(stem_of_crop(picture.name)), ())

    def require_unclaimed(self, source: str, stem: str, force: bool) -> None:
        """Stop if cutting this photo would give earlier crops' names to other specimens."""
        if moved := self._moved.get(_key(stem)):
            raise OutputError(
                f"{moved} is an earlier crop of a photo called {source}. "
                f"Rename the photo, choose another --out, or move such crops back into {CROPS}/"
            )
        if self.has_drawer(stem) and not force:
            raise OutputError(
                f"another photo called {source} was cut into {self.table.path.parent}, and its crops' "
                "names could pass to other specimens. Rename the photo, or choose another --out; "
                "or pass --force, and check any table that names those crops"
            )

    def forget(self, stem: str) -> None:
        """On disk at once: if this run is killed, the old boxes must not pass for the new crops'."""
        if self._drawers.pop(_key(stem), None):
            self.save()

    def add(self, crops: dict[Path, Origin], overview: Path, mark: str) -> None:
        """Take in one drawer's crops."""
        self._drawers[_key(overview.stem)] = {
            same_text(path.name): Crop(origin, overview, mark) for path, origin in crops.items()
        }

    def save(self) -> None:
        """Write the table."""
        rows = (
            [name, *crop.origin, crop.overview.name, crop.source_checksum]
            for own in self._drawers.values()
            for name, crop in own.items()
        )
        write_csv(self.table, BOX_COLUMNS, rows)
