"""What each part of the `collections` training buys: python -m benchmarks.short_recipe DATA --out DIR

One network learns for a ninth of the steps, on plates of half the side, without one part. Run it
again to carry on. `benchmarks.recipe_ablation` has the parts that act after training.
"""

import copy
import functools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file

from benchmarks.collection_tables import MUSEUM, plates_of, relatives_of, sources
from hybridwing import Detector
from hybridwing.backbones import Backbone
from hybridwing.methods.specimens import Logits, SpecimenNetwork
from hybridwing.photos.views import Batch
from hybridwing.runtime.parallel import batches as in_batches
from hybridwing.tensors import to_images
from hybridwing.wings.plates import Exposure
from hybridwing_collection.labels import list_photos
from hybridwing_score.metrics import roc_auc
from hybridwing_train.crossval.folds import name_folds
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.loop import Job, fit
from hybridwing_train.engine.pretrained import SMALL
from hybridwing_train.engine.run import Run, RunOptions
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.trainers.specimens.batches import SpecimenBatches

STEPS, PLATES = 300, 40  # A member of the full recipe has as many plates a step.


@dataclass(frozen=True)
class Variant:
    keys: dict[str, Any] = field(default_factory=dict)
    keeps_look_pure: bool = False
    lifts_shadows: bool = True


VARIANTS = {
    "nothing": Variant(),
    "breeding": Variant({"breeding": 0}),
    "repaint": Variant({"repaint": 0}),
    "remount": Variant({"remount": 0}),
    "look-pure": Variant(keeps_look_pure=True),
    "outliers": Variant({"outliers": 0}),
    "damage": Variant({"damage": 0}),
    "square-root": Variant(lifts_shadows=False),
    "muon": Variant({"optimizer": "adamw"}),
    "strangers": Variant({"strangers": 0}),
    "polish": Variant({"polish": 0}),
}
# Parts for an unlike collection are tried without the museum; the others on three folds of both.
TRIALS = {
    "detached": ["nothing", "breeding", "repaint", "remount"],
    "both": [name for name in VARIANTS if name not in ("breeding", "repaint", "remount")],
}


