"""The figures of the species report."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy.stats import binomtest

from hybridwing.saved.models import SavedModel
from hybridwing.species_classifier import Calibration, Evidence
from hybridwing_io.tables import clean_label
from hybridwing_train.engine.held_out import is_near_chance
from hybridwing_train.species.calibrate import accuracy_by_coverage

MOST_PAIRS = 15
CURVE_POINTS = 200
UNKNOWN = -1  # The label of a species that the model was not trained on.


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _per_species(model: SavedModel, labels: np.ndarray, named: np.ndarray) -> list[dict[str, Any]]:
    true, predicted, right = (
        np.bincount(values, minlength=len(model.method.classes))
        for values in (labels, named, labels[named == labels])
    )
    return [
        {
            "species": name,
            "training_photos": model.calibration["training_photos"][index],
            "true": int(true[index]),
            "predicted": int(predicted[index]),
            "right": int(right[index]),
            "precision": _share(right[index], predicted[index]),
            "recall": _share(right[index], true[index]),
        }
        for index, name in enumerate(model.method.classes)
    ]


def _means(species: list[dict[str, Any]]) -> dict[str, float]:
    """Over the species that have photos here. One that is never predicted has a precision of 0."""
    present = [row for row in species if row["true"]]
    return {
        "top1": sum(row["right"] for row in present) / sum(row["true"] for row in present),
        "mean_precision": float(np.mean([row["precision"] or 0 for row in present])),
        "mean_recall": float(np.mean([row["recall"] for row in present])),
    }


def _per_group(species: list[dict[str, Any]], groups: dict[str, str]) -> list[dict[str, Any]]:
    members = defaultdict(list)
    for row in species if groups else ():
        if row["true"]:
            members[groups.get(clean_label(row["species"])) or "(no group)"].append(row)
    return [
        {"group": name, "species": len(rows), "photos": sum(row["true"] for row in rows)}
        | _means(rows)
        for name, rows in sorted(members.items())
    ]


def _unknown_species(calibration: Calibration, evidence: Evidence) -> dict[str, int] | None:
    if not len(evidence.logits):
        return None
    confident, familiar = calibration.checks(evidence)
    return {
        "photos": len(confident),
        "confident": int(confident.sum()),
        "accepted": int((confident & familiar).sum()),
    }


def _left_out(calibration: Calibration, likeness: np.ndarray | None) -> dict[str, int] | None:
    if likeness is None or calibration.least_likeness is None:
        return None
    return {"photos": len(likeness), "unfamiliar": int((~calibration.is_familiar(likeness)).sum())}


def measure(
    model: SavedModel,
    evidence: Evidence,
    labels: np.ndarray,
    adjust: bool,
    groups: dict[str, str],
    *,
    held_out: bool,
    as_unknown: np.ndarray | None = None,
) -> dict[str, Any]:
    """The content of metrics.json. `held_out` says that the photos are known to be new to the model.

    Photos labelled UNKNOWN count only in `unknown_species`. `as_unknown` is the likeness that photos
    have with their species left out.
    """
    calibrations = {mode: Calibration(**model.calibration[mode]) for mode in ("plain", "adjusted")}
    calibration = calibrations["adjusted" if adjust else "plain"]
    is_known = labels != UNKNOWN
    known, unknown = (
        Evidence(*(part[rows] for part in evidence)) for rows in (is_known, ~is_known)
    )
    logits, labels = known.logits, labels[is_known]
    probabilities = calibration.probabilities(logits)
    ranking = np.argsort(-probabilities, axis=1, kind="stable")
    named, confidence = ranking[:, 0], probabilities.max(axis=1)
    confident, familiar = calibration.checks(known)
    right, accepted = named == labels, confident & familiar
    species, classes = _per_species(model, labels, named), model.method.classes
    confused = Counter(zip(labels[~right], named[~right], strict=True)).most_common(MOST_PAIRS)
    _, covered, correct = accuracy_by_coverage(confidence, right)
    shown = np.unique(np.linspace(0, len(covered) - 1, CURVE_POINTS).astype(int))
    notes = calibration.caveats
    if is_near_chance(_means(species)["mean_recall"], 1 / len(species)):
        notes.insert(
            0,
            "Warning: the model is near chance on these photos. Check the labels, or train for longer.",
        )
    return {
        "photos": len(labels),
        "held_out": held_out,
        "adjusted": adjust,
        **_means(species),
        "top1_interval": list(binomtest(int(right.sum()), len(right)).proportion_ci()),
        **{
            f"top{k}": float((ranking[:, :k] == labels[:, None]).any(axis=1).mean()) for k in (3, 5)
        },
        "logit_adjustment": {
            mode: _means(_per_species(model, labels, each.probabilities(logits).argmax(axis=1)))
            for mode, each in calibrations.items()
        },
        "acceptance": {
            "target": model.recipe["target_accuracy"],
            "temperature": calibration.temperature,
            "threshold": calibration.threshold,
            "accepted": int(accepted.sum()),
            "coverage": float(accepted.mean()),
            "accuracy": _share((right & accepted).sum(), accepted.sum()),
            "least_likeness": calibration.least_likeness,
            "confident": int(confident.sum()),
            "confident_accuracy": _share((right & confident).sum(), confident.sum()),
        },
        "unknown_species": _unknown_species(calibration, unknown),
        "left_out_in_turn": _left_out(calibration, as_unknown),
        "species": species,
        "groups": _per_group(species, groups),
        "confused": [
            {"true": classes[true], "predicted": classes[wrong], "photos": count}
            for (true, wrong), count in confused
        ],
        "curve": {
            "coverage": (covered / len(labels))[shown].tolist(),
            "accuracy": (correct / covered)[shown].tolist(),
        },
        "mistakes": [
            {
                "row": int(np.flatnonzero(is_known)[row]),
                "true": classes[labels[row]],
                "predicted": classes[named[row]],
                "confidence": float(confidence[row]),
            }
            for row in np.argsort(-confidence)
            if not right[row]
        ],
        "notes": notes,
    }
