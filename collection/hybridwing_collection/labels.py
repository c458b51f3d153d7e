"""What collections teach: the photos whose names can be relied on."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photos.files import RAW_SUFFIXES
from hybridwing_collection.matching import list_folder
from hybridwing_collection.names import Name, as_cross
from hybridwing_collection.record import (
    AT_ODDS,
    Collection,
    Entry,
    count_each,
    gather,
    suggest_names,
)
from hybridwing_collection.rows import ONLY_A_FORM, Row
from hybridwing_collection.sheets import read_each_sheet
from hybridwing_collection.specimens import group_photos, specimen_key
from hybridwing_collection.views import Spelling
from hybridwing_io.columns import Columns

Source = tuple[Path, Path]  # A table or a folder of folders, and the folder of its photos.


@dataclass(frozen=True)
class Label:
    """What one photo teaches."""

    filename: str
    hybrid: bool
    # One subspecies; or as many of a hybrid's two parents as are known, in sorted order.
    ancestry: tuple[str, ...]
    species: str = ""
    view: str = "dorsal"
    specimen: str = ""  # Equal for the photos of one butterfly, in whichever table they are.
    collection: str = ""
    fold: str = ""
    row: Row | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """The subspecies or cross, for people."""
        return str(Name(self.ancestry, hybrid=self.hybrid))

    @property
    def is_reviewed(self) -> bool:
        """Whether a reviewer decided that it is pure or a hybrid."""
        return bool(self.row and self.row.decision.decision)


@dataclass(frozen=True)
class Listing:
    """The photos that teach, the names of those that would but are missing, and `notes` on the rest."""

    labels: list[Label]
    paths: list[Path]
    missing: list[str]
    notes: list[str] = field(default_factory=list)


def _training_name(row: Row, known: Container[str]) -> tuple[Name, str]:
    """What a row teaches, and why not if it teaches nothing."""
    row = row.as_confirmed
    is_subspecies = row.doubt == ONLY_A_FORM and str(row.name) in known
    return row.name, "" if is_subspecies else row.doubt


def _in_table_order(collection: Collection) -> list[tuple[Entry, Row, Row]]:
    """Each listed photo, with its row and the one in force. A RAW file beside a photo adds nothing."""
    found = []
    for specimen in collection.specimens:
        entries = [collection.entries[place] for place in specimen.photos]
        readable = [entry for entry in entries if entry.path.suffix.lower() not in RAW_SUFFIXES]
        for entry in readable or entries:
            if entry.row:
                found.append((entry, entry.row, specimen.in_force(entry.row) or entry.row))
    return sorted(found, key=lambda each: each[1].number)


def _collection_name(table: Path, tables: Sequence[Path]) -> str:
    table = table.absolute()
    is_shared = sum(other.absolute().stem == table.stem for other in tables) > 1
    return f"{table.parent.name}/{table.stem}" if is_shared else table.stem


def _key_across_tables(row: Row, name: Name, first_names: dict[Hashable, str]) -> Hashable:
    """Tables that name no collection may be one collection's, such as dorsal.csv and ventral.csv.

    A number is one specimen across them, unless they give it different names. `first_names` holds
    those that the row's own table has given.
    """
    key = specimen_key(row)
    return key and (key, "" if key[0] else first_names.setdefault(key, str(name)))


def read_collections(sources: Sequence[Source], columns: Columns | None = None) -> list[Collection]:
    """Each table, joined to the photos of its folder."""
    sheets = read_each_sheet([table for table, _ in sources], columns=columns)
    return [
        gather(sheet, list_folder(images))
        for sheet, (_, images) in zip(sheets, sources, strict=True)
    ]


def list_photos(
    sources: Sequence[Source],
    known: Mapping[str, str] | None = None,
    columns: Columns | None = None,
) -> Listing:
    """Read the tables, and find their photos. None is opened.

    A model's `known` subspecies, each with its species or "", help to spot slips.
    """
    tables = [table for table, _ in sources]
    return list_labelled(tables, read_collections(sources, columns), known or {})


def list_labelled(
    tables: Sequence[Path],
    collections: Sequence[Collection],
    known: Mapping[str, str],
    spelling: Spelling | None = None,
) -> Listing:
    """What the collections of these tables teach."""
    labels, paths, keys = [], [], []
    missing: list[str] = []
    passed_over: dict[str, list[str]] = defaultdict(list)
    for table, collection in zip(tables, collections, strict=True):
        default_name = _collection_name(table, tables)
        first_names: dict[Hashable, str] = {}
        missing += dict.fromkeys(
            name for row, name in collection.missing if not _training_name(row, known)[1]
        )
        passed_over["Rows without a photo"] += collection.sheet.rows_without_filename()
        for entry, row, in_force in _in_table_order(collection):
            name, doubt = _training_name(in_force, known)
            if row.view and not entry.view:
                doubt = doubt or "the view is neither dorsal nor ventral"
            if doubt:
                passed_over[f"Photos passed over, as {doubt}"].append(entry.filename)
                continue
            view, group = entry.view or "dorsal", row.collection or default_name
            labels.append(
                Label(
                    entry.filename,
                    name.hybrid,
                    name.ancestry,
                    name.species,
                    view,
                    collection=group,
                    fold=row.fold,
                    row=row,
                )
            )
            paths.append(entry.path)
            keys.append(_key_across_tables(row, name, first_names))

    firsts = group_photos(paths, keys, [label.row for label in labels], spelling)
    species, listing = _species(labels), Listing([], [], missing)
    names = {*known, *(label.name for label in labels)}
    for label, path, first in zip(labels, paths, firsts, strict=True):
        usual = species.get(next(iter(label.ancestry), ""), "")
        if cause := _conflict(label, usual, names, known):
            passed_over[f"Photos passed over, as {cause}"].append(label.filename)
        else:
            listing.labels.append(
                replace(label, species=label.species or usual, specimen=str(first))
            )
            listing.paths.append(path)
    advice = " Two butterflies may share the number; if so, give each its own."
    notes = [line + advice * (AT_ODDS in line) for line in count_each(passed_over)]
    notes += suggest_names((name for label in labels for name in label.ancestry), known)
    notes += [note for collection in collections for note in collection.sheet.notes]
    if not (listing.labels or missing):
        raise HybridwingError(
            " ".join([f"no photo of {tables[0]} has a name to learn from.", *notes])
        )
    return replace(listing, notes=notes)


def _conflict(label: Label, usual_species: str, names: set[str], known: Mapping[str, str]) -> str:
    """Why a pure name can't be relied on beside the others; empty if it can."""
    if label.hybrid:
        return ""
    if label.name not in known and as_cross(label.name, names):
        return "the name may be a cross"
    # An epithet that two species share would merge them.
    if label.species and known.get(label.name, "") not in ("", label.species):
        return f"the model knows {label.name} as a subspecies of H. {known[label.name]}"
    if label.species and label.species != usual_species:
        return "other rows give that name to another species"
    return ""


def _species(labels: list[Label]) -> dict[str, str]:
    """Each subspecies' species, where most of the rows that give one agree."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for label in labels:
        if label.species and not label.hybrid:
            counts[label.name][label.species] += 1
    return {
        name: species
        for name, votes in counts.items()
        for species, count in votes.most_common(1)
        if 2 * count > votes.total()
    }
