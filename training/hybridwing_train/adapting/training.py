"""Training the head, with cross-validation so that each reference is also judged as if it were new."""

from dataclasses import replace

import numpy as np
import torch

from hybridwing.methods.adapter import Adapter, AdapterSettings, HeadOutputs
from hybridwing.methods.specimens import PATTERN_LEVELS
from hybridwing.methods.wrapper import describe_base
from hybridwing.networks.plate_features import PlateFeatures
from hybridwing.saved.models import SavedModel
from hybridwing.wings.pigments import PATTERN_WIDTH
from hybridwing_train.adapting.examples import MOST_PLAIN, ancestry, make_examples
from hybridwing_train.adapting.head import COMPONENTS, LANDMARKS, HeadFitter
from hybridwing_train.adapting.references import Reference, specimens_of, stack
from hybridwing_train.data.sampling import assign_folds, number_strata

FOLDS = 5
LEAST_SPECIMENS = 5  # Fewer don't show how far a subspecies ranges.
MOST_PATTERNS, MOST_EXEMPLARS = 1000, 200


class Training:
    """Some references, and the adapter that learns from them. Every array has an entry for each."""

    def __init__(
        self, base: SavedModel, extractor: PlateFeatures, references: list[Reference], seed: int = 0
    ) -> None:
        self.base, self.references = base, references
        labels = [each.label for each in references]
        self.classes = sorted(
            {*base.method.classes, *(each.name for each in labels if not each.hybrid)}
        )
        self.is_new = ~np.isin(self.classes, base.method.classes)
        self.ancestry = ancestry(labels, self.classes)
        self.pure = np.array([not label.hybrid for label in labels])
        self.specimens = specimens_of(references)
        # The pure references of which the others, or the base's typical wings, tell enough.
        counts = np.array([self.count_specimens(own) for own in self.ancestry.T == 1])
        is_told = (counts >= LEAST_SPECIMENS) | ~self.is_new
        self.has_peers = self.pure & is_told[self.ancestry.argmax(axis=1)]
        # Only specimens of one fold are crossed, so a small table gets fewer folds.
        strata = number_strata([label.name for label in labels])
        each = self.count_specimens(self.pure) // len(np.unique(strata[self.pure]))
        self.folds = assign_folds(strata, self.specimens, min(max(each, 2), FOLDS), seed)

        self.examples = examples = make_examples(
            references, self.folds, self.classes, base.atlas, extractor, seed
        )
        self._bred = len(examples.hybrid) - min(len(references), MOST_PLAIN)
        self._fitter = HeadFitter(examples, seed)
        # A specimen or two of each would otherwise make their whole species familiar.
        reach = min(each / LEAST_SPECIMENS, 1) ** 0.5
        settings = AdapterSettings(
            **describe_base(base.method),
            extractor=extractor.settings,
            features=examples.features.shape[1],
            components=2 * COMPONENTS,
            landmarks=LANDMARKS,
            patterns=0,
            exemplars=0,
        )
        pure, hybrid = (reach * distance for distance in settings.familiar_distances)
        settings = replace(settings, familiar_distances=(pure, hybrid))
        self.method = Adapter(settings, self.classes, base.method, extractor).eval()

    def count_specimens(self, rows: np.ndarray) -> int:
        """How many butterflies some references show."""
        return len(np.unique(self.specimens[rows]))

    def fit(self, used: np.ndarray, exemplars: np.ndarray) -> None:
        """Learn from the `used` references alone, and keep the features of those that are `exemplars`."""
        method, examples = self.method, self.examples
        usable = np.r_[used, True][examples.parents].all(axis=1)  # TYPICAL is the last place.
        self._fitter.fit(method.head, usable)
        # Mostly bred ones, however long the table is, so that hybrids are familiar too.
        rows = np.flatnonzero(usable & examples.in_scope)
        rows = rows[rows < self._bred + MOST_EXEMPLARS][-MOST_PATTERNS:]
        patterns = torch.from_numpy(examples.features[rows, -2 * PATTERN_WIDTH :])
        method.patterns = (patterns * PATTERN_LEVELS).round().clamp(0, 255).byte()

        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(used & exemplars))
        chosen = [self.references[row].features.mean(dim=0) for row in shuffled[:MOST_EXEMPLARS]]
        method.exemplars = torch.stack(chosen) if chosen else method.exemplars[:0]
        method.settings = replace(method.settings, patterns=len(patterns), exemplars=len(chosen))

    def cross_validate(self, kept: np.ndarray, exemplars: np.ndarray) -> HeadOutputs:
        """What a head that learned from the other folds' `kept` references makes of each reference."""
        outputs, order = [], []
        for fold in np.unique(self.folds):
            others = kept & (self.folds != fold)
            self.fit(others if others.any() else kept, exemplars)
            order.append(np.flatnonzero(self.folds == fold))
            own = [self.references[row] for row in order[-1]]
            fields = "features", "quality", "ventral"
            outputs.append(self.method.run_head(*(stack(own, field) for field in fields)))
        back = np.argsort(np.concatenate(order))
        return HeadOutputs(*(torch.cat(parts)[back] for parts in zip(*outputs, strict=True)))
