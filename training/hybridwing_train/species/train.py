"""Training a species classifier, from a collection of photos to a saved model and its report."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from hybridwing.errors import HybridwingError
from hybridwing.saved import SavedModel
from hybridwing.spreadsheets import write_csv
from hybridwing.views import View
from hybridwing_train.cards import species_card
from hybridwing_train.feed import Feed
from hybridwing_train.loop import Job, fit, make_accelerator, map_rows
from hybridwing_train.pretrained import load_backbone
from hybridwing_train.recipe import SpeciesRecipe
from hybridwing_train.run import Run, fingerprint
from hybridwing_train.species.calibrate import calibrate
from hybridwing_train.species.index import (
    PARTS,
    SPLIT_FILE,
    Collection,
    index_collection,
    read_groups,
    split,
)
from hybridwing_train.species.measure import measure
from hybridwing_train.species.report import write_report
from hybridwing_train.store import PhotoStore


def train_species(
    source: Path,
    out: Path,
    recipe: SpeciesRecipe,
    seed: int = 0,
    resume: bool = False,
    *,
    images: Path | None = None,
    groups: Path | None = None,
) -> Path:
    """Train a classifier in the run folder `out`, and return the saved model's folder."""
    run = Run(out, recipe, seed, make_accelerator(recipe))
    if run.is_finished(resume):
        return run.model
    group_names = read_groups(groups)
    collection, rare = index_collection(source, images).without_rare(recipe.min_photos)
    dropped = ", ".join(f"{name} ({count})" for name, count in rare.items())
    notes = (
        [f"Dropped for having fewer than {recipe.min_photos} photos: {dropped}."] if rare else []
    )
    classes = sorted(set(collection.species))
    if len(classes) < 2:
        missing = (
            f" {len(collection.missing)} photos of the table are missing."
            if collection.missing
            else ""
        )
        raise HybridwingError(
            f"training needs two species with min_photos={recipe.min_photos} photos or more.{missing}"
        )
    for note in notes:
        run.say(note)
    torch.manual_seed(seed)
    backbone = load_backbone(recipe.backbone, recipe.pretrained, (recipe.size, recipe.size))
    backbone.freeze_first(recipe.freeze_first)
    run.record()

    view = View("centre", recipe.size)
    feed = Feed(run, PhotoStore(collection.paths, view, None, run.cache), backbone)
    feed.prepare()
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.array([numbers[name] for name in collection.species])
    train, validation, test = _split(run, recipe, collection, labels, feed.store)

    network, trainable = feed.new_network(recipe.head, len(classes), train)

    def logits(rows: np.ndarray) -> np.ndarray:
        return map_rows(
            run.accelerator,
            lambda batch: trainable(feed.inputs(feed.read(batch))).float().cpu().numpy(),
            rows,
        )

    def validate() -> dict[str, float]:
        return {"accuracy": float(np.mean(logits(validation).argmax(axis=1) == labels[validation]))}

    job = Job(labels[train], *feed.batches(train, labels), validate)
    fit(trainable, job, recipe, run.accelerator, seed, run.checkpoint, run.write_curves)

    model = SavedModel(
        "species", network, view, classes, recipe.model_dump(exclude={"cache"}), seed
    )
    counts = np.bincount(labels[train], minlength=len(classes))
    # Oversampling and loss weights have already evened out the species; nothing is left to adjust.
    lift = (
        -recipe.logit_adjustment
        * np.log(counts.clip(1) / counts.mean())
        * (recipe.imbalance == "none")
    )
    validation_logits = logits(validation)
    model.calibration = {"training_photos": counts.tolist()} | {
        mode: asdict(
            calibrate(validation_logits, labels[validation], offsets, recipe.target_accuracy)
        )
        for mode, offsets in (("plain", np.zeros(len(classes))), ("adjusted", lift))
    }
    model.threshold = model.calibration["plain"]["threshold"]

    result = measure(model, logits(test), labels[test], False, group_names)
    run.say(
        f"Test: top-1 {result['top1']:.3f}, mean recall {result['mean_recall']:.3f}. {' '.join(result['notes'])}"
    )
    result["notes"] += notes
    if run.writes:
        write_report(result, [collection.paths[row] for row in test], out)
    figures = {"Top-1 accuracy": result["top1"], "Mean recall": result["mean_recall"]}
    run.finish(model, species_card(model, len(train), len(test), figures))
    return run.model


def _split(
    run: Run, recipe: SpeciesRecipe, collection: Collection, labels: np.ndarray, store: PhotoStore
) -> list[np.ndarray]:
    """The rows of each of PARTS, less the unusable photos. The split is saved with the run."""
    problems = [f"{name} (missing)" for name in collection.missing]
    problems += [
        f"{collection.paths[row]} ({cause})" for row, cause in sorted(store.problems.items())
    ]
    run.leave_out(problems, len(collection.paths) + len(collection.missing))
    run.record(data=fingerprint((collection.species, store.digests)))

    usable = np.setdiff1d(np.arange(len(labels)), list(store.problems))
    parts = split(
        labels[usable],
        [store.digests[row] for row in usable],
        recipe.test,
        recipe.validation,
        run.seed,
    )
    if len(set(parts)) < len(PARTS):
        raise HybridwingError(
            "too few different photos to set some aside for validation and for test"
        )
    if run.writes:
        rows = (
            (str(collection.paths[row]), collection.species[row], PARTS[part], store.digests[row])
            for row, part in zip(usable, parts, strict=True)
        )
        write_csv(run.folder / SPLIT_FILE, ["filename", "species", "part", "digest"], rows)
    return [usable[parts == part] for part in range(len(PARTS))]
