"""Reasons, anywhere in its row, not to take a specimen for the pure subspecies that it is filed under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hybridwing_collection import challenge_tables
from hybridwing_collection.decisions import read_word
from hybridwing_collection.names import Name, read_name
from hybridwing_collection.rows import (
    CONTRADICTED,
    DOUBTFUL,
    LOW_RANK,
    ONLY_A_FORM,
    Row,
    join_names,
)
from hybridwing_io.tables import Table

HINTS = "hints at a hybrid"
_HIGHER_RANK = re.compile(r"(sub|super)?(genus|tribe|family|order|class|phylum|kingdom)|unranked")
_LOWER_RANK = re.compile(
    r"(sub)?(f|forma?|var|variety|varietas|ab|aberration?|morph)\.?|infrasub.*"
)
_FULLER_NAMES = ("species", "scientific_name", "verbatimIdentification", "verbatimScientificName")
_HYBRID = re.compile(r"h[iíy]brid[aeo]?|intergrad|backcross", re.IGNORECASE)
_HYBRID_HEADER = re.compile(
    r"(?<![a-z])h[iíy]brid[aeo]?s?(?![a-z]|.*(zon|index|score|prob))|^cross$"
)
_NAME_HEADER = re.compile(r"sub.?e?sp|ssp|parent")


def without_higher_taxa(table: Table) -> Table:
    """A family's name is nobody's name for a pattern."""
    if "scientific_name" not in table.columns:
        return table
    ranked = zip(table.labels("taxonRank"), table.columns["scientific_name"], strict=True)
    names = ["" if _HIGHER_RANK.fullmatch(rank) else name for rank, name in ranked]
    return replace(table, columns=table.columns | {"scientific_name": names})


def _renamed(row: Row, name: Name, label: str, doubt: str) -> Row:
    return replace(row, labelled=name, name=name, label=label, doubt=doubt)


def _with_other_names(row: Row, second: str, fuller: list[str]) -> Row:
    """A second subspecies makes a hybrid, and so does a cross in any column of names."""
    others = [read_name(text) for text in fuller]
    crosses = [other for other in others if other.hybrid and not row.name.hybrid]
    word = read_word(second)
    parent = Name(hybrid=word != "pure") if word else read_name(second)
    if parent.hybrid or set(parent.ancestry) - set(row.name.ancestry):
        crosses.append(parent)
    if crosses:
        name = replace(join_names([row.name, *crosses]), hybrid=True)
        doubt = DOUBTFUL * (name.doubtful or len(name.ancestry) > 2)
        return _renamed(row, name, str(name), CONTRADICTED if row.is_marked_pure else doubt)
    if not row.name.hybrid and any(other.doubtful and other.ancestry for other in others):
        return _renamed(row, replace(row.name, doubtful=True), row.label, row.doubt or DOUBTFUL)
    if any(other.is_form and other.ancestry == row.name.ancestry for other in others):
        return _renamed(row, replace(row.name, is_form=True), row.label, row.doubt)
    return row


def _hints(header: str, cells: list[str], rows: list[Row], names: set[str]) -> Iterator[int]:
    """The pure rows of which a column with no role says hybrid, or names another subspecies too."""
    is_of_hybrids, is_of_names = (
        each.search(header.lower()) for each in (_HYBRID_HEADER, _NAME_HEADER)
    )
    # Where most rows have the word amid others, it is a study's title or a folder's name.
    is_everywhere = sum(bool(_HYBRID.search(cell)) for cell in cells) > max(1, len(cells) / 2)
    for index, (cell, row) in enumerate(zip(cells, rows, strict=True)):
        if not cell or row.doubt or row.name.hybrid or row.is_marked_pure:
            continue
        is_ticked = is_of_hybrids and (cell.lower() == "x" or read_word(cell) == "hybrid")
        has_word, own = _HYBRID.search(cell), row.name.ancestry[0]
        # Most cells are not worth parsing as names.
        name = read_name(cell) if has_word or is_of_names or own in cell.lower() else Name()
        others = set(name.ancestry) - {own}
        is_title = is_everywhere and others - names
        is_cross = name.hybrid and not is_title and (has_word or names & {*name.ancestry})
        if is_ticked or is_cross or _HYBRID.fullmatch(cell) or (is_of_names and others & names):
            yield index


def with_doubts(table: Table, rows: list[Row], unread: Sequence[int]) -> list[Row]:
    """The rows, with what their other names, their rank and the `unread` columns say."""
    fuller = zip(*map(table.optional, _FULLER_NAMES), strict=True)
    rows = [
        _with_other_names(row, second, [text for text in texts if text != row.label])
        for row, second, texts in zip(rows, table.optional("subspecies_2"), fuller, strict=True)
    ]
    # Old labels write `f.` for a subspecies too, which only the name itself can show.
    names = {each for row in rows if not row.name.is_form for each in row.name.ancestry}
    subspecies = names | {*challenge_tables.NAMES}
    hints = {
        index: f"the column {table.header[place] or place + 1} {HINTS}"
        for place in unread
        for index in _hints(
            table.header[place], [each[place].strip() for each in table.cells], rows, subspecies
        )
    }
    for index, (row, rank) in enumerate(zip(rows, table.labels("taxonRank"), strict=True)):
        if not (row.doubt or row.name.hybrid):
            is_form = row.name.is_form and row.name.ancestry[0] not in subspecies
            doubt = (
                hints.get(index)
                or LOW_RANK * bool(_LOWER_RANK.fullmatch(rank))
                or ONLY_A_FORM * is_form
            )
            rows[index] = replace(row, doubt=doubt) if doubt else row
    return rows
