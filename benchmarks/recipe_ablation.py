"""What each part of `collections` buys after training: python -m benchmarks.recipe_ablation DATA --out DIR

The models are those of `collections_model` and `new_collection`, which are trained if DIR lacks them.
Each is calibrated again without one part. The first row of a table has the figures, and the others their
change, with a paired 95% interval. `benchmarks.short_recipe` has the parts that act in training.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.collection_tables import MUSEUM, plates_of, relatives_of, sources
from benchmarks.collections_model import GROUPS, out_of_fold
from benchmarks.new_collection import TITLES, train_without
from hybridwing import Detector
from hybridwing.methods.specimens import PATTERN_LEVELS, Signs, Specimens
from hybridwing.photos.views import Batch
from hybridwing.runtime.parallel import batches, keep_freed_memory
from hybridwing.tensors import to_images
from hybridwing.wings.pigments import PATTERN_WIDTH
from hybridwing_collection.labels import list_photos
from hybridwing_score.metrics import roc_auc
from hybridwing_train.crossval.folds import name_folds
from hybridwing_train.data.patterns import Reader, read_patterns
from hybridwing_train.data.sampling import assign_folds, specimen_groups
from hybridwing_train.data.training_set import strata_of
from hybridwing_train.trainers.specimens.calibration import (
    from_distances,
    least_offsets,
    novelty_limit,
    setting_offsets,
)
from hybridwing_train.trainers.specimens.strangers import make_strangers

SEED, RESAMPLES = 0, 1000
STRANGERS = 120  # Made up for each member.
# Of 1, 0.01 and 0.0003, the fitted weights did best on `relatives` with this, so it flatters them.
INVERSE_PENALTY = 0.01
Columns = dict[str, np.ndarray]  # One outcome for each photo, or two rows for a ROC AUC.


@dataclass
class Outputs:
    """A model's outputs for some photos, before any offset."""

    logit: np.ndarray
    quality_term: np.ndarray
    nearness: np.ndarray
    distance: np.ndarray  # To the nearest training pattern.
    signs: np.ndarray
    pinned: np.ndarray
    ventral: np.ndarray

    @classmethod
    def join(cls, parts: list["Outputs"]) -> "Outputs":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: np.ndarray) -> "Outputs":
        return Outputs(*(part[rows] for part in vars(self).values()))

    def evidence(self, without: str) -> np.ndarray:
        terms = {"quality_weight": self.quality_term, "nearness_weight": self.nearness}
        return self.logit + sum(term for name, term in terms.items() if name != without)

    def setting(self, without: str) -> np.ndarray:
        """[(pinned, ventral), N], by which the offsets go. Without those, all photos are alike."""
        return np.stack([self.pinned, self.ventral]).astype(int) * (without != "offsets")


def outputs_of(
    method: Specimens, read: Reader, rows: np.ndarray, member: int | None = None
) -> Outputs:
    def of_batch(batch: Batch) -> Outputs:
        images, quality, pinned = method.to_tensors(batch)
        said = method(images, quality, pinned, member)
        patterns = method.settings.pigments.of_photos(
            images, method._trusted(quality, said.ventral)
        )
        distances = method._distances(patterns.flatten(1))
        logit, nearness = Signs(*said.signs.T).hybrid, method.nearness(distances)
        quality_term = method.settings.quality_weight * quality.amax(dim=1).mean(dim=1).log()
        parts = logit, quality_term, nearness, distances.amin(dim=1), said.signs, pinned
        return Outputs(*(x.numpy() for x in (*parts, said.ventral.all(dim=1))))

    return Outputs.join([of_batch(read(np.array(some))) for some in batches(rows, 64)])


class Photos:
    def __init__(self, data: Path, out: Path) -> None:
        listing = list_photos(sources(data))
        self.labels, self.store = listing.labels, plates_of(listing.paths, out)
        self.usable = np.setdiff1d(range(len(self.labels)), list(self.store.problems))
        self.patterns = np.zeros((len(self.labels), 2 * PATTERN_WIDTH), np.float32)
        patterns, _ = read_patterns(self.store.read, self.usable)
        self.patterns[self.usable] = patterns.reshape(len(patterns), -1)
        self.folds = name_folds(self.labels, self.store.digests, SEED).astype(int)
        paths, self.is_ours = relatives_of(data)
        self.relatives = plates_of(paths, out)

    def where(self, rows: np.ndarray, belongs: Callable) -> np.ndarray:
        return np.array([belongs(self.labels[row]) for row in rows])


