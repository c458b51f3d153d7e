"""Carrying the curator's work over to a new version of her table, and of her photos.

A cell that she edited in decisions.csv stays with its row. A decision stays with the photo that it
was made on, under whatever name that has now.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.identities import (
    identities_in,
    identity_under,
    is_camera_name,
    photo_identity,
)
from hybridwing_collection.matching import match
from hybridwing_collection.paths import path_parts, split_cell
from hybridwing_io.tables import clean_label

SET_ASIDE = " (set aside)"  # After a photo's name, so that no command finds a namesake by it.
Cells = dict[str, str]  # By column. A decision's are under DECISION_COLUMNS.
Stats = Mapping[str, Sequence[int]]  # Each photo's size and time of change, by its name.


@dataclass(frozen=True)
class Line:
    """A row of some version of the table."""

    filenames: str
    specimen: str
    cells: Cells
    photos: list[str]  # By their names, where it has been matched to any.
    key: str = ""  # What tells it in another version: what it names, and which such row it is.

    @property
    def is_orphan(self) -> bool:
        """Whether it holds a decision on a photo that is not here."""
        return bool(self.cells["photo_id"]) and any(_decision(self.cells)) and not self.photos


class Photos:
    """Those that are here now, and the `earlier` stats of those that have been."""

    def __init__(self, paths: Mapping[str, Path], stats: Stats, earlier: Stats) -> None:
        self.paths, self._stats, self._earlier = paths, stats, earlier
        self._former = {tuple(stat): name for name, stat in earlier.items()}
        self._alike: dict[object, list[str]] = defaultdict(list)
        for name, (size, changed) in stats.items():
            for key in (size, (size, changed), paths[name].name):
                self._alike[key].append(name)

    def are_unchanged(self, names: Sequence[str]) -> bool:
        """Whether there are some, and each is still the file that it was."""
        return bool(names) and all(
            self._stats.get(name) == self._earlier.get(name, ()) for name in names
        )

    def may_be_retouched(self, name: str) -> bool:
        """Not one that had another name; and a camera's name comes again in every box."""
        return not is_camera_name(name) and self._former.get(tuple(self._stats[name]), name) == name

    def renamed(self, names: Iterable[str]) -> list[str]:
        """The new names of some that have gone, by their stats alone."""
        alike = (self._alike[tuple(self._earlier.get(name, ()))] for name in names)
        return [each[0] for each in alike if len(each) == 1]

    def named_by(self, cells: Collection[str]) -> dict[str, list[str]]:
        """Those that each cell names."""
        written = [name for cell in cells for name in split_cell(cell)]
        found = {name: [path] for name, path in self.paths.items()}
        if not found.keys() >= {*written}:
            with suppress(HybridwingError):  # A name that fits two photos.
                found |= match(written, list(self.paths.values())).photos
        names = {path: name for name, path in self.paths.items()}
        return {
            cell: [names[path] for name in split_cell(cell) for path in found.get(name, ())]
            for cell in cells
        }

    def follow(self, name: str, identities: Sequence[str]) -> list[str]:
        """Where the photo is that had this name and one of these identities. Only likely files are read."""
        size, changed = self._earlier.get(name, (0, 0))
        basename = "".join(path_parts(name)[-1:])
        as_long = self._alike[size] if len(self._alike[size]) == 1 else self._alike[size, changed]
        for candidate in dict.fromkeys(
            [name] * (name in self.paths) + as_long + self._alike[basename]
        ):
            if identity_under(self.paths[candidate], basename) in identities:
                return [candidate]
        return []


def _differs(cell: str, earlier: str) -> bool:
    """A spreadsheet respells numbers unasked, as 43 for 0043."""
    is_number = re.fullmatch(r"[\d.,]+", cell)
    return cell != earlier and not (is_number and clean_label(cell) == clean_label(earlier))


def _index(lines: Iterable[Line], keys: Callable[[Line], list[str]]) -> dict[str, list[Line]]:
    index = defaultdict(list)
    for line in lines:
        for key in filter(None, keys(line)):
            index[key].append(line)
    return index


def _decision(cells: Cells) -> list[str]:
    return [cells.get(column, "") for column in DECISION_COLUMNS[:-1]]