class HalfSize:
    """A store's plates at half their side, in memory."""

    def __init__(self, store: PhotoStore) -> None:
        parts = [store.read(np.array(rows)) for rows in in_batches(range(len(store.paths)), 64)]
        halved = (part._replace(pixels=self.halve(part.pixels)) for part in parts)
        self.all = Batch(*map(np.concatenate, zip(*halved, strict=True)))

    @staticmethod
    def halve(pixels: np.ndarray) -> np.ndarray:
        rows = pixels[:, :, 0::2].astype(np.uint16) + pixels[:, :, 1::2]
        return ((rows[:, :, :, 0::2] + rows[:, :, :, 1::2] + 2) // 4).astype(np.uint8)

    def read(self, rows: np.ndarray) -> Batch:
        return Batch(*(part[rows] for part in self.all))


class OneMember(SpecimenBatches):
    """Of two members' shares, the one that has all the rows."""

    def read(self, count, random):
        drawn = super().read(2 * count, random)
        return drawn._replace(shown=np.arange(count))


class WithLookPure(OneMember):
    def _look_pure(self, labels):
        return np.zeros(len(labels), bool)


class Trials:
    def __init__(self, data: Path, out: Path) -> None:
        listing = list_photos(sources(data))
        store = plates_of(listing.paths, out)
        self.out, self.labels, self.store = out, listing.labels, HalfSize(store)
        built_in = Detector.load().method
        self.settings, self.classes = built_in.settings, built_in.classes
        self.usable = ~np.isin(np.arange(len(self.labels)), list(store.problems))
        self.in_museum = np.array([label.collection == MUSEUM for label in self.labels])
        folds = np.array(name_folds(self.labels, store.digests, 0), int)
        self.taught = {"detached": ~self.in_museum, "both": folds >= 2}
        paths, self.is_ours = relatives_of(data)
        self.relatives = HalfSize(plates_of(paths, out))
        lab = plates_of(sorted((data / "originals/detached").glob("*/*")), out)
        self.other_lab = HalfSize(lab)
        self.batches = functools.cache(self._batches)

    def _batches(self, trial: str, outliers: float, keeps_look_pure: bool) -> SpecimenBatches:
        rows = np.flatnonzero(self.taught[trial] & self.usable)
        labels, pinned = [self.labels[row] for row in rows], self.store.read(rows).pinned
        recipe = load_recipe("hybrid", "collections", {"outliers": outliers})
        kind = WithLookPure if keeps_look_pure else OneMember
        return kind(self.store, rows, labels, pinned, 0 * rows, self.classes, recipe)

    def network(self, trial: str, name: str, seed: int) -> SpecimenNetwork:
        variant, file = VARIANTS[name], self.out / f"short-{trial}-{name}-{seed}.safetensors"
        keys = {"members": 2, "batch_size": PLATES, "epochs": 1} | variant.keys
        recipe = load_recipe("hybrid", "collections", keys)
        run = Run(self.out, recipe, RunOptions(seed, device="cpu"))
        run.seed_torch(seed)
        exposure = Exposure(lifts_shadows=variant.lifts_shadows)
        settings = replace(self.settings, members=1, references=0, exposure=exposure)
        network = SpecimenNetwork(Backbone(SMALL), settings, len(self.classes))
        if not file.exists():
            batches = copy.copy(self.batches(trial, recipe.outliers, variant.keeps_look_pure))
            batches.recipe, batches.weights = recipe, batches.weights.copy()
            _train(network, batches, run)
            save_file({key: each.contiguous() for key, each in network.state_dict().items()}, file)
        network.load_state_dict(load_file(file))
        return network.eval()

    @torch.inference_mode()
    def _logits(self, network: SpecimenNetwork, plates: HalfSize, rows: np.ndarray) -> Logits:
        """The mean of each photo's two sides."""
        each = (to_images(plates.read(np.array(some)).pixels) for some in in_batches(rows, 128))
        logits = [network.each_member(images[:, :, :3])[0].mean(dim=(0, 2)) for images in each]
        return Logits.split(torch.cat(logits), len(self.classes))

    def figures(self, trial: str, name: str, seed: int) -> dict[str, float]:
        """In percent, from the network alone. A threshold flags 5% of its own kind's pure photos."""
        network = self.network(trial, name, seed)
        rows = np.flatnonzero(~self.taught[trial] & self.usable)
        if trial == "detached":
            known = {self.labels[row].name for row in np.flatnonzero(self.taught[trial])}
            labels = ((row, self.labels[row]) for row in rows)
            rows = np.array([r for r, a in labels if a.view == "dorsal" and a.ancestry[0] in known])
        labels, said = [self.labels[row] for row in rows], self._logits(network, self.store, rows)
        hybrid, evidence = np.array([label.hybrid for label in labels]), said.hybrid.numpy()
        named = np.array(self.classes)[said.subspecies[:, 2].argmax(dim=1)]
        names, museum = np.array([label.name for label in labels]), self.in_museum[rows]
        figures = {
            "Museum: ROC AUC": roc_auc(hybrid[museum], evidence[museum]),
            "Museum: named": (named == names)[museum & ~hybrid].mean(),
        }
        if trial == "both":
            pure = ~museum & ~hybrid
            threshold = np.quantile(evidence[pure], 0.95)
            flagged, worn = (
                evidence > threshold,
                self.store.read(rows).quality.min(axis=(1, 2)) < 0.8,
            )
            lab, relatives = (
                self._logits(network, plates, np.arange(len(plates.all.pixels)))
                for plates in (self.other_lab, self.relatives)
            )
            figures |= {
                "Detached: ROC AUC": roc_auc(hybrid[~museum], evidence[~museum]),
                "Detached: hybrids flagged": flagged[~museum & hybrid].mean(),
                "Pure hydara and petiverana flagged": flagged[
                    pure & np.isin(names, ["hydara", "petiverana"])
                ].mean(),
                "Pure and worn flagged": flagged[pure & worn].mean(),
                "The other lab flagged": (lab.hybrid.numpy() > threshold).mean(),
                "Other species: ROC AUC": roc_auc(~self.is_ours, relatives.stranger.numpy()),
            }
        return {title: 100 * figure for title, figure in figures.items()}


def _train(network: SpecimenNetwork, batches: SpecimenBatches, run: Run) -> None:
    """Without polishing, the first pass has its steps too."""

    def learn(steps: int) -> None:
        job = Job(
            np.zeros(steps * PLATES, int),
            lambda places, random: batches.read(len(places), random),
            lambda drawn, random: batches.augment(drawn, random, run.accelerator.device),
            dict,
            batches.loss,
        )
        fit(network, job, run, batches.recipe)

    first = round(STEPS / (1 + run.recipe.polish))
    learn(first)
    if first < STEPS:
        batches.start_polishing()
        learn(STEPS - first)


def main(data: Path, out: Annotated[Path, typer.Option()], seeds: int = 3) -> None:
    """The first row has the mean over seeds, and the others its change, with each seed's."""
    trials = Trials(data, out)
    for trial, names in TRIALS.items():
        runs = {
            name: [trials.figures(trial, name, seed) for seed in range(seeds)] for name in names
        }
        titles = list(runs["nothing"][0])
        tables = {name: np.array([[*each.values()] for each in own]) for name, own in runs.items()}
        print(f"\n| Trained on {trial}, without | {' | '.join(titles)} |")
        print(f"{'|---' * (len(titles) + 1)}|")
        for name, table in tables.items():
            shown, form = (
                (table, ".1f") if name == "nothing" else (table - tables["nothing"], "+.1f")
            )
            cells = (
                f"{column.mean():{form}} ({', '.join(format(each, form) for each in column)})"
                for column in shown.T
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
