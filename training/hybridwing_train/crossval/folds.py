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


def _judge(model: Path, paths: Sequence[Path], options: RunOptions) -> list[dict[str, Any]]:
    """A fold's verdicts. They are kept beside its model, so that the work is not repeated."""
    kept = Output(model.with_name("verdicts.json"), "verdicts", options.force)
    made_by = [digest_code(), (model / DESCRIPTION).read_text(encoding="utf-8")]
    if kept.is_ours() and (earlier := json.loads(kept.path.read_text()))["made_by"] == made_by:
        return earlier["verdicts"]
    kept.require_free()
    verdicts = map_photos(Detector.load(model, device=options.device).predict, paths)
    plain = [asdict(each) | {"path": None} for each in progress(verdicts, "Judging", len(paths))]
    kept.write_text(json.dumps({"made_by": made_by, "verdicts": plain}))
    return plain


def judge_out_of_fold(
    sources: Sequence[Source], listing: Listing, out: Path, recipe: Recipe, options: RunOptions
) -> tuple[list[str], list[dict[str, Any]]]:
    """Each row's fold, and its verdict from the model that left that fold out."""
    # The photos are read first, into a cache that the folds share, to find the copies among them.
    if recipe.cache == "run":
        recipe = recipe.model_copy(update={"cache": str(out / "cache")})
    trainer = trainer_for("hybrid", recipe.head)(recipe)
    cache = None if recipe.cache == "off" else Path(recipe.cache)
    store = PhotoStore(listing.paths, trainer.view(), trainer.finder(), cache)
    store.prepare()
    digests = ["" if row in store.problems else each for row, each in enumerate(store.digests)]
    folds, verdicts = name_folds(listing.labels, digests, options.seed), {}
    for number, name in enumerate(names := np.unique(folds)):
        print(f"Fold {number + 1} of {len(names)}", file=sys.stderr)
        rows, run = np.flatnonzero(folds == name).tolist(), out / f"fold-{number}"
        train = partial(train_hybrid, sources, run, recipe, excluded=rows, listing=listing)
        model = with_cpu_fallback(train, replace(options, resume=not options.force))
        verdicts[name] = iter(_judge(model, [listing.paths[row] for row in rows], options))
    return folds.tolist(), [next(verdicts[name]) for name in folds]
