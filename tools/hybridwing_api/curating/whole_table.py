"""decisions.csv as the app keeps it: the curator's own table, with her decisions beside it.

Her table may change from week to week, and she may edit decisions.csv too. So the table is kept as
it was last taken in, and each cell of decisions.csv that differs from that is carried over.
"""

import datetime
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hybridwing_api.curating.choosing import read_labels, signature, table_of
from hybridwing_api.curating.workspace import Workspace
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.export import record_for_review, with_decisions
from hybridwing_collection.headers import beside
from hybridwing_collection.record import Collection, gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.files import checksum, replacing, write_text
from hybridwing_io.outputs import Output, OutputError, require_writable
from hybridwing_io.spreadsheets import write_csv

Cells = dict[str, str]  # By column: see `_numbered`. A decision's are under DECISION_COLUMNS.


@dataclass(frozen=True)
class _Row:
    keys: list[str]  # Any of them tells it in another version of the table.
    filenames: str
    cells: Cells


@dataclass(frozen=True)
class _Rewrite(Output):
    """A file that she may save at any time, and that is replaced only as it was read."""

    checksums: list[str] = field(default_factory=list)  # As it was read, and then as it is written.

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        require_writable(self.path)
        with replacing(Path(os.path.realpath(self.path))) as draft:
            yield draft
            self.checksums.append(checksum(draft))
            if self.path.exists() and checksum(self.path) != self.checksums[0]:
                raise OutputError(f"{self.path.name} has just been changed by another program")


def rewrite(
    workspace: Workspace, read: str, header: Sequence[str], rows: Iterable[Iterable[str]]
) -> str:
    """Replace decisions.csv, if it still has the checksum that it was `read` with. Gives the new one."""
    output = _Rewrite(workspace.decisions, "decisions", checksums=[read])
    try:
        write_csv(output, header, rows)
    except PermissionError:  # As on Windows, while Excel has it open.
        raise OutputError(f"{output.path} can't be written; close it in any spreadsheet") from None
    return output.checksums[-1]


def read_decided(workspace: Workspace) -> Collection:
    """decisions.csv, joined to the photos."""
    return gather(read_sheet(workspace.decisions), list(workspace.named))


def _numbered(names: Iterable[str]) -> list[str]:
    """Each with a count before it, so that namesakes differ."""
    counts, numbered = Counter[str](), []
    for name in names:
        counts[name] += 1
        numbered.append(f"{counts[name]} {name}")
    return numbered


def _rows(record: dict[str, Any], names: Sequence[str]) -> list[_Row]:
    """A row is known by its photos; and by what it names, as those may come or go."""
    columns = [*_numbered(record["header"]), *DECISION_COLUMNS]
    places = record["filename_column"], record["specimen_column"]
    keys = [
        [
            *(f"photo {names[photo]}" for photo in row["photos"]),
            f"row {[row['cells'][place].strip() for place in places if place is not None]}",
        ]
        for row in record["rows"]
    ]
    numbered = iter(_numbered(key for own in keys for key in own))
    return [
        _Row(
            [next(numbered) for _ in own],
            row["cells"][places[0]],
            dict(zip(columns, with_decisions(row), strict=True)),
        )
        for row, own in zip(record["rows"], keys, strict=True)
    ]


def _carry_over(
    rows: list[_Row], old: list[_Row], taken: list[_Row], photo_columns: Sequence[str]
) -> None:
    """Lay what was changed in the `old` rows, since they were `taken` in, over her table's `rows`.

    Where both have changed a cell, a decision is kept and any other cell is her table's.
    `photo_columns` are her table's and the old one's.
    """
    now, then = ({key: row for row in each for key in row.keys} for each in (rows, taken))
    for row in old:
        was = next((then[key].cells for key in row.keys if key in then), {})
        edits = {
            column: cell
            for column, cell in row.cells.items()
            if cell != was.get(column, "") and column not in photo_columns
        }
        targets = [now[key].cells for key in row.keys if key in now]
        for cells in targets:
            for column, cell in edits.items():
                if column in DECISION_COLUMNS or cells.get(column, "") == was.get(column, ""):
                    cells[column] = cell
        if not targets and edits.keys() - {"photo_id"}:
            kept = {column: row.cells.get(column, "") for column in rows[0].cells}
            rows.append(_Row([], "", kept | edits | {photo_columns[0]: row.filenames}))


def _photo_column(record: dict[str, Any]) -> str:
    return _numbered(record["header"])[record["filename_column"]]


def take_in_table(workspace: Workspace) -> None:
    """Make decisions.csv, or bring it up to date with her table and photos. Her table is only read."""
    settings, path, snapshot = (
        workspace.settings,
        workspace.decisions,
        workspace.hidden("table.json"),
    )
    with workspace.locked("decisions"):
        table = table_of(workspace, settings)
        taken: dict[str, Any] = {"signature": "", "rows": []}
        with suppress(OSError, ValueError):  # Without it, every cell of decisions.csv is kept.
            taken = json.loads(snapshot.read_bytes())
        current = signature(workspace, settings)
        if path.exists() and (taken["signature"] == current or (table and not table.exists())):
            return
        names = list(workspace.named.values())
        record = record_for_review(read_labels(workspace, settings), names)
        rows = _rows(record, names)
        as_taken = json.dumps({"signature": current, "rows": list(map(vars, rows))})
        read = checksum(path) if path.exists() else ""
        if read:
            old = record_for_review(read_decided(workspace), names)
            columns = _photo_column(record), _photo_column(old)
            _carry_over(rows, _rows(old, names), [_Row(**row) for row in taken["rows"]], columns)
            copy = (
                workspace.folder
                / f"earlier/decisions {datetime.datetime.now():%Y-%m-%d %H%M%S}.csv"
            )
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(path, copy)
        every = dict.fromkeys(column for row in rows for column in row.cells)
        own = [column for column in every if column not in DECISION_COLUMNS]
        header = [column.partition(" ")[2] for column in own]
        header += [beside(header, name) for name in DECISION_COLUMNS]
        cells = (
            [row.cells.get(column, "") for column in (*own, *DECISION_COLUMNS)] for row in rows
        )
        rewrite(workspace, read, header, cells)
        write_text(snapshot, as_taken)
