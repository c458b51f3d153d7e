"""Bootstrap intervals for the leaderboard's figures."""

import numpy as np

from hybridwing_io.pages import figure
from hybridwing_score.metrics import TARGET, Labels, leaderboard

RESAMPLES = 1000


def bootstrap(
    labels: Labels, scores: np.ndarray, *, target: float = TARGET, resamples: int = RESAMPLES
) -> dict[str, np.ndarray]:
    """Each figure on every resample of the photos; thresholds are found afresh each time.

    Resampling keeps the number of hybrids and non-hybrids in each group, so no figure becomes
    undefined. The draws depend on the labels alone, which pairs them across submissions.
    """
    random = np.random.default_rng(0)
    strata = 2 * labels.group + labels.hybrid
    members = [np.nonzero(strata == stratum)[0] for stratum in np.unique(strata)]
    draws = []
    for _ in range(resamples):
        rows = np.concatenate([random.choice(rows, len(rows)) for rows in members])
        draws.append(leaderboard(labels.take(rows), scores[rows], target=target))
    return {key: np.array([draw[key] for draw in draws]) for key in (draws[0] if draws else ())}


def interval(draws: np.ndarray) -> list[float]:
    """The middle 95% of the draws."""
    return np.quantile(draws, [0.025, 0.975]).tolist()


def bracketed(ends: list[float]) -> str:
    """An interval, for a console."""
    return f"({figure(ends[0])} to {figure(ends[1])})"
