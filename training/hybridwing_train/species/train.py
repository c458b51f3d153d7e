"""Training a species classifier, from a collection of photos to a saved model and its report."""

from pathlib import Path

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike
from hybridwing_io.pages import figure
from hybridwing_io.spreadsheets import write_csv
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.cards import species_card
from hybridwing_train.engine.run import Run, RunOptions, open_run
from hybridwing_train.engine.run_formats import rules_for
from hybridwing_train.species import report
from hybridwing_train.species.evaluate import SEEN, checksum_of_set
from hybridwing_train.species.index import PARTS, SPLIT_FILE, SpeciesListing, read_inputs, split
from hybridwing_train.species.measure import measure
from hybridwing_train.trainers.species import SpeciesRecipe, SpeciesTrainer


def train_species(
    source: Path,
    out: Path,
    recipe: SpeciesRecipe,
    options: RunOptions = RunOptions(),
    *,
    images: PathLike | None = None,
    groups: PathLike | None = None,
    columns: Columns | None = None,
) -> Path:
    """Train a classifier in the run folder `out`, and return the saved model's folder."""
    rules = rules_for(out, options.resume)
    whole, group_names = read_inputs(source, images, groups, columns, rules)
    collection, notes = _common_species(whole, recipe.min_photos)
    inputs = map(Path, filter(None, [source, groups, *collection.paths]))
    with open_run(out, recipe, options, inputs) as run:
        for note in notes:
            run.say(note)
        trainer = SpeciesTrainer(recipe)
        if not run.is_finished:
            trainer.start(run, len(collection.paths))
        store = PhotoStore(collection.paths, trainer.view(), None, run.cache)
        run.begin(store, collection.paths, collection.missing, [collection.species])
        if run.is_finished:
            return run.model

        names, labels = np.unique(collection.species, return_inverse=True)
        train, validation, test = _split(run, recipe, collection, labels, store)
        model = trainer.train(store, names.tolist(), labels, train, validation)
        model.calibration[SEEN] = checksum_of_set(
            store.digests[row] for row in (*train, *validation)
        )
        result = measure(
            model,
            trainer.evidence(model.method, store, test),
            labels[test],
            False,
            group_names,
            held_out=True,
            as_unknown=trainer.as_unknown(model.method, store, labels, test),
        )
        top1, recall = figure(result["top1"]), figure(result["mean_recall"])
        run.say(f"Test: top-1 {top1}, mean recall {recall}. {' '.join(result['notes'])}")
        result["notes"] += notes
        if run.writes:
            outputs = {name: run.output(name) for name in report.OUTPUTS}
            report.write_report(result, [collection.paths[row] for row in test], outputs)
        figures = {"Top-1 accuracy": result["top1"], "Mean recall": result["mean_recall"]}
        run.finish(model, species_card(model, len(train), len(test), figures))
        return run.model


def _common_species(whole: SpeciesListing, min_photos: int) -> tuple[SpeciesListing, list[str]]:
    collection, rare = whole.without_rare(min_photos)
    if len(set(collection.species)) < 2:
        missing = f" {len(whole.missing)} photos of the table are missing." if whole.missing else ""
        raise HybridwingError(
            f"training needs two species with min_photos={min_photos} photos or more.{missing}"
        )
    dropped = ", ".join(f"{name} ({count})" for name, count in rare.items())
    return collection, whole.notes + [
        f"Dropped for having fewer than {min_photos} photos: {dropped}."
    ] * bool(rare)


def _split(
    run: Run,
    recipe: SpeciesRecipe,
    collection: SpeciesListing,
    labels: np.ndarray,
    store: PhotoStore,
) -> list[np.ndarray]:
    """The rows of each of PARTS, less the unusable photos. The split is saved with the run."""
    usable = np.setdiff1d(np.arange(len(labels)), list(store.problems))
    digests = [store.digests[row] for row in usable]
    parts = split(labels[usable], digests, recipe.test, recipe.validation, run.seed)
    if len(set(parts)) < len(PARTS):
        raise HybridwingError(
            "too few different photos to set some aside for validation and for test"
        )
    if run.writes:
        rows = (
            (str(collection.paths[row]), collection.species[row], PARTS[part], store.digests[row])
            for row, part in zip(usable, parts, strict=True)
        )
        write_csv(run.output(SPLIT_FILE), ["filename", "species", "part", "digest"], rows)
    return [usable[parts == part] for part in range(len(PARTS))]