class Carrier:
    """Changes `lines`, her table's rows, in place. `taken` are those that it had the last time."""

    def __init__(
        self, lines: list[Line], taken: Iterable[Line], photos: Photos, photo_column: str
    ) -> None:
        self._lines, self._photos, self._photo_column = lines, photos, photo_column
        self._now, self._then = ({line.key: line for line in each} for each in (lines, taken))
        self._by_photo = _index(lines, lambda line: line.photos)
        self._by_specimen = _index(lines, lambda line: [clean_label(line.specimen)])
        self.retouched: list[str] = []  # Photos that have changed, and keep their decisions.
        self.unedited: list[Line] = []  # The rows that are added, as her table last had them.
        self._decided: set[str] = set()  # The keys of the rows that have been given a decision.

    def _rows_of(self, photos: Iterable[str]) -> list[Line]:
        return [line for name in photos for line in self._by_photo[name]]

    def _successors(self, old: Line) -> list[Line]:
        """The same row; or else that of its photos, or the only one with its specimen's number."""
        if old.key in self._now:
            return [self._now[old.key]]
        numbered = self._by_specimen[clean_label(old.specimen)]
        return self._rows_of(old.photos) or numbered * (len(numbered) == 1)

    def _follow(self, old: Line, successors: list[Line]) -> list[Line]:
        """The rows that a decision belongs in, once its photos have changed or gone."""
        identities = identities_in(old.cells["photo_id"])
        names = old.photos or split_cell(old.filenames.removesuffix(SET_ASIDE))
        found = [now for name in names for now in self._photos.follow(name, identities)]
        # It stays in its row while any of its photos does.
        staying = [each for each in successors if {*each.photos} & {*found}]
        retouched = [
            each for each in successors if all(map(self._photos.may_be_retouched, each.photos))
        ]
        if not found and any(_decision(old.cells)):
            self.retouched += [name for each in retouched for name in each.photos]
        return staying or self._rows_of(found) or retouched

    def _place_decision(self, old: Line, homes: list[Line], is_moved: bool) -> bool:
        """Gives whether all of them could take it."""
        decision, is_placed = _decision(old.cells), bool(homes)
        for home in homes:
            if home.key in self._decided:
                is_placed &= _decision(home.cells) == decision
                continue
            self._decided.add(home.key)
            home.cells.update({column: old.cells[column] for column in DECISION_COLUMNS})
            if is_moved and home.photos:
                own = (f"p{photo_identity(self._photos.paths[name])}" for name in home.photos)
                stamps = [word for word in old.cells["photo_id"].split() if word.startswith("v")]
                home.cells["photo_id"] = " ".join([" | ".join(own), *stamps])
        return is_placed

    def _carry(self, old: Line, old_photo_column: str) -> None:
        base = self._then.get(old.key)
        was = base.cells if base else {}
        edits = {
            column: cell
            for column, cell in old.cells.items()
            if _differs(cell, was.get(column, "")) and column != old_photo_column
        }
        if not edits:
            return
        is_aside, identities = (
            old.filenames.endswith(SET_ASIDE),
            identities_in(old.cells["photo_id"]),
        )
        successors = [] if is_aside else self._successors(old)
        homes, is_lost = [], False
        if edits.keys() & {*DECISION_COLUMNS}:
            is_as_it_was = base and self._photos.are_unchanged(old.photos)
            is_settled = is_as_it_was and all(each.photos == old.photos for each in successors)
            is_moved = bool(identities) and not is_settled
            homes = self._follow(old, successors) if is_moved else successors
            if not (identities or any(each.photos for each in homes)):  # Typed in a spreadsheet.
                homes = self._rows_of(self._photos.renamed(old.photos)) or homes
            is_lost = not self._place_decision(old, homes, is_moved) and any(_decision(old.cells))
        own = {column: cell for column, cell in edits.items() if column not in DECISION_COLUMNS}
        for line in successors or homes:
            for column, cell in own.items():
                # Where her table has changed too, or the row is another's, the table has the say.
                is_in_both = column in was and column in line.cells
                if (successors and not is_in_both) or line.cells.get(column, "") == was.get(
                    column, ""
                ):
                    line.cells[column] = cell
        if is_lost or (own and not (successors or homes)):
            is_marked = is_lost and bool(successors or identities) and not is_aside
            cells = {column: old.cells.get(column, "") for column in self._lines[0].cells} | own
            cells[self._photo_column] = old.filenames + SET_ASIDE * is_marked
            kept = replace(old, filenames=cells[self._photo_column], cells=cells, photos=[])
            self._lines.append(kept)
            unedited = {
                column: cell for column, cell in was.items() if column not in DECISION_COLUMNS
            }
            self.unedited.append(replace(kept, cells=unedited))

    def carry_over(self, old: Sequence[Line], old_photo_column: str) -> None:
        """From the rows of decisions.csv. One that holds any work, and has no successor, is kept."""

        def precedence(line: Line) -> tuple[bool, bool]:
            return not any(_decision(line.cells)), line.filenames.endswith(SET_ASIDE)

        named = self._photos.named_by(
            [line.filenames for line in old if line.key not in self._then]
        )
        for line in sorted(old, key=precedence):
            photos = (
                self._then[line.key].photos if line.key in self._then else named[line.filenames]
            )
            self._carry(replace(line, photos=photos), old_photo_column)
