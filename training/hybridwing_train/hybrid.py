"""Training a hybrid detector, from a table and a folder of photos to a saved model."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.files import write_text
from hybridwing.judge import Judgement, judge, judge_logits
from hybridwing.network import Network
from hybridwing.photos import read_photo
from hybridwing.rules import Rule
from hybridwing.saved import SavedModel
from hybridwing.views import View
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.networks import FRAME
from hybridwing_score import metrics
from hybridwing_train.baselines import fit_baseline
from hybridwing_train.cards import hybrid_card
from hybridwing_train.feed import Feed
from hybridwing_train.labels import (
    Specimen,
    locate,
    read_specimens,
    soft_targets,
    with_hybrid_class,
)
from hybridwing_train.loop import Job, fit, make_accelerator, map_rows
from hybridwing_train.plates import PlateFeed, new_wing_network
from hybridwing_train.pretrained import load_backbone
from hybridwing_train.recipe import HybridRecipe
from hybridwing_train.run import Run, fingerprint
from hybridwing_train.sampling import hold_out, number_strata
from hybridwing_train.store import PhotoStore
from hybridwing_train.trimming import doubted_rows


def train_hybrid(
    table: Path, images: Path, out: Path, recipe: HybridRecipe, seed: int = 0, resume: bool = False
) -> Path:
    """Train a detector in the run folder `out`, and return the saved model's folder."""
    run = Run(out, recipe, seed, make_accelerator(recipe))
    if run.is_finished(resume):
        return run.model
    specimens, feed = _gather(run, recipe, table, images)
    train, validation = _split(specimens, list(feed.store.problems), recipe, seed)
    held_out = [specimens[row] for row in validation]
    classes = (
        []
        if recipe.is_baseline
        else sorted({name for specimen in specimens for name in specimen.ancestry})
    )
    if len(classes) == 1:
        raise HybridwingError(f"{table} names one subspecies; training needs two or more")
    if recipe.trim:
        train = _trim(run, recipe, feed.store, specimens, train)

    def describe(network: Network) -> SavedModel:
        rule = Rule(
            recipe.rule,
            recipe.filter_threshold,
            recipe.hybrid_class or recipe.is_baseline,
            recipe.quality_weight,
        )
        settings = recipe.model_dump(exclude={"cache"}) | {"backbone": feed.backbone.spec.name}
        return SavedModel(
            "hybrid", network, feed.store.view, classes, settings, seed, feed.store.finder, rule
        )

    def validate() -> dict[str, float]:
        return _validation_figures(_judge_rows(model, feed, validation), held_out, classes)

    if recipe.is_baseline:
        hybrid = np.array([specimens[row].hybrid for row in train])
        if not hybrid.any():
            raise HybridwingError(
                f"head={recipe.head} learns from hybrids, and there are none to train on"
            )
        model = describe(
            fit_baseline(feed.backbone, feed.embed()[train], hybrid, recipe, seed).to(
                run.accelerator.device
            )
        )
    else:
        parents = soft_targets(specimens, classes)
        strata = number_strata([specimens[row].ancestry for row in train])
        network: Network
        trainable: torch.nn.Module
        if recipe.view == "wings":
            network = trainable = new_wing_network(feed.backbone, recipe, len(classes))
            plates = PlateFeed(feed.store, recipe, train, parents[train], run.accelerator.device)
            job = Job(strata, plates.read, plates.augment, validate)
        else:
            network, trainable = feed.new_network(
                recipe.head, len(classes) + recipe.hybrid_class, train
            )
            # A hybrid's parents keep a little, so that the network can name them.
            targets = with_hybrid_class(parents, 0.9) if recipe.hybrid_class else parents
            job = Job(strata, *feed.batches(train, targets), validate)
        model = describe(network)
        fit(trainable, job, recipe, run.accelerator, seed, run.checkpoint, run.write_curves)

    judgement = _judge_rows(model, feed, validation)
    pure_scores = np.sort(judgement.scores[[not specimen.hybrid for specimen in held_out]]).round(6)
    model.threshold = metrics.threshold(pure_scores)
    model.calibration = {"pure_scores": pure_scores.tolist()}
    model.finder = model.finder or _gate([feed.store.paths[row] for row in validation])
    figures = _validation_figures(judgement, held_out, classes)
    run.finish(model, hybrid_card(model, len(train), len(validation), figures))
    return run.model


