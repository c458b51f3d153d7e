"""Trains the specimens method. Each member leaves out one fold, so every photo can calibrate."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from hybridwing.backbones import Backbone
from hybridwing.errors import HybridwingError
from hybridwing.heads import BatchNormLinearHead
from hybridwing.method import Method
from hybridwing.methods.specimens import Specimens, SpecimensSettings
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.wings.plates import COLUMNS, Exposure
from hybridwing.wings.specimen_finder import WEIGHTS, SpecimenFinder, SpecimenFinderSettings
from hybridwing_collection.labels import Label
from hybridwing_train.data.patterns import read_patterns
from hybridwing_train.data.sampling import assign_folds, specimen_groups
from hybridwing_train.data.training_set import Scored, TrainingSet, strata_of
from hybridwing_train.engine.loop import Job, fit, map_rows
from hybridwing_train.engine.pretrained import SMALL
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.engine.weights import freeze_first
from hybridwing_train.trainers.specimens.batches import SpecimenBatches
from hybridwing_train.trainers.specimens.calibration import (
    from_distances,
    least_offsets,
    mount_allowances,
    novelty_limit,
    setting_offsets,
)
from hybridwing_train.trainers.specimens.recipe import SpecimensRecipe

FINDERS = Path(__file__).parents[2] / "finder"
MOST_PATTERNS = 6000
LEAST_PATTERNS = 20  # With fewer hybrids, the distance to the nearest says little.


class _Answers(NamedTuple):
    evidence: np.ndarray
    ventral: np.ndarray
    strangeness: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class _OutOfFold:
    """Answers for rows of the store, each from the one member that did not learn from it."""

    data: TrainingSet
    method: Specimens
    folds: np.ndarray  # Of every row of the store.

    def answers(self, rows: np.ndarray) -> _Answers:
        def work(some: np.ndarray) -> np.ndarray:
            tensors = self.method.to_tensors(self.data.store.read(some))
            prediction = self.method(*tensors, member=int(self.folds[some[0]]))
            parts = [prediction.evidence, prediction.ventral.all(dim=1), prediction.strangeness]
            return torch.column_stack([*parts, prediction.probabilities]).numpy()

        table = np.zeros((len(rows), 3 + len(self.method.classes)))
        for fold in np.unique(self.folds[rows]):
            own = self.folds[rows] == fold
            table[own] = map_rows(self.data.run.accelerator, work, rows[own])
        return _Answers(table[:, 0], table[:, 1] > 0, table[:, 2], table[:, 3:])

    def scored(self, rows: np.ndarray) -> Scored:
        evidence, *_, probabilities = self.answers(rows)
        scores = self.method.settings.scale.score(torch.from_numpy(evidence)).numpy()
        return Scored(self.data.labels_of(rows), scores, probabilities, self.method.classes)


@TRAINERS.register("specimens")
class SpecimensTrainer(DetectorTrainer):
    """The `validation` rows only draw the curves; the other members learn from them too."""

    recipe_type = SpecimensRecipe
    cpu_recipe = "collections"
    least_threshold = 0.5  # The offsets bring each kind of photo's threshold there.
    recipe: SpecimensRecipe

    def view(self) -> SpecimenView:
        return SpecimenView(size=self.recipe.size, mixed_views=self.recipe.mixed_views)

    def finder(self) -> SpecimenFinder:
        earlier = dict(self.recipe.finder)
        weights = FINDERS / earlier.pop("weights") if "weights" in earlier else WEIGHTS
        settings = SpecimenFinderSettings(accepts_twin_pairs=self.recipe.mixed_views, **earlier)
        return SpecimenFinder.load(settings, weights)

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

        batches = SpecimenBatches(data.store, rows, labels, pinned, folds[rows], classes, recipe)
        if recipe.outliers:
            data.report_trimmed(rows[batches.outliers].tolist())
        kept = np.random.default_rng(run.seed).permutation(len(rows))[:MOST_PATTERNS]
        learned_hybrid = batches.hybrid & (batches.weights > 0)
        kept = kept[np.argsort(learned_hybrid[kept], kind="stable")]
        method = self._untrained(data, learned_hybrid[kept], pinned)
        out_of_fold = _OutOfFold(data, method, folds)
        # The batches draw their own rows, so the loop only needs to know how many make an epoch.
        per_epoch = max(len(rows), recipe.least_steps * recipe.batch_size // recipe.epochs)
        job = Job(
            np.zeros(per_epoch, int),
            lambda places, random: batches.read(len(places), random),
            lambda drawn, random: batches.augment(drawn, random, run.accelerator.device),
            lambda: out_of_fold.scored(data.held_out).figures(),
            batches.loss,
        )
        fit(method.network, job, run)
        if photos := round(recipe.polish * per_epoch * recipe.epochs):
            batches.start_polishing()
            fit(method.network, replace(job, strata=np.zeros(photos, int)), run, batches.recipe)

        answers = out_of_fold.answers(rows)
        flat = patterns.reshape(len(rows), -1)
        answers.evidence[:] += from_distances(method.nearness, flat, specimens, kept)
        limit, unfamiliar = novelty_limit(
            flat, answers.strangeness, labels, pinned, specimens, kept
        )
        method.keep_patterns(torch.from_numpy(flat[kept]), limit)
        # Such a photo is never flagged, so it is no false alarm.
        answers.evidence[unfamiliar] = answers.evidence.min()
        originals = np.unique(digests, return_index=True)[1]
        self._calibrated = self._set_offsets(
            method,
            data.labels_of(rows[originals]),
            pinned[originals],
            _Answers(*(part[originals] for part in answers)),
        )
        return method

    def _untrained(self, data: TrainingSet, is_hybrid: np.ndarray, pinned: np.ndarray) -> Specimens:
        """`is_hybrid` is of the patterns that it will keep, and `pinned` of all the photos."""
        patterns, hybrids = len(is_hybrid), int(is_hybrid.sum())
        recipe, finder = self.recipe, data.store.finder
        assert isinstance(finder, SpecimenFinder)
        freeze_first(self.backbone, recipe.freeze_first)
        settings = SpecimensSettings(
            backbone=self.backbone.spec,
            head=BatchNormLinearHead(COLUMNS * self.embedding_width(), recipe.dropout),
            view=self.view(),
            members=recipe.members,
            hidden=recipe.joint_width,
            references=patterns,
            quality_weight=recipe.quality_weight,
            finder=finder.settings,
            exposure=Exposure(lifts_shadows=recipe.backbone == SMALL.name),
            mount_allowances=mount_allowances(pinned),
            hybrid_references=hybrids,
            nearness_weight=recipe.nearness_weight
            * (min(hybrids, patterns - hybrids) >= LEAST_PATTERNS),
        )
        if not recipe.strangers:
            settings = replace(settings, stranger_weight=0.0, hybrid_allowance=0.0)
        method = Specimens(settings, data.subspecies(), self.backbone, finder)
        # Members that start from different weights make different mistakes.
        for member in method.network.members if recipe.backbone == SMALL.name else ():
            member.backbone = Backbone(SMALL)
            freeze_first(member.backbone, recipe.freeze_first)
        return method

    def _set_offsets(
        self, method: Specimens, labels: list[Label], pinned: np.ndarray, answers: _Answers
    ) -> Scored:
        """Returns the photos' scores under the offsets."""
        evidence, ventral, _, probabilities = answers
        pure = np.array([not label.hybrid for label in labels])
        least = -np.inf if self.run.rules.uses_up_false_alarms else least_offsets(pinned)
        offsets = setting_offsets(evidence[pure], pinned[pure], ventral[pure]).clip(min=least)
        method.network.setting_offsets.copy_(torch.from_numpy(offsets))
        excess = evidence - offsets[pinned.astype(int), ventral.astype(int)]
        scores = method.settings.scale.score(torch.from_numpy(excess))
        return Scored(labels, scores.numpy(), probabilities, method.classes)

    def score_unseen(self, method: Method, data: TrainingSet) -> Scored:
        return self._calibrated
