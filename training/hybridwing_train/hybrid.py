"""Training a hybrid detector, from tables and folders of photos to a saved model."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybridwing.saved.atlas import Atlas
from hybridwing.saved.models import DESCRIPTION, SavedModel
from hybridwing.scores.thresholds import FALSE_ALARM_RATE, explain_no_threshold
from hybridwing_collection.labels import Listing, Source
from hybridwing_io.columns import Columns
from hybridwing_train.data.patterns import make_atlas, species_of
from hybridwing_train.data.store import PhotoStore, short_checksum
from hybridwing_train.data.training_set import read_photos, split
from hybridwing_train.engine.cards import hybrid_card
from hybridwing_train.engine.held_out import assess, describe
from hybridwing_train.engine.run import RunOptions, open_run
from hybridwing_train.engine.run_formats import rules_for
from hybridwing_train.engine.trainer import DetectorTrainer, trainer_for
from hybridwing_train.recipes.keys import Recipe


def train_hybrid(
    sources: Sequence[Source],
    out: Path,
    recipe: Recipe,
    options: RunOptions = RunOptions(),
    excluded: Sequence[int] = (),
    *,
    columns: Columns | None = None,
    listing: Listing | None = None,
) -> Path:
    """Train a detector in the run folder `out`, and return the saved model's folder.

    `listing` is that of the sources, if they have been read. Its `excluded` rows reach neither the
    weights nor the threshold.
    """
    listing = listing or rules_for(out, options.resume).list_photos(sources, columns)
    inputs = [*(table for table, _ in sources), *listing.paths]
    with open_run(out, recipe, options, inputs) as run:
        trainer: DetectorTrainer = trainer_for("hybrid", recipe.head)(recipe)
        if not run.is_finished:
            trainer.start(run, len(listing.paths) - len(excluded))
        store = PhotoStore(listing.paths, trainer.view(), trainer.finder(), run.cache)
        labels = read_photos(run, listing, store, excluded)
        if run.is_finished:
            saved = json.loads((run.model / DESCRIPTION).read_text(encoding="utf-8"))
            for line in describe(saved["calibration"]):
                run.say(line)
            return run.model

        data = split(run, labels, store, excluded)
        method = trainer.train(data)
        unseen = trainer.score_unseen(method, data)
        pure_scores = np.sort(unseen.scores[~unseen.hybrid]).round(6).tolist()
        rows = np.union1d(data.train, data.held_out)
        labels = data.labels_of(rows)
        atlas = Atlas(species_of(labels))
        if store.finder:
            atlas = make_atlas(store.read, labels, rows, method.classes)
        # The challenge allows one table, so a model of several can't be entered in it.
        recipe_used = trainer.saved_recipe() | {"outside_data": len(sources) > 1}
        # So that `compare` pools only the seeds that learned from the same table.
        table = run.rules.describe_labels(listing.labels) + repr(sorted(excluded))
        recipe_used["table_checksum"] = short_checksum(table)
        calibration = {
            "pure_scores": pure_scores,
            "least_threshold": 0 if run.rules.uses_up_false_alarms else trainer.least_threshold,
            "held_out": assess(unseen),
        }
        model = SavedModel(method, calibration, recipe_used, run.seed, atlas)
        if caveat := explain_no_threshold(len(pure_scores), FALSE_ALARM_RATE):
            run.say(caveat)
        run.finish(model, hybrid_card(model, data, unseen))
        for line in describe(calibration):
            run.say(line)
        return run.model
