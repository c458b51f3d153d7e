"""The leaderboard's metrics, as pure functions of scores and labels. All are O(n log n).

`weights` say how much each photo counts. Only the intervals give any.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

TARGET = 0.95
GROUPS = ("major", "minor", "mimic")
ALL = "all"  # The one group of a plain reference, which names none.
GROUP_NAMES = (*GROUPS, ALL)
# The organisers' keys, in their order, with the names that we show.
LEADERBOARD = {
    "A_score_major_recall": "Signal recall",
    "A_score_minor_recall": "Non-signal recall",
    "A_PRC_AUC": "Species A AP",
    "A_PRC_AUC_major": "Signal AP",
    "A_PRC_AUC_minor": "Non-signal AP",
    "mimic_recall": "Mimic recall",
    "mimic_PRC_AUC": "Mimic AP",
    "challenge_score": "Challenge score",
}
# Those of a plain reference. The first ranks.
PLAIN = {"recall": "Recall", "average_precision": "AP", "roc_auc": "ROC AUC"}
NAMES = LEADERBOARD | PLAIN
RECALL_KEYS = dict(zip(GROUPS, (key for key in LEADERBOARD if key.endswith("recall")), strict=True))
AP_KEYS = {
    "A": "A_PRC_AUC",
    "major": "A_PRC_AUC_major",
    "minor": "A_PRC_AUC_minor",
    "mimic": "mimic_PRC_AUC",
}
Weights = np.ndarray | None


@dataclass(frozen=True)
class Labels:
    """What is true of each photo."""

    hybrid: np.ndarray  # Boolean.
    group: np.ndarray  # Indices into GROUP_NAMES.

    @classmethod
    def plain(cls, hybrid: np.ndarray) -> "Labels":
        """The labels of photos that all share one threshold."""
        return cls(hybrid, np.full(len(hybrid), GROUP_NAMES.index(ALL)))

    @property
    def is_plain(self) -> bool:
        """Whether the photos are not in the challenge's groups."""
        return bool(self.within(ALL).any())

    @property
    def groups(self) -> tuple[str, ...]:
        """The groups that such labels may have."""
        return (ALL,) if self.is_plain else GROUPS

    @property
    def figure_names(self) -> dict[str, str]:
        """The figures that such labels may have."""
        return PLAIN if self.is_plain else LEADERBOARD

    @property
    def defined_figures(self) -> list[str]:
        """The keys of those that these labels define."""
        return list(leaderboard(self, np.zeros(len(self.hybrid))))

    def take(self, rows: np.ndarray) -> "Labels":
        """The labels of some rows."""
        return Labels(self.hybrid[rows], self.group[rows])

    def within(self, name: str) -> np.ndarray:
        """The photos of a group, or of species "A"."""
        return self.group < 2 if name == "A" else self.group == GROUP_NAMES.index(name)

    def species(self, name: str) -> np.ndarray:
        """The photos that share a threshold with a group."""
        return self.within(name if name in ("mimic", ALL) else "A")


def _of(weights: Weights, rows: np.ndarray) -> Weights:
    return None if weights is None else weights[rows]


def threshold(pure_scores: np.ndarray, *, target: float = TARGET, weights: Weights = None) -> float:
    """The lowest score at or below which at least `target` of the non-hybrids lie."""
    order = np.argsort(pure_scores)
    below = np.arange(1, len(order) + 1) if weights is None else np.cumsum(weights[order])
    return float(pure_scores[order[np.searchsorted(below / below[-1], target)]])


def curve(
    hybrid: np.ndarray, scores: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray]:
    """Hybrids found and false alarms, from none, as the threshold passes each distinct score."""
    order = np.argsort(-scores)
    ranked, each = scores[order], 1 if weights is None else weights[order]
    # Not np.r_, which would take most of a bootstrap's time.
    is_cut = np.concatenate(([True], ranked[1:] != ranked[:-1], [True]))
    kinds = hybrid[order] * each, (1 - hybrid[order]) * each
    found, false = (np.concatenate(([0], kind)).cumsum()[is_cut] for kind in kinds)
    return found, false


# These two are scikit-learn's definitions, without the input checks that take most of its time.
def average_precision(hybrid: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """The mean precision over the hybrids, as each is found."""
    found, false = curve(hybrid, scores, weights)
    return float(np.diff(found) @ (found[1:] / (found + false)[1:]) / found[-1])


def roc_auc(hybrid: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """The chance that a hybrid outscores a non-hybrid."""
    found, false = curve(hybrid, scores, weights)
    return float(np.diff(false) @ (found[1:] + found[:-1]) / (2 * found[-1] * false[-1]))


def has_both(hybrid: np.ndarray) -> bool:
    """Whether there are hybrids and non-hybrids."""
    return bool(hybrid.any() and not hybrid.all())


def species_threshold(
    labels: Labels, scores: np.ndarray, name: str, target: float, weights: Weights = None
) -> float | None:
    """The threshold of a group's species; None if that has no non-hybrids."""
    pure = labels.species(name) & ~labels.hybrid
    return (
        threshold(scores[pure], target=target, weights=_of(weights, pure)) if pure.any() else None
    )


def recalls(
    labels: Labels, scores: np.ndarray, target: float, weights: Weights = None
) -> dict[str, float]:
    """The figures that need a threshold."""
    figures = {}
    for name, key in ({ALL: "recall"} if labels.is_plain else RECALL_KEYS).items():
        rows = labels.within(name) & labels.hybrid
        cut = species_threshold(labels, scores, name, target, weights)
        if rows.any() and cut is not None:
            figures[key] = float(np.average(scores[rows] > cut, weights=_of(weights, rows)))
    if len(figures) == len(GROUPS):
        three = list(figures.values())
        figures["challenge_score"] = 3 / sum(1 / recall for recall in three) if all(three) else 0.0
    return figures


def areas(labels: Labels, scores: np.ndarray, weights: Weights = None) -> dict[str, float]:
    """The figures that run over all thresholds."""
    figures = {}
    for name, key in ({ALL: "average_precision"} if labels.is_plain else AP_KEYS).items():
        rows = labels.within(name)
        if has_both(labels.hybrid[rows]):
            figures[key] = average_precision(labels.hybrid[rows], scores[rows], _of(weights, rows))
    if labels.is_plain and figures:
        figures["roc_auc"] = roc_auc(labels.hybrid, scores, weights)
    return figures


def ranking_key(figures: Iterable[str]) -> str | None:
    """Which of the figures that are defined ranks the entries."""
    return min(figures, key=lambda key: key != "challenge_score", default=None)


def leaderboard(labels: Labels, scores: np.ndarray, *, target: float = TARGET) -> dict[str, float]:
    """The organisers' eight figures, or the plain three, less those that these labels leave undefined."""
    figures = recalls(labels, scores, target) | areas(labels, scores)
    return {key: figures[key] for key in labels.figure_names if key in figures}
