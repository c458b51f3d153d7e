"""Pattern space: the principal components."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from hybridwing_api.measuring.readings import cells_of
from hybridwing_api.measuring.subjects import STRANGERS, Subject

COMPONENTS = 10
_CHUNK = 256  # Patterns are kept as bytes, and only so many are numbers at once.


def in_chunks(patterns: np.ndarray) -> Iterator[np.ndarray]:
    """The patterns' cells, a few at a time."""
    return (cells_of(patterns[at : at + _CHUNK]) for at in range(0, len(patterns), _CHUNK))


def all_cells(patterns: np.ndarray) -> np.ndarray:
    """As `cells_of`, without ever holding all the fine patterns as numbers."""
    return np.concatenate(list(in_chunks(patterns)))


def fit_axes(cells: np.ndarray, most: int) -> PCA:
    """Exact, in a time that grows in step with the specimens. The largest loading is positive."""
    solver = "full" if len(cells) < cells.shape[1] else "covariance_eigh"
    with np.errstate(invalid="ignore"):  # Copies of one pattern have no variance to share out.
        return PCA(min(most, len(cells)), svd_solver=solver).fit(cells)


@dataclass(frozen=True)
class Components:
    """At most COMPONENTS, and no more than the patterns vary in."""

    scores: np.ndarray  # [N, components]
    explained: list[float]  # Each one's share of the variance.
    shaping: np.ndarray  # [N]: whether each pattern had a part in them.
    axes: PCA | None = None

    def place(self, cells: np.ndarray) -> list[float]:
        """The scores of one more pattern."""
        scores = self.axes.transform(cells[None])[0].tolist() if self.axes else []
        return scores[: len(self.explained)]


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
    """Of the patterns that `shaping` marks; the rest are only placed."""
    if shaping.sum() < 2:
        return Components(np.zeros((len(patterns), 0)), [], shaping)
    cells = all_cells(patterns)
    axes = fit_axes(cells[shaping], COMPONENTS)
    kept = axes.singular_values_ > 1e-3
    explained = axes.explained_variance_ratio_[kept].tolist()
    return Components(axes.transform(cells)[:, kept], explained, shaping, axes)
