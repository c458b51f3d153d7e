"""decisions.csv as the app keeps it: the curator's own table, with her decisions beside it.

Her table may change from week to week, and she may edit decisions.csv too. So the table is kept as
it was last taken in, and whatever in decisions.csv differs from that is carried over.
"""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hybridwing_api.curating.carrying import SET_ASIDE, Carrier, Line
from hybridwing_api.curating.choosing import read_labels, signature, table_of
from hybridwing_api.curating.photo_changes import Photos
from hybridwing_api.curating.workspace import Workspace, place_among_earlier
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.export import record_for_review, with_decisions
from hybridwing_collection.headers import beside
from hybridwing_collection.record import Collection, gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.files import checksum, replacing, write_text
from hybridwing_io.outputs import Output, OutputError, require_writable
from hybridwing_io.spreadsheets import write_csv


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


def _keyed(lines: Sequence[Line]) -> list[Line]:
    """A spreadsheet drops a number's leading zeros, so those don't count."""
    keys = _numbered((line.filenames or line.specimen).lstrip("0") for line in lines)
    return [replace(line, key=key) for line, key in zip(lines, keys, strict=True)]


def _lines(record: dict[str, Any], names: Sequence[str]) -> list[Line]:
    """Their columns are `_numbered`."""
    columns = [*_numbered(record["header"]), *DECISION_COLUMNS]
    filename, specimen = record["filename_column"], record["specimen_column"]
    return _keyed(
        [
            Line(
                row["cells"][filename].strip(),
                "" if specimen is None else row["cells"][specimen].strip(),
                dict(zip(columns, with_decisions(row), strict=True)),
                [names[at] for at in row["photos"]],
            )
            for row in record["rows"]
        ]
    )


def _photo_column(record: dict[str, Any]) -> str:
    return _numbered(record["header"])[record["filename_column"]]


def _write(workspace: Workspace, read: str, lines: list[Line]) -> None:
    every = dict.fromkeys(column for line in lines for column in line.cells)
    own = [column for column in every if column not in DECISION_COLUMNS]
    header = [column.partition(" ")[2] for column in own]
    header += [beside(header, name) for name in DECISION_COLUMNS]
    columns = [*own, *DECISION_COLUMNS]
    rewrite(
        workspace, read, header, ([line.cells.get(each, "") for each in columns] for line in lines)
    )


def take_in_table(workspace: Workspace) -> None:
    """Make decisions.csv, or bring it up to date with her table and photos. Her table is only read."""
    settings, snapshot = workspace.settings, workspace.hidden("table.json")
    with workspace.locked("decisions"):
        taken: dict[str, Any] = {"signature": "", "lines": [], "stats": {}}
        with suppress(OSError, ValueError):  # Without it, all of decisions.csv counts as her edits.
            taken = json.loads(snapshot.read_bytes())
        table, current = table_of(workspace, settings), signature(workspace, settings)
        is_current = taken["signature"] == current or (table and not table.exists())
        if workspace.has_decisions and is_current:
            return
        names, stats = list(workspace.named.values()), workspace.stats
        record = record_for_review(read_labels(workspace, settings), names)
        lines = _lines(record, names)
        as_taken, path = (
            [replace(line, cells=dict(line.cells)) for line in lines],
            workspace.decisions,
        )
        read = checksum(path) if path.exists() else ""
        earlier = (Line(**line) for line in taken["lines"])
        photos = Photos(workspace.paths, stats, taken["stats"])
        carrier = Carrier(lines, earlier, photos, _photo_column(record))
        if workspace.has_decisions:
            old = record_for_review(Collection(read_sheet(path), [], [], [], []), [])
            carrier.carry_over(_lines(old, []), _photo_column(old))
            shutil.copy(path, place_among_earlier(workspace.folder, path))
        _write(workspace, read, lines)
        as_taken = _keyed(as_taken + carrier.unedited)
        taken = {
            "signature": current,
            "lines": list(map(vars, as_taken)),
            "stats": taken["stats"] | stats,
        }
        write_text(snapshot, json.dumps(taken))
        with workspace.changing() as settings:
            settings.retouched = carrier.retouched
            settings.orphans = [
                line.filenames.removesuffix(SET_ASIDE) for line in lines if line.is_orphan
            ]
