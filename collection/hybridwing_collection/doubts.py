"""Reasons, anywhere in its row, not to take a specimen for the pure subspecies that it is filed under."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hybridwing_collection import challenge_tables
from hybridwing_collection.decisions import read_word
from hybridwing_collection.headers import PARENT_COLUMNS
from hybridwing_collection.names import Name, as_cross, is_qualified, read_name
from hybridwing_collection.remarks import (
    as_name,
    is_tick,
    names_in,
    speaks_of_hybrid,
    titles_among,
)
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
_VERBATIM = _FULLER_NAMES[2:]
_CROSS_HEADER = re.compile(r"cross|cruce|cruzamento|croisement|kreuzung")
_MEASURE_HEADER = re.compile(r"zon|index|score|prob")
_NAME_HEADER = re.compile(r"sub.?e?sp|ssp|parent")


def without_higher_taxa(table: Table) -> Table:
    """A family's name is nobody's name for a pattern."""
    if "scientific_name" not in table.columns:
        return table
    ranked = zip(table.labels("taxonRank"), table.columns["scientific_name"], strict=True)
    names = ["" if _HIGHER_RANK.fullmatch(rank) else name for rank, name in ranked]
    return replace(table, columns=table.columns | {"scientific_name": names})


def _without_label_text(verbatim: str, name: Name, subspecies: set[str]) -> str:
    """A label goes on after its name, with a place or a collector. Only some words are a doubt."""
    own = name.ancestry[0] if len(name.ancestry) == 1 else ""
    parts = own and re.fullmatch(rf"(?is)(.*\b{re.escape(own)}\b)(.+)", verbatim)
    if not parts or not read_name(verbatim).doubtful:
        return verbatim
    rest = re.sub(r"\b(?i:near|nr)\.? (?!Heliconius|H\.)(?=[A-Z])", "", parts[2])
    has_other = names_in(rest, subspecies) or re.match(r"\s*([/+|]|or )\s*[a-z]{3}", rest)
    is_telling = has_other or is_qualified(rest) or speaks_of_hybrid(verbatim, subspecies)
    return verbatim if is_telling else parts[1]


def with_plain_names(table: Table) -> Table:
    """With its columns of names as `read_name` can read them."""
    roles = ("subspecies", "subspecies_2", *PARENT_COLUMNS, *_FULLER_NAMES)
    columns = {
        role: list(map(as_name, table.columns[role])) for role in roles if role in table.columns
    }
    blank = table.optional("")
    names = [
        read_name(short or full)
        for short, full in zip(
            columns.get("subspecies", blank), columns.get("scientific_name", blank), strict=True
        )
    ]
    subspecies = {*challenge_tables.NAMES, *(each for name in names for each in name.ancestry)}
    for role in columns.keys() & _VERBATIM:
        columns[role] = [
            _without_label_text(text, name, subspecies)
            for text, name in zip(columns[role], names, strict=True)
        ]
    return replace(table, columns=table.columns | columns)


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


def is_open_to_hints(row: Row) -> bool:
    """Whether only its name makes it pure."""
    return not (row.doubt or row.name.hybrid or row.is_marked_pure)


def subspecies_of(rows: list[Row]) -> set[str]:
    """Old labels write `f.` for a subspecies too, which only the name itself can show."""
    names = {each for row in rows if not row.name.is_form for each in row.name.ancestry}
    return names | {*challenge_tables.NAMES}


def _hints(header: str, cells: list[str], rows: list[Row], names: set[str]) -> Iterator[int]:
    """The pure rows of which a column with no role says hybrid, or names another subspecies too."""
    header = header.lower()
    is_of_hybrids = _CROSS_HEADER.fullmatch(header) or (
        speaks_of_hybrid(header, set()) and not _MEASURE_HEADER.search(header)
    )
    hinting = {cell for cell in set(cells) if speaks_of_hybrid(cell, names)}
    if hinting:
        hinting -= titles_among(cells, names)
    if is_of_hybrids:
        hinting |= set(filter(is_tick, cells))
    is_of_names = _NAME_HEADER.search(header)
    for index, (cell, row) in enumerate(zip(cells, rows, strict=True)):
        others = set(read_name(cell).ancestry) - {*row.name.ancestry} if is_of_names else set()
        if is_open_to_hints(row) and (cell in hinting or others & names):
            yield index


def _has_second_name(row: Row, subspecies: set[str], listed: set[str]) -> bool:
    """Such as `a (b)` or `H. erato a trans. b`, which `read_name` takes for one name.

    Two `listed` names that are only run together get a suggestion of their own, from `find_slips`.
    """
    named = names_in(row.label, subspecies) - {row.name.species}
    return len(named) > 1 and " " in row.label and not as_cross(str(row.name), listed)


def with_doubts(table: Table, rows: list[Row], unread: Sequence[int]) -> list[Row]:
    """The rows, with what their other names, their rank and the `unread` columns say."""
    fuller = zip(*map(table.optional, _FULLER_NAMES), strict=True)
    rows = [
        _with_other_names(row, second, [text for text in texts if text != row.label])
        for row, second, texts in zip(rows, table.optional("subspecies_2"), fuller, strict=True)
    ]
    subspecies, listed = subspecies_of(rows), {str(row.name) for row in rows}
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
                or DOUBTFUL * _has_second_name(row, subspecies, listed)
                or LOW_RANK * bool(_LOWER_RANK.fullmatch(rank))
                or ONLY_A_FORM * is_form
            )
            rows[index] = replace(row, doubt=doubt) if doubt else row
    return rows