class Model:
    """A trained model's outputs: out of fold for its own photos, and for those that it lacked."""

    def __init__(self, method: Specimens, photos: Photos, own: np.ndarray, unseen: np.ndarray):
        store, self.settings, self.rows = photos.store, method.settings, unseen
        self.labels, self.patterns = [photos.labels[row] for row in own], photos.patterns[own]
        self.specimens = specimen_groups(self.labels, [store.digests[row] for row in own])
        members = range(self.settings.members)
        folds = assign_folds(strata_of(self.labels), self.specimens, len(members), SEED)
        by_member = [outputs_of(method, store.read, own[folds == n], n) for n in members]
        self.own = Outputs.join(by_member).take(np.argsort(np.argsort(folds, kind="stable")))

        stored = method.network.references / PATTERN_LEVELS
        self.kept = torch.cdist(stored, torch.from_numpy(self.patterns)).argmin(dim=1).numpy()
        among_others = self.patterns, self.specimens, self.kept
        self.own.nearness = from_distances(method.nearness, *among_others)
        self.own.distance = from_distances(lambda each: each.amin(dim=1), *among_others)

        self.unseen = outputs_of(method, store.read, unseen)
        self.by_one_member = outputs_of(method, store.read, unseen, member=0)
        self.relatives = outputs_of(method, photos.relatives.read, np.arange(len(photos.is_ours)))
        self.strangers = Outputs.join(
            [_made_up(method, store.read, own[folds == n], n) for n in members]
        )
        self.own_unfamiliar, self.unseen_unfamiliar, _ = self.unfamiliar("nothing")

    def fitted_weights(self) -> np.ndarray:
        """Of the signs, by a logistic regression of made-up strangers against out-of-fold photos."""
        both, scaler = Outputs.join([self.own, self.strangers]), StandardScaler()
        inputs = scaler.fit_transform(np.c_[np.log(both.distance.clip(min=1e-3)), both.signs])
        regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced")
        regression.fit(inputs, np.arange(len(inputs)) >= len(self.labels))
        weights = regression.coef_[0] / scaler.scale_
        return weights[1:] / weights[0]

    def unfamiliar(self, without: str) -> tuple[np.ndarray, ...]:
        """Of its own photos, of the unseen ones, and of the relatives."""
        weights = self.settings.sign_weights().numpy() * ~np.isin(Signs._fields, without.split())
        weights = self.fitted_weights() if without == "fitted" else weights
        allowances = np.array(self.settings.mount_allowances) * (without != "mount")

        def strangeness(of: Outputs) -> np.ndarray:
            return np.exp(of.signs @ weights - allowances[of.pinned.astype(int)])

        calibrating = self.labels, self.own.pinned, self.specimens, self.kept
        limit, own = novelty_limit(self.patterns, strangeness(self.own), *calibrating)
        return own, *(of.distance * strangeness(of) > limit for of in (self.unseen, self.relatives))

    def excess(self, without: str) -> np.ndarray:
        """By how much each unseen photo's evidence passes its threshold."""
        evidence = self.own.evidence(without)
        evidence[self.own_unfamiliar] = evidence.min()
        least = -np.inf if without == "least offset" else least_offsets(self.own.pinned)
        pure = np.array([not label.hybrid for label in self.labels])
        offsets = setting_offsets(evidence[pure], *self.own.setting(without)[:, pure]).clip(
            min=least
        )
        unseen = self.by_one_member if without == "members" else self.unseen
        return unseen.evidence(without) - offsets[tuple(unseen.setting(without))]


def _made_up(method: Specimens, read: Reader, rows: np.ndarray, member: int) -> Outputs:
    random = np.random.default_rng(member)
    hosts, donors = (read(random.choice(rows, STRANGERS)) for _ in range(2))
    plates = (to_images(batch.pixels[:, 0]).contiguous() for batch in (hosts, donors))
    made, is_strange = make_strangers(*plates, random)
    hosts.pixels[:] = (255 * made).round().byte().movedim(1, -1)[:, None].numpy()
    return outputs_of(
        method, lambda some: Batch(*(x[some] for x in hosts)), np.flatnonzero(is_strange), member
    )


def _figure(column: np.ndarray) -> float:
    return 100 * column.mean() if column.ndim == 1 else 100 * roc_auc(column[0] > 0, column[1])


def show_changes(rows: dict[str, Columns]) -> None:
    """In percent. Each draw takes the same photos from both rows."""
    (_, whole), *others = rows.items()
    print(f"\n| Without | {' | '.join(whole)} |\n{'|---' * (len(whole) + 1)}|")
    print(f"| nothing | {' | '.join(f'{_figure(column):.1f}' for column in whole.values())} |")

    def change(before: np.ndarray, after: np.ndarray) -> str:
        count = before.shape[-1]
        draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
        changes = [_figure(after[..., draw]) - _figure(before[..., draw]) for draw in draws]
        low, high = np.quantile(changes, [0.025, 0.975])
        return f"{_figure(after) - _figure(before):+.1f} ({low:+.1f} to {high:+.1f})"

    for name, columns in others:
        cells = (change(whole[key], column) for key, column in columns.items())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def flag_columns(models: list[Model], photos: Photos, without: str) -> Columns:
    rows = np.concatenate([model.rows for model in models])
    excess = np.concatenate([model.excess(without) for model in models])
    flagged = (excess > 0) & ~np.concatenate([model.unseen_unfamiliar for model in models])
    hybrid, columns = photos.where(rows, lambda label: label.hybrid), {}
    for name, belongs in GROUPS.items():
        if (own := photos.where(rows, belongs)).any():
            columns[f"{name}: hybrids flagged"] = flagged[own & hybrid]
            columns[f"{name}: pure flagged"] = flagged[own & ~hybrid]
            columns[f"{name}: ROC AUC"] = np.stack([hybrid[own], excess[own]])
    worn = np.concatenate([model.unseen.quality_term for model in models]) < -0.5
    if (own := worn & ~hybrid).any():
        columns[f"Pure and worn ({own.sum()}): flagged"] = flagged[own]
    return columns


