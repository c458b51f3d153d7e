"""The ingestion program, for Codabench and for `hybridwing ingest`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hybridwing_ingest.requirements import (
    install_requirements,
    read_requirements,
    requirement_faults,
)
from hybridwing_ingest.submission import SubmissionError, require_model_file, unpacked

PREDICTIONS = "predictions.txt"
LABEL_FOLDERS = ("hybrid", "non-hybrid")  # Where the organisers' downloader may put photos.


class MissingModuleError(SubmissionError):
    def __init__(self, module: str) -> None:
        super().__init__(
            f"the submission imports {module}, which is not installed here; install it, "
            "or pass --install to install the submission's requirements.txt"
        )
        self.module = module


def run_model(
    folder: Path,
    photos: Sequence[Path],
    *,
    allowed_imports: list[str] | None = None,
    seconds: float | None = None,
) -> dict[str, float]:
    """Scores by file name, from an unpacked submission run in a fresh process."""
    with tempfile.TemporaryDirectory(prefix="ingestion-") as scratch:
        job, outcome_file = Path(scratch, "job.json"), Path(scratch, "outcome.json")
        settings = {
            "submission": str(folder),
            "allowed_imports": allowed_imports,
            "outcome": str(outcome_file),
        }
        job.write_text(
            json.dumps(settings | {"photos": [str(photo.absolute()) for photo in photos]})
        )
        command = [sys.executable, "-B", str(Path(__file__).with_name("runner.py")), str(job)]
        try:
            # As on the platform, the working folder is not the submission's.
            code = subprocess.run(
                command, cwd=scratch, stdin=subprocess.DEVNULL, timeout=seconds
            ).returncode
        except subprocess.TimeoutExpired:
            raise SubmissionError(f"the submission was still running after {seconds:g} s") from None
        if not outcome_file.exists():
            raise SubmissionError(f"the submission ended its process early, with exit code {code}")
        outcome = json.loads(outcome_file.read_text())
    if outcome.get("missing_module"):
        raise MissingModuleError(outcome["missing_module"])
    if "error" in outcome:
        raise SubmissionError(f"the submission failed in {outcome['stage']}: {outcome['error']}")
    return dict(outcome["scores"])


def list_files(folder: Path, subfolders: Sequence[str] = ()) -> list[Path]:
    """The files directly in a folder, and in those of the named subfolders that exist."""
    if not folder.is_dir():
        raise SubmissionError(f"{folder}: no such folder")
    by_name: dict[str, Path] = {}
    for place in filter(Path.is_dir, [folder, *(folder / name for name in subfolders)]):
        for path in filter(Path.is_file, place.iterdir()):
            if path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db"):
                continue
            if "\n" in path.name or "\r" in path.name:
                raise SubmissionError(
                    f"{str(path)!r}: {PREDICTIONS} cannot hold a name with a line break"
                )
            if by_name.setdefault(path.name, path) != path:
                raise SubmissionError(
                    f"{path.name} is in two places: {by_name[path.name]} and {path}"
                )
    return [by_name[name] for name in sorted(by_name)]


def run_submission(
    submission: Path, photos: Sequence[Path], *, install: bool = False
) -> dict[str, float]:
    with unpacked(submission) as folder:
        require_model_file(folder)
        requirements = read_requirements(folder)
        if faults := requirement_faults(requirements):
            raise SubmissionError("\n".join(faults))
        if install:
            install_requirements(requirements)
        return run_model(folder, photos)


def ingest(submission: Path, photos: Sequence[Path], out: Path, *, install: bool = False) -> Path:
    scores = run_submission(submission, photos, install=install) if photos else {}
    if not scores:
        raise SubmissionError(
            "the folder holds no photo that can be opened; the platform skips subfolders"
        )
    out.mkdir(parents=True, exist_ok=True)
    draft = out / f".{PREDICTIONS}.part"
    lines = "".join(f"{name},{score}\n" for name, score in scores.items())
    draft.write_text(lines, encoding="utf-8", errors="backslashreplace")
    return draft.replace(out / PREDICTIONS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a submission over a folder of photos.")
    for name in ("input_dir", "output_dir", "program_dir", "submission_dir"):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--install", action="store_true", help="pip-install the submission's requirements"
    )
    arguments = parser.parse_args()
    try:
        photos = list_files(arguments.input_dir)
        ingest(arguments.submission_dir, photos, arguments.output_dir, install=arguments.install)
    except (SubmissionError, OSError) as error:
        sys.exit(f"Error: {error}")
