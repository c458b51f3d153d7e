"""`--along`: a column of the user's table, as numbers."""

import re
import unicodedata
from collections.abc import Sequence

from hybridwing.errors import HybridwingError
from hybridwing_api.measuring.subjects import Subject
from hybridwing_collection.record import count_each
from hybridwing_collection.rows import Sheet
from hybridwing_io.tables import clean_label, column_key, is_name, name_some

_UNIT = r"[^\W\d_]+|°|%"
_NUMBER = re.compile(rf"([+-]?[.,]?\d[\d.,]*(?:e[+-]?\d\d?)?) ?({_UNIT}|)\.?")
_GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"


def _split(cell: str) -> tuple[str, str] | None:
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
        return float(digits.replace(separator, "").replace(point, "."))
    except ValueError:
        return None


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


def read_along(column: str, sheet: Sheet, subjects: Sequence[Subject]) -> tuple[str, list[str]]:
    """Give each subject its number, if it has one, and return the axis' title and any notes.

    Numbers may have a decimal comma, and one unit throughout.
    """
    places = [at for at, name in enumerate(sheet.header) if column_key(name) == column_key(column)]
    if len(places) != 1:
        raise HybridwingError(
            f"--along needs one column named {column} in {sheet.source}; "
            f"it has {name_some(sheet.header, 30)}"
        )
    title = sheet.header[places[0]]
    cells = [
        {cell for row in each.specimen.rows if is_name(clean_label(cell := row.cells[places[0]]))}
        for each in subjects
    ]
    parts = {cell: split for own in cells for cell in sorted(own) if (split := _split(cell))}
    axis = _with_unit(title, {unit for _, unit in parts.values()})
    point, notes = _decimal_point([digits for digits, _ in parts.values()], title)
    numbers = {cell: _as_number(digits, point) for cell, (digits, _) in parts.items()}
    unread = []
    for subject, own in zip(subjects, cells, strict=True):
        found = {numbers.get(cell) for cell in own}
        subject.along = found.pop() if len(found) == 1 else None
        if own and subject.along is None:
            unread.append(" | ".join(sorted(own)))
    if all(subject.along is None for subject in subjects):
        raise HybridwingError(
            f"--along needs numbers, and {title} has {name_some(unread, 3) or 'only empty cells'}"
        )
    return axis, notes + count_each({f"Specimens whose {title} is not one number": unread})
