"""`adapt` over many draws of references: python -m benchmarks.adapting DATA --out DIR

It trains four bases, unless the other benchmarks of `collections` left them in DIR. Every reference
and every judged photo is one that its base never saw. Draws from 100 on guided the design.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.collection_tables import MUSEUM, sources
from benchmarks.new_collection import train_without
from hybridwing.method import Method, Prediction
from hybridwing.runtime.parallel import batches
from hybridwing.saved.models import DESCRIPTION, load_model
from hybridwing.scores.thresholds import model_threshold
from hybridwing_collection.decisions import Decision
from hybridwing_collection.labels import Label, Listing, list_photos
from hybridwing_train.adapting.bases import prepare_base
from hybridwing_train.adapting.program import fit
from hybridwing_train.adapting.references import Reference, ReferenceReader, base_answers, stack
from hybridwing_train.crossval.folds import name_folds
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.trainer import trainer_for
from hybridwing_train.recipes.files import load_recipe

ZONE = {
    *("lativitta", "notabilis", "etylus", "emma", "luscombei", "microclea"),
    *("malleti", "plesseni", "ecuadorensis", "aglaope", "schunkei", "xenoclea"),
}
ERATO, MELPOMENE = ("lativitta", "notabilis"), ("malleti", "plesseni")
RED_BANDED = "melpomene", "rosina"


class Verdicts(NamedTuple):
    scores: np.ndarray
    flagged: np.ndarray
    named: np.ndarray  # Rightly.


class Shelf:
    """All the photos, and the bases that each left some of them out."""

    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out, listing = data, out, list_photos(sources(data))
        recipe = load_recipe("hybrid", "collections")
        trainer = trainer_for("hybrid", recipe.head)(recipe)
        self.store = PhotoStore(listing.paths, trainer.view(), trainer.finder(), out / "cache")
        self.store.prepare()
        self.labels, self._worlds = listing.labels, {}

    def left_out(self, base: str) -> np.ndarray:
        labels, store = self.labels, self.store
        digests = ["" if row in store.problems else it for row, it in enumerate(store.digests)]
        folds = name_folds(labels, digests, 0)
        if base == "fold":
            return folds == "0"
        if base == "mimics":
            is_new = [bool({*label.ancestry} & {*MELPOMENE, *RED_BANDED}) for label in labels]
            return np.isin(folds, ["0", "1"]) | is_new
        if base == "zone":
            in_zone = [any(name in label.name for name in ZONE) for label in labels]
            return np.array([label.collection == "ref_val" for label in labels]) | in_zone
        return np.array([(label.collection == MUSEUM) == (base == "museum") for label in labels])

    def world(self, base: str, view: str) -> "World":
        if (base, view) not in self._worlds:
            rows = np.flatnonzero(self.left_out(base)).tolist()
            run = "crossval-0/fold-0" if base == "fold" else f"without-{base}-0"
            model = self.out / run / "model"
            if not (model / DESCRIPTION).exists():
                model = train_without(self.data, self.out, rows, base, 0)
            used = [row for row in rows if self._is_used(row, base, view)]
            self._worlds[base, view] = World(self, model, used)
        return self._worlds[base, view]

    def _is_used(self, row: int, base: str, view: str) -> bool:
        label = self.labels[row]
        # The challenge's training table holds too many of two subspecies to be worth the time.
        wanted = base == "fold" or label.collection in ("ref_val", MUSEUM)
        return wanted and label.view == view and row not in self.store.problems


class World:
    """A base, and photos that it never saw."""

    def __init__(self, shelf: Shelf, model: Path, rows: list[int]) -> None:
        self.base, self.extractor, _ = prepare_base(load_model(model, "hybrid"))
        reader, self.photos = ReferenceReader(self.base, self.extractor), []
        for some in batches(rows, 8):
            labels = [shelf.labels[row] for row in some]
            batch = shelf.store.read(np.array(some))
            answers = reader.detector.runner.predict(batch)
            each = [answers.of_photo(place) for place in range(len(some))]
            self.photos += reader.describe(labels, batch, each)
        others = [
            path
            for path in sorted(shelf.data.glob("relatives/*.webp"))
            if path.stem.split("_")[1] not in ("erato", "melpomene")
        ]
        listing = Listing(
            [Label(path.name, False, (path.stem,)) for path in others], others, [], []
        )
        self.other_species = [each for each in reader.read(listing)[0] if each.unfamiliar]
        self.names = np.array([photo.label.name for photo in self.photos])
        self.hybrid = np.array([photo.label.hybrid for photo in self.photos])
        self.pinned = np.array([photo.label.collection == MUSEUM for photo in self.photos])
        self.before = self.verdicts(self.base.method, base_answers(self.photos))

    def verdicts(self, method: Method, answers: Prediction) -> Verdicts:
        threshold = model_threshold(self.base.calibration)
        scores, judged = (
            method.settings.scale.score(answers.evidence).numpy(),
            ~answers.unfamiliar.numpy(),
        )
        names = np.array(method.classes)[answers.probabilities.argmax(dim=1)]
        return Verdicts(scores, judged & (scores > threshold), judged & (names == self.names))

    def draw(self, random: np.random.Generator, count: int, *names: str, where=True) -> list[int]:
        among = [np.flatnonzero((self.names == name) & where) for name in names]
        return [row for own in among for row in random.choice(own, count, replace=False)]

    def with_parent(self, *names: str) -> np.ndarray:
        return np.array([bool({*photo.label.ancestry} & {*names}) for photo in self.photos])

    @torch.no_grad()
    def adapt(
        self, rows: list[int], hidden: dict[int, str], is_reviewed: bool
    ) -> tuple[Verdicts, set[int], float]:
        """The verdicts on all photos, the references that were left out, and the share of other
        species that stay unfamiliar. `hidden` pass as pure.
        """
        references = []
        for row in rows:
            photo, label = self.photos[row], self.photos[row].label
            if row in hidden:
                label = replace(label, hybrid=False, ancestry=(hidden[row],))
            if is_reviewed:
                label = replace(label, row=label.row.decided(Decision("pure")))
            references.append(replace(photo, label=label))
        fitted = fit(self.base, self.extractor, references)
        method, kept = fitted.model.method, {each.digest for each in fitted.kept}

        def answers(photos: list[Reference]) -> Prediction:
            seen = (stack(photos, field) for field in ("features", "quality", "ventral"))
            return method.decide(base_answers(photos), method.run_head(*seen))

        left_out = {row for row in rows if self.photos[row].digest not in kept}
        unfamiliar = float(answers(self.other_species).unfamiliar.float().mean())
        return self.verdicts(method, answers(self.photos)), left_out, unfamiliar


@dataclass(frozen=True)
class Case:
    title: str
    base: str
    taught: Callable[[World, np.random.Generator], list[int]]
    hidden: tuple[int, str, str] | None = None  # So many of a cross are given under this name.
    judged: Callable[[World], np.ndarray] | None = None  # By default, every photo.
    view: str = "dorsal"
    is_reviewed: bool = False


def pure(count: int, *names: str, pinned: bool = False) -> Callable:
    return lambda world, random: world.draw(random, count, *names, where=world.pinned == pinned)


def top_ranked(world: World, random: np.random.Generator, pinned: bool) -> list[int]:
    """What a review of a random half of one collection would confirm as pure."""
    reviewed = (random.random(len(world.names)) < 0.5) & (world.pinned == pinned)
    rows = np.flatnonzero(reviewed & ~world.hybrid)
    return rows[np.argsort(-world.before.scores[rows])][:20].tolist()


def zone(parents: tuple[str, str]) -> Callable:
    return lambda world: np.isin(world.names, [*parents, " x ".join(parents)]) & ~world.pinned


PINNED = *ERATO, "plesseni", "aglaope"
CROSS = 2, " x ".join(ERATO), ERATO[0]
TO_CHECK = 15, " x ".join(ERATO), "to check"
CASES = {
    "erato": Case("New: *lativitta*, *notabilis*", "zone", pure(20, *ERATO), None, zone(ERATO)),
    "melpomene": Case(
        "New: *malleti*, *plesseni*", "zone", pure(20, *MELPOMENE), None, zone(MELPOMENE)
    ),
    "few": Case("The second, with 5 + 5", "zone", pure(5, *MELPOMENE), None, zone(MELPOMENE)),
    "new-hidden": Case(
        "The first, with two hybrids hidden", "zone", pure(20, *ERATO), CROSS, zone(ERATO)
    ),
    "new-named": Case(
        "The first, with 15 hybrids under a name", "zone", pure(20, *ERATO), TO_CHECK, zone(ERATO)
    ),
    "museum": Case(
        "New, pinned: 8 each of four subspecies",
        "zone",
        pure(8, *PINNED, pinned=True),
        judged=lambda world: world.with_parent(*PINNED) & world.pinned,
    ),
    "hidden": Case("Two hybrids among 20 *lativitta*", "fold", pure(18, "lativitta"), CROSS),
    "named": Case("15 hybrids under a name, and their parents", "fold", pure(15, *ERATO), TO_CHECK),
    "top": Case(
        "The 20 top-ranked pure, detached, as reviewed",
        "fold",
        functools.partial(top_ranked, pinned=False),
        is_reviewed=True,
    ),
    "top-pinned": Case(
        "The same, pinned", "fold", functools.partial(top_ranked, pinned=True), is_reviewed=True
    ),
    "five": Case("Five *lativitta*", "fold", pure(5, "lativitta")),
    "lab": Case(
        "Detached *hydara* and *demophoon*; on the museum",
        "fold",
        pure(12, "hydara", "demophoon"),
        judged=lambda world: world.pinned,
    ),
    "new-lab": Case(
        "A base that never saw the museum, given four of its subspecies",
        "museum",
        pure(10, "hydara", "petiverana", "phyllis", "cyrbia", pinned=True),
        judged=lambda world: world.with_parent(*world.base.method.classes),
    ),
    "mimics": Case(
        "New: *malleti*, *plesseni*; on their mimics",
        "mimics",
        pure(20, *MELPOMENE),
        judged=lambda world: world.with_parent(*ERATO),
    ),
    "mimics-pinned": Case(
        "New, pinned: *melpomene*, *rosina*; on their mimics",
        "mimics",
        pure(15, *RED_BANDED, pinned=True),
        judged=lambda world: world.with_parent("hydara", "petiverana") & world.pinned,
    ),
}
CASES["undersides"] = replace(CASES["museum"], title="New, pinned, from below", view="ventral")
CASES["mimics-new-lab"] = replace(
    CASES["mimics-pinned"], title="The same, by a base that never saw the museum", base="museum"
)
ZONE_CASES = "erato", "melpomene"  # They get ten draws, and the others five.


def measure(case: Case, world: World, draw: int) -> dict[str, tuple[float, ...]]:
    random = np.random.default_rng(draw)
    rows = case.taught(world, random)
    hidden = (
        dict.fromkeys(world.draw(random, *case.hidden[:2]), case.hidden[2]) if case.hidden else {}
    )
    after, left_out, unfamiliar = world.adapt([*rows, *hidden], hidden, case.is_reviewed)
    both = before, _ = world.before, after
    unseen = ~np.isin(range(len(world.names)), [*rows, *hidden])
    judged = unseen & (case.judged(world) if case.judged else True)
    hybrids, pures = judged & world.hybrid, judged & ~world.hybrid
    others = ~world.hybrid & ~world.with_parent(*world.names[rows])
    is_known = world.with_parent(*world.base.method.classes)
    taught = (
        unseen & np.isin(world.names, world.names[rows]) & np.isin(world.pinned, world.pinned[rows])
    )
    return {
        "Hybrids flagged": tuple(each.flagged[hybrids].mean() for each in both),
        "Pure flagged": tuple(each.flagged[pures].mean() for each in both),
        "Pure named": tuple(each.named[pures].mean() for each in both),
        "ROC AUC": tuple(roc_auc_score(hybrids[judged], each.scores[judged]) for each in both),
        "Flags kept": (share(after.flagged, hybrids & before.flagged),),
        "Names kept": (share(after.named, pures & before.named),),
        "Untaught names kept": (share(after.named, others & before.named),),
        "Untaught flagged": tuple(share(each.flagged, others & is_known) for each in both),
        "Taught named": (share(after.named, taught),),
        "Other species unfamiliar": (unfamiliar,),
        "Pure left out": (len(left_out - set(hidden)) / len(rows),),
        "Hidden left out": (len(left_out & set(hidden)) / len(hidden) if hidden else np.nan,),
    }


def share(outcomes: np.ndarray, rows: np.ndarray) -> float:
    return outcomes[rows].mean() if rows.any() else np.nan


def cell(column: str, draws: list[tuple[float, ...]]) -> str:
    """The base's mean, where there is one, and the adapted model's with its range."""
    values = np.array(draws) * (1 if column == "ROC AUC" else 100)
    if np.isnan(values).any():
        return ""
    digits = 2 if column == "ROC AUC" else 0
    means = " → ".join(f"{mean:.{digits + 1}f}" for mean in values.mean(axis=0))
    return f"{means} ({values[:, -1].min():.{digits}f}–{values[:, -1].max():.{digits}f})"


def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    case: Annotated[list[str] | None, typer.Option(help=", ".join(CASES))] = None,
    first_draw: int = 0,
) -> None:
    shelf = Shelf(data, out)
    for place, name in enumerate(case or CASES):
        chosen, draws = CASES[name], 10 if name in ZONE_CASES else 5
        world = shelf.world(chosen.base, chosen.view)
        figures = [measure(chosen, world, first_draw + draw) for draw in range(draws)]
        if not place:
            print(f"| | {' | '.join(figures[0])} |\n{'|---' * (len(figures[0]) + 1)}|")
        cells = (cell(column, [each[column] for each in figures]) for column in figures[0])
        print(f"| {chosen.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
