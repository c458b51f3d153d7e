"""The platform's two programs, run here under the rule that protects users' files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hybridwing_ingest import program as ingestion
from hybridwing_ingest.program import LABEL_FOLDERS, PREDICTIONS, list_files
from hybridwing_io.outputs import Output, PathLike, claim_folder, require_existing, require_files
from hybridwing_score import compare as comparison
from hybridwing_score import program as scoring
from hybridwing_score.inputs import read_reference
from hybridwing_score.metrics import TARGET

EVALUATION = (PREDICTIONS, *scoring.OUTPUTS)


def _photos(images: Path) -> list[Path]:
    """An earlier run may have written its results beside the photos."""
    return [path for path in list_files(images, LABEL_FOLDERS) if path.name not in EVALUATION]


def _remove_all(outputs: dict[str, Output]) -> None:
    for output in outputs.values():
        output.remove()


def _write_all(outputs: dict[str, Output], files: dict[str, str]) -> None:
    for name, text in files.items():
        outputs[name].write_text(text)


def ingest(
    submission: PathLike,
    images: PathLike,
    out: PathLike,
    *,
    install: bool = False,
    force: bool = False,
) -> Path:
    """Run a submission over a folder of photos. Returns the path of predictions.txt."""
    submission, photos = Path(submission), _photos(Path(images))
    require_existing(submission)
    with claim_folder(Path(out), [PREDICTIONS], [submission, *photos], force) as outputs:
        _remove_all(outputs)
        outputs[PREDICTIONS].write_text(ingestion.ingest(submission, photos, install=install))
    return outputs[PREDICTIONS].path


def score(
    reference: PathLike,
    predictions: PathLike,
    out: PathLike | None = None,
    *,
    target: float = TARGET,
    resamples: int | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """The leaderboard's figures, as details.json has them. With `out`, the files are written too."""
    inputs = [Path(reference), Path(predictions)]
    require_files(*inputs)
    scoring.require_valid_target(target)
    truth = read_reference(inputs[0])
    if out is None:
        return scoring.score(truth, inputs[1], target=target, resamples=resamples)[0]
    with claim_folder(Path(out), scoring.OUTPUTS, inputs, force) as outputs:
        _remove_all(outputs)
        result, files = scoring.score(truth, inputs[1], target=target, resamples=resamples)
        _write_all(outputs, files)
    return result


def evaluate_into(
    outputs: dict[str, Output],
    submission: Path,
    images: Path,
    reference: Path,
    install: bool = False,
    target: float = TARGET,
) -> dict[str, Any]:
    """`evaluate`, for a caller that has claimed the files of EVALUATION."""
    scoring.require_valid_target(target)
    truth = read_reference(reference)  # A bad table should not wait for a long ingestion.
    _remove_all(outputs)
    outputs[PREDICTIONS].write_text(ingestion.ingest(submission, _photos(images), install=install))
    result, files = scoring.score(truth, outputs[PREDICTIONS].path, target=target)
    _write_all(outputs, files)
    return result


def evaluate(
    submission: PathLike,
    images: PathLike,
    reference: PathLike,
    out: PathLike,
    *,
    install: bool = False,
    target: float = TARGET,
    force: bool = False,
) -> dict[str, Any]:
    """`ingest`, then `score`."""
    submission, images, reference = Path(submission), Path(images), Path(reference)
    require_existing(submission, reference)
    inputs = [submission, reference, *_photos(images)]
    with claim_folder(Path(out), EVALUATION, inputs, force) as outputs:
        return evaluate_into(outputs, submission, images, reference, install, target)


def compare(
    reference: PathLike, predictions: Sequence[PathLike], out: PathLike, *, force: bool = False
) -> dict[str, Any]:
    """Rank prediction files, or folders that `evaluate` wrote. Returns leaderboard.json's content."""
    entries = [path / PREDICTIONS if path.is_dir() else path for path in map(Path, predictions)]
    require_files(Path(reference), *entries)
    with claim_folder(Path(out), comparison.OUTPUTS, [Path(reference), *entries], force) as outputs:
        result, files = comparison.compare(Path(reference), entries)
        _write_all(outputs, files)
    return result
