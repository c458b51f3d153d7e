"""Showing that a model's zip loads and scores as the model does, with only the platform's packages."""

import logging
from pathlib import Path

import hybridwing_samples
from hybridwing.codabench import FALLBACK_SCORE
from hybridwing.detector import Detector
from hybridwing.plugins.loading import PACKED_PLUGINS, blame
from hybridwing.saved.models import SavedModel
from hybridwing_api.entering.check import syntax_errors, too_new
from hybridwing_api.entering.findings import refusal
from hybridwing_api.entering.trial import agree, run_trial
from hybridwing_ingest.requirements import read_requirements

ADVICE = (
    "A zip holds a plug-in's code, and none of its other files or modules. "
    "To add those, start from `hybridwing init FOLDER --from MODEL`"
)


def _scores(detector: Detector, photos: list[Path]) -> dict[str, float]:
    """As the zip should give them, but an error is not passed over."""
    try:
        scores = {photo.name: detector.predict(photo).score for photo in photos}
    except Exception as error:
        raise refusal("the model fails on a photo", [blame(error) or repr(error)]) from error
    return {name: FALLBACK_SCORE if score is None else score for name, score in scores.items()}


def verify_zip(folder: Path, saved: SavedModel) -> None:
    """Raise SubmissionError unless the unpacked zip works. The model can't be saved afterwards."""
    photos, detector = sorted(hybridwing_samples.VAL.iterdir())[::11], Detector(saved)
    detector.method.score_every_photo()
    expected, again = _scores(detector, photos), _scores(detector, photos)
    advice = [ADVICE] * (folder / PACKED_PLUGINS).exists()
    plugins = (folder / PACKED_PLUGINS).rglob("*.py")
    if errors := list(syntax_errors(folder).values()) or too_new(folder, plugins):
        raise refusal("the zip would fail on the platform", errors)
    trial = run_trial(folder, read_requirements(folder), photos=photos)
    if trial.findings.faults or trial.scores.keys() != expected.keys():
        causes = [*trial.findings.faults, *trial.findings.unchecked, *advice]
        raise refusal("the zip would fail on the platform", causes)
    for name, score in expected.items():
        # The zip hides an error behind the fallback score. That shows even if a model draws at random.
        is_comparable = agree(score, again[name]) or trial.scores[name] == FALLBACK_SCORE
        if is_comparable and not agree(score, trial.scores[name]):
            cause = f"{trial.scores[name]} for a test photo, not {score:.4f}; see any error above"
            raise refusal("the zip gives other scores than the model does", [cause, *advice])
    for remark in trial.findings.warnings:
        logging.getLogger("hybridwing").warning("Warning: %s", remark)
