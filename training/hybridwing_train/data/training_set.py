"""A detector's labelled photos: gathered from tables, read, and split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.scores.thresholds import FALSE_ALARM_RATE, photos_needed
from hybridwing_collection.labels import Label, Listing
from hybridwing_score import metrics
from hybridwing_train.data.sampling import hold_out, number_strata, specimen_groups
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.loop import predict_rows
from hybridwing_train.engine.run import Run


def strata_of(labels: Sequence[Label]) -> np.ndarray:
    """A number for each subspecies or cross of each collection."""
    return number_strata([(label.collection, label.name) for label in labels])


@dataclass(frozen=True)
class Scored:
    """Labelled photos, with a method's scores and class probabilities."""

    labels: list[Label]
    scores: np.ndarray
    probabilities: np.ndarray
    classes: list[str]

    @property
    def hybrid(self) -> np.ndarray:
        """Whether each photo is a hybrid."""
        return np.array([label.hybrid for label in self.labels])

    def figures(self) -> dict[str, float]:
        """The figures of the curves and the card."""
        hybrid, scores, figures = self.hybrid, self.scores, {}
        if self.classes:
            named = zip(self.probabilities.argmax(axis=1), self.labels, strict=True)
            right = np.array([self.classes[best] in label.ancestry for best, label in named])
            figures["accuracy"] = float(right[~hybrid].mean())
        if hybrid.any():
            figures["hybrid_recall"] = float(
                np.mean(scores[hybrid] > metrics.threshold(scores[~hybrid]))
            )
            figures["hybrid_ap"] = metrics.average_precision(hybrid, scores)
        return figures


@dataclass(frozen=True)
class TrainingSet:
    """Rows of a store, with their labels and their parts."""

    run: Run
    labels: list[Label]
    store: PhotoStore
    train: np.ndarray
    held_out: np.ndarray

    @property
    def hybrid(self) -> np.ndarray:
        """Whether each row is a hybrid."""
        return np.array([label.hybrid for label in self.labels])

    def subspecies(self) -> list[str]:
        """The classes: each pure subspecies, and each parent of a fully known cross."""
        labels = self.labels_of(np.r_[self.train, self.held_out])
        known = (label for label in labels if len(label.ancestry) == 1 + label.hybrid)
        classes = sorted({name for label in known for name in label.ancestry})
        if len(classes) < 2:
            raise HybridwingError("the table names one subspecies; training needs two or more")
        return classes

    def report_trimmed(self, rows: list[int]) -> None:
        """List the photos whose label a trainer doubts."""
        if self.run.writes:
            names = "".join(f"{self.labels[row].filename}\n" for row in rows)
            self.run.output("trimmed.txt").write_text(names)
        if rows:
            self.run.say(
                f"{len(rows)} photos do not look like their subspecies, and are not trained on; see trimmed.txt"
            )

    def labels_of(self, rows: np.ndarray) -> list[Label]:
        """The labels of some rows."""
        return [self.labels[row] for row in rows]

    def score_held_out(self, method: Method) -> Scored:
        """The held-out rows' scores, as `predict` would give them."""
        evidence, chances = predict_rows(
            self.run, self.store, method, self.held_out, "evidence", "probabilities"
        )
        scores = method.settings.scale.score(evidence)
        return Scored(self.labels_of(self.held_out), scores, chances, method.classes)


def read_photos(
    run: Run, listing: Listing, store: PhotoStore, excluded: Sequence[int]
) -> list[Label]:
    """Fill the store, and tell the run what was found. Returns the labels as the run reads them."""
    for note in listing.notes:
        run.say(note)

    def describe(reading: list[Label]) -> str:
        return run.rules.describe_labels(reading) + "".join(f" {row}" for row in excluded)

    names = [label.filename for label in listing.labels]
    labels = run.begin(store, names, listing.missing, run.rules.readings(listing.labels), describe)
    # A mistyped label becomes a class of its own, which shows here.
    counts = Counter(
        labels[row].name
        for row in np.setdiff1d(range(len(labels)), [*excluded, *store.problems]).astype(int)
    ).most_common()
    run.say("Photos: " + ", ".join(f"{name} {count}" for name, count in counts))
    return labels


def split(
    run: Run, labels: list[Label], store: PhotoStore, excluded: Sequence[int] = ()
) -> TrainingSet:
    """Hold out whole specimens, and enough non-hybrids for a threshold if half of them are."""
    usable = np.setdiff1d(np.arange(len(labels)), [*store.problems, *excluded])
    rows = [labels[row] for row in usable]
    digests = [store.digests[row] for row in usable]
    hybrid = np.array([label.hybrid for label in rows], bool)
    rules = run.rules
    groups = specimen_groups(rows, digests) if rules.splits_by_specimen else np.arange(len(rows))
    firsts, group_of = np.unique(groups, return_inverse=True)
    pure = ~hybrid[firsts]
    needed = photos_needed(FALSE_ALARM_RATE)
    enough = needed if 2 * needed <= pure.sum() and rules.holds_out_enough_for_a_threshold else 0
    strata = strata_of(rows)[firsts]
    held = hold_out(strata, run.recipe.validation, run.seed, top_up=(pure, enough))[group_of]
    if hybrid.all():
        raise HybridwingError(
            "training needs non-hybrids whose subspecies is named, and there are none"
        )
    if not (held & ~hybrid).any():
        raise HybridwingError("too few photos: the threshold needs a subspecies with three or more")
    withheld = hybrid & getattr(run.recipe, "withhold_hybrids", False)
    # A copy says nothing new, and would make the threshold look better supported than it is.
    original = np.isin(np.arange(len(rows)), np.unique(digests, return_index=True)[1])
    return TrainingSet(run, labels, store, usable[~held & ~withheld], usable[held & original])
