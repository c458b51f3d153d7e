"""Pooling the entries that one method gave with different seeds."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

_SEED_IN_NAME = re.compile(r"(?<![a-z])(seed[-_ =]?)(\d+)", re.IGNORECASE)


class Provenance(NamedTuple):
    """How an entry came about. `method` is equal for entries that differ only in their seed."""

    method: Hashable
    seed: Hashable


def infer_provenance(path: Path) -> Provenance:
    """`a-seed1` and `a-seed2` are one method's. A name without a seed is a method of its own."""
    name = path.absolute().as_posix()
    seeds = tuple(int(number) for _, number in _SEED_IN_NAME.findall(name))
    return Provenance(_SEED_IN_NAME.sub(r"\1*", name), seeds)


def by_method(
    provenances: Mapping[Path, Provenance], scores: Mapping[Path, np.ndarray]
) -> tuple[list[list[Path]], list[Path]]:
    """Each method's entries, and those that only repeat a seed, as a run's zip does."""
    methods: dict[Hashable, dict[Hashable, Path]] = defaultdict(dict)
    for path, provenance in sorted(provenances.items()):
        first = methods[provenance.method].setdefault(provenance.seed, path)
        if not np.array_equal(scores[first], scores[path]):  # More than the seed sets it apart.
            methods[path][provenance.seed] = path
    pools = [list(seeds.values()) for seeds in methods.values()]
    return pools, [path for path in provenances if not any(path in pool for pool in pools)]


def common_name(names: Sequence[str]) -> str:
    """The names with a star for the words in which they differ, as in `wings-seed*.zip`."""
    if len(names) == 1:
        return names[0]
    words = [re.findall(r"\d+|[^\W\d_]+|.", name) for name in names]
    start = os.path.commonprefix(words)
    end = os.path.commonprefix([each[len(start) :][::-1] for each in words])[::-1]
    return "".join([*start, "*", *end])


def pooled_draws(
    figures: Sequence[float], draws: Sequence[np.ndarray], random: np.random.Generator
) -> np.ndarray:
    """Draws of a method's mean figure, which allow for other photos and for other seeds.

    The seeds share their resamples, so the photos' noise does not average out. That of the seeds is
    added as Student's t, which gives Behrens and Fisher's interval for two methods' difference.
    """
    mean, count = np.mean(draws, axis=0), len(figures)
    if count == 1:
        return mean
    from scipy.special import stdtrit  # Slow to import, and seldom needed.

    # Even steps, since random draws from such long tails would make an interval's ends unsteady.
    chances = (random.permutation(mean.shape[1]) + 0.5) / mean.shape[1]
    error = np.std(figures, ddof=1) / np.sqrt(count)
    return np.clip(mean + error * stdtrit(count - 1, chances), 0, 1)
