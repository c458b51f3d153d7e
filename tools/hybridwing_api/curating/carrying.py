"""Carrying the curator's work over to a new version of her table, and of her photos.

A cell that she edited in decisions.csv stays with its row. A decision stays with the photo that it
was made on, under whatever name that has now.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hybridwing_api.curating.photo_changes import Photos
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.identities import (
    identities_in,
    photo_identity,
)
from hybridwing_collection.paths import split_cell
from hybridwing_io.tables import clean_label

SET_ASIDE = " (set aside)"  # After a photo's name, so that no command finds a namesake by it.
Cells = dict[str, str]  # By column. A decision's are under DECISION_COLUMNS.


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


def _own(cells: Cells) -> Cells:
    return {column: cell for column, cell in cells.items() if column not in DECISION_COLUMNS}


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

    def _carry_decision(self, old: Line, successors: list[Line]) -> tuple[list[Line], bool]:
        """Gives the rows that it belongs in, and whether it has found no place."""
        identities = identities_in(old.cells["photo_id"])
        is_as_it_was = old.key in self._then and self._photos.are_unchanged(old.photos)
        is_settled = is_as_it_was and all(each.photos == old.photos for each in successors)
        is_moved = bool(identities) and not is_settled
        homes = self._follow(old, successors) if is_moved else successors
        if not (identities or any(each.photos for each in homes)):  # Typed in a spreadsheet.
            homes = self._rows_of(self._photos.renamed(old.photos)) or homes
        return homes, not self._place_decision(old, homes, is_moved) and any(_decision(old.cells))

    def _keep(self, old: Line, was: Cells, edits: Cells, filenames: str) -> None:
        """As a row of its own."""
        cells = {column: old.cells.get(column, "") for column in self._lines[0].cells} | edits
        kept = Line(filenames, old.specimen, cells | {self._photo_column: filenames}, [])
        self._lines.append(kept)
        self.unedited.append(replace(kept, cells=_own(was)))

    def _carry(self, old: Line, old_photo_column: str) -> None:
        was = self._then[old.key].cells if old.key in self._then else {}
        edits = {
            column: cell
            for column, cell in old.cells.items()
            if _differs(cell, was.get(column, "")) and column != old_photo_column
        }
        own, is_aside = _own(edits), old.filenames.endswith(SET_ASIDE)
        successors = [] if is_aside else self._successors(old)
        homes, is_lost = self._carry_decision(old, successors) if edits != own else ([], False)
        for line in successors or homes:
            for column, cell in own.items():
                # Where her table has changed too, or the row is another's, the table has the say.
                is_uncontested = successors and not (column in was and column in line.cells)
                if is_uncontested or line.cells.get(column, "") == was.get(column, ""):
                    line.cells[column] = cell
        if is_lost or (own and not (successors or homes)):
            may_find_namesake = bool(successors or identities_in(old.cells["photo_id"]))
            mark = SET_ASIDE * (is_lost and may_find_namesake and not is_aside)
            self._keep(old, was, own, old.filenames + mark)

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
