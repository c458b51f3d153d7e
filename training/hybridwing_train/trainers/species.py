"""Trains and calibrates a species classifier."""

from dataclasses import asdict
from typing import Literal

import numpy as np
from pydantic import Field

from hybridwing.method import Method, MethodSettings
from hybridwing.methods.species import CentreView, Species
from hybridwing.saved import SavedModel
from hybridwing.views import View
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.classifier import fit_classifier
from hybridwing_train.engine.loop import map_rows
from hybridwing_train.engine.trainer import TRAINERS, Trainer
from hybridwing_train.recipes.keys import ClassifierRecipe
from hybridwing_train.species.calibrate import calibrate


class SpeciesRecipe(ClassifierRecipe):
    """The keys of a species classifier."""

    head: Literal["mlp", "linear"] = "linear"
    min_photos: int = Field(50, ge=3)
    test: float = Field(0.1, gt=0, le=0.5)
    logit_adjustment: float = Field(1.0, ge=0)
    target_accuracy: float = Field(0.995, gt=0, lt=1)

    def idle_keys(self) -> dict[str, str]:
        # Oversampling and loss weights even out the species already; nothing is left to adjust.
        idle = [] if self.imbalance == "none" else ["logit_adjustment"]
        return super().idle_keys() | dict.fromkeys(idle, f"imbalance={self.imbalance}")


@TRAINERS.register("species")
class SpeciesTrainer(Trainer):
    """Labels are numbers into `classes`, one for each row of the store."""

    task = "species"
    recipe_type = SpeciesRecipe
    cpu_recipe = "cpu"
    recipe: SpeciesRecipe

    def view(self) -> View:
        return CentreView(size=self.recipe.size)

    def logits(self, method: Method, store: PhotoStore, rows: np.ndarray) -> np.ndarray:
        """The method's logits for some rows, before calibration."""
        return map_rows(
            self.run.accelerator, lambda batch: store.predict(method, batch).evidence.numpy(), rows
        )

    def train(
        self,
        store: PhotoStore,
        classes: list[str],
        labels: np.ndarray,
        train: np.ndarray,
        validation: np.ndarray,
    ) -> SavedModel:
        """The classifier, calibrated on the validation rows."""
        recipe = self.recipe
        head = recipe.head_for(self.embedding_width())
        settings = MethodSettings(backbone=self.backbone.spec, head=head, view=self.view())
        method = Species(settings, classes, self.backbone)

        def validate() -> dict[str, float]:
            named = self.logits(method, store, validation).argmax(axis=1)
            return {"accuracy": float(np.mean(named == labels[validation]))}

        fit_classifier(self.run, store, method.network, train, labels, labels[train], validate)
        counts = np.bincount(labels[train], minlength=len(classes))
        strength = 0 if "logit_adjustment" in recipe.idle_keys() else recipe.logit_adjustment
        lift = -strength * np.log(counts.clip(1) / counts.mean())
        logits = self.logits(method, store, validation)
        calibration = {"training_photos": counts.tolist()} | {
            mode: asdict(calibrate(logits, labels[validation], offsets, recipe.target_accuracy))
            for mode, offsets in (("plain", np.zeros(len(classes))), ("adjusted", lift))
        }
        return SavedModel(method, calibration, self.saved_recipe(), self.run.seed)
