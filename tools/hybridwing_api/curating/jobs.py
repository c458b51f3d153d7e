"""Running a collection's job in the background. One that was cut short by a kill carries on."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing_api.curating.plans import Call, plan
from hybridwing_api.curating.whole_table import take_in_table
from hybridwing_api.curating.wording import sentence
from hybridwing_api.curating.workspace import Job, Workspace
from hybridwing_io.bookkeeping import open_bookkeeping

# Python would import from the folder that it starts in, so that is none of the user's.
_START_IN = Path(__file__).parents[2]


class Runner:
    """One job at a time. `changes` counts its starts and ends, so that a page knows to look again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.progress: dict[str, Any] | None = None
        self.problem, self.changes = "", 0
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[str] | None = None
        self._lock, self._is_stopping = threading.Lock(), False

    def start(self, job: Job) -> None:
        """It is on record before it starts, and until it ends."""
        with self._lock:
            if self.progress:
                raise HybridwingError("another job is running; wait for it, or stop it first")
            with self._workspace.changing() as settings:
                settings.job = job
            self.progress, self.problem, self._is_stopping = {"title": "Starting"}, "", False
            self.changes += 1
            self._thread = threading.Thread(target=self._run, args=[job], daemon=True)
            self._thread.start()

    def interrupt(self) -> None:
        """End the work at once, but leave the job on record. Every command survives a kill."""
        with self._lock:
            self._is_stopping = True
            if self._process:
                self._process.kill()
        if self._thread:
            self._thread.join()

    def stop(self) -> None:
        """What is done is kept for the next time."""
        self.interrupt()
        self._forget()

    def _forget(self) -> None:
        with self._workspace.changing() as settings:
            settings.job = None

    def _run(self, job: Job) -> None:
        try:
            self._work_through(job)
        except Exception as error:
            self.problem = "" if self._is_stopping else sentence(error)
        if not self._is_stopping:
            with suppress(HybridwingError, OSError):  # As when its disk is unplugged.
                self._forget()
        self.progress, self.changes = None, self.changes + 1

    def _work_through(self, job: Job) -> None:
        workspace = self._workspace
        while True:
            workspace.look_for_photos()
            take_in_table(workspace)
            calls = plan(workspace, workspace.settings, job)
            if job.done >= len(calls):
                return
            call = calls[job.done]
            part = f" ({job.done + 1} of {len(calls)})" * (len(calls) > 1)
            self.progress = {"title": call.title + part}
            outcome = self._make(call)
            job.done += 1
            with workspace.changing() as settings:
                settings.job, settings.outcomes[call.key] = job, outcome
                if job.name == "teach" and job.done == len(calls):
                    settings.candidate = job.model

    def _make(self, call: Call) -> dict[str, Any]:
        log, heading = self._workspace.hidden("job.log"), dict(self.progress or {})
        lock = open_bookkeeping(self._workspace.folder) / "app-job.lock"
        order = {
            "command": call.command,
            "inputs": call.inputs,
            "keywords": call.keywords,
            "lock": lock,
            "results": self._workspace.folder,
        }
        with self._lock, log.open("wb") as errors:
            if self._is_stopping:
                raise InterruptedError
            self._process = process = subprocess.Popen(
                [sys.executable, "-m", "hybridwing_api.curating.worker"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=_START_IN,
                start_new_session=True,  # Ctrl-C is for the app, which then ends it.
            )  # fmt: skip
        assert process.stdin and process.stdout
        ending: dict[str, Any] = {}
        with process:
            with process.stdin as pipe:
                json.dump(order, pipe, default=str)
            for line in process.stdout:
                ending = json.loads(line) if line.endswith("\n") else {}
                self.progress = heading | ending.get("progress", {})
        if "outcome" in ending:
            return ending["outcome"]
        raise HybridwingError(ending.get("problem") or _why_ended(call, process.returncode, log))


def _why_ended(call: Call, code: int, log: Path) -> str:
    if code < 0:
        return f"{call.title} was ended by the system, perhaps for lack of memory. What it had done is kept"
    last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
    return f"{call.title} failed, through a fault in hybridwing ({last}). The details are in {log}"
