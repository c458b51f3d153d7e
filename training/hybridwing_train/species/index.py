"""Listing a species collection and splitting it. Nothing here opens a photo."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing.photos.files import find_photos
from hybridwing_collection.record import count_each
from hybridwing_collection.sheets import is_folder
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike
from hybridwing_io.tables import TableError, clean_label, column_key, is_name, read_table
from hybridwing_train.data.sampling import hold_out
from hybridwing_train.engine.run_formats import RunFormat

PARTS = ("train", "validation", "test")
SPLIT_FILE = "split.csv"


@dataclass(frozen=True)
class SpeciesListing:
    """Photos and their species."""

    paths: list[Path]
    species: list[str]
    missing: list[str]  # Names in a table that match no file.
    notes: list[str] = field(default_factory=list)

    def without_rare(self, min_photos: int) -> tuple["SpeciesListing", dict[str, int]]:
        """The collection less its rare species, and how many photos each of those has."""
        counts = sorted(Counter(self.species).items())
        rare = {name: count for name, count in counts if count < min_photos}
        kept = [row for row, name in enumerate(self.species) if name not in rare]
        paths, species = [self.paths[row] for row in kept], [self.species[row] for row in kept]
        return replace(self, paths=paths, species=species), rare


def _one_spelling(names: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    spelling = {
        name: first.setdefault(clean_label(name), " ".join(name.split()))
        for name in dict.fromkeys(names)
    }
    return [spelling[name] for name in names]


def index_collection(
    source: Path,
    images: PathLike | None = None,
    columns: Columns | None = None,
    rules: RunFormat | None = None,
) -> SpeciesListing:
    """From a folder that holds a folder per species, or from a table of filename and species."""
    if is_folder(source):
        if columns:
            raise HybridwingError(f"--column needs a table, and {source} is a folder")
        if images is not None and Path(images).resolve() != source.resolve():
            raise HybridwingError(f"--images needs a table, and {source} is a folder of photos")
        photos = (path for path in find_photos([source]) if path.parent != source)
        found = [(path, path.relative_to(source).parts[0]) for path in photos]
        if not found:
            raise HybridwingError(f"{source} needs a folder of photos for each species")
        return SpeciesListing(
            [path for path, _ in found], _one_spelling([name for _, name in found]), []
        )

    folder = source.parent if images is None else Path(images)
    record, passed_over = (rules or RunFormat()).read_collection((source, folder), columns), []
    sheet, column = record.sheet, record.sheet.places.get("species")
    # An epithet alone would merge the species of two genera.
    if column is None or not (
        "species" in sheet.choices or column_key(sheet.header[column]).endswith("species")
    ):
        raise TableError(
            f"{source}: the header has no column named species; give --column species=HEADER"
        )
    listed = [(entry.row, entry) for entry in record.entries if entry.row and entry.filename]
    named = []
    for row, entry in sorted(listed, key=lambda each: each[0].number):
        if len({clean_label(each.cells[column]) for each in entry.rows}) > 1:
            raise TableError(
                f"{source}, row {row.number}: another row gives {entry.filename} another species"
            )
        if is_name(clean_label(row.cells[column])):
            named.append((entry.path, row.cells[column]))
        else:
            passed_over.append(entry.filename)
    return SpeciesListing(
        [path for path, _ in named],
        _one_spelling([name for _, name in named]),
        [name for _, name in record.missing],
        count_each({"Photos passed over, as no species is named": passed_over}) + sheet.notes,
    )


def split(
    labels: np.ndarray, digests: Sequence[str], test: float, validation: float, seed: int
) -> np.ndarray:
    """An index into PARTS for each photo, by species. Copies of a photo all go to one part."""
    _, firsts, original = np.unique(digests, return_index=True, return_inverse=True)
    parts = np.where(hold_out(labels[firsts], test, seed), 2, 0)
    rest = np.nonzero(parts == 0)[0]
    parts[rest[hold_out(labels[firsts][rest], validation, seed + 1)]] = 1
    return parts[original]


def read_inputs(
    source: Path,
    images: PathLike | None,
    groups: PathLike | None,
    columns: Columns | None,
    rules: RunFormat | None = None,
) -> tuple[SpeciesListing, dict[str, str]]:
    """The collection, and group names by cleaned species name. `columns` is for both tables."""
    own = dict(columns or {})
    roles = [role for role in own if groups and (column_key(role) == "group" or is_folder(source))]
    names = _read_groups(groups, {role: own.pop(role) for role in roles}) if groups else {}
    return index_collection(source, images, own, rules), names


def _read_groups(path: PathLike, columns: Columns) -> dict[str, str]:
    table = read_table(Path(path), ["species", "group"], columns=columns)
    groups: dict[str, str] = {}
    for index, (species, group) in enumerate(
        zip(table.labels("species"), _one_spelling(table.columns["group"]), strict=True)
    ):
        if not species:
            raise table.error(index, "the species is empty")
        if groups.setdefault(species, group) != group:
            raise table.error(index, f"{species} is already in the group {groups[species]}")
    return groups
