"""Intervals for the leaderboard's figures, by a Bayesian bootstrap that allows for unseen photos.

A plain bootstrap meets only the mistakes that were made, so ten hybrids out of ten would get 1 to 1.
Here each draw gives the photos random weights, and adds an unseen hybrid to each group and an unseen
non-hybrid to each species. Those score as badly as they can for an interval's lower end, and as well
as they can for its upper end. This is an imprecise Dirichlet process.
"""

from collections.abc import Iterator

import numpy as np

from hybridwing_io.pages import figure
from hybridwing_score import metrics
from hybridwing_score.metrics import TARGET, Labels

RESAMPLES = 1000
# In photos. For a proportion, 1 would give Clopper and Pearson's interval, which is wider than it need
# be, and more so for figures that have several unseen photos. benchmarks/coverage.py checks this weight.
UNSEEN_WEIGHT = 0.4


class _Resampling:
    """The photos, then the unseen ones. `ranks` has a row for the worst case, and one for the best."""

    def __init__(self, labels: Labels, scores: np.ndarray) -> None:
        _, firsts, kinds, self._counts = np.unique(
            2 * labels.group + labels.hybrid,
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        rows = np.r_[np.arange(len(scores)), firsts]
        self.labels, self._kinds = labels.take(rows), kinds[rows]
        self.unseen = np.arange(len(rows)) >= len(scores)
        seen, worst = np.unique(scores, return_inverse=True)[1], ~labels.hybrid[firsts]
        self.ranks = np.array(
            [np.r_[seen, np.where(high, len(seen), -1)] for high in (worst, ~worst)]
        )

    def weights(self, resamples: int) -> Iterator[np.ndarray]:
        """Each group's hybrids, and its non-hybrids, keep their total.

        The draws depend on the labels alone, which pairs them across entries.
        """
        random, shapes = np.random.default_rng(0), np.where(self.unseen, UNSEEN_WEIGHT, 1)
        # Species A's groups have one threshold, so they share one unseen non-hybrid.
        shared = self.unseen & ~self.labels.hybrid & self.labels.within("A")
        shapes[shared] /= shared.sum()
        for _ in range(resamples):
            weights = random.gamma(shapes)
            yield weights * (self._counts / np.bincount(self._kinds, weights))[self._kinds]

    def ranks_for_thresholds(self) -> Iterator[np.ndarray]:
        """`ranks` for each draw, with the unseen non-hybrids' worst case less extreme.

        Above every hybrid, they would take recall down to 0 in any set of under 50 non-hybrids. So
        they pass the highest seen one by a random number of hybrids, about as many as it has passed.
        """
        labels, random, tails = self.labels, np.random.default_rng(1), {}
        # Tied hybrids are passed one by one. One that ties with a non-hybrid stays below it.
        ranks = np.array([np.lexsort((~labels.hybrid, case)).argsort() for case in self.ranks])
        for row in np.flatnonzero(self.unseen & ~labels.hybrid):
            seen = labels.species(metrics.GROUP_NAMES[labels.group[row]]) & ~self.unseen
            top, hybrids = ranks[0, seen & ~labels.hybrid].max(), ranks[0, seen & labels.hybrid]
            tails[row] = (
                np.r_[top, np.sort(hybrids[hybrids > top])],
                UNSEEN_WEIGHT + np.sum(hybrids <= top),
            )
        while True:
            for row, (steps, passed) in tails.items():
                ranks[0, row] = steps[min(int(random.exponential(passed)), len(steps) - 1)]
            yield ranks


def bootstrap(
    labels: Labels, scores: np.ndarray, *, target: float = TARGET, resamples: int = RESAMPLES
) -> dict[str, np.ndarray]:
    """Each figure on every draw, [worst and best case, draws]. Thresholds are found afresh each time."""
    if not resamples:
        return {}
    every = _Resampling(labels, scores)
    draws = [
        metrics.recalls(every.labels, near[case], target, weights)
        | metrics.areas(every.labels, every.ranks[case], weights)
        for weights, near in zip(
            every.weights(resamples), every.ranks_for_thresholds(), strict=False
        )
        for case in range(2)
    ]
    keys = (key for key in labels.figure_names if key in draws[0])
    return {key: np.reshape([draw[key] for draw in draws], (-1, 2)).T for key in keys}


def roc_auc_draws(hybrid: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`bootstrap`, for that one figure."""
    every = _Resampling(Labels.plain(hybrid), scores)
    return np.transpose(
        [
            [metrics.roc_auc(every.labels.hybrid, ranks, weights) for ranks in every.ranks]
            for weights in every.weights(RESAMPLES)
        ]
    )


def lead(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The draws of one entry's lead. Entries that agree on every photo need not on an unseen one."""
    return first - second[::-1]


def interval(draws: np.ndarray) -> list[float]:
    """The 95% interval."""
    # Sums of weights are a rounding error away from a perfect figure.
    return np.round([np.quantile(draws[0], 0.025), np.quantile(draws[1], 0.975)], 12).tolist()


def bracketed(ends: list[float]) -> str:
    """An interval, for a console."""
    return f"({figure(ends[0])} to {figure(ends[1])})"
