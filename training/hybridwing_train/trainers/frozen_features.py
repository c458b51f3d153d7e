"""Fits the organisers' baselines with scikit-learn, and keeps them as plain arrays."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridwing.errors import HybridwingError
from hybridwing.heads import Head, LinearHead, NeighboursHead, SvmHead
from hybridwing.methods.frozen_features import FrozenFeatures
from hybridwing.methods.whole_photo import WholePhotoSettings
from hybridwing.photos.views import View
from hybridwing.score_rules import HybridClass
from hybridwing_train.data.training_set import TrainingSet
from hybridwing_train.engine.classifier import embed_frozen
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.engine.weights import round_to_half
from hybridwing_train.finder.suits import finder_if_suited
from hybridwing_train.recipes.keys import CropRecipe

Fitted = tuple[Head, dict[str, Any]]  # A head, and the arrays of its state.


class FrozenFeaturesRecipe(CropRecipe):
    """The keys of `dinov2-svm` and its kin."""

    head: Literal["svm", "sgd", "knn"]
    frozen: bool = True
    rule: Literal["hybrid_class"] = "hybrid_class"
    neighbours: PositiveInt = 5

    def model_post_init(self, context: Any) -> None:
        if not self.frozen:
            raise ValueError(f"head={self.head} needs frozen=true")

    def idle_keys(self) -> dict[str, str]:
        return {} if self.head == "knn" else {"neighbours": f"head={self.head}"}


def _svm(points: np.ndarray, hybrid: np.ndarray, recipe: FrozenFeaturesRecipe, seed: int) -> Fitted:
    gamma = 1 / (points.shape[1] * points.var())
    svm = SVC(gamma=gamma, class_weight="balanced").fit(points, hybrid)
    arrays = {"1.points": svm.support_vectors_, "1.weights": svm.dual_coef_[0]}
    arrays |= {"1.bias": svm.intercept_[0], "1.gamma": gamma}
    return SvmHead(points.shape[1], len(svm.support_)), arrays


def _sgd(points: np.ndarray, hybrid: np.ndarray, recipe: FrozenFeaturesRecipe, seed: int) -> Fitted:
    linear = SGDClassifier(loss="log_loss", class_weight="balanced", random_state=seed)
    linear.fit(points, hybrid)
    # SGD's margins run to thousands. Unit length keeps their order within the score's range.
    length = np.linalg.norm(linear.coef_)
    weight = np.r_[np.zeros_like(linear.coef_), linear.coef_ / length]
    bias = np.r_[0, linear.intercept_ / length]
    return LinearHead(points.shape[1]), {"2.weight": weight, "2.bias": bias}


def _knn(points: np.ndarray, hybrid: np.ndarray, recipe: FrozenFeaturesRecipe, seed: int) -> Fitted:
    head = NeighboursHead(points.shape[1], len(points), min(recipe.neighbours, len(points)))
    return head, {"1.points": points, "1.weights": hybrid}


_FITS: dict[str, Callable[..., Fitted]] = {"svm": _svm, "sgd": _sgd, "knn": _knn}


def fit_head(
    embeddings: np.ndarray, hybrid: np.ndarray, recipe: FrozenFeaturesRecipe, seed: int
) -> tuple[Head, dict[str, torch.Tensor]]:
    """The recipe's head, and its state."""
    scaler = StandardScaler().fit(embeddings)
    head, arrays = _FITS[recipe.head](scaler.transform(embeddings), hybrid, recipe, seed)
    arrays |= {"0.mean": scaler.mean_, "0.scale": scaler.scale_}
    return head, {name: torch.tensor(value).float() for name, value in arrays.items()}


@TRAINERS.register("frozen_features")
class FrozenFeaturesTrainer(DetectorTrainer):
    """It needs no loop: each photo is embedded once."""

    recipe_type = FrozenFeaturesRecipe
    recipe: FrozenFeaturesRecipe

    def view(self) -> View:
        return self.recipe.crop_view()

    def train(self, data: TrainingSet) -> FrozenFeatures:
        hybrid = data.hybrid[data.train]
        if not hybrid.any():
            raise HybridwingError(
                f"head={self.recipe.head} learns from hybrids, and there are none to train on"
            )
        embeddings = embed_frozen(self.run, data.store, self.backbone)[data.train]
        head, state = fit_head(embeddings, hybrid, self.recipe, self.run.seed)
        finder = finder_if_suited(data)
        settings = WholePhotoSettings(
            backbone=self.backbone.spec,
            head=head,
            view=self.view(),
            rule=HybridClass(),
            hybrid_class=True,
            finder=finder.settings if finder else None,
        )
        method = FrozenFeatures(settings, [], self.backbone, finder).eval()
        method.network.head.load_state_dict(state)
        method.network.to(self.run.accelerator.device)
        if self.recipe.half_weights:
            round_to_half(method.network)
        return method
