"""Fitting the head on frozen features, with scikit-learn."""

import numpy as np
import torch
from scipy.linalg import block_diag
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from hybridwing.networks.kernel_head import KernelHead
from hybridwing.wings.pigments import PATTERN_WIDTH
from hybridwing_train.adapting.examples import Examples

COMPONENTS = 40  # Of the networks' features, and as many of the pattern.
KERNEL_GAMMA = 0.3  # For each of the two, whose variances are made to sum to 1.
LANDMARKS = 500
RIDGE = 0.5


def _principal_axes(features: np.ndarray, seed: int) -> np.ndarray:
    """[features, COMPONENTS], scaled to the kernel's width."""
    pca = PCA(COMPONENTS, svd_solver="randomized", iterated_power=2, random_state=seed).fit(
        features
    )
    return pca.components_.T * (KERNEL_GAMMA / pca.explained_variance_.sum()) ** 0.5


class HeadFitter:
    """The components and the kernel are found once, so that a fit to some of the examples is quick."""

    def __init__(self, examples: Examples, seed: int) -> None:
        learned, patterns = np.hsplit(examples.features, [-2 * PATTERN_WIDTH])
        spread = learned.std(axis=0)
        spread += 0.1 * spread.mean()  # A feature that hardly ever fires must not be blown up.
        self._mean = examples.features.mean(axis=0)
        self._axes = block_diag(
            _principal_axes(learned / spread, seed) / spread[:, None],
            _principal_axes(patterns, seed),
        )
        components = (examples.features - self._mean) @ self._axes
        self._kernel = Nystroem(gamma=1, n_components=LANDMARKS, random_state=seed)
        self._mapped = self._kernel.fit_transform(components.astype(float))
        names = examples.names.reshape(len(components), -1)
        self._targets = np.c_[2.0 * examples.hybrid - 1, examples.in_scope, names]

    def fit(self, head: KernelHead, used: np.ndarray) -> None:
        """Fill in the head, from the examples that are `used`."""
        ridge = Ridge(RIDGE, fit_intercept=False).fit(self._mapped[used], self._targets[used])
        coefficients = (ridge.coef_ @ self._kernel.normalization_).T
        arrays = self._mean, self._axes, self._kernel.components_, coefficients
        for buffer, array in zip(head.buffers(), arrays, strict=True):
            buffer.copy_(torch.from_numpy(array))
