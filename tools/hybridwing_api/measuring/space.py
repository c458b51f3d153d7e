"""Pattern space: the principal components."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from hybridwing_api.measuring.readings import cells_of
from hybridwing_api.measuring.subjects import STRANGERS, Subject

COMPONENTS = 10
_CHUNK = 256  # Patterns are kept as bytes, and only so many are numbers at once.


def in_chunks(patterns: np.ndarray) -> Iterator[np.ndarray]:
    """The patterns' cells, a few at a time."""
    return (cells_of(patterns[at : at + _CHUNK]) for at in range(0, len(patterns), _CHUNK))


@dataclass(frozen=True)
class Components:
    """At most COMPONENTS, and no more than the patterns vary in."""

    scores: np.ndarray  # [N, components]
    explained: list[float]  # Each one's share of the variance.
    shaping: np.ndarray  # [N]: whether each pattern had a part in them.


def who_shapes(subjects: Sequence[Subject]) -> tuple[np.ndarray, list[str]]:
    """A few strays of another species would take the components for themselves. Any note follows."""
    familiar = np.array([subject.group != STRANGERS for subject in subjects], bool)
    if familiar.all():
        return familiar, []
    if familiar.mean() < 0.5:
        return np.ones_like(familiar), [
            "Most patterns are unfamiliar, so all shape the components."
        ]
    return familiar, ["Unlabelled, unfamiliar patterns get components, but do not shape them."]


def principal_components(patterns: np.ndarray, shaping: np.ndarray) -> Components:
    """Of the patterns that `shaping` marks; the rest are only placed. The largest loading is positive."""
    fitted = patterns[shaping]
    if len(fitted) < 2:
        return Components(np.zeros((len(patterns), 0)), [], shaping)
    mean = sum(chunk.sum(axis=0) for chunk in in_chunks(fitted)) / len(fitted)
    scatter = np.zeros((np.size(mean),) * 2)
    for chunk in in_chunks(fitted):
        chunk -= mean
        scatter += chunk.T @ chunk
    last = len(scatter) - 1
    variances, axes = scipy.linalg.eigh(scatter, subset_by_index=(last - COMPONENTS + 1, last))
    kept = np.flatnonzero(variances > 1e-6)[::-1]
    axes = axes[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(len(kept))])
    scores = np.concatenate([(chunk - mean) @ axes for chunk in in_chunks(patterns)])
    return Components(scores, (variances[kept] / scatter.trace()).tolist(), shaping)
