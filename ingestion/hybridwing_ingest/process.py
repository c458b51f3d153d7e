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

from hybridwing_ingest import platform_facts
from hybridwing_ingest.submission import SubmissionError


class MissingModuleError(SubmissionError):
    """The submission imports something that is not there."""

    def __init__(self, module: str) -> None:
        super().__init__(
            f"the submission imports {module}, which is not installed here; install it, "
            "or pass --install to install the submission's requirements.txt"
        )
        self.module = module


def _run(job: Path, seconds: float | None) -> int:
    command = [sys.executable, "-B", str(Path(__file__).with_name("runner.py")), str(job)]
    # As on the platform, the working folder is not the submission's. The runner watches the pipe,
    # which closes however this process ends.
    with subprocess.Popen(
        command, cwd=job.parent, stdin=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(seconds or platform_facts.TIME_LIMIT)
            if seconds:
                raise SubmissionError(f"the submission was still running after {seconds:g} s")
            print(
                f"This run has passed {platform_facts.TIME_LIMIT} s, at which the platform would stop it.",
                file=sys.stderr,
            )
            return process.wait()
        finally:
            process.kill()
            with contextlib.suppress(AttributeError, OSError):  # Windows has no process groups.
                os.killpg(process.pid, signal.SIGKILL)


def run_model(
    folder: Path,
    photos: Sequence[Path],
    *,
    allowed_imports: list[str] | None = None,
    seconds: float | None = None,
) -> dict[str, float]:
    """Scores by file name, rounded as on the platform. With `seconds`, a longer run is stopped."""
    with tempfile.TemporaryDirectory(prefix="ingestion-") as scratch:
        job, outcome_file = Path(scratch, "job.json"), Path(scratch, "outcome.json")
        settings = {
            "submission": str(folder),
            "allowed_imports": allowed_imports,
            "decimals": platform_facts.DECIMALS,
            "outcome": str(outcome_file),
            "photos": [str(photo.absolute()) for photo in photos],
        }
        job.write_text(json.dumps(settings))
        code = _run(job, seconds)
        if not outcome_file.exists():
            raise SubmissionError(f"the submission ended its process early, with exit code {code}")
        outcome = json.loads(outcome_file.read_text())
    if outcome.get("missing_module"):
        raise MissingModuleError(outcome["missing_module"])
    if "error" in outcome:
        raise SubmissionError(f"the submission failed in {outcome['stage']}: {outcome['error']}")
    return dict(outcome["scores"])
