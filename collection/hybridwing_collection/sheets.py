"""Reading a collection's labels: from its own table, from a file that we wrote, or from its folders."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hybridwing_collection.decisions import DECISION_COLUMNS, Decision, read_word
from hybridwing_collection.doubts import (
    HINTS,
    with_doubts,
    with_plain_names,
    without_higher_taxa,
)
from hybridwing_collection.folders import is_folder, list_folders, with_subfolders
from hybridwing_collection.headers import (
    ALIASES,
    OUR_PREFIX,
    PARENT_COLUMNS,
    describe_columns,
    find_columns,
    photo_places,
    require_labels,
    unread_places,
    with_photos,
)
from hybridwing_collection.placeholders import without_placeholders
from hybridwing_collection.rows import Row, Sheet, read_rows
from hybridwing_io.columns import Columns, is_remembered, read_choices, require_met
from hybridwing_io.tables import Table, count_each

_FIRST_EXPORT = {"hybrid_stat", "subspecies", *PARENT_COLUMNS, "decision", "note", "photo_id"}


def read_sheet(source: Path, needs_names: bool = True, columns: Columns | None = None) -> Sheet:
    """docs/formats.md describes the table. Without `needs_names`, a column of photos will do."""
    return read_each_sheet([source], needs_names, columns)[0]


def read_each_sheet(
    sources: Sequence[Path], needs_names: bool = True, columns: Columns | None = None
) -> list[Sheet]:
    """Each of `columns` holds for those of the tables that have its header, and one must."""
    choices = read_choices(columns, ALIASES)
    tables = [
        list_folders(source) if is_folder(source) else find_columns(source, ALIASES, choices)
        for source in sources
    ]
    headers = (name for table in tables for name in table.header)
    require_met(choices, (table.choices for table in tables), ", ".join(map(str, sources)), headers)
    sheets = (_read(table, needs_names) for table in tables)
    return [
        with_subfolders(sheet) if is_folder(source) else sheet
        for source, sheet in zip(sources, sheets, strict=True)
    ]


def _read(table: Table, needs_names: bool) -> Sheet:
    photos = photo_places(table)
    table = with_photos(table, photos)
    if needs_names:
        require_labels(table)
    table, own, ours = split_off_decisions(without_higher_taxa(table))
    table = with_plain_names(table)
    unread = [place for place in unread_places(table, photos) if place in own]
    # In our own results, the other columns are what the model said.
    rows = with_doubts(table, read_rows(table, own), [] if _is_results(table) else unread)
    rows, notes = without_placeholders(
        rows, table.optional("specimen"), table.optional("occurrenceID")
    )
    sheet = make_sheet(table, rows, own, ours)
    doubted = defaultdict(list)
    for row in sheet.rows:
        if row.doubt.endswith(HINTS):
            doubted[f"Not taken as pure, as {row.doubt}"].append(f"row {row.number}")
    hints = [
        f"{line} Write non-hybrid in hybrid_stat to overrule that." for line in count_each(doubted)
    ]
    return replace(
        sheet,
        notes=describe_columns(table, photos, unread) + hints + notes,
        unread=list(map(own.index, unread)),
    )


def _is_results(table: Table) -> bool:
    return {"score", "second_subspecies"} <= table.columns.keys()


def split_off_decisions(table: Table) -> tuple[Table, list[int], dict[str, str]]:
    """The table of the user's labels, where the user's own columns are, and `_decision_columns`."""
    is_results = _is_results(table)
    if is_results:
        table = _without_guesses(table)
    is_first_export = table.columns.keys() >= _FIRST_EXPORT and "decision_note" not in table.columns
    if is_first_export:
        table = _migrate_first_export(table)
    ours = _decision_columns(table, is_results)
    taken = set(
        map(table.places.get, [*ours.values(), *(_FIRST_EXPORT if is_first_export else ())])
    )
    taken |= {place for place, name in enumerate(table.header) if is_remembered(name)}
    return table, [place for place, _ in enumerate(table.header) if place not in taken], ours


def make_sheet(table: Table, rows: list[Row], own: list[int], ours: dict[str, str]) -> Sheet:
    """The labelled rows, with any decisions laid over them."""
    if _is_results(table):
        flags = table.labels("flagged") if "flagged" in table.columns else ["true"] * len(rows)
        rows = [
            replace(row, doubt="the row is flagged, and not decided") if flag == "true" else row
            for row, flag in zip(rows, flags, strict=True)
        ]
    if ours:
        cells = zip(*(table.optional(ours.get(name, "")) for name in DECISION_COLUMNS), strict=True)
        for index, (written, *others, photo_id) in enumerate(cells):
            if (word := read_word(written)) is None:
                raise table.error(
                    index, f"the decision is {written!r}; write hybrid, pure or unsure"
                )
            rows[index] = replace(rows[index].decided(Decision(word, *others)), photo_id=photo_id)
    header = [table.header[place] for place in own]
    places = {role: own.index(place) for role, place in table.places.items() if place in own}
    return Sheet(
        header,
        places["filename"],
        rows,
        table.path,
        bool(ours),
        choices=table.choices,
        places=places,
    )


def _decision_columns(table: Table, is_results: bool) -> dict[str, str]:
    """Which column holds each of DECISION_COLUMNS. A user's own `decision` may mean anything."""
    found = {
        name: column
        for name in DECISION_COLUMNS
        for column in (name, OUR_PREFIX + name)
        if column in table.columns
    }
    if is_results and "note" in table.columns:
        found.setdefault("decision_note", "note")
    if any(name.startswith("decision_") for name in found):
        return found
    words = set(table.labels("decision")) - {""}
    is_plain = words and words <= {"hybrid", "pure", "non-hybrid", "unsure"}
    return found if is_plain or OUR_PREFIX + "decision" in table.columns else {}


def _without_guesses(table: Table) -> Table:
    """In our results, `subspecies` and its kin are what the model said. Only `label` is the user's."""
    guesses = {"species", "view", "subspecies", "subspecies_2"} - table.choices.keys()
    columns = {name: cells for name, cells in table.columns.items() if name not in guesses}
    places = {name: place for name, place in table.places.items() if name not in guesses}
    table = replace(table, columns={"subspecies": table.optional("")} | columns, places=places)
    is_labelled = "subspecies" in guesses and "label" in places
    return table.with_column("subspecies", places["label"]) if is_labelled else table


def _migrate_first_export(table: Table) -> Table:
    """The decisions.csv of 0.2.0 has its decisions in the columns of a training table."""
    decisions = []
    columns_read = map(table.optional, ("hybrid_stat", "decision", "subspecies"))
    for stated, decided, name in zip(*columns_read, strict=True):
        status, decision = read_word(stated), read_word(decided)
        # It wrote `unsure` for a note alone, and for a pure specimen without a name.
        is_filler = decision == "" or (decision == "pure" and not name)
        decisions.append(decided if status == "" or (status == "unsure" and is_filler) else stated)
    names = zip(*map(table.optional, (PARENT_COLUMNS[0], "subspecies")), strict=True)
    columns = {
        "decision": decisions,
        "decision_name": [parent or name for parent, name in names],
        "decision_other_parent": table.columns[PARENT_COLUMNS[1]],
        "decision_note": table.columns["note"],
        "photo_id": table.columns["photo_id"],
    }
    kept = {name: cells for name, cells in table.columns.items() if name not in _FIRST_EXPORT}
    return replace(table, columns=kept | columns)
