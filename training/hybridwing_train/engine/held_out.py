"""What a finished run says of itself: its figures on held-out photos, and whether they are near chance."""

from typing import Any

import numpy as np

from hybridwing.scores.thresholds import FALSE_ALARM_RATE
from hybridwing_io.pages import figure, percent
from hybridwing_score import metrics
from hybridwing_train.data.training_set import Scored

LEAST_SKILL = (
    0.25  # The share of the way from guessing to perfect, below which a figure is near chance.
)


def is_near_chance(value: float, chance: float) -> bool:
    """For a figure whose best is 1."""
    return value < chance + LEAST_SKILL * (1 - chance)


def assess(unseen: Scored) -> dict[str, Any]:
    """The `held_out` of a model's calibration: a `summary`, and why it is `near_chance` if it is."""
    figures, hybrid = unseen.figures(), unseen.hybrid
    pure, hybrids = int((~hybrid).sum()), int(hybrid.sum())
    parts, weak = [], []
    if "accuracy" in figures:
        parts.append(f"{percent(figures['accuracy'], 0)} of {pure} non-hybrids named rightly")
        # By subspecies, since always naming the commonest can score well over all.
        true = np.array([label.name for label in unseen.labels])[~hybrid]
        named = np.array(unseen.classes)[unseen.probabilities.argmax(axis=1)][~hybrid]
        recalls = [np.mean(named[true == name] == name) for name in set(true)]
        if is_near_chance(float(np.mean(recalls)), 1 / max(len(recalls), 2)):
            weak.append("naming subspecies")
    if hybrids:
        recall, area = figures["hybrid_recall"], metrics.roc_auc(hybrid, unseen.scores)
        parts.append(
            f"{round(recall * hybrids)} of {hybrids} hybrids found at {FALSE_ALARM_RATE:.0%} false "
            f"alarms (ROC AUC {figure(area, 2)})"
        )
        if is_near_chance(area, 0.5) or recall <= 2 * FALSE_ALARM_RATE:
            weak.append("finding hybrids")
    else:
        parts.append("no hybrid was held out, so finding them is not measured")
    summary = "; ".join(parts)
    caveat = f"on held-out photos the model is near chance at {' and at '.join(weak)} ({summary})"
    return {"summary": summary, "near_chance": caveat if weak else ""}


def describe(calibration: dict[str, Any]) -> list[str]:
    """The lines that end a run. An older model has none."""
    if not (held_out := calibration.get("held_out")):
        return []
    lines = [f"Held out: {held_out['summary']}."]
    if caveat := held_out["near_chance"].partition(" (")[0]:
        lines.append(f"Warning: {caveat}. Check the labels and curves.png, or train for longer.")
    return lines