def unfamiliar_columns(models: list[Model], photos: Photos, without: str) -> Columns:
    rows = np.concatenate([model.rows for model in models])
    _, unseen, relatives = zip(*(model.unfamiliar(without) for model in models), strict=True)
    judged, refused = ~np.concatenate(unseen), np.mean(relatives, axis=0)
    groups = GROUPS | {"Hybrids": lambda label: label.hybrid}
    places = {name: photos.where(rows, belongs) for name, belongs in groups.items()}
    return {f"{name}: judged": judged[own] for name, own in places.items() if own.any()} | {
        "Relatives: ours judged": 1 - refused[photos.is_ours],
        "Relatives: others unfamiliar": refused[~photos.is_ours],
    }


def half_turned_columns(methods: list[Specimens], photos: Photos, mixed_views: bool) -> Columns:
    """Each museum specimen, with a plate from above and one from below."""
    above, below = (
        photos.usable[photos.where(photos.usable, GROUPS[f"Museum, from {side}"])]
        for side in ("above", "below")
    )
    underside_of = {photos.labels[row].specimen: row for row in below}
    outcomes = []
    for fold, method in enumerate(methods):
        view = replace(method.settings.view, mixed_views=mixed_views)
        method.settings = replace(method.settings, view=view)
        for rows in batches(above[photos.folds[above] == fold], 64):
            labels, batch = [photos.labels[row] for row in rows], photos.store.read(np.array(rows))
            under = photos.store.read(np.array([underside_of[each.specimen] for each in labels]))
            batch.pixels[:, 1], batch.quality[:, 1] = under.pixels[:, 1], under.quality[:, 1]
            said = method.predict(batch)
            flagged = ((said.evidence > 0) & ~said.unfamiliar).tolist()
            hybrid = [label.hybrid for label in labels]
            outcomes += zip(hybrid, flagged, (~said.unfamiliar).tolist(), strict=True)
    hybrid, flagged, judged = np.array(outcomes).T
    return {"Judged": judged, "Hybrids flagged": flagged[hybrid], "Pure flagged": flagged[~hybrid]}


FLAG_PARTS = ["nothing", "nearness_weight", "quality_weight", "offsets", "least offset", "members"]
# "fitted" replaces all the signs' weights.
UNFAMILIAR_PARTS = ["nothing", *Signs._fields, "hybrid damage underside", "fitted"]


def main(data: Path, out: Annotated[Path, typer.Option()]) -> None:
    photos = Photos(data, out)
    rows, folds = photos.usable, photos.folds[photos.usable]
    in_museum = photos.where(range(len(photos.labels)), lambda label: label.collection == MUSEUM)
    _, detectors = out_of_fold(data, out, SEED)
    runs = {
        on_museum: train_without(
            data, out, np.flatnonzero(in_museum == on_museum).tolist(), name, SEED
        )
        for on_museum, name in ((True, "museum"), (False, "detached"))
    }
    torch.set_grad_enabled(False)
    keep_freed_memory()

    methods = [detectors[rows[folds == fold][0]].method for fold in np.unique(folds)]
    models = [
        Model(method, photos, rows[folds != fold], rows[folds == fold])
        for fold, method in enumerate(methods)
    ]
    show_changes({part: flag_columns(models, photos, part) for part in FLAG_PARTS})
    show_changes({part: unfamiliar_columns(models, photos, part) for part in UNFAMILIAR_PARTS})
    print("\nWith one half turned over:")
    views = {"nothing": True, "mixed_views": False}
    show_changes({name: half_turned_columns(methods, photos, on) for name, on in views.items()})

    for on_museum, run in runs.items():
        print(f"\n{TITLES[on_museum]}:")
        method, unseen = Detector.load(run).method, rows[in_museum[rows] == on_museum]
        if on_museum:
            unseen = unseen[photos.where(unseen, GROUPS["Museum, from above"])]
            unseen = unseen[
                np.isin([photos.labels[row].ancestry[0] for row in unseen], method.classes)
            ]
        models = [Model(method, photos, rows[in_museum[rows] != on_museum], unseen)]
        show_changes({part: flag_columns(models, photos, part) for part in FLAG_PARTS})
        show_changes(
            {part: unfamiliar_columns(models, photos, part) for part in ("nothing", "mount")}
        )


if __name__ == "__main__":
    typer.run(main)
