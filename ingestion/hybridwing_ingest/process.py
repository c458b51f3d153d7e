"""Running an unpacked submission in a process of its own, which never outlives ours."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hybridwing_ingest import platform_facts
from hybridwing_ingest.submission import SubmissionError

Outcome = dict[str, Any]  # What runner.py reports.


def _run(job: Path, stop_at_limit: bool, quiet: bool) -> int:
    command = [sys.executable, "-B", str(Path(__file__).with_name("runner.py")), str(job)]
    log = subprocess.DEVNULL if quiet else None
    # As on the platform, the working folder is not the submission's. The runner watches the pipe,
    # which closes however this process ends.
    with subprocess.Popen(
        command,
        cwd=job.parent,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
    ) as process:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(platform_facts.TIME_LIMIT)
            if stop_at_limit:
                raise SubmissionError(
                    f"the submission was still running after {platform_facts.TIME_LIMIT} s"
                )
            print(
                f"This run has passed {platform_facts.TIME_LIMIT} s, at which the platform would stop it.",
                file=sys.stderr,
            )
            return process.wait()
        finally:
            process.kill()
            with contextlib.suppress(AttributeError, OSError):  # Windows has no process groups.
                os.killpg(process.pid, signal.SIGKILL)


def run_job(
    folder: Path,
    photos: Sequence[Path],
    trial: dict[str, Any] | None = None,
    stop_at_limit: bool = True,
    quiet: bool = False,
) -> Outcome:
    """Run the submission. `trial` holds the settings of watcher.py, for a run under its watch."""
    with tempfile.TemporaryDirectory(prefix="ingestion-") as scratch:
        job, outcome = Path(scratch, "job.json"), Path(scratch, "outcome.json")
        settings = {
            "submission": str(folder),
            "trial": trial,
            "decimals": platform_facts.DECIMALS,
            "outcome": str(outcome),
            "photos": [str(photo.absolute()) for photo in photos],
        }
        job.write_text(json.dumps(settings))
        code = _run(job, stop_at_limit, quiet)
        if not outcome.exists():
            raise SubmissionError(f"the submission ended its process early, with exit code {code}")
        return json.loads(outcome.read_text())
