"""`audit`: how much of a submission's score comes from the wings, and how much from the backdrop."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing.runtime.parallel import map_photos
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.networks import FRAME
from hybridwing_api.entering.references import locate_reference
from hybridwing_api.entering.retouch import backdrop_colour, colour_name, retouch
from hybridwing_api.entering.runnable import require_runnable, runnable
from hybridwing_ingest.program import run_submission
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike, claim_folder
from hybridwing_io.pages import percent, to_json, write_page
from hybridwing_io.progress import progress
from hybridwing_io.tables import name_some
from hybridwing_score import metrics
from hybridwing_score.inputs import Reference

TITLES = {
    "original": "As photographed",
    "repainted": "Backdrop repainted",
    "blanked": "Wings blanked",
    "turned_90": "Turned by 90°",
    "turned_180": "Turned by 180°",
}
COPY_SIDE = 672
TEMPLATE = Path(__file__).with_name("audit.html")


def _figures(labels: metrics.Labels, scores: np.ndarray) -> dict[str, Any]:
    species = [labels.within(name) for name in ("A", "mimic", metrics.ALL)]
    areas = [
        metrics.roc_auc(labels.hybrid[rows], scores[rows])
        for rows in species
        if metrics.has_both(labels.hybrid[rows])
    ]
    return {
        "photos": len(scores),
        "hybrids": int(labels.hybrid.sum()),
        "roc_auc": float(np.mean(areas)) if areas else None,
        "scores": metrics.leaderboard(labels, scores),
    }


def _conclusion(original: float, repainted: float, blanked: float) -> str:
    """From ROC AUC, whose excess over 0.5 is the skill that is being shared out."""
    if original < 0.6:
        return (
            f"No verdict: with a ROC AUC of {original:.2f}, the submission is too close to chance."
        )
    with_wings, without = (
        float(np.clip((area - 0.5) / (original - 0.5), 0, 1)) for area in (repainted, blanked)
    )
    if with_wings >= 0.9 and without <= 0.2:
        finding = "The score comes from the wings."
    elif with_wings >= 0.9:
        finding = "The wings are enough for this score, but the submission also reads the backdrop."
    elif without > with_wings:
        finding = "The score comes mostly from the backdrop."
    else:
        finding = "The score depends on the backdrop as well as on the wings."
    return (
        f"{finding} The wings alone keep {percent(with_wings, 0)} of its skill, "
        f"and the backdrop alone {percent(without, 0)}."
    )


def _find_wings(paths: list[Path]) -> tuple[list[np.ndarray], list[str]]:
    """Each photo's mask of wings, packed to bits, and the name of its backdrop's colour."""
    finder = WingFinder.load()

    def look(path: Path) -> tuple[np.ndarray, str]:
        try:
            photo = read_photo(path, COPY_SIDE)
        except PhotoError as error:
            raise HybridwingError(f"{path}: {error}") from None
        try:
            wings = np.any([wing.mask for wing in finder.find(photo)], axis=0)
        except PhotoError:
            wings = np.zeros((FRAME, FRAME), bool)
        return np.packbits(wings, axis=1), colour_name(backdrop_colour(photo, wings))

    masks, colours = zip(
        *progress(map_photos(look, paths), "Finding wings", len(paths)), strict=True
    )
    return list(masks), list(colours)


def _score(submission: Path, kind: str, paths: list[Path], masks: list[np.ndarray]) -> np.ndarray:
    print(f"Scoring: {TITLES[kind].lower()}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="audit-") as scratch:

        def copy(row: int) -> Path:
            wings = np.unpackbits(masks[row], axis=1).astype(bool)
            # Lossless, and under a neutral name: only the pixels may tell.
            path = Path(scratch, f"{row}.png")
            retouch(kind, read_photo(paths[row], COPY_SIDE), wings).save(path, compress_level=1)
            return path

        files = paths if kind == "original" else list(map_photos(copy, range(len(paths))))
        # A model may well complain of each photo that has no wings.
        scores = run_submission(submission, files, quiet=kind == "blanked")
    return np.array([scores[file.name] for file in files])


def audit(
    submission: PathLike,
    images: PathLike,
    reference: PathLike,
    out: PathLike,
    *,
    turned: bool = False,
    columns: Columns | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Write audit.html and audit.json to `out`, and return the content of the latter."""
    require_runnable(Path(submission))
    truth, paths = locate_reference(Path(reference), Path(images), columns)
    if len({path.name for path in paths}) < len(paths):
        raise HybridwingError("two photos share a name; ingestion needs a different name for each")
    inputs = [Path(submission), Path(reference), *paths]
    with claim_folder(Path(out), ("audit.html", "audit.json"), inputs, force) as outputs:
        with runnable(Path(submission)) as ready:
            result = _measure(ready, paths, truth, turned)
        # A plain reference's ROC AUC is the page's first column already.
        names = {key: name for key, name in truth.labels.figure_names.items() if key != "roc_auc"}
        write_page(outputs["audit.html"], TEMPLATE, **result, titles=TITLES, names=names)
        outputs["audit.json"].write_text(to_json(result))
    return result


def _measure(
    submission: Path, paths: list[Path], reference: Reference, turned: bool
) -> dict[str, Any]:
    masks, colours = _find_wings(paths)
    # A photo in which no wings were found cannot be retouched, so every row leaves it out.
    rows = np.nonzero([mask.any() for mask in masks])[0]
    labels, backdrops = reference.labels.take(rows), np.array(colours)[rows]
    if _figures(labels, np.zeros(len(rows)))["roc_auc"] is None:
        raise HybridwingError(
            "an audit needs hybrids and non-hybrids of one species, with wings that can be found"
        )

    kinds = [kind for kind in TITLES if turned or not kind.startswith("turned")]
    scores = {
        kind: _score(submission, kind, [paths[row] for row in rows], [masks[row] for row in rows])
        for kind in kinds
    }
    conditions = {kind: _figures(labels, values) for kind, values in scores.items()}
    by_colour = {str(colour): np.nonzero(backdrops == colour)[0] for colour in np.unique(backdrops)}
    skipped = [path.name for path, mask in zip(paths, masks, strict=True) if not mask.any()]
    return {
        "verdict": _conclusion(*(conditions[kind]["roc_auc"] for kind in kinds[:3])),
        "conditions": conditions,
        "backdrops": {
            colour: _figures(labels.take(part), scores["original"][part])
            for colour, part in by_colour.items()
        },
        "notes": reference.notes
        + [f"Left out, as no wings were found: {name_some(skipped)}."] * bool(skipped),
    }
