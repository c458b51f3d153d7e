"""Training a hybrid detector, from a table and a folder of photos to a saved model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from hybridwing.errors import HybridwingError
from hybridwing.judge import Judgement, judge, judge_logits
from hybridwing.rules import Rule
from hybridwing.saved import SavedModel
from hybridwing.views import View
from hybridwing.wings.finder import WingFinder
from hybridwing_score import metrics
from hybridwing_train.baselines import fit_baseline
from hybridwing_train.cards import hybrid_card
from hybridwing_train.feed import Feed
from hybridwing_train.labels import Specimen, locate, read_specimens, soft_targets
from hybridwing_train.loop import Job, fit, make_accelerator, map_rows
from hybridwing_train.pretrained import load_backbone
from hybridwing_train.recipe import HybridRecipe
from hybridwing_train.run import Run, fingerprint
from hybridwing_train.sampling import hold_out, number_strata
from hybridwing_train.store import PhotoStore


def train_hybrid(
    table: Path, images: Path, out: Path, recipe: HybridRecipe, seed: int = 0, resume: bool = False
) -> Path:
    """Train a detector in the run folder `out`, and return the saved model's folder."""
    run = Run(out, recipe, seed, make_accelerator(recipe))
    if run.is_finished(resume):
        return run.model
    listed = read_specimens(table)
    located = list(
        zip(listed, locate([specimen.filename for specimen in listed], images), strict=True)
    )
    torch.manual_seed(seed)
    backbone = load_backbone(recipe.backbone, recipe.pretrained, recipe.size)
    run.record()

    view = View(recipe.view, recipe.size, recipe.box, recipe.photo_size)
    finder = WingFinder.load() if view.kind == "wings" else None
    specimens = [specimen for specimen, path in located if path]
    problems = [f"{specimen.filename} (missing)" for specimen, path in located if not path]
    feed = Feed(
        run, PhotoStore([path for _, path in located if path], view, finder, run.cache), backbone
    )
    if specimens:
        feed.prepare()
    problems += [
        f"{specimens[row].filename} ({cause})" for row, cause in sorted(feed.store.problems.items())
    ]
    run.leave_out(problems, len(listed))
    run.record(data=fingerprint((specimens, problems)))

    train, validation = _split(specimens, list(feed.store.problems), recipe, seed)
    hybrid = np.array([specimen.hybrid for specimen in specimens])
    classes = sorted({name for specimen in specimens for name in specimen.ancestry})
    if recipe.is_baseline:
        if not hybrid[train].any():
            raise HybridwingError(
                f"head={recipe.head} learns from hybrids, and {table} has none to train on"
            )
        network = fit_baseline(backbone, feed.embed()[train], hybrid[train], recipe, seed).to(
            run.accelerator.device
        )
        classes = []
    elif len(classes) < 2:
        raise HybridwingError(f"{table} names one subspecies; training needs two or more")
    else:
        network = feed.new_network(recipe.head, len(classes) + recipe.hybrid_class, train)
    rule = Rule(recipe.rule, recipe.filter_threshold, recipe.hybrid_class or recipe.is_baseline)
    model = SavedModel(
        "hybrid", network, view, classes, recipe.model_dump(exclude={"cache"}), seed, finder, rule
    )

    def validate() -> dict[str, float]:
        return _validation_figures(
            _judge_rows(model, feed, validation), [specimens[row] for row in validation], classes
        )

    if not recipe.is_baseline:
        job = Job(
            number_strata([specimens[row].ancestry for row in train]),
            *feed.batches(train, _targets(specimens, classes, recipe)),
            validate,
        )
        fit(
            feed.trainable(network),
            job,
            recipe,
            run.accelerator,
            seed,
            run.checkpoint,
            run.write_curves,
        )

    judgement = _judge_rows(model, feed, validation)
    pure_scores = np.sort(judgement.scores[~hybrid[validation]]).round(6)
    model.threshold = metrics.threshold(pure_scores)
    model.calibration = {"pure_scores": pure_scores.tolist()}
    figures = _validation_figures(judgement, [specimens[row] for row in validation], classes)
    run.finish(model, hybrid_card(model, len(train), len(validation), figures))
    return run.model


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


def _targets(specimens: Sequence[Specimen], classes: list[str], recipe: HybridRecipe) -> np.ndarray:
    targets = soft_targets(specimens, classes)
    if not recipe.hybrid_class:
        return targets
    # Half of a hybrid's weight stays with its parents, so that the network can still name them.
    share = 0.5 * np.array([[specimen.hybrid] for specimen in specimens], np.float32)
    return np.hstack([targets * (1 - share), share])


def _judge_rows(model: SavedModel, feed: Feed, rows: np.ndarray) -> Judgement:
    def work(batch: np.ndarray) -> np.ndarray:
        if feed.embeddings is None:
            judgement = judge(model, *feed.store.read(batch))
        else:
            judgement = judge_logits(model, model.network.head(feed.inputs(feed.read(batch))))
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
