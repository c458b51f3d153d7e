"""Splitting photos, and the order in which training sees them."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from hybridwing_collection.labels import Label


def number_strata(strata: Sequence[object]) -> np.ndarray:
    """A number for each distinct value, in order of appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(stratum, len(numbers)) for stratum in strata])


def specimen_groups(labels: Sequence[Label], digests: Sequence[str]) -> np.ndarray:
    """For each row, the first row that shows the same specimen or is a copy of the same photo."""
    keys = [label.specimen for label in labels]
    links = []
    for column in keys, digests:
        first: dict[object, int] = {}
        links += [(row, first.setdefault(key, row)) for row, key in enumerate(column) if key]
    rows, others = np.array(links, int).reshape(-1, 2).T
    graph = coo_matrix((np.ones(len(rows)), (rows, others)), (len(labels), len(labels)))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def hold_out(
    strata: np.ndarray, share: float, seed: int, top_up: tuple[np.ndarray, int] | None = None
) -> np.ndarray:
    """A mask of `share` of each stratum: one photo at least, if that leaves two to train on.

    `top_up` is a mask of rows and how many of those to hold out, from the strata best able to spare them.
    """
    random = np.random.default_rng(seed)
    order = np.argsort(strata, kind="stable")
    members = np.split(order, np.nonzero(np.diff(strata[order]))[0] + 1)
    sizes = np.array([len(rows) for rows in members])
    most = np.maximum(sizes - 2, 0)
    counts = np.minimum(np.maximum(np.round(share * sizes).astype(int), 1), most)
    if top_up and top_up[1]:
        counted = np.array([top_up[0][rows[0]] for rows in members])
        shortfall = top_up[1] - counts[counted].sum()
        for _ in range(shortfall if most[counted].sum() >= top_up[1] else 0):
            counts[np.where(counted & (counts < most), (counts + 1) / sizes, np.inf).argmin()] += 1
    held = np.zeros(len(strata), bool)
    for rows, count in zip(members, counts, strict=True):
        held[random.choice(rows, count, replace=False)] = True
    return held


def assign_folds(strata: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold for each row. The rows of a group share one, and each stratum is dealt out evenly."""
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), strata[firsts]))
    return np.argsort(order)[group_of] % count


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
