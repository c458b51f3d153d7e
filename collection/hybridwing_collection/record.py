"""A collection: photos, grouped into specimens, with their names, the user's columns and decisions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hybridwing_collection.decisions import are_at_odds
from hybridwing_collection.identities import Identities
from hybridwing_collection.matching import match, raw_twins
from hybridwing_collection.names import as_cross, near_miss
from hybridwing_collection.numbers import find_by_number, require_no_rival
from hybridwing_collection.origins import find_crops
from hybridwing_collection.paths import is_address, is_photo_name
from hybridwing_collection.rows import Row, Sheet
from hybridwing_collection.specimens import group_photos, specimen_key, views_by_name
from hybridwing_collection.views import Spelling, read_view, split_view
from hybridwing_io.tables import TableError
from hybridwing_io.tables import count_each as count_each

AT_ODDS = "the specimen's rows have different decisions"
Wanted = dict[Row, list[str]]  # The names of each row's photos.
Found = dict[tuple[Row, str], list[Path]]
Finder = Callable[[Sheet, Wanted, Sequence[Path]], tuple[Found, list[str]]]


@dataclass(frozen=True)
class Entry:
    """A photo of the collection."""

    path: Path
    rows: list[Row]  # Several if the table repeats it.
    filename: str = ""  # As the row gives it; empty for a RAW file that goes with its JPEG's row.
    view: str = ""  # As the row or the file's name gives it.

    @property
    def row(self) -> Row | None:
        """Its own row."""
        return next(iter(self.rows), None)


@dataclass(frozen=True)
class Specimen:
    """One butterfly."""

    photos: list[int]  # Places in the collection's `entries`.
    number: str  # The user's own, if there is one.
    collection: str
    rows: list[Row]

    @property
    def has_two_names(self) -> bool:
        """Then a slip in the table may have joined two butterflies."""
        return len({row.labelled.ancestry for row in self.rows} - {()}) > 1

    def in_force(self, own: Row | None) -> Row | None:
        """What holds for a photo with this row: its specimen's name and decision fill any gap."""
        if self.has_two_names:
            return own
        named = [row for row in self.rows if row.label or row.name.ancestry or row.name.hybrid]
        row = named[0] if own not in named and len({each.name for each in named}) == 1 else own
        return row and self.with_decision(row)

    def with_decision(self, row: Row) -> Row:
        """The row under what the report shows for the specimen: its rows fill each other's gaps."""
        decisions = list(dict.fromkeys(each.decision for each in self.rows))
        if are_at_odds(decisions):
            return replace(row, doubt=AT_ODDS)
        whole = row.decision.completed(decisions)
        return row if whole == row.decision else row.decided(whole)


@dataclass(frozen=True)
class Collection:
    """Every photo that was given, in their order, whether or not the sheet has a row for it."""

    sheet: Sheet
    entries: list[Entry]
    specimens: list[Specimen]
    missing: list[tuple[Row, str]]  # The names that match no photo.
    unclear: list[str]  # Those of them that several photos or rows could share.

    def gaps(self, names: Sequence[str]) -> list[str]:
        """How the table was read, and how it fails to match up with the photos, which have these names."""
        if self.sheet.source is None:
            return []
        unlisted = [name for name, entry in zip(names, self.entries, strict=True) if not entry.row]
        missing = list(dict.fromkeys(name for _, name in self.missing))
        return self.sheet.notes + count_each(
            {
                "Rows without a photo": missing + self.sheet.rows_without_filename(),
                "Of those rows, not matched to a namesake that is another photo": self.unclear,
                "Photos without a row": unlisted,
                "Specimens whose rows have different names": [
                    each.number or names[each.photos[0]]
                    for each in self.specimens
                    if each.has_two_names
                ],
            }
        )


def find_slips(counts: Mapping[str, int], known: Iterable[str]) -> dict[str, str]:
    """The names that may be slips, each with the known one, or far commoner one, that it is like."""
    known, slips = set(known), {}
    every = known | counts.keys()
    for name, count in counts.items():
        commoner = (other for other, number in counts.items() if number > 3 * count)
        cross = "" if name in known else as_cross(name, every)
        if meant := cross or near_miss(name, {*known, *commoner}):
            slips[name] = meant
    return slips


