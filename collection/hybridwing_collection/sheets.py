"""Reading a collection's labels: from its own table, from a file that we wrote, or from its folders."""

from dataclasses import replace
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photo_files import find_photos
from hybridwing_collection.decisions import DECISION_COLUMNS, Decision, read_word
from hybridwing_collection.headers import OUR_PREFIX, PARENT_COLUMNS, read_columns
from hybridwing_collection.names import VARIABLE_SPECIES, read_name
from hybridwing_collection.paths import printable
from hybridwing_collection.rows import Sheet, read_rows
from hybridwing_collection.views import read_view
from hybridwing_io.tables import Table

_FIRST_EXPORT = {"hybrid_stat", "subspecies", *PARENT_COLUMNS, "decision", "note", "photo_id"}


def read_sheet(source: Path, needs_names: bool = True) -> Sheet:
    """docs/formats.md describes the table. Without `needs_names`, a column of photos will do."""
    table = _list_folders(source) if source.is_dir() else read_columns(source, needs_names)
    is_results = {"score", "second_subspecies"} <= table.columns.keys()
    if is_results:
        table = _without_guesses(table)
    is_first_export = table.columns.keys() >= _FIRST_EXPORT and "decision_note" not in table.columns
    if is_first_export:
        table = _migrate_first_export(table)
    ours = _decision_columns(table, is_results)
    taken = set(
        map(table.places.get, [*ours.values(), *(_FIRST_EXPORT if is_first_export else ())])
    )
    own = [place for place, _ in enumerate(table.header) if place not in taken]
    rows = read_rows(table, own)

    if is_results:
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
    return Sheet(header, own.index(table.places["filename"]), rows, source, bool(ours))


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
    kept = {name: cells for name, cells in table.columns.items() if name not in ("species", "view")}
    return replace(table, columns=kept | {"subspecies": table.optional("label")})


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


def _folder_name(folders: tuple[str, ...]) -> str:
    """The first folder's name, and those below it while it names no subspecies: `erato/cyrbia`."""
    name = ""
    for folder in folders:
        if read_view(folder) and len(folder.split()) == 1:
            continue
        is_species = name.lower() in VARIABLE_SPECIES and folder.isalpha()
        if read_name(name).ancestry and not is_species:
            break
        name = f"{name} {folder}".strip()
    return name


def _list_folders(source: Path) -> Table:
    paths = (path.relative_to(source) for path in find_photos([source]))
    cells = [
        [printable(path.as_posix()), printable(_folder_name(path.parent.parts))]
        for path in paths
        if path.parent.parts
    ]
    if not cells:
        raise HybridwingError(
            f"{source} needs a folder of photos for each subspecies, or name a table"
        )
    if {name.lower() for _, name in cells} == set(VARIABLE_SPECIES):  # A folder for each species.
        cells = [[filename, f"Heliconius {name}"] for filename, name in cells]
    places = {"filename": 0, "subspecies": 1}
    columns = {name: [row[place] for row in cells] for name, place in places.items()}
    return Table(source, list(places), list(range(1, len(cells) + 1)), columns, places, cells)
