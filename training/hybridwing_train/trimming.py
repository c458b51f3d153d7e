"""Finding training photos whose label the other photos contradict."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from hybridwing.parallel import batches
from hybridwing_train.labels import Specimen
from hybridwing_train.sampling import number_strata
from hybridwing_train.store import PhotoStore

FOLDS = 5
MIN_PHOTOS = 8  # A smaller class cannot outvote one of its own.


def _coarse_pixels(store: PhotoStore, rows: list[int]) -> np.ndarray:
    step = max(1, store.view.size // 32)
    pixels = (
        store.read(np.array(rows))[0][:, 0, ::step, ::step, :3]
        .reshape(len(rows), -1)
        .astype(np.float32)
    )
    return (pixels - pixels.mean(axis=1, keepdims=True)) / (pixels.std(axis=1, keepdims=True) + 1)


def doubted_rows(
    store: PhotoStore, specimens: Sequence[Specimen], train: np.ndarray, below: float
) -> list[int]:
    """Non-hybrids to whose own subspecies a model of the other folds gives less than `below`.

    Plates are aligned, so a linear model of their pixels is enough, and takes seconds.
    """
    sizes = Counter(specimens[row].ancestry for row in train)
    rows = [int(row) for row in train if sizes[specimens[row].ancestry] >= MIN_PHOTOS]
    labels = number_strata([specimens[row].ancestry for row in rows])
    if len(set(labels)) < 2:
        return []
    pixels = np.concatenate([_coarse_pixels(store, batch) for batch in batches(rows, 256)])
    features = PCA(min(64, len(rows) // 2), random_state=0).fit_transform(pixels)
    judge = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000)
    chances = cross_val_predict(
        judge, features / features.std(), labels, cv=FOLDS, method="predict_proba"
    )
    own = chances[np.arange(len(rows)), labels]
    return [
        row
        for row, chance in zip(rows, own, strict=True)
        if chance < below and not specimens[row].hybrid
    ]
