"""The curator's own table: how it is read and matched to the photos, with her corrections."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing_api.curating.workspace import SUBFOLDERS, Settings, Workspace, short_hash
from hybridwing_collection.folders import is_folder
from hybridwing_collection.headers import (
    ALIASES,
    COLUMNS_READ,
    PARENT_COLUMNS,
    find_columns,
    photo_places,
)
from hybridwing_collection.paths import split_cell
from hybridwing_collection.record import Collection, gather
from hybridwing_collection.rows import Row, Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.cells import TableError, readings_of
from hybridwing_io.columns import NoHeaderError, is_remembered
from hybridwing_io.files import file_identity
from hybridwing_io.tables import MAX_TITLE_ROWS

ROLES = {
    "filename": "Photo",
    "subspecies": "Subspecies",
    "species": "Species",
    "scientific_name": "Whole scientific name",
    "specimen": "Specimen number",
    "hybrid_stat": "Hybrid or not",
    "view": "Upper side or underside",
    "subspecies_2": "Second subspecies",
    PARENT_COLUMNS[0]: "First parent",
    PARENT_COLUMNS[1]: "Second parent",
    "collection": "Collection",
    "institution": "Institution",
}
EXAMPLES, MOST_UNMATCHED, MOST_OFFERED = 3, 50, 2000


@dataclass(frozen=True)
class Column:
    """One of her table."""

    header: str
    role: str  # Empty if it is not read as a label.
    examples: list[str]


def table_of(workspace: Workspace, settings: Settings) -> Path | None:
    """The file, or the folder whose subfolders stand for one."""
    return workspace.photos / settings.table if settings.table else None


def signature(workspace: Workspace, settings: Settings) -> str:
    """Changes with anything that `read_labels` depends on."""
    table = table_of(workspace, settings)
    identity = table and not table.is_dir() and file_identity(table)
    return short_hash(
        settings.table, identity, settings.columns, settings.matches, workspace.listing
    )


def _matched(row: Row, sheet: Sheet, matches: Mapping[str, str]) -> Row:
    """The row, naming the photos that she chose for it. One that names none goes by its number."""
    cells = list(row.cells)
    if not row.filenames and row.specimen in matches:
        cells[sheet.filename_column] = matches[row.specimen]
        return replace(row, cells=cells, filenames=[matches[row.specimen]])
    if not matches.keys() & row.filenames:
        return row
    for place in {sheet.filename_column, *range(len(cells))} - {
        *sheet.unread,
        sheet.places.get("specimen"),
    }:
        if matches.keys() & (names := split_cell(cells[place])):
            cells[place] = " | ".join(matches.get(name, name) for name in names)
    return replace(row, cells=cells, filenames=[matches.get(name, name) for name in row.filenames])


def read_labels(workspace: Workspace, settings: Settings) -> Collection:
    """Her table, joined to the photos."""
    return _read_labels(
        workspace,
        signature(workspace, settings),
        settings.model_dump_json(include={"table", "columns", "matches"}),
    )


@functools.lru_cache(maxsize=1)
def _read_labels(workspace: Workspace, _signature: str, chosen: str) -> Collection:
    settings = Settings.model_validate_json(chosen)
    table = table_of(workspace, settings)
    sheet = read_sheet(table, needs_names=False, columns=settings.columns) if table else Sheet()
    rows = [_matched(row, sheet, settings.matches) for row in sheet.rows]
    if settings.table == SUBFOLDERS:  # That of the results is no subspecies.
        rows = [row for row in rows if not row.cells[0].startswith(f"{workspace.folder.name}/")]
    return gather(replace(sheet, rows=rows), list(workspace.named))


def _columns(
    header: Sequence[str], cells: Sequence[Sequence[str]], roles: Mapping[int, str]
) -> list[Column]:
    columns = []
    for place, name in enumerate(header):
        values = dict.fromkeys(row[place].strip() for row in cells if place < len(row))
        if name.strip() and not is_remembered(name):
            examples = list(itertools.islice(filter(None, values), EXAMPLES))
            columns.append(Column(name.strip(), roles.get(place, ""), examples))
    return columns


def read_columns(table: Path | None, choices: dict[str, list[str]]) -> list[Column]:
    """With the role that each is taken for. If no header is known, the fullest row near the top is one."""
    if not table or is_folder(table):
        return []
    try:
        found = find_columns(table, ALIASES, choices)
    except NoHeaderError:
        tops = [
            [cells for _, cells, _ in itertools.islice(rows, MAX_TITLE_ROWS)]
            for _, rows in readings_of(table)
        ]
        rests = (top[at:] for top in tops for at in range(len(top)))
        header, *cells = max(rests, key=lambda rest: sum(map(bool, rest[0])), default=[[]])
        if not any(header):
            raise TableError(f"{table} is empty") from None
        chosen = {name: role for role, names in choices.items() for name in names}
        return _columns(
            header, cells, {at: chosen.get(name.strip(), "") for at, name in enumerate(header)}
        )
    roles = {
        place: role for role, place in found.places.items() if role in ROLES.keys() - {"filename"}
    }
    with suppress(TableError):  # Several columns may be the photos', as `read_labels` will say.
        roles = dict.fromkeys(photo_places(found), "filename") | roles
    return _columns(found.header, found.cells, roles)


def corrected(
    choices: dict[str, list[str]], shown: Sequence[Column], roles: Sequence[str]
) -> dict[str, list[str]]:
    """The choices that give the columns that were `shown` these roles."""
    if len(roles) != len(shown):
        raise HybridwingError("the table has changed meanwhile; look over its columns again")
    choices = dict(choices)
    for role, title in ROLES.items():
        wanted = [column.header for column, own in zip(shown, roles, strict=True) if own == role]
        if len(wanted) > 1 and role != "filename":
            raise HybridwingError(f"only one column can be “{title}”, not {' and '.join(wanted)}")
        if wanted != [column.header for column in shown if column.role == role]:
            choices[role] = wanted
    headers = {column.header for column in shown}
    return {role: names for role, names in choices.items() if headers.issuperset(names)}


def describe_match(collection: Collection, names: Sequence[str]) -> dict[str, Any]:
    """How the rows and the photos, which have these names, have found each other."""
    sheet = collection.sheet
    unlisted = [
        name for name, entry in zip(names, collection.entries, strict=True) if not entry.row
    ]
    unnamed = [(row, row.specimen) for row in sheet.rows if not row.filenames]
    unmatched = sorted([*collection.missing, *unnamed], key=lambda each: each[0].number)
    labels = Counter(
        str(each.rows[0].name)
        for each in collection.specimens
        if each.rows and not each.rows[0].doubt
    )
    return {
        "matched": len(names) - len(unlisted),
        "unlisted": unlisted[:MOST_OFFERED],
        "unlisted_count": len(unlisted),
        "unmatched": unmatched[:MOST_UNMATCHED],
        "unmatched_count": len(unmatched),
        # Else her specimen's number would be replaced.
        "can_match": sheet.places.get("specimen") != sheet.filename_column,
        "labels": labels.most_common(),
        "notes": [note for note in sheet.notes if not note.startswith(COLUMNS_READ)],
    }
