"""Figures with intervals, from labels and verdicts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from hybridwing.codabench import FALLBACK_SCORE
from hybridwing_collection.labels import Label
from hybridwing_io.pages import figure
from hybridwing_score.intervals import interval, roc_auc_draws
from hybridwing_score.metrics import has_both, roc_auc

TITLES = {
    "judged": "Judged",
    "hybrids_flagged": "Hybrids flagged",
    "pure_flagged": "Pure flagged",
    "named": "Subspecies named",
    "roc_auc": "ROC AUC",
    "view_told": "View told",
}
Case = tuple[Label, dict[str, Any]]  # A label, and the fields of its verdict.
Figure = dict[str, Any] | None


def share(outcomes: Sequence[bool]) -> Figure:
    """A proportion with its 95% Wilson interval; None of no photos."""
    if not len(outcomes):
        return None
    count, total = int(sum(outcomes)), len(outcomes)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return {"value": count / total, "interval": [low, high], "count": count, "of": total}


def _area(hybrid: np.ndarray, scores: np.ndarray) -> Figure:
    if not has_both(hybrid):
        return None
    return {"value": roc_auc(hybrid, scores), "interval": interval(roc_auc_draws(hybrid, scores))}


def measure(cases: Sequence[Case]) -> dict[str, Any]:
    """The figures of TITLES. An unjudged photo is not flagged and not named, and without a score it ranks last."""
    judged = [(label, verdict) for label, verdict in cases if verdict["status"] == "ok"]
    pure = [(label, verdict) for label, verdict in cases if not label.hybrid]
    has_names = any(verdict["subspecies"] for _, verdict in judged)
    return {
        "photos": len(cases),
        "judged": share([verdict["status"] == "ok" for _, verdict in cases]),
        "hybrids_flagged": share([verdict["flagged"] for label, verdict in cases if label.hybrid]),
        "pure_flagged": share([verdict["flagged"] for _, verdict in pure]),
        "named": share(
            [verdict["subspecies"] in label.ancestry for label, verdict in pure if has_names]
        ),
        "roc_auc": _area(
            np.array([label.hybrid for label, _ in cases], bool),
            np.array([verdict["score"] or FALLBACK_SCORE for _, verdict in cases]),
        ),
        "view_told": share(
            [verdict["view"] == label.view for label, verdict in judged if verdict["view"]]
        ),
    }


def measure_by(cases: Sequence[Case], key: Callable[[Label], str]) -> dict[str, dict[str, Any]]:
    """The figures of each group."""
    groups = defaultdict(list)
    for case in cases:
        groups[key(case[0])].append(case)
    return {name: measure(groups[name]) for name in sorted(groups)}


def summarise(result: dict[str, Any]) -> str:
    """A line for each collection and view, for a console."""
    lines = []
    for name, figures in result["by_collection_and_view"].items():
        known = (
            f"{title.lower()} {figure(figures[key]['value'])}"
            for key, title in TITLES.items()
            if figures[key]
        )
        lines.append(f"{name} ({figures['photos']} photos): {', '.join(known)}")
    return "\n".join(lines + result["notes"])
