"""Splitting photos, and the order in which training sees them."""

from collections.abc import Sequence

import numpy as np


def number_strata(strata: Sequence[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(stratum, len(numbers)) for stratum in strata])


def hold_out(strata: np.ndarray, share: float, seed: int, *, at_least: int = 1) -> np.ndarray:
    """A mask of `share` of each stratum: `at_least` photos if that leaves two to train on."""
    random = np.random.default_rng(seed)
    held = np.zeros(len(strata), bool)
    order = np.argsort(strata, kind="stable")
    for rows in np.split(order, np.nonzero(np.diff(strata[order]))[0] + 1):
        count = min(max(round(share * len(rows)), at_least), max(len(rows) - 2, 0))
        held[random.choice(rows, count, replace=False)] = True
    return held


def balancing_weights(strata: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1, under which every stratum weighs the same."""
    weights = 1 / np.bincount(strata)[strata]
    return weights / weights.mean()


def epoch_order(count: int, weights: np.ndarray | None, seed: int, epoch: int) -> np.ndarray:
    """The rows of one epoch. Every process draws the same list, and takes its own share of it."""
    random = np.random.default_rng([seed, epoch])
    if weights is None:
        return random.permutation(count)
    return random.choice(count, count, p=weights / weights.sum())
