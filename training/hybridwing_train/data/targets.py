"""What a network is asked to say of labelled photos."""

from collections.abc import Sequence

import numpy as np

from hybridwing_collection.labels import Label


def soft_targets(labels: Sequence[Label], classes: Sequence[str]) -> np.ndarray:
    """[N, classes]: 1 for a pure subspecies, and a half for each of a hybrid's parents that is a class."""
    targets = np.zeros((len(labels), len(classes)), np.float32)
    for row, label in zip(targets, labels, strict=True):
        row[[classes.index(name) for name in label.ancestry if name in classes]] = 1 / (
            1 + label.hybrid
        )
    return targets


def with_hybrid_class(parents: np.ndarray, share: float) -> np.ndarray:
    """Soft targets with a last class, which takes `share` of each hybrid from its parents."""
    hybrid = share * (parents.max(axis=1, keepdims=True) < 1)
    return np.hstack([parents * (1 - hybrid), hybrid]).astype(np.float32)
