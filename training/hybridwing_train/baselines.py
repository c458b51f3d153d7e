"""Heads that scikit-learn fits on frozen embeddings, kept as plain arrays."""

from typing import Any

import numpy as np
import torch
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridwing.backbones import Backbone
from hybridwing.heads import HeadSpec
from hybridwing.network import PhotoNetwork
from hybridwing_train.recipe import HybridRecipe


def fit_baseline(
    backbone: Backbone, embeddings: np.ndarray, hybrid: np.ndarray, recipe: HybridRecipe, seed: int
) -> PhotoNetwork:
    scaler = StandardScaler().fit(embeddings)
    points = scaler.transform(embeddings)
    width = points.shape[1]
    arrays: dict[str, Any] = {"0.mean": scaler.mean_, "0.scale": scaler.scale_}

    if recipe.head == "sgd":
        linear = SGDClassifier(loss="log_loss", class_weight="balanced", random_state=seed).fit(
            points, hybrid
        )
        spec = HeadSpec("linear", width, 2)
        # SGD's margins run to thousands. Unit length keeps their order within the score's range.
        length = np.linalg.norm(linear.coef_)
        arrays["2.weight"] = np.r_[np.zeros((1, width)), linear.coef_ / length]
        arrays["2.bias"] = np.r_[0, linear.intercept_ / length]
    elif recipe.head == "svm":
        gamma = 1 / (width * points.var())
        svm = SVC(gamma=gamma, class_weight="balanced").fit(points, hybrid)
        spec = HeadSpec("svm", width, 2, stored=len(svm.support_))
        arrays |= {"1.points": svm.support_vectors_, "1.weights": svm.dual_coef_[0]}
        arrays |= {"1.bias": svm.intercept_[0], "1.gamma": gamma}
    else:
        spec = HeadSpec(
            "knn", width, 2, stored=len(points), neighbours=min(recipe.neighbours, len(points))
        )
        arrays |= {"1.points": points, "1.weights": hybrid, "1.bias": 0, "1.gamma": 0}

    network = PhotoNetwork(backbone, spec)
    network.head.load_state_dict(
        {name: torch.tensor(value).float() for name, value in arrays.items()}
    )
    return network.eval()
