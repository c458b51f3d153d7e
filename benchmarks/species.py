"""The figures of docs/results.md: python -m benchmarks.species DATA/species --out DIR

Each run is what `species train` and `species evaluate` do, but all runs share one pass of the photos
through each backbone. Run it again to carry on.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.run import RunOptions, open_run
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.species.index import PARTS, index_collection, split
from hybridwing_train.species.measure import UNKNOWN, measure
from hybridwing_train.trainers.species import SpeciesTrainer

Result = dict[str, Any]
QUARTERS = 4
NO_CURVES = "validate_every=1000"  # Drawing them takes longer than training, and changes nothing.
RESNET_18 = ["backbone=timm/resnet18.a1_in1k", "label_smoothing=0", "likeness_weight=0"]


class Runs:
    """Trains and measures classifiers on one collection, and keeps their results."""

    def __init__(self, photos: Path, out: Path) -> None:
        collection = index_collection(photos)
        self.species, self.out = np.array(collection.species), out
        self.names = np.unique(self.species)
        view = SpeciesTrainer(load_recipe("species", "cpu")).view()
        self.store = PhotoStore(collection.paths, view, None, out / "cache")
        self.store.prepare()

    def result(
        self, name: str, seed: int, settings: Sequence[str] = (), known: np.ndarray | None = None
    ) -> Result:
        """On the test photos of the `known` species, and on every photo of the others."""
        file = self.out / f"{name}-{seed}.json"
        if not file.exists():
            classes = sorted((self.names if known is None else known).tolist())
            file.write_text(json.dumps(self._train(file.with_suffix(""), seed, settings, classes)))
        return json.loads(file.read_text())

    def _train(self, out: Path, seed: int, settings: Sequence[str], classes: list[str]) -> Result:
        recipe, store = load_recipe("species", "cpu", [*settings, NO_CURVES]), self.store
        is_known = np.isin(self.species, classes)
        labels = np.where(is_known, np.searchsorted(classes, self.species), UNKNOWN)
        rows = np.flatnonzero(is_known)
        digests = [store.digests[row] for row in rows]
        parts = split(labels[rows], digests, recipe.test, recipe.validation, seed)
        train, validation, test = (rows[parts == part] for part in range(len(PARTS)))
        asked = np.concatenate([test, np.flatnonzero(~is_known)])
        with open_run(out, recipe, RunOptions(seed, resume=True, device="cpu"), []) as run:
            trainer = SpeciesTrainer(recipe)
            trainer.start(run, len(rows))
            model = trainer.train(store, classes, labels, train, validation)
            evidence = trainer.evidence(model.method, store, asked)
        return measure(model, evidence, labels[asked], False, {}, held_out=True)


def show(title: str, rows: dict[str, list[float]]) -> None:
    print(f"\n| {title} | Mean | Range |\n|---|---|---|")
    for name, each in rows.items():
        print(f"| {name} | {np.mean(each):.4f} | {min(each):.3f} to {max(each):.3f} |", flush=True)


def show_naming(runs: Runs, seeds: range) -> None:
    both = [runs.result("all", seed) for seed in seeds]
    head = [runs.result("head-alone", seed, ["likeness_weight=0"]) for seed in seeds]
    rows = {
        "Top-1": [each["top1"] for each in both],
        "Mean recall": [each["mean_recall"] for each in both],
        "Share accepted": [each["acceptance"]["coverage"] for each in both],
        "Accuracy of those accepted": [each["acceptance"]["accuracy"] for each in both],
        "Top-1 with `likeness_weight=0`": [each["top1"] for each in head],
    }
    show("All species known", rows)


def show_unknown(runs: Runs, first_seed: int) -> None:
    """Each run leaves out another quarter of the species."""
    shuffled = np.random.default_rng(first_seed).permutation(runs.names)
    results = [
        runs.result("some", first_seed + turn, known=np.setdiff1d(runs.names, left_out))
        for turn, left_out in enumerate(np.array_split(shuffled, QUARTERS))
    ]
    for title, accepted, accuracy in (
        ("confidence alone", "confident", "confident_accuracy"),
        ("confidence and likeness", "accepted", "accuracy"),
    ):
        unknown = [each["unknown_species"] for each in results]
        rows = {
            "Unknown accepted": [each[accepted] / each["photos"] for each in unknown],
            "Known accepted": [each["acceptance"][accepted] / each["photos"] for each in results],
            "Their accuracy": [each["acceptance"][accuracy] for each in results],
        }
        show(f"Some species left out, by {title}", rows)


def show_imbalance(runs: Runs, seeds: range) -> None:
    modes = {
        mode: [runs.result(mode, seed, [*RESNET_18, f"imbalance={mode}"]) for seed in seeds]
        for mode in ("none", "oversample", "weighted_loss")
    }
    modes["none, adjusted"] = [each["logit_adjustment"]["adjusted"] for each in modes["none"]]
    for key in ("top1", "mean_recall"):
        show(f"ResNet-18, {key}", {mode: [each[key] for each in modes[mode]] for mode in modes})


def main(photos: Path, out: Annotated[Path, typer.Option()], first_seed: int = 0) -> None:
    runs, seeds = Runs(photos, out), range(first_seed, first_seed + 3)
    show_unknown(runs, first_seed)
    show_naming(runs, seeds)
    show_imbalance(runs, seeds)


if __name__ == "__main__":
    typer.run(main)
