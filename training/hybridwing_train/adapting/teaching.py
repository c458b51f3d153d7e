"""From references to heads, each of which has left some of them out."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.specimens import PATTERN_LEVELS
from hybridwing.methods.taught import Opinion, Taught, TaughtSettings
from hybridwing.methods.wrapper import describe_base
from hybridwing.networks.adapter import Eyes
from hybridwing.runtime.parallel import map_photos
from hybridwing.saved.models import SavedModel
from hybridwing.wings.pigments import Pigments
from hybridwing_collection.labels import Label
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.heads import find_axes, judging_loss, naming_loss, train_heads
from hybridwing_train.adapting.lessons import AT_ONCE, TYPICAL, Lessons, Nursery, Parents
from hybridwing_train.adapting.references import (
    Reference,
    base_answers,
    kinship_of,
    specimens_of,
    stack,
    typical_patterns,
)
from hybridwing_train.data.sampling import assign_folds, number_strata

# Plates to learn from, for each reference that is bred; and the least and the most in all.
LESSONS_EACH, LEAST_LESSONS, MOST_LESSONS = 60, 600, 4000
MOST_PLAIN = 1000  # References that are also shown just as they are.
MOST_PATTERNS, MOST_EXAMPLES = 1000, 200
TAKEN_FOR = 0.4  # The base passes this share of a subspecies' references as another that it knows.
TYPICAL_WORTH = (
    0.2  # To the judges, of a cross with typical wings, where the references have their own.
)
# Given more of the features' components, the judges learn the breeder's habits.
COMPONENTS, COMPONENTS_EACH, MOST_COMPONENTS = 28, 2, 64


def ancestry(labels: Sequence[Label], classes: list[str]) -> np.ndarray:
    """[N, classes]: 1 for a subspecies, and a half for each known parent."""
    shares = np.zeros((len(labels), len(classes)), np.float32)
    for row, label in enumerate(labels):
        known = [classes.index(name) for name in label.ancestry if name in classes]
        shares[row, known] = 0.5 if label.hybrid else 1
    return shares


class Course:
    """The lessons that some references give, and the method that learns from them."""

    def __init__(
        self, base: SavedModel, eyes: Eyes, references: list[Reference], seed: int = 0
    ) -> None:
        self.base, self.references, self.seed = base, references, seed
        labels = [each.label for each in references]
        taught = {label.name for label in labels if not label.hybrid}
        self.classes = sorted(taught | set(base.method.classes))
        self.is_new = ~np.isin(self.classes, base.method.classes)
        self.ancestry = ancestry(labels, self.classes)
        self.pure = np.array([not label.hybrid for label in labels])
        self.specimens = specimens_of(references)
        self.kinship = kinship_of(references)
        strata = number_strata([label.name for label in labels])
        self.folds = assign_folds(strata, self.specimens, TaughtSettings.folds, seed)

        random = np.random.default_rng(seed)
        self._nursery = Nursery(self._parents())
        self.mimics = self._nursery.mimics()
        parts = [*self._bred(copy.deepcopy(eyes).make_fast()), self._plain(random)]
        features, patterns, lessons = zip(*parts, strict=True)
        self.features, self._patterns = torch.cat(features), torch.cat(patterns)
        self.lessons = Lessons(*map(np.concatenate, zip(*lessons, strict=True)))
        typical = (self.lessons.references == TYPICAL).any(axis=1)
        self._worth = self.lessons.ours * np.where(typical & (len(taught) > 1), TYPICAL_WORTH, 1)
        self.method = self._untrained(eyes, taught)
        self.untaught_mimics = self._untaught_mimics()
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            find_axes(self.method.judges, self.features[self._worth == 1])
            find_axes(self.method.namers, self.features)

    def _parents(self) -> Parents:
        references, atlas = self.references, self.base.atlas
        sides = [
            (row, side)
            for row, each in enumerate(references)
            if each.plates is not None
            for side in range(2)
        ]
        rows = np.array([row for row, _ in sides])
        plates = [references[row].plates[side] for row, side in sides]  # type: ignore[index]
        ventral = [references[row].from_below[side] for row, side in sides]
        labels = [references[row].label for row in rows]
        quality = [float(references[row].quality[side].min()) for row, side in sides]
        pinned = [references[row].pinned for row in rows]

        views = {"ventral" if below else "dorsal" for below in ventral}
        for (name, view), plate in atlas.typical.items():
            if view in views:
                plates.append(plate)
                labels.append(Label("", False, (name,)))
                ventral.append(view == "ventral")
        added = (0, len(plates) - len(rows))
        species = [
            label.species or atlas.species.get(next(iter(label.ancestry), ""), "")
            for label in labels
        ]
        return Parents(
            np.stack(plates),
            ancestry(labels, self.classes),
            np.array([label.hybrid for label in labels]),
            number_strata(species),
            np.array(ventral),
            np.pad(pinned, added),
            np.pad(quality, added, constant_values=1),
            np.pad(rows, added, constant_values=TYPICAL),
            np.pad(self.folds[rows], added, constant_values=TYPICAL),
        )

    def _bred(self, eyes: Eyes) -> list[tuple[Tensor, Tensor, Lessons]]:
        bred = sum(each.plates is not None for each in self.references)
        count = int(np.clip(LESSONS_EACH * bred, LEAST_LESSONS, MOST_LESSONS))

        @torch.no_grad()
        def work(number: int) -> tuple[Tensor, Tensor, Lessons]:
            plates, lessons = self._nursery.lessons(np.random.default_rng([self.seed, number]))
            return eyes(plates[:, None])[:, 0], Pigments().of_plates(plates).flatten(1), lessons

        return list(map_photos(work, range(count // AT_ONCE)))

    def _plain(self, random: np.random.Generator) -> tuple[Tensor, Tensor, Lessons]:
        rows = random.permutation(len(self.references))[:MOST_PLAIN]
        chosen = [self.references[row] for row in rows]
        lessons = Lessons(
            np.repeat(self.ancestry[rows, None], 3, axis=1),
            ~self.pure[rows],
            np.ones(len(rows), bool),
            np.c_[rows, rows],
            np.array([each.from_below[0] for each in chosen]),
        )
        return stack(chosen, "features")[:, 0].float(), stack(chosen, "pattern"), lessons

    def _untrained(self, eyes: Eyes, taught: set[str]) -> Taught:
        base, typical = self.base.method, typical_patterns(self.base.atlas)
        rivals = [pattern for (name, _), pattern in typical.items() if name not in taught]
        settings = TaughtSettings(
            **describe_base(base),
            eyes=eyes.settings,
            features=self.features.shape[1],
            patterns=0,
            examples=0,
            voters=self.kinship.votes.shape[1],
            rivals=len(rivals),
            judge_components=min(COMPONENTS + COMPONENTS_EACH * len(taught), MOST_COMPONENTS),
        )
        method = Taught(settings, self.classes, base, eyes).eval()
        if rivals:
            method.rivals.copy_(torch.stack(rivals))
        return method

    def _untaught_mimics(self) -> np.ndarray:
        """[class, class]: whether the first is new, and looks like the second, which had no references."""
        is_own, answers = self.ancestry == 1, base_answers(self.references)
        unflagged = answers.evidence <= base_scale(self.base)[0]
        passed = unflagged & ~stack(self.references, "unfamiliar")
        given = self.method.widen(answers.probabilities * passed[:, None])
        taken_for = is_own.T @ given.numpy() > TAKEN_FOR * is_own.sum(axis=0)[:, None]
        return (self.mimics | taken_for) & ~is_own.any(axis=0) & self.is_new[:, None]

    def _keep_examples(self, kept: np.ndarray) -> None:
        has_mimic = (self.ancestry[:, self.untaught_mimics.any(axis=1)] == 1).any(axis=1)
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(kept & has_mimic))
        method, rows = self.method, rows[:MOST_EXAMPLES]
        method.examples = stack(self.references, "features")[rows].mean(dim=1)
        method.example_folds = torch.from_numpy(self.folds[rows])
        method.settings = replace(method.settings, examples=len(rows))

    def learn(self, kept: np.ndarray) -> tuple[Opinion, Tensor]:
        """Train on the references that are `kept`. Returns what is made of each, as if it were new.

        That is the opinion of the head that left it out, and its distance from the other folds' patterns.
        """
        method, parents = self.method, self.lessons.references
        usable = np.r_[kept, True][parents].all(axis=1)  # TYPICAL is the last place.
        folds = np.r_[self.folds, TYPICAL][parents]
        allowed = usable & (folds != np.arange(method.settings.folds)[:, None, None]).all(axis=2)
        with torch.random.fork_rng([]):
            torch.manual_seed(self.seed)
            chances = allowed * self._worth
            train_heads(method.judges, self.features, judging_loss(self.lessons), chances)
            train_heads(method.namers, self.features, naming_loss(self.lessons), allowed)

        stored = np.flatnonzero(usable & self.lessons.ours)[-MOST_PATTERNS:]
        method.patterns = (self._patterns[stored] * PATTERN_LEVELS).round().clamp(0, 255).byte()
        method.settings = replace(method.settings, patterns=len(stored))
        self._keep_examples(kept)
        answers, order = [], []
        for fold in np.unique(self.folds).tolist():
            order.append(np.flatnonzero(self.folds == fold))
            own = [self.references[row] for row in order[-1]]
            with torch.no_grad():
                features, quality = stack(own, "features"), stack(own, "quality")
                opinion = method.consult(features, quality, stack(own, "ventral"), fold)
            others = torch.from_numpy(allowed[fold, stored])
            answers.append((*opinion, method.novelty(stack(own, "pattern"), others)))
        back = np.argsort(np.concatenate(order))
        *opinions, novelty = (torch.cat(part)[back] for part in zip(*answers, strict=True))
        return Opinion(*opinions), novelty
