"""Trains a subspecies classifier on a box of the photo."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field, model_validator

from hybridwing.backbones import Backbone
from hybridwing.methods.whole_photo import WholePhoto, WholePhotoSettings, WindowView
from hybridwing.photos.views import View
from hybridwing.score_rules import RULES
from hybridwing_train.data.targets import soft_targets, with_hybrid_class
from hybridwing_train.data.training_set import TrainingSet, strata_of
from hybridwing_train.engine.classifier import fit_classifier
from hybridwing_train.engine.pretrained import IMAGENET
from hybridwing_train.engine.run import Run
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.finder.suits import finder_if_suited
from hybridwing_train.recipes.keys import ClassifierRecipe, CropRecipe, RuleRecipe

HYBRID_CLASS_SHARE = 0.9  # A hybrid's parents keep a little, so that the network can name them.


class WholePhotoRecipe(ClassifierRecipe, CropRecipe, RuleRecipe):
    """The keys of `paper` and its kin."""

    head: Literal["mlp", "linear"] = "mlp"
    hybrid_class: bool = False
    window: float = Field(1.0, ge=0.5, le=1)  # The share of the box's side that the network sees.
    normalise: Literal["backbone", "imagenet"] = "backbone"

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | ({"window": "frozen=true"} if self.frozen else {})

    @model_validator(mode="after")
    def _rule_fits(self) -> "WholePhotoRecipe":
        if RULES[self.rule].needs_wings:
            raise ValueError(f"rule={self.rule} needs view=wings and head=wings")
        if RULES[self.rule].needs_hybrid_class and not self.hybrid_class:
            raise ValueError(f"rule={self.rule} needs hybrid_class=true")
        return self


@TRAINERS.register("whole_photo")
class WholePhotoTrainer(DetectorTrainer):
    """A hybrid's target is half of each parent."""

    recipe_type = WholePhotoRecipe
    cpu_recipe = "paper-cpu"
    recipe: WholePhotoRecipe

    def view(self) -> View:
        recipe = self.recipe
        if recipe.window == 1 or recipe.frozen:
            return recipe.crop_view()
        return WindowView(
            size=round(recipe.size / recipe.window), box=recipe.box, window=recipe.size
        )

    def start(self, run: Run, photos: int) -> None:
        super().start(run, photos)
        if self.recipe.normalise == "imagenet":
            spec = replace(self.backbone.spec, mean=IMAGENET[0], std=IMAGENET[1])
            self.backbone = Backbone(spec, self.backbone.tower)

    def train(self, data: TrainingSet) -> WholePhoto:
        recipe, classes = self.recipe, data.subspecies()
        with torch.random.fork_rng(devices=[]):  # The finder must not change the network's start.
            finder = finder_if_suited(data)
        settings = WholePhotoSettings(
            backbone=self.backbone.spec,
            head=recipe.head_for(self.embedding_width()),
            view=self.view(),
            rule=recipe.score_rule(),
            hybrid_class=recipe.hybrid_class,
            finder=finder.settings if finder else None,
        )
        method = WholePhoto(settings, classes, self.backbone, finder)
        targets = soft_targets(data.labels, classes)
        if recipe.hybrid_class:
            targets = with_hybrid_class(targets, HYBRID_CLASS_SHARE)
        train = data.train[targets[data.train].any(axis=1)]
        strata = strata_of(data.labels_of(train))
        fit_classifier(
            self.run,
            data.store,
            method.network,
            train,
            targets,
            strata,
            lambda: data.score_held_out(method).figures(),
        )
        return method
