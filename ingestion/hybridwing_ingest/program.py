"""The ingestion program, for Codabench and for `hybridwing ingest`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from hybridwing_ingest.process import run_job
from hybridwing_ingest.requirements import (
    install_requirements,
    read_requirements,
    requirement_faults,
)
from hybridwing_ingest.submission import SubmissionError, require_model_file, unpacked

PREDICTIONS = "predictions.txt"
LABEL_FOLDERS = ("hybrid", "non-hybrid")  # Where the organisers' downloader may put photos.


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
    submission: Path,
    photos: Sequence[Path],
    *,
    install: bool = False,
    stop_at_limit: bool = False,
    quiet: bool = False,
) -> dict[str, float]:
    """Scores by file name, rounded as on the platform. `quiet` drops all that the submission prints."""
    with unpacked(submission) as folder:
        require_model_file(folder)
        requirements = read_requirements(folder)
        if faults := requirement_faults(requirements):
            raise SubmissionError("\n".join(faults))
        if install:
            install_requirements(requirements, quiet)
        outcome = run_job(folder, photos, stop_at_limit=stop_at_limit, quiet=quiet)
    if outcome.get("missing_module"):
        raise SubmissionError(
            f"the submission imports {outcome['missing_module']}, which is not installed here; "
            "install it, or pass --install to install the submission's requirements.txt"
        )
    if "error" in outcome:
        raise SubmissionError(f"the submission failed in {outcome['stage']}: {outcome['error']}")
    return dict(outcome["scores"])


def ingest(submission: Path, photos: Sequence[Path], **options: bool) -> str:
    """The text of PREDICTIONS. The options are those of `run_submission`."""
    scores = run_submission(submission, photos, **options) if photos else {}
    if not scores:
        raise SubmissionError(
            "the folder holds no photo that can be opened; the platform skips subfolders"
        )
    return "".join(f"{name},{score}\n" for name, score in scores.items())


def _ingest_sealed(submission: Path, photos: Sequence[Path], **options: bool) -> str:
    """Entrants read the log, so whatever their code prints or raises could carry the photos out."""
    try:
        return ingest(submission, photos, quiet=True, **options)
    except Exception:
        raise SubmissionError(
            "the submission failed. This phase keeps its log secret; try `hybridwing check` on the zip"
        ) from None


def main() -> None:
    """Run with Codabench's arguments."""
    parser = argparse.ArgumentParser(description="Run a submission over a folder of photos.")
    for name in ("input_dir", "output_dir", "program_dir", "submission_dir"):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--install", action="store_true", help="pip-install the submission's requirements"
    )
    parser.add_argument(
        "--sealed", action="store_true", help="log nothing that the submission prints or raises"
    )
    arguments = parser.parse_args()
    try:
        photos, out = list_files(arguments.input_dir), arguments.output_dir / PREDICTIONS
        out.unlink(missing_ok=True)  # An earlier file must not pass for that of a run that fails.
        run = _ingest_sealed if arguments.sealed else ingest
        text = run(arguments.submission_dir, photos, install=arguments.install)
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = out.with_name(f".{PREDICTIONS}.part")
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(out)
    except (SubmissionError, OSError) as error:
        sys.exit(f"Error: {error}")