def suggest_names(names: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """A line for each of `find_slips`."""
    counts = Counter(names)
    slips = find_slips(counts, known).items()
    return [f"{name} ({counts[name]}): did you mean {meant}?" for name, meant in slips]


def _view(row: Row, place: int) -> str:
    """A row of several photos may give a view for each."""
    views = re.split(r"[|;,]", row.view)
    return read_view(views[place] if len(views) == len(row.filenames) else row.view)


def _require_alike(first: Row, second: Row, name: str, sheet: Sheet) -> None:
    """Two rows for one photo. A joined export repeats rows, but they must not differ."""
    is_renamed = first.name != second.name and first.decision == second.decision
    if is_renamed or specimen_key(first) != specimen_key(second):
        raise TableError(
            f"{sheet.source}, row {second.number}: {name} is already in row {first.number}, "
            "with another name or specimen"
        )


def _of_view(paths: list[Path], row: Row, name: str, views: Mapping[Path, str]) -> list[Path]:
    """A number fits the photos of both sides, but a row for one side means only those."""
    view = read_view(row.view)
    if not view or is_photo_name(name) or split_view(name)[1]:
        return paths
    is_named = view == "ventral" and any(views[path] == view for path in paths)
    return [path for path in paths if views[path] == view or not (views[path] or is_named)]


def find_photos_of(sheet: Sheet, wanted: Wanted, photos: Sequence[Path]) -> tuple[Found, list[str]]:
    """By their names, and those that are left by the numbers in them. Also the unclear names."""
    if sheet.places.get("specimen") == sheet.filename_column and "filename" not in sheet.choices:
        require_no_rival(sheet, photos)
    named, unclear = match([name for names in wanted.values() for name in names], photos)

    def number_of(row: Row, name: str) -> str:
        # A photo that was downloaded is often saved under its specimen's number.
        if is_address(name):
            return "" if name in named else row.specimen
        is_unfound = name not in named and not is_photo_name(name)
        return name if name == row.specimen or is_unfound else ""

    numbers = {(row, name): number_of(row, name) for row, names in wanted.items() for name in names}
    taken, twins = {path for paths in named.values() for path in paths}, raw_twins(photos)
    # A number in a crop's name is its drawer's, and would make one specimen of all that it holds.
    taken |= find_crops(photos if any(numbers.values()) else ()).keys()
    left = (path for path in photos if path not in taken and path not in twins)
    numbered = find_by_number(filter(None, numbers.values()), left, named)
    views = {path: view for path, (_, view) in zip(photos, views_by_name(photos), strict=True)}
    return {
        (row, name): _of_view(named.get(name, []) + numbered.get(number, []), row, name, views)
        for (row, name), number in numbers.items()
    }, unclear


def gather(
    sheet: Sheet,
    photos: Sequence[Path],
    *,
    find: Finder = find_photos_of,
    spelling: Spelling | None = None,
) -> Collection:
    """Join a sheet to photos. None is opened. The keywords are for reading as an earlier release did."""
    identities = Identities(photos)
    wanted = {row: [identities.settle(row, name) for name in row.filenames] for row in sheet.rows}
    found, unclear = find(sheet, wanted, photos)
    listed: dict[Path, Entry] = {}
    missing = []
    for row, names in wanted.items():
        for place, (name, settled) in enumerate(zip(row.filenames, names, strict=True)):
            if not found[row, settled]:
                missing.append((row, name))
            if not settled:
                unclear.append(name)
            for path in found[row, settled]:
                entry = listed.setdefault(path, Entry(path, [], name, _view(row, place)))
                entry.rows.append(row)
                _require_alike(entry.rows[0], row, name, sheet)
    for raw, twin in raw_twins(photos).items():
        if twin in listed:
            listed.setdefault(raw, Entry(raw, listed[twin].rows))
    entries = [listed.get(path) or Entry(path, []) for path in photos]
    entries = [
        entry if entry.view else replace(entry, view=view)
        for entry, (_, view) in zip(entries, views_by_name(photos, spelling), strict=True)
    ]
    return Collection(sheet, entries, _specimens(entries, spelling), missing, unclear)


def rows_of(entries: Sequence[Entry], places: Iterable[int]) -> list[Row]:
    """The rows of some photos, each once."""
    return list(dict.fromkeys(row for place in places for row in entries[place].rows))


def _specimens(entries: list[Entry], spelling: Spelling | None) -> list[Specimen]:
    rows = [entry.row for entry in entries]
    keys = [row and specimen_key(row) for row in rows]
    members = defaultdict(list)
    for place, first in enumerate(
        group_photos([entry.path for entry in entries], keys, rows, spelling)
    ):
        members[first].append(place)
    specimens = []
    for places in members.values():
        own = rows_of(entries, places)
        numbered = next((row for row in own if row.specimen), None)
        number, collection = (numbered.specimen, numbered.collection) if numbered else ("", "")
        specimens.append(Specimen(places, number, collection, own))
    return specimens
