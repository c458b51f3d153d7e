"""Trains and calibrates a species classifier."""

from dataclasses import asdict, replace
from typing import Literal

import numpy as np
from pydantic import Field

from hybridwing.method import Method
from hybridwing.methods.species import CentreView, Species, SpeciesSettings
from hybridwing.photos.views import View
from hybridwing.saved.models import SavedModel
from hybridwing.species_classifier import Calibration, Evidence
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.classifier import fit_classifier
from hybridwing_train.engine.loop import predict_rows
from hybridwing_train.engine.trainer import TRAINERS, Trainer
from hybridwing_train.recipes.keys import ClassifierRecipe
from hybridwing_train.species.calibrate import calibrate
from hybridwing_train.species.likeness import (
    Embedded,
    fit_likeness,
    least_likeness,
    likeness_as_unknown,
    sample_rows,
)

ENOUGH_SPECIES = 15
FEW_SPECIES = (
    f"With under {ENOUGH_SPECIES} species to learn from, the limit on likeness is rough, "
    "and more photos of unknown species may pass it than was aimed at."
)


class SpeciesRecipe(ClassifierRecipe):
    """The keys of a species classifier."""

    head: Literal["mlp", "linear"] = "linear"
    min_photos: int = Field(50, ge=3)
    test: float = Field(0.1, gt=0, le=0.5)
    logit_adjustment: float = Field(1.0, ge=0)
    target_accuracy: float = Field(0.995, gt=0, lt=1)
    target_unknown: float = Field(0.1, gt=0, le=1)  # At 1, confidence alone decides.
    likeness_weight: float = Field(20.0, ge=0)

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
    _training: Embedded  # What the likeness was fitted to.

    def view(self) -> View:
        return CentreView(size=self.recipe.size)

    def evidence(self, method: Method, store: PhotoStore, rows: np.ndarray) -> Evidence:
        """What the method makes of some rows."""
        return Evidence(*predict_rows(self.run, store, method, rows, "evidence", "likeness"))

    def _embed_some(
        self, method: Method, store: PhotoStore, labels: np.ndarray, rows: np.ndarray
    ) -> Embedded:
        rows = sample_rows(rows, labels, self.run.seed)
        [embeddings] = predict_rows(self.run, store, method, rows, "embedding")
        return Embedded(embeddings, labels[rows])

    def as_unknown(
        self, method: Method, store: PhotoStore, labels: np.ndarray, rows: np.ndarray
    ) -> np.ndarray | None:
        """The likeness that held-out rows would have, had `train` not been given their species."""
        photos = self._embed_some(method, store, labels, rows)
        return likeness_as_unknown(self._training, photos, len(method.classes))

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
        settings = SpeciesSettings(backbone=self.backbone.spec, head=head, view=self.view())
        method = Species(settings, classes, self.backbone)

        def validate() -> dict[str, float]:
            named = self.evidence(method, store, validation).logits.argmax(axis=1)
            return {"accuracy": float(np.mean(named == labels[validation]))}

        fit_classifier(self.run, store, method.network, train, labels, labels[train], validate)
        self._training = self._embed_some(method, store, labels, train)
        method.add_likeness(fit_likeness(self._training, len(classes)), recipe.likeness_weight)

        counts = np.bincount(labels[train], minlength=len(classes))
        strength = 0 if "logit_adjustment" in recipe.idle_keys() else recipe.logit_adjustment
        lift = -strength * np.log(counts.clip(1) / counts.mean())
        evidence = self.evidence(method, store, validation)
        as_unknown = self.as_unknown(method, store, labels, validation)
        calibration = {"training_photos": counts.tolist()} | {
            mode: asdict(self._calibrate(evidence, labels[validation], offsets, as_unknown))
            for mode, offsets in (("plain", np.zeros(len(classes))), ("adjusted", lift))
        }
        return SavedModel(method, calibration, self.saved_recipe(), self.run.seed)

    def _calibrate(
        self,
        evidence: Evidence,
        labels: np.ndarray,
        offsets: np.ndarray,
        as_unknown: np.ndarray | None,
    ) -> Calibration:
        calibration = calibrate(evidence.logits, labels, offsets, self.recipe.target_accuracy)
        if self.recipe.target_unknown == 1:
            return calibration
        # Not the likeness to the species named: a poor head's mistakes would drag the limit down.
        as_known = evidence.likeness.max(axis=1)
        limit = least_likeness(as_known, as_unknown, self.recipe.target_unknown)
        caveat = f"{calibration.caveat} {FEW_SPECIES if len(offsets) < ENOUGH_SPECIES else ''}"
        return replace(calibration, least_likeness=limit, caveat=caveat.strip())
