"""Trains the wing method, with made-up crosses and made-up damage."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from hybridwing.errors import HybridwingError
from hybridwing.heads import BatchNormLinearHead
from hybridwing.methods.wings import Wings, WingsSettings, WingsView
from hybridwing.photos.views import View
from hybridwing.tensors import to_images
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.plates import COLUMNS
from hybridwing_train.data.augment import blur_some, jitter_colour
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.data.targets import soft_targets, with_hybrid_class
from hybridwing_train.data.training_set import TrainingSet, strata_of
from hybridwing_train.data.wing_augment import choose_side, move_and_tear, redden
from hybridwing_train.engine.loop import Job, fit
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.engine.weights import freeze_first
from hybridwing_train.recipes.keys import HeadRecipe, RuleRecipe
from hybridwing_train.trainers.wings.known_crosses import fit_likeness, known_crosses
from hybridwing_train.trainers.wings.trimming import trim


class WingsRecipe(HeadRecipe, RuleRecipe):
    """The keys of `wings` and its kin."""

    head: Literal["wings"]
    view: Literal["wings"] = "wings"
    hybrid_class: bool = True
    rule: str = "wing_pair"
    photo_size: int = Field(672, ge=224, le=2048)
    stage: int | None = Field(None, ge=0)
    members: PositiveInt = 1
    trim: float = Field(0.2, ge=0, lt=1)
    crosses: float = Field(0.1, ge=0, le=1)
    damage: float = Field(0.25, ge=0, le=1)
    quality_weight: float = Field(4.0, ge=0)
    parent_margin: float = Field(1.5, ge=0)
    likeness_weight: float = Field(1.0, ge=0)

    @model_validator(mode="after")
    def _is_trainable(self) -> "WingsRecipe":
        if self.frozen or not self.hybrid_class:
            raise ValueError("view=wings needs frozen=false and hybrid_class=true")
        if self.stage is not None and not self.backbone.startswith("timm/"):
            raise ValueError("stage needs a timm backbone")
        return self


@dataclass(frozen=True)
class _Batches:
    store: PhotoStore
    recipe: WingsRecipe
    train: np.ndarray  # Rows of the store.
    parents: np.ndarray  # Soft targets for each row of `train`.
    device: torch.device

    def read(
        self, places: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A plate of each photo, and targets [N, (fore, hind), classes]."""
        if len(places) < 2 * self.recipe.members:
            raise HybridwingError(
                f"batch_size leaves each of {self.recipe.members} members fewer than two photos"
            )
        # A hybrid's hindwing is usually like a parent's; calling it hybrid would teach the lighting.
        targets = [with_hybrid_class(self.parents[places], share) for share in (1, 0)]
        return choose_side(self.store.read(self.train[places]), random), np.stack(targets, axis=1)

    def augment(
        self, batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        how, size = self.recipe.augment, self.recipe.size
        wings = to_images(batch[0].reshape(-1, size // 2, size, 4), self.device)
        targets = torch.from_numpy(batch[1]).to(self.device)
        reddened, has_mark = redden(wings[0::2], random)
        drawn = torch.from_numpy(random.random(len(targets)) < self.recipe.crosses)
        crossed = drawn.to(self.device) & has_mark & (targets[:, 0, -1] == 0)
        wings[0::2][crossed] = reddened[crossed]
        # Only half hybrid, since some pure subspecies have such red too.
        targets[crossed, 0] /= 2
        targets[crossed, 0, -1] = 0.5

        # A plate's two wings share their light.
        plates = move_and_tear(wings, how, self.recipe.damage, random)
        colours = blur_some(jitter_colour(plates[:, :3], how, random), how, random)
        return (colours * (plates[:, 3:] > 0.02))[:, None], targets[:, None]


@TRAINERS.register("wings")
class WingsTrainer(DetectorTrainer):
    """A forewing learns its subspecies or "hybrid"; a hindwing, its subspecies or parents."""

    recipe_type = WingsRecipe
    recipe: WingsRecipe

    def view(self) -> View:
        return WingsView(size=self.recipe.size, photo_size=self.recipe.photo_size)

    def finder(self) -> WingFinder:
        return WingFinder.load()

    def feature_stage(self) -> int | None:
        return self.recipe.stage

    def train(self, data: TrainingSet) -> Wings:
        recipe, run, classes = self.recipe, self.run, data.subspecies()
        train = trim(data, recipe.trim)
        freeze_first(self.backbone, recipe.freeze_first, run.rules.freezes_as_listed)
        columns = 1 if recipe.stage is None else COLUMNS
        labels = data.labels_of(train)
        crosses, parents = known_crosses(labels)
        settings = WingsSettings(
            backbone=self.backbone.spec,
            head=recipe.own_head_or(
                BatchNormLinearHead(columns * self.embedding_width(), recipe.dropout)
            ),
            view=self.view(),
            rule=recipe.score_rule(),
            members=recipe.members,
            columns=columns,
            quality_weight=recipe.quality_weight,
            crosses=crosses,
            cross_parents=parents,
            parent_margin=recipe.parent_margin,
        )
        method = Wings(settings, classes, self.backbone, data.store.finder)
        batches = _Batches(
            data.store, recipe, train, soft_targets(labels, classes), run.accelerator.device
        )
        job = Job(
            strata_of(labels),
            batches.read,
            batches.augment,
            lambda: data.score_held_out(method).figures(),
        )
        fit(method.network, job, run)
        if recipe.likeness_weight:
            fit_likeness(method, data, train, recipe.likeness_weight)
        return method
