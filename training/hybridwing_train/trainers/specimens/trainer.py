"""Trains the specimens method. Each member leaves out one fold, so every photo can calibrate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator

from hybridwing.errors import HybridwingError
from hybridwing.heads import BatchNormLinearHead
from hybridwing.method import Method
from hybridwing.methods.specimens import (
    Specimens,
    SpecimensSettings,
    SpecimenView,
)
from hybridwing.views import View
from hybridwing.wings.plates import COLUMNS
from hybridwing.wings.specimen_finder import SpecimenFinder
from hybridwing_collection.labels import Label
from hybridwing_train.data.patterns import pattern_gaps, read_patterns
from hybridwing_train.data.sampling import assign_folds, number_strata
from hybridwing_train.data.targets import soft_targets
from hybridwing_train.data.training_set import Scored, TrainingSet, specimen_groups, strata_of
from hybridwing_train.engine.loop import Job, fit, map_rows
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.engine.weights import freeze_first
from hybridwing_train.recipes.keys import DetectorRecipe, LoopRecipe
from hybridwing_train.trainers.specimens.batches import SpecimenBatches, specimen_loss
from hybridwing_train.trainers.specimens.calibration import (
    novelty_limit,
    setting_offsets,
    subspecies_offsets,
)

MOST_REFERENCES = 6000


class SpecimensRecipe(LoopRecipe, DetectorRecipe):
    """The keys of `collections`."""

    head: Literal["specimens"]
    view: Literal["specimen"] = "specimen"
    imbalance: Literal["oversample"] = "oversample"
    stage: int = Field(3, ge=0)
    members: int = Field(5, ge=2)
    joint_width: PositiveInt = 256
    swaps: float = Field(0.0, ge=0, le=1)
    repaint: float = Field(0.0, ge=0, le=1)
    damage: float = Field(0.0, ge=0, le=1)
    quality_weight: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _is_trainable(self) -> "SpecimensRecipe":
        if self.frozen or not self.backbone.startswith("timm/"):
            raise ValueError("head=specimens needs frozen=false and a timm backbone")
        return self


def _draw_weights(labels: list[Label]) -> np.ndarray:
    """A subspecies or cross of a collection and view is drawn by the root of its number of photos."""
    strata = number_strata([(label.collection, label.view, label.name) for label in labels])
    weights = np.bincount(strata)[strata] ** -0.5
    return weights / weights.mean()


@dataclass(frozen=True)
class _OutOfFold:
    """Answers for rows of the store, each from the one member that did not learn from it."""

    data: TrainingSet
    method: Specimens
    folds: np.ndarray  # Of every row of the store.

    def answers(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Evidence, whether seen from below, and subspecies probabilities."""

        def work(some: np.ndarray) -> np.ndarray:
            tensors = self.method.to_tensors(self.data.store.read(some))
            prediction = self.method(*tensors, member=int(self.folds[some[0]]))
            parts = [prediction.evidence, prediction.ventral, prediction.probabilities]
            return torch.column_stack(parts).numpy()

        table = np.zeros((len(rows), 2 + len(self.method.classes)))
        for fold in np.unique(self.folds[rows]):
            own = self.folds[rows] == fold
            table[own] = map_rows(self.data.run.accelerator, work, rows[own])
        return table[:, 0], table[:, 1] > 0, table[:, 2:]

    def scored(self, rows: np.ndarray) -> Scored:
        evidence, _, probabilities = self.answers(rows)
        scores = self.method.settings.scale.score(torch.from_numpy(evidence)).numpy()
        return Scored(self.data.labels_of(rows), scores, probabilities, self.method.classes)


