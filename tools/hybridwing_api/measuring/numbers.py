"""A column of the user's table, as numbers."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hybridwing.errors import HybridwingError
from hybridwing_collection.record import count_each
from hybridwing_collection.rows import Row, Sheet
from hybridwing_io.tables import clean_label, column_key, is_name, name_some

_UNIT = r"[^\W\d_]+|°|%"
_NUMBER = re.compile(rf"([+-]?[.,]?\d[\d.,]*(?:e[+-]?\d\d?)?) ?({_UNIT}|)\.?")
_GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"


def split_unit(cell: str) -> tuple[str, str] | None:
    """A cell's digits and its unit."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")
    found = _NUMBER.fullmatch(re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", text))
    return (found[1], found[2]) if found else None


def _as_number(digits: str, point: str) -> float | None:
    separator = ",.".replace(point, "")
    whole, _, fraction = digits.partition(point)
    if separator in fraction or (
        separator in whole and not re.fullmatch(_GROUPED % re.escape(separator), whole)
    ):
        return None
    try:
        number = float(digits.replace(separator, "").replace(point, "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _decimal_point(written: Sequence[str], title: str) -> tuple[str, list[str]]:
    """The one that reads more of the column, and any note. `1,200` or `1.200` alone could be either."""
    read = {point: [_as_number(digits, point) for digits in written] for point in ".,"}
    point, comma = (read[each].count(None) for each in ".,")
    unclear = [
        each for each, one, other in zip(written, *read.values(), strict=True) if one != other
    ]
    if point != comma or not unclear:
        return "," if comma < point else ".", []
    # Where every number has a point, as coordinates do, either reading draws the same figure.
    if all("." in each and "," not in each for each in written):
        return ".", [f"In {title}, the point of {unclear[0]} is read as a decimal point."]
    raise HybridwingError(
        f"in the column {title}, the mark in {unclear[0]} could mean thousands or decimals; "
        "write thousands without a mark (1200), and decimals with a point and not three places (1.2)"
    )


def _with_unit(title: str, units: set[str]) -> str:
    """The axis' title. A bare number is in the unit that the header names, if it names one."""
    named = units & set(re.findall(_UNIT, title.lower())) - {""}
    if len(distinct := units - {""} if named else units) > 1:
        raise HybridwingError(
            f"the column {title} mixes the units "
            f"{name_some([unit or 'none' for unit in sorted(distinct, reverse=True)])}; "
            "write plain numbers in one unit"
        )
    return title if named or not any(units) else f"{title} ({max(units)})"


@dataclass(frozen=True)
class Numbers:
    """What a column says of each of some specimens or photos."""

    title: str
    unit: str  # The one that its cells name, if any.
    axis: str  # The title, with that unit.
    values: list[float | None]
    cells: list[str]  # As they are written; empty for a blank, such as NA.
    notes: list[str]

    def gaps(self, whose: str, names: Sequence[str]) -> list[str]:
        """Notes that count and name all who have no number."""
        without = [
            (name, cell)
            for name, cell, value in zip(names, self.cells, self.values, strict=True)
            if value is None
        ]
        return count_each(
            {
                f"{whose} with no {self.title}": [name for name, cell in without if not cell],
                f"{whose} whose {self.title} is not one number": [
                    f"{name}: {cell}" for name, cell in without if cell
                ],
            }
        )


def find_column(option: str, column: str, sheet: Sheet) -> int:
    """The place of the one that an option names."""
    places = [at for at, name in enumerate(sheet.header) if column_key(name) == column_key(column)]
    if len(places) != 1:
        raise HybridwingError(
            f"{option} needs one column named {column} in {sheet.source}; "
            f"it has {name_some(sheet.header, 30)}"
        )
    return places[0]


def read_numbers(option: str, column: str, sheet: Sheet, rows: Iterable[Iterable[Row]]) -> Numbers:
    """One number for each set of rows, if they agree. It may have a decimal comma, and a unit."""
    place = find_column(option, column, sheet)
    title = sheet.header[place]
    cells = [
        sorted({cell for row in own if is_name(clean_label(cell := row.cells[place]))})
        for own in rows
    ]
    parts = {cell: split for own in cells for cell in own if (split := split_unit(cell))}
    units = {unit for _, unit in parts.values()}
    axis = _with_unit(title, units)
    point, notes = _decimal_point([digits for digits, _ in parts.values()], title)
    numbers = {cell: _as_number(digits, point) for cell, (digits, _) in parts.items()}
    found = ({numbers.get(cell) for cell in own} for own in cells)
    values = [own.pop() if len(own) == 1 else None for own in found]
    written = [" | ".join(own) for own in cells]
    if all(value is None for value in values):
        held = name_some(list(filter(None, written)), 3) or "only empty cells"
        raise HybridwingError(f"{option} needs numbers, and {title} has {held}")
    return Numbers(title, max(units), axis, values, written, notes)
