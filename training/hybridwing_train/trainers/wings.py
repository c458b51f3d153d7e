"""Trains the wing method, with made-up crosses, and made-up oddities that are no crosses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from hybridwing.errors import HybridwingError
from hybridwing.heads import BatchNormLinearHead
from hybridwing.method import to_images
from hybridwing.methods.wings import Wings, WingsSettings, WingsView
from hybridwing.views import View
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.plates import COLUMNS
from hybridwing_train.augment import blur_some, jitter_colour, warp
from hybridwing_train.labels import soft_targets, with_hybrid_class
from hybridwing_train.loop import Job, fit
from hybridwing_train.recipe import LoopRecipe, RuleRecipe
from hybridwing_train.sampling import balancing_weights
from hybridwing_train.store import PhotoStore
from hybridwing_train.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.training_set import TrainingSet, strata_of
from hybridwing_train.trimming import trim
from hybridwing_train.weights import freeze_first
from hybridwing_train.wing_augment import choose_side, redden, tear
from hybridwing_train.wing_looks import extends_own_red, turn_over, underexpose, wear


class WingsRecipe(LoopRecipe, RuleRecipe):
    """The keys of `wings` and its kin."""

    head: Literal["wings"]
    view: Literal["wings"] = "wings"
    hybrid_class: bool = True
    photo_size: int = Field(224, ge=224, le=2048)
    stage: int | None = Field(None, ge=0)
    members: PositiveInt = 1
    trim: float = Field(0.0, ge=0, lt=1)
    crosses: float = Field(0.0, ge=0, le=1)
    red_spots: float = Field(0.0, ge=0, le=1)
    wear: float = Field(0.0, ge=0, le=1)
    undersides: float = Field(0.0, ge=0, le=1)
    dark_photos: float = Field(0.0, ge=0, le=1)
    balance: float = Field(1.0, ge=0, le=1)
    damage: float = Field(0.0, ge=0, le=1)
    quality_weight: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _is_trainable(self) -> "WingsRecipe":
        if self.frozen or not self.hybrid_class:
            raise ValueError("view=wings needs frozen=false and hybrid_class=true")
        if self.stage is not None and not self.backbone.startswith("timm/"):
            raise ValueError("stage needs a timm backbone")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = {"balance": "imbalance=none"} if self.imbalance == "none" else {}
        return super().idle_keys() | idle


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

    def _some(self, count: int, chance: float, random: np.random.Generator) -> Tensor:
        return torch.from_numpy(random.random(count) < chance).to(self.device)

    def _cross(self, fore: Tensor, targets: Tensor, random: np.random.Generator) -> None:
        """Redden some pure forewings, in place, with their targets [N, classes]."""
        recipe = self.recipe
        reddened, has_mark = redden(fore, random)
        chosen = self._some(len(fore), recipe.crosses, random) & has_mark & (targets[:, -1] == 0)
        # Only half hybrid, since some pure subspecies have such red too.
        share = 0.5 * chosen
        if recipe.red_spots:
            spotted = self._some(len(fore), recipe.red_spots, random)
            spotted &= has_mark & (targets[:, -1] == 0)
            share[spotted & ~extends_own_red(fore, reddened)] = 1
            chosen |= spotted
        fore[chosen] = reddened[chosen]
        targets *= 1 - share[:, None]
        targets[:, -1] += share

    def augment(
        self, batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        recipe, how, size = self.recipe, self.recipe.augment, self.recipe.size
        wings = to_images(batch[0].reshape(-1, size // 2, size, 4), self.device)
        targets = torch.from_numpy(batch[1]).to(self.device)
        fore, hind, count = wings[0::2], wings[1::2], len(targets)
        self._cross(fore, targets[:, 0], random)
        if recipe.wear and (some := self._some(count, recipe.wear, random)).any():
            fore[some] = wear(fore[some], random)
        if recipe.undersides and (some := self._some(count, recipe.undersides, random)).any():
            fore[some], hind[some] = turn_over(fore[some], hind[some], random)

        # Each wing moves and tears by itself, but a plate's two wings share their light.
        wings = tear(warp(wings, how, (size // 2, size), random), recipe.damage, random)
        plates = torch.cat([wings[0::2], wings[1::2]], dim=2)
        if recipe.dark_photos and (some := self._some(count, recipe.dark_photos, random)).any():
            plates[some, :3] = underexpose(plates[some, :3], random)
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
        freeze_first(self.backbone, recipe.freeze_first, run.has_format_1)
        columns = 1 if recipe.stage is None else COLUMNS
        settings = WingsSettings(
            backbone=self.backbone.spec,
            head=BatchNormLinearHead(columns * self.embedding_width(), recipe.dropout),
            view=self.view(),
            rule=recipe.score_rule(),
            members=recipe.members,
            columns=columns,
            quality_weight=recipe.quality_weight,
        )
        method = Wings(settings, classes, self.backbone, data.store.finder)
        labels = data.labels_of(train)
        batches = _Batches(
            data.store, recipe, train, soft_targets(labels, classes), run.accelerator.device
        )
        strata = strata_of(labels)
        job = Job(
            strata,
            batches.read,
            batches.augment,
            lambda: data.score_held_out(method).figures(),
            weights=balancing_weights(strata, recipe.balance),
        )
        fit(method.network, job, run)
        return method