@TRAINERS.register("specimens")
class SpecimensTrainer(DetectorTrainer):
    """The `validation` rows only draw the curves; the other members learn from them too."""

    recipe_type = SpecimensRecipe
    cpu_recipe = "collections"
    recipe: SpecimensRecipe

    def view(self) -> View:
        return SpecimenView(size=self.recipe.size)

    def finder(self) -> SpecimenFinder:
        return SpecimenFinder.load()

    def feature_stage(self) -> int:
        return self.recipe.stage

    def train(self, data: TrainingSet) -> Specimens:
        recipe, run = self.recipe, self.run
        if (
            recipe.batch_size
            < 2 * recipe.members * recipe.accumulation * run.accelerator.num_processes
        ):
            raise HybridwingError(
                f"batch_size leaves each of {recipe.members} members fewer than two photos"
            )
        rows = np.union1d(data.train, data.held_out)
        rows = rows[~(data.hybrid[rows] & recipe.withhold_hybrids)]
        labels, classes = data.labels_of(rows), data.subspecies()
        digests = [data.store.digests[row] for row in rows]
        specimens = specimen_groups(labels, digests)
        folds = np.zeros(len(data.labels), int)
        folds[rows] = assign_folds(strata_of(labels), specimens, recipe.members, run.seed)
        patterns, pinned = read_patterns(data.store.read, rows)

        freeze_first(self.backbone, recipe.freeze_first)
        assert isinstance(data.store.finder, SpecimenFinder)
        settings = SpecimensSettings(
            backbone=self.backbone.spec,
            head=BatchNormLinearHead(COLUMNS * self.embedding_width(), recipe.dropout),
            view=self.view(),
            members=recipe.members,
            hidden=recipe.joint_width,
            references=min(len(rows), MOST_REFERENCES),
            quality_weight=recipe.quality_weight,
        )
        method = Specimens(settings, classes, self.backbone, data.store.finder)
        weights = _draw_weights(labels)
        batches = SpecimenBatches(
            data.store,
            rows,
            soft_targets(labels, classes),
            data.hybrid[rows],
            np.array([label.view == "ventral" for label in labels]),
            weights * (folds[rows] != np.arange(recipe.members)[:, None]),
            pattern_gaps(labels, patterns, pinned, classes),
            recipe.swaps,
            recipe.repaint,
            recipe.damage,
            recipe.augment,
            run.accelerator.device,
        )
        self._out_of_fold = _OutOfFold(data, method, folds)
        job = Job(
            strata_of(labels),
            batches.read,
            batches.augment,
            lambda: self._out_of_fold.scored(data.held_out).figures(),
            specimen_loss,
            weights,
        )
        fit(method.network, job, run)

        kept = np.random.default_rng(run.seed).permutation(len(rows))[:MOST_REFERENCES]
        flat = patterns.reshape(len(rows), -1)
        limit, unfamiliar = novelty_limit(flat, labels, specimens, kept)
        method.keep_references(torch.from_numpy(flat[kept]), limit)
        originals = np.unique(digests, return_index=True)[1]
        self._calibrated = self._set_offsets(
            method, rows[originals], pinned[originals], unfamiliar[originals]
        )
        return method

    def _set_offsets(
        self, method: Specimens, rows: np.ndarray, pinned: np.ndarray, unfamiliar: np.ndarray
    ) -> Scored:
        """Returns the rows' scores under the offsets."""
        evidence, ventral, probabilities = self._out_of_fold.answers(rows)
        # Such a photo is never flagged, so it is no false alarm.
        evidence[unfamiliar] = evidence.min()
        labels = self._out_of_fold.data.labels_of(rows)
        pure = np.array([not label.hybrid for label in labels])
        by_setting = setting_offsets(evidence[pure], pinned[pure], ventral[pure])
        cell = pinned.astype(int), ventral.astype(int)
        excess, named = evidence - by_setting[cell], probabilities.argmax(axis=1)
        by_name = np.stack(
            [
                subspecies_offsets(excess[own], named[own], len(method.classes))
                for own in (pure & ~pinned, pure & pinned)
            ]
        )
        # Those offsets have spent fewer false alarms than each kind of photo may, so set these again.
        evidence = evidence - (probabilities * by_name[cell[0]]).sum(axis=1)
        by_setting = setting_offsets(evidence[pure], pinned[pure], ventral[pure])
        method.network.setting_offsets.copy_(torch.from_numpy(by_setting))
        method.network.subspecies_offsets.copy_(torch.from_numpy(by_name))
        scores = method.settings.scale.score(torch.from_numpy(evidence - by_setting[cell]))
        return Scored(labels, scores.numpy(), probabilities, method.classes)

    def score_unseen(self, method: Method, data: TrainingSet) -> Scored:
        return self._calibrated