def _gather(
    run: Run, recipe: HybridRecipe, table: Path, images: Path
) -> tuple[list[Specimen], Feed]:
    """The table's specimens that have a photo, and those photos, read and ready."""
    listed = read_specimens(table)
    located = list(
        zip(listed, locate([specimen.filename for specimen in listed], images), strict=True)
    )
    torch.manual_seed(run.seed)
    view = View(recipe.view, recipe.size, recipe.box, recipe.photo_size)
    height = recipe.size // 2 if view.kind == "wings" else recipe.size
    backbone = load_backbone(recipe.backbone, recipe.pretrained, (height, recipe.size))
    backbone.freeze_first(recipe.freeze_first)
    run.record()

    finder = WingFinder.load() if view.kind == "wings" else None
    specimens = [specimen for specimen, path in located if path]
    feed = Feed(
        run, PhotoStore([path for _, path in located if path], view, finder, run.cache), backbone
    )
    if specimens:
        feed.prepare()
    problems = [f"{specimen.filename} (missing)" for specimen, path in located if not path]
    problems += [
        f"{specimens[row].filename} ({cause})" for row, cause in sorted(feed.store.problems.items())
    ]
    run.leave_out(problems, len(listed))
    # A mistyped label becomes a class of its own, which shows here.
    counts = Counter(" x ".join(specimen.ancestry) for specimen in specimens).most_common()
    run.say("Photos: " + ", ".join(f"{name} {count}" for name, count in counts))
    run.record(data=fingerprint((specimens, feed.store.digests)))
    return specimens, feed


def _trim(
    run: Run, recipe: HybridRecipe, store: PhotoStore, specimens: list[Specimen], train: np.ndarray
) -> np.ndarray:
    doubted = doubted_rows(store, specimens, train, recipe.trim)
    if run.writes:
        write_text(
            run.folder / "trimmed.txt", "".join(f"{specimens[row].filename}\n" for row in doubted)
        )
    run.say(
        f"{len(doubted)} photos do not look like their subspecies, and are not trained on; see trimmed.txt"
    )
    return np.setdiff1d(train, doubted)


def _gate(paths: Sequence[Path]) -> WingFinder | None:
    """The finder, if it suits photos like these: `predict` can then refuse pictures of other things."""
    finder, tried = WingFinder.load(), paths[:: max(1, len(paths) // 30)]
    found = 0
    for path in tried:
        with contextlib.suppress(PhotoError):
            found += bool(finder.find(read_photo(path, 2 * FRAME)))
    return finder if found >= 0.9 * len(tried) else None


def _split(
    specimens: Sequence[Specimen], unusable: list[int], recipe: HybridRecipe, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    usable = np.setdiff1d(np.arange(len(specimens)), unusable)
    held = hold_out(
        number_strata([specimens[row].ancestry for row in usable]), recipe.validation, seed
    )
    hybrid = np.array([specimens[row].hybrid for row in usable])
    if not (held & ~hybrid).any():
        raise HybridwingError("too few photos: the threshold needs a subspecies with three or more")
    return usable[~held & ~(hybrid & recipe.withhold_hybrids)], usable[held]


def _judge_rows(model: SavedModel, feed: Feed, rows: np.ndarray) -> Judgement:
    def work(batch: np.ndarray) -> np.ndarray:
        if feed.embeddings is None:
            judgement = judge(model, *feed.store.read(batch))
        else:
            judgement = judge_logits(
                model, model.network.get_submodule("head")(feed.inputs(feed.read(batch)))
            )
        return np.c_[judgement.scores, judgement.probabilities]

    table = map_rows(feed.run.accelerator, work, rows)
    return Judgement(table[:, 0], table[:, 1:])


def _validation_figures(
    judgement: Judgement, specimens: Sequence[Specimen], classes: list[str]
) -> dict[str, float]:
    hybrid = np.array([specimen.hybrid for specimen in specimens])
    figures = {}
    if classes:
        named = [classes[best] for best in judgement.probabilities.argmax(axis=1)]
        right = np.array(
            [name in specimen.ancestry for name, specimen in zip(named, specimens, strict=True)]
        )
        figures["accuracy"] = float(right[~hybrid].mean())
    if hybrid.any():
        cut = metrics.threshold(judgement.scores[~hybrid])
        figures["hybrid_recall"] = float(np.mean(judgement.scores[hybrid] > cut))
        figures["hybrid_ap"] = metrics.average_precision(hybrid, judgement.scores)
    return figures
