"""The disk's side of a review. The report merges and decides; this only reads and stores.

Beside decisions.csv lies each decided photo's state, as a browser holds it for a saved report. With
that, the report mends a decisions.csv that a spreadsheet has saved from an older copy.
"""

import json
import threading
from contextlib import suppress
from typing import Any

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing_api.curating.whole_table import rewrite, take_in_table
from hybridwing_api.curating.wording import sentence
from hybridwing_api.curating.workspace import Workspace, short_hash
from hybridwing_api.screening.saved_report import SavedReport
from hybridwing_collection.decisions import Decision
from hybridwing_collection.export import record_for_review, with_decisions
from hybridwing_collection.identities import identities_in
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.files import checksum, file_identity, write_text


class Review:
    """A long table takes seconds to read, so its record is kept, on disk too, until it changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, workspace.hidden("review.json")
        self._cache = workspace.hidden("record.json")
        self._record: dict[str, Any] = {}
        self._read = ["", ""]  # The checksum of the record's table, and the report that it is for.
        self._lock = threading.Lock()

    def _hold(self, read: list[str], record: dict[str, Any]) -> None:
        self._read, self._record = read, record
        with suppress(OSError):
            self._cache.write_text(json.dumps([read, record]), "ascii")

    def _changed(self, report: SavedReport) -> list[str]:
        """The screened photos that have gone, or are other files now."""
        stats = self._workspace.stats
        return [
            name
            for name, photo in report.photos.items()
            if name not in stats or stats[name][0] != photo["file"][0]
        ]

    def _read_record(self, report: SavedReport) -> dict[str, Any]:
        """Its rows give their photos by identity and name, so an older screening's page can use it too.

        A photo that has changed since it was screened is in no row, since its card shows what it was.
        """
        workspace = self._workspace
        names = sorted(report.photos.keys() - {*self._changed(report)})
        paths = [workspace.paths[name] for name in names]
        record = record_for_review(gather(read_sheet(workspace.decisions), paths), names)
        for row in record["rows"]:
            identities = identities_in(row["photo_id"])
            row["photos"] = [
                f"{photo['id']} {photo['filename']}"
                for photo in (report.photos[names[at]] for at in row["photos"])
                if photo["id"] in (identities or [photo["id"]])
                or photo["file"] == workspace.stats[photo["filename"]]
            ]
        return record

    def _catch_up(self) -> str:
        """Read the table if it has changed. Returns why it can't be; the last record then stands."""
        workspace = self._workspace
        if not self._record:
            with suppress(OSError, ValueError):
                self._read, self._record = json.loads(self._cache.read_bytes())
        report = workspace.current_report()
        try:
            screening = short_hash(__version__, file_identity(report.path), self._changed(report))
            now = [checksum(workspace.decisions), screening]
            if now != self._read:
                self._hold(now, self._read_record(report))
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
        self._hold([written, self._read[1]], record | {"rows": rows})

    def exchange(self, version: str = "", states: Any = (), rows: Any = ()) -> dict[str, Any]:
        """Store some photos' `states` and `rows`' cells, if the page has seen the latest `version`.

        Otherwise nothing is stored, and the answer has the whole `record` and all `states`.
        """
        if not self._workspace.has_decisions:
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
    return (
        f"{sentence(error)}. Your decisions are kept meanwhile, and go into it once that is mended."
    )
