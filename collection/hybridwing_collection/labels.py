"""The training table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_collection import challenge_tables
from hybridwing_collection.matching import locate
from hybridwing_collection.names import ALIASES, read_taxon, read_view, split_cross
from hybridwing_io.tables import Table, TableError, read_table

PARENT_COLUMNS = ("parent_subspecies_1", "parent_subspecies_2")
_OPTIONAL = [*PARENT_COLUMNS, "species", "view", "specimen", "collection", "fold"]


@dataclass(frozen=True)
class Label:
    """What a table says of one photo."""

    filename: str
    hybrid: bool
    # One subspecies; or as many of a hybrid's two parents as are known, in sorted order.
    ancestry: tuple[str, ...]
    species: str = ""
    view: str = "dorsal"
    specimen: str = ""
    collection: str = ""
    fold: str = ""

    @property
    def name(self) -> str:
        """The subspecies or cross, for people."""
        return " x ".join([*self.ancestry, "?", "?"][: 1 + self.hybrid])


def _read(path: Path, pure_by_default: bool) -> tuple[Table, list[bool]]:
    """The decided rows, and which of them are hybrids."""
    required = ["filename", "subspecies", *([] if pure_by_default else ["hybrid_stat"])]
    table = read_table(
        path, required, ["hybrid_stat", *_OPTIONAL, *challenge_tables.COLUMNS], ALIASES
    )
    if "hybrid_stat" not in table.columns:
        return table, [len(split_cross(name)) > 1 for name in table.names("subspecies")]
    table = table.without([status == "unsure" for status in table.labels("hybrid_stat")])
    if not table.rows:
        raise TableError(f"{path}: every row is unsure")
    return table, table.hybrid_flags()


def _ancestry(table: Table, index: int, hybrid: bool, named: str, parents: list[str]) -> set[str]:
    """A row's subspecies or parents, as they are written."""
    written, known = (
        split_cross(named),
        {name for cell in parents for name in split_cross(cell)} - {""},
    )
    if not hybrid:
        if len(written) > 1 or len(known) > 1:
            raise table.error(index, "a non-hybrid has two different parents")
        if not written[0] or re.search(r"\?|^(cf|nr|aff)\b", written[0]):
            raise table.error(
                index, "a non-hybrid needs a subspecies that is known; name it, or delete the row"
            )
        return {written[0]}
    if all(parents) and len(known) == 1:
        raise table.error(
            index, f"a hybrid needs two different parents in {' and '.join(PARENT_COLUMNS)}"
        )
    if len(written) > 1 and len(known) == 2 and set(written) - {""} - known:
        raise table.error(index, f"the subspecies {named!r} contradicts the parents' columns")
    ancestry = known if len(known) == 2 else known | set(written) - {"", "hybrid"}
    if len(ancestry) > 2:
        raise table.error(index, f"a hybrid has two parents, not {len(ancestry)}")
    return ancestry


def read_labels(path: Path, *, pure_by_default: bool = False) -> list[Label]:
    """The rows of a training table, less any that are `unsure`. docs/formats.md describes its columns."""
    table, flags = _read(path, pure_by_default)
    cells = zip(flags, *map(table.names, ("subspecies", *PARENT_COLUMNS)), strict=True)
    ancestries = [
        _ancestry(table, index, hybrid, named, parents)
        for index, (hybrid, named, *parents) in enumerate(cells)
    ]
    codes = challenge_tables.subspecies_codes(table, ancestries)
    species, views = table.names("species"), table.names("view")
    implied_views = challenge_tables.implied_views(table)
    specimens, folds = table.names("specimen"), table.labels("fold")
    collections = table.optional("collection")

    labels = []
    for index, filename in enumerate(table.filenames()):
        taxa = [read_taxon(codes.get(name, name)) for name in sorted(ancestries[index])]
        implied = next((taxon.species for taxon in taxa if taxon.species), "")
        view = read_view(views[index] or implied_views[index] or "dorsal")
        if view is None:
            raise table.error(index, f"view is {views[index]!r}; write dorsal or ventral")
        labels.append(
            Label(
                filename,
                flags[index],
                tuple(sorted({taxon.epithet for taxon in taxa})),
                read_taxon(species[index]).epithet or implied,
                view,
                specimens[index],
                collections[index] or path.stem,
                folds[index],
            )
        )
    return labels


Source = tuple[Path, Path]  # A table, and the folder of its photos.


@dataclass(frozen=True)
class Listing:
    """The tables' rows that have a photo, and the names of those that don't."""

    labels: list[Label]
    paths: list[Path]
    missing: list[str]


def list_photos(sources: Sequence[Source]) -> Listing:
    """Read the tables, and find their photos. None is opened."""
    labels, paths, missing = [], [], []
    for table, images in sources:
        rows = read_labels(table)
        if sum(other.stem == table.stem for other, _ in sources) > 1:
            named = f"{table.absolute().parent.name}/{table.stem}"
            rows = [
                replace(row, collection=named) if row.collection == table.stem else row
                for row in rows
            ]
        for label, path in zip(rows, locate([row.filename for row in rows], images), strict=True):
            if path:
                labels.append(label)
                paths.append(path)
            else:
                missing.append(label.filename)
    return Listing(_with_species(labels), paths, missing)


def _with_species(labels: list[Label]) -> list[Label]:
    """Fill in the species from other rows. An epithet that two species share would merge them."""
    species: dict[str, str] = {}
    for label in labels:
        for name in label.ancestry if label.species and not label.hybrid else ():
            if species.setdefault(name, label.species) != label.species:
                raise HybridwingError(
                    f"{label.filename}: {name} is a subspecies of {label.species} here, and of "
                    f"{species[name]} elsewhere; give the two different names"
                )
    return [
        replace(label, species=label.species or species.get(next(iter(label.ancestry), ""), ""))
        for label in labels
    ]
