"""The disk's side of a review. The report merges and decides; this only reads and stores.

Beside decisions.csv lies each decided photo's state, as a browser holds it for a saved report. With
that, the report mends a decisions.csv that a spreadsheet has saved from an older copy.
"""

import json
import threading
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing_api.bad_input import describe_error
from hybridwing_api.curating.whole_table import read_decided, rewrite, take_in_table
from hybridwing_api.curating.workspace import Workspace, short_hash
from hybridwing_collection.decisions import Decision
from hybridwing_collection.export import record_for_review, with_decisions
from hybridwing_io.files import checksum, write_text


class Review:
    """Holds the table as it was last read, since reading a long one takes too long for each decision."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, workspace.hidden("review.json")
        self._record: dict[str, Any] = {}
        self._read = "", ""  # The record's checksum and listing of photos.
        self._lock = threading.Lock()

    def _catch_up(self) -> str:
        """Read the table if it has changed. Returns why it can't be; the last record then stands."""
        workspace = self._workspace
        try:
            if (now := (checksum(workspace.decisions), workspace.listing)) != self._read:
                names = list(workspace.named.values())
                record = record_for_review(read_decided(workspace), names)
                for row in record["rows"]:
                    row["photos"] = [names[place] for place in row["photos"]]
                self._record, self._read = record, now
        except (HybridwingError, OSError) as error:
            if not self._record:
                raise
            return _kept_meanwhile(error)
        return ""

    def _version(self) -> str:
        return short_hash(self._read, self._file.exists() and checksum(self._file))

    def _states(self) -> dict[str, Any]:
        try:
            return json.loads(self._file.read_bytes()) if self._file.exists() else {}
        except ValueError:
            raise HybridwingError(
                f"{self._file} is damaged; move it away, and decisions.csv will do"
            ) from None

    def _write_rows(self, changes: list[tuple[int, list[str]]]) -> None:
        record, rows = self._record, list(self._record["rows"])
        for place, (*cells, photo_id) in changes:
            rows[place] = rows[place] | {
                "decided": Decision(*cells)._asdict(),
                "photo_id": photo_id,
            }
        header = [*record["header"], *record["columns"].values()]
        written = rewrite(self._workspace, self._read[0], header, map(with_decisions, rows))
        self._record, self._read = record | {"rows": rows}, (written, self._read[1])

    def exchange(self, version: str = "", states: Any = (), rows: Any = ()) -> dict[str, Any]:
        """Store some photos' `states` and `rows`' cells, if the page has seen the latest `version`.

        Otherwise nothing is stored, and the answer has the whole `record` and all `states`.
        """
        if not self._workspace.decisions.exists():
            take_in_table(self._workspace)
        with self._lock, self._workspace.locked("decisions"):
            problem = self._catch_up()
            if version != self._version():
                whole = {"record": self._record, "states": self._states()}
                return {"version": self._version(), "problem": problem} | whole
            if states:
                write_text(self._file, json.dumps(self._states() | states))
            try:
                if rows and not problem:
                    self._write_rows(rows)
            except (HybridwingError, OSError) as error:
                problem = _kept_meanwhile(error)
            return {"version": self._version(), "problem": problem}


def _kept_meanwhile(error: Exception) -> str:
    return f"{describe_error(error)}. Your decisions are kept meanwhile, and go into it once that is mended."
