"""The platform's two programs, run here under the rule that protects users' files."""

from pathlib import Path
from typing import Any

from hybridwing_api.entering.provenance import DETAILS, record_provenance
from hybridwing_api.entering.references import read_truth, reference_for
from hybridwing_api.entering.runnable import require_runnable, runnable
from hybridwing_ingest import program as ingestion
from hybridwing_ingest.program import LABEL_FOLDERS, PREDICTIONS, list_files
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import Output, PathLike, claim_folder, require_files
from hybridwing_io.pages import to_json
from hybridwing_io.spreadsheets import SUFFIXES as TABLES
from hybridwing_score import program as scoring
from hybridwing_score.inputs import Reference, predicted_names
from hybridwing_score.metrics import TARGET

EVALUATION = (PREDICTIONS, *scoring.OUTPUTS)


def photos_in(images: Path) -> list[Path]:
    """The photos' table, and an earlier run's results, may lie beside them."""
    files = list_files(images, LABEL_FOLDERS)
    return [
        path for path in files if path.name not in EVALUATION and path.suffix.lower() not in TABLES
    ]


def lacking(images: PathLike) -> str:
    """The start of a message that names missing photos."""
    return f"{images}, read without its subfolders as on the platform, lacks"


def _remove_all(outputs: dict[str, Output]) -> None:
    for output in outputs.values():
        output.remove()


def _write_all(outputs: dict[str, Output], files: dict[str, str]) -> None:
    for name, text in files.items():
        outputs[name].write_text(text)


def _ingest(submission: Path, photos: list[Path], install: bool) -> str:
    with runnable(submission) as ready:
        return ingestion.ingest(ready, photos, install=install)


def ingest(
    submission: PathLike,
    images: PathLike,
    out: PathLike,
    *,
    install: bool = False,
    force: bool = False,
) -> Path:
    """Run a submission over a folder of photos. Returns the path of predictions.txt."""
    submission, photos = Path(submission), photos_in(Path(images))
    require_runnable(submission)
    with claim_folder(Path(out), [PREDICTIONS], [submission, *photos], force) as outputs:
        _remove_all(outputs)
        outputs[PREDICTIONS].write_text(_ingest(submission, photos, install))
    return outputs[PREDICTIONS].path


def score(
    reference: PathLike,
    predictions: PathLike,
    out: PathLike | None = None,
    *,
    target: float = TARGET,
    resamples: int | None = None,
    columns: Columns | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """The leaderboard's figures, as details.json has them. With `out`, the files are written too."""
    inputs = [Path(reference), Path(predictions)]
    require_files(inputs[1])
    scoring.require_valid_target(target)
    truth = read_truth(inputs[0], columns)
    if not isinstance(truth, Reference):
        names = {Path(name): name for name in predicted_names(inputs[1])}
        truth = reference_for(truth, names, f"{predictions}: no prediction for")
    if out is None:
        return scoring.score(truth, inputs[1], target=target, resamples=resamples)[0]
    with claim_folder(Path(out), scoring.OUTPUTS, inputs, force) as outputs:
        _remove_all(outputs)
        result, files = scoring.score(truth, inputs[1], target=target, resamples=resamples)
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
    columns: Columns | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """`ingest`, then `score`."""
    submission, images, reference = Path(submission), Path(images), Path(reference)
    require_runnable(submission)
    scoring.require_valid_target(target)
    # A bad table should not wait for a long ingestion.
    photos = {path: path.name for path in photos_in(images)}
    truth = reference_for(read_truth(reference, columns), photos, lacking(images))
    with claim_folder(Path(out), EVALUATION, [submission, reference, *photos], force) as outputs:
        _remove_all(outputs)
        outputs[PREDICTIONS].write_text(_ingest(submission, list(photos), install))
        result, files = scoring.score(truth, outputs[PREDICTIONS].path, target=target)
        result |= record_provenance(submission, outputs[PREDICTIONS].path)
        _write_all(outputs, files | {DETAILS: to_json(result)})
    return result
