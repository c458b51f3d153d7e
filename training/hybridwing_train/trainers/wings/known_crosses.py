"""What the wing method learns of the crosses in its training table, once its networks are trained."""

from collections.abc import Sequence

import numpy as np
import torch

from hybridwing.methods.wings import Wings
from hybridwing_collection.labels import Label
from hybridwing_train.data.training_set import TrainingSet
from hybridwing_train.engine.loop import predict_rows


def known_crosses(labels: Sequence[Label]) -> tuple[list[str], list[str]]:
    """The crosses of which a parent has pure photos too, and those parents."""
    pure = {label.name for label in labels if not label.hybrid}
    parents = {label.name: pure.intersection(label.ancestry) for label in labels if label.hybrid}
    crosses = sorted(cross for cross, own in parents.items() if own)
    return crosses, sorted(set().union(*parents.values()))


def fit_likeness(method: Wings, data: TrainingSet, rows: np.ndarray, weight: float) -> None:
    """Give the method the mean embedding of each cross and parent among some rows."""
    if method.likeness is None:
        return
    arrays = predict_rows(data.run, data.store, method, rows, "embedding", "evidence")
    embeddings, evidence = map(torch.from_numpy, arrays)
    names, settings = [label.name for label in data.labels_of(rows)], method.settings
    groups = np.array([*settings.cross_parents, *settings.crosses])[:, None] == np.array(names)
    method.likeness.fit(embeddings, evidence, torch.from_numpy(groups), weight)
