"""Everything beyond the organisers' eight figures."""

from collections import defaultdict
from typing import Any

import numpy as np

from hybridwing_score import metrics
from hybridwing_score.inputs import Reference

TITLES = {
    "A": "Species A",
    "major": "Signal",
    "minor": "Non-signal",
    "mimic": "Mimic",
    metrics.ALL: "All photos",
}


def shown_groups(labels: metrics.Labels) -> tuple[str, ...]:
    """Those of TITLES that such labels have figures for."""
    return labels.groups if labels.is_plain else ("A", *labels.groups)


def weakest_groups(figures: dict[str, float]) -> list[str]:
    """The groups whose recall holds the challenge score down; none if all three are equal."""
    if "challenge_score" not in figures:
        return []
    recalls = {group: figures[key] for group, key in metrics.RECALL_KEYS.items()}
    lowest = [group for group, recall in recalls.items() if recall == min(recalls.values())]
    return lowest if len(lowest) < len(recalls) else []


def group_details(
    labels: metrics.Labels, scores: np.ndarray, name: str, target: float
) -> dict[str, float]:
    """Counts, the threshold and further figures for one of TITLES."""
    rows = labels.within(name)
    hybrid = labels.hybrid[rows]
    hybrids = int(hybrid.sum())
    details: dict[str, float] = {"hybrids": hybrids, "non_hybrids": len(hybrid) - hybrids}
    cut = metrics.species_threshold(labels, scores, name, target)
    if cut is not None:
        flagged = scores[rows] > cut
        found, false_alarms = int((flagged & hybrid).sum()), int((flagged & ~hybrid).sum())
        details |= {"threshold": cut, "found": found, "false_alarms": false_alarms}
        if hybrids:
            details |= {
                "recall": found / hybrids,
                "f1": 2 * found / (hybrids + found + false_alarms),
            }
        if flagged.any():
            details["precision"] = found / (found + false_alarms)
    if metrics.has_both(hybrid):
        details["roc_auc"] = metrics.roc_auc(hybrid, scores[rows])
        details["average_precision"] = metrics.average_precision(hybrid, scores[rows])
    return details


def _cross_name(name: str) -> str:
    """`b x a` and `a x b` are one cross."""
    return " x ".join(sorted(name.split(" x ")))


def subspecies_details(
    reference: Reference, scores: np.ndarray, target: float
) -> list[dict[str, Any]]:
    """For a cross, `share` is its recall; for a pure subspecies, its rate of false alarms."""
    labels = reference.labels
    flags = defaultdict(list)
    for group in labels.groups if any(reference.subspecies) else ():
        cut = metrics.species_threshold(labels, scores, group, target)
        for row in np.nonzero(labels.within(group))[0] if cut is not None else ():
            name = _cross_name(reference.subspecies[row]) or "(unnamed)"
            flags[group, bool(labels.hybrid[row]), name].append(bool(scores[row] > cut))
    return [
        {"group": group, "hybrid": hybrid, "name": name}
        | {"photos": len(each), "flagged": sum(each), "share": sum(each) / len(each)}
        for (group, hybrid, name), each in sorted(flags.items())
    ]


def worst_first(subspecies: list[dict[str, Any]], hybrid: bool) -> list[dict[str, Any]]:
    """The crosses by their missed hybrids, or the pure subspecies by their false alarms."""
    rows = [
        row | {"wrong": row["photos"] - row["flagged"] if hybrid else row["flagged"]}
        for row in subspecies
        if row["hybrid"] == hybrid
    ]
    return sorted(rows, key=lambda row: (-row["wrong"] / row["photos"], -row["wrong"]))


def explain_gaps(labels: metrics.Labels) -> list[str]:
    """A note on the figures that the reference leaves undefined, if there are any."""
    figures = labels.defined_figures
    undefined = [title for key, title in labels.figure_names.items() if key not in figures]
    lacking = [
        kind if labels.is_plain else f"{kind} in the {TITLES[group].lower()} group"
        for group in labels.groups
        for kind, wanted in (("hybrids", True), ("non-hybrids", False))
        if not (labels.within(group) & (labels.hybrid == wanted)).any()
    ]
    note = f"Not defined: {', '.join(undefined)}. The reference has no {' and no '.join(lacking)}."
    return [note] if undefined else []
