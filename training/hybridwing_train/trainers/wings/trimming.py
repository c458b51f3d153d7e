"""Finding training photos whose label the other photos contradict.

`check_label` can't stand in: it needs a trained model, and lets a hybrid pass under a parent's name.
"""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from hybridwing.runtime.parallel import batches
from hybridwing_collection.labels import Label
from hybridwing_train.data.sampling import number_strata
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.data.training_set import TrainingSet

FOLDS = 5
MIN_PHOTOS = 8  # A smaller class cannot outvote one of its own.


def _coarse_pixels(store: PhotoStore, rows: list[int]) -> np.ndarray:
    step = max(1, store.view.size // 32)
    coarse = store.read(np.array(rows)).pixels[:, 0, ::step, ::step, :3]
    pixels = coarse.reshape(len(rows), -1).astype(np.float32)
    return (pixels - pixels.mean(axis=1, keepdims=True)) / (pixels.std(axis=1, keepdims=True) + 1)


def contradicted(
    store: PhotoStore, labels: Sequence[Label], train: np.ndarray, below: float
) -> list[int]:
    """Non-hybrids to whose own subspecies a model of the other folds gives less than `below`.

    Plates are aligned, so a linear model of their pixels is enough, and takes seconds.
    """
    sizes = Counter(labels[row].name for row in train)
    rows = [int(row) for row in train if sizes[labels[row].name] >= MIN_PHOTOS]
    classes = number_strata([labels[row].name for row in rows])
    if len(set(classes)) < 2:
        return []
    pixels = np.concatenate([_coarse_pixels(store, batch) for batch in batches(rows, 256)])
    features = PCA(min(64, len(rows) // 2), random_state=0).fit_transform(pixels)
    linear = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000)
    chances = cross_val_predict(
        linear, features / features.std(), classes, cv=FOLDS, method="predict_proba"
    )
    is_doubted = chances[np.arange(len(rows)), classes] < below
    return [row for row in itertools.compress(rows, is_doubted) if not labels[row].hybrid]


def trim(data: TrainingSet, below: float) -> np.ndarray:
    """The training rows, less those whose label is contradicted. The run lists those."""
    if not below:
        return data.train
    dropped = contradicted(data.store, data.labels, data.train, below)
    data.report_trimmed(dropped)
    return np.setdiff1d(data.train, dropped)
