"""Training a model for each fold, and having it judge the photos that it left out."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hybridwing.detector import Detector
from hybridwing.errors import HybridwingError
from hybridwing.runtime.parallel import map_photos
from hybridwing.saved.models import DESCRIPTION
from hybridwing_collection.labels import Label, Listing, Source
from hybridwing_io.outputs import Output
from hybridwing_io.progress import progress
from hybridwing_train.data.sampling import assign_folds, specimen_groups
from hybridwing_train.data.store import PhotoStore, digest_code
from hybridwing_train.data.training_set import strata_of
from hybridwing_train.engine.run import RunOptions, with_cpu_fallback
from hybridwing_train.engine.trainer import trainer_for
from hybridwing_train.hybrid import train_hybrid
from hybridwing_train.recipes.keys import Recipe

FOLDS = 5


def name_folds(labels: Sequence[Label], digests: Sequence[str], seed: int) -> np.ndarray:
    """Each row's fold: its table's, or else one that balances the subspecies. A specimen is in one."""
    groups = specimen_groups(labels, digests)
    given: dict[int, Label] = {}
    for group, label in zip(groups, labels, strict=True):
        first = given.setdefault(group, label) if label.fold else label
        if first.fold != label.fold:
            raise HybridwingError(
                f"{first.filename} and {label.filename} show one specimen, "
                f"but are in the folds {first.fold} and {label.fold}"
            )
    names = sorted({label.fold for label in given.values()}) or [str(n) for n in range(FOLDS)]
    if len(names) < 2:
        raise HybridwingError("the fold column needs two values or more")
    drawn = assign_folds(strata_of(labels), groups, len(names), seed)
    rows = zip(groups, drawn, strict=True)
    return np.array([given[group].fold if group in given else names[n] for group, n in rows])


class Plan:
    """A cross-validation whose folds are settled."""

    def __init__(
        self,
        sources: Sequence[Source],
        listing: Listing,
        out: Path,
        recipe: Recipe,
        options: RunOptions,
    ) -> None:
        """Read the photos, into a cache that the folds share, to find the copies among them."""
        if recipe.cache == "run":
            recipe = recipe.model_copy(update={"cache": str(out / "cache")})
        trainer = trainer_for("hybrid", recipe.head)(recipe)
        cache = None if recipe.cache == "off" else Path(recipe.cache)
        store = PhotoStore(listing.paths, trainer.view(), trainer.finder(), cache)
        store.prepare()
        digests = [
            "" if row in store.problems else digest for row, digest in enumerate(store.digests)
        ]
        self.sources, self.listing, self.out = sources, listing, out
        self.recipe, self.options = recipe, replace(options, resume=not options.force)
        self.folds = name_folds(listing.labels, digests, options.seed)
        self.names = sorted(set(self.folds.tolist()))  # In the order of their folders' numbers.

    def run_fold(self, number: int) -> dict[int, dict[str, Any]]:
        """The verdict on each row of one fold. Work that is already done is not repeated."""
        print(f"Fold {number + 1} of {len(self.names)}", file=sys.stderr)
        rows = np.flatnonzero(self.folds == self.names[number]).tolist()
        folder, options = self.out / f"fold-{number}", self.options
        train = partial(
            train_hybrid, self.sources, folder, self.recipe, excluded=rows, listing=self.listing
        )
        model = with_cpu_fallback(train, options)
        kept = Output(folder / "verdicts.json", "verdicts", options.force)
        made_by = [digest_code(), (model / DESCRIPTION).read_text(encoding="utf-8")]
        if kept.is_ours() and (earlier := json.loads(kept.path.read_text()))["made_by"] == made_by:
            return dict(zip(rows, earlier["verdicts"], strict=True))
        kept.require_free()
        detector = Detector.load(model, device=options.device)
        verdicts = map_photos(detector.predict, [self.listing.paths[row] for row in rows])
        plain = [
            asdict(verdict) | {"path": None} for verdict in progress(verdicts, "Judging", len(rows))
        ]
        kept.write_text(json.dumps({"made_by": made_by, "verdicts": plain}))
        return dict(zip(rows, plain, strict=True))
