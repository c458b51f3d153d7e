"""The columns of a user's table that `--along` and `--learn` could take."""

import itertools
from collections import Counter
from collections.abc import Iterator

from hybridwing_api.measuring.numbers import split_unit
from hybridwing_api.measuring.zones.genes import read_gene
from hybridwing_collection.rows import Sheet
from hybridwing_io.tables import is_given

MOST_STATES = 6


def _values(sheet: Sheet) -> Iterator[tuple[str, Counter[str]]]:
    """Each column that is no label, with how often it holds each value."""
    for place in sheet.unread:
        counts = Counter(row.cells[place].strip() for row in sheet.rows)
        if sheet.header[place]:
            yield (
                sheet.header[place],
                Counter({cell: n for cell, n in counts.items() if is_given(cell)}),
            )


def columns_of_numbers(sheet: Sheet) -> list[str]:
    """Those in which most cells are numbers."""
    return [
        header
        for header, counts in _values(sheet)
        if 2 * sum(n for cell, n in counts.items() if split_unit(cell)) > counts.total()
    ]


def _states(values: list[str]) -> list[str]:
    """A gene's, if some of them spell one: the others then give one allele, or are slips."""
    choices = (list(each) for size in (3, 2) for each in itertools.combinations(values, size))
    return next(filter(read_gene, choices), values)


def columns_of_states(sheet: Sheet) -> dict[str, list[str]]:
    """Those with only a few values, and the states that each seems to have."""
    return {
        header: _states(sorted(counts))
        for header, counts in _values(sheet)
        if 2 <= len(counts) <= MOST_STATES
    }
