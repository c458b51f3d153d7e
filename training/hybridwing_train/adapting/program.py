"""`adapt`: from a user's reference photos to a model that knows their subspecies and their crosses."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing.networks.plate_features import PlateFeatures
from hybridwing.photos.views import Batch
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.models import (
    CARD,
    ModelSource,
    SavedModel,
    load_model,
    model_files,
    model_folder,
)
from hybridwing.scores.thresholds import (
    FALSE_ALARM_RATE,
    explain_no_threshold,
    model_threshold,
    photos_needed,
)
from hybridwing_collection.labels import Listing, list_labelled
from hybridwing_collection.matching import list_folder
from hybridwing_collection.names import read_name
from hybridwing_collection.record import find_slips, gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.columns import Columns
from hybridwing_io.tables import name_some
from hybridwing_train.adapting.advice import advise
from hybridwing_train.adapting.bases import prepare_base
from hybridwing_train.adapting.calibration import calibrate
from hybridwing_train.adapting.comparison import Comparison, adapted_card, compare
from hybridwing_train.adapting.doubts import check_for_hybrids, without_crosses, without_misnamed
from hybridwing_train.adapting.mimics import calibrate_mimics, untaught_mimics, with_mimics
from hybridwing_train.adapting.needs import LEAST_REFERENCES
from hybridwing_train.adapting.references import (
    Reference,
    ReferenceReader,
    base_answers,
    count_pure,
)
from hybridwing_train.adapting.training import Training
from hybridwing_train.data.patterns import make_atlas
from hybridwing_train.engine.model_output import claim_model

MOST_SLIPS = 2  # A name that more photos have is taken as meant, however like another it is.
MOST_SUBSPECIES = 300  # Telling which look alike takes time by the square of their number.


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` made, and what its user should know."""

    model: Path
    references: dict[str, int]  # The pure specimens that taught each subspecies.
    contradicting: list[str]  # A line for each reference or name that its looks put in doubt.
    notes: list[str]
    comparison: Comparison


class Fitted(NamedTuple):
    """An adapted model, before it is saved."""

    model: SavedModel
    kept: list[Reference]
    contradicting: list[str]
    advice: list[str]
    comparison: Comparison


def _check_enough(references: list[Reference], remarks: list[str]) -> None:
    counts = count_pure(references)
    if sum(counts.values()) < LEAST_REFERENCES:
        had = name_some([f"{name} ({count})" for name, count in counts.items()]) or "none"
        needs = f"adapt needs {LEAST_REFERENCES} pure specimens, and has {had}."
        raise HybridwingError("\n".join([needs, *remarks]))


def _insisted(written: Iterable[str], listing: Listing) -> set[str]:
    """The names of `--pure`, which may be written as in the table or as `adapt` prints them."""
    given = {label.name for label in listing.labels if not label.hybrid}
    names = {each if each in given else str(read_name(each)) for each in written}
    if unknown := sorted(names - given):
        raise HybridwingError(
            f"--pure {unknown[0]}: no reference has that name; they are {name_some(sorted(given))}"
        )
    return names


def _without_slips(listing: Listing, known: list[str]) -> Listing:
    """A mistyped name would become a subspecies, and take photos from the right one."""
    counts = Counter(name for label in listing.labels for name in label.ancestry)
    slips = sorted(name for name in find_slips(counts, known) if counts[name] <= MOST_SLIPS)
    if not slips:
        return listing
    rows = [row for row, label in enumerate(listing.labels) if not {*label.ancestry} & {*slips}]
    note = f"Passed over as slips: {name_some(slips)}. Correct them, and adapt again."
    labels, paths = [listing.labels[row] for row in rows], [listing.paths[row] for row in rows]
    return Listing(labels, paths, listing.missing, [*listing.notes, note])


def _extend_atlas(known: Atlas, classes: list[str], references: list[Reference]) -> Atlas:
    shown = [each for each in references if each.plates is not None and not each.label.hybrid]

    def read(rows: np.ndarray) -> Batch:
        arrays = [(shown[row].plates, shown[row].quality, shown[row].pinned) for row in rows]
        return Batch(*map(np.stack, zip(*arrays, strict=True)))

    atlas = make_atlas(
        read, [each.seen_label for each in shown], np.arange(len(shown)), classes, known
    )
    # The base's own were made from more specimens, and every row that it was not taught relies on them.
    return replace(
        atlas, species=atlas.species | known.species, typical=atlas.typical | known.typical
    )


def fit(
    base: SavedModel,
    extractor: PlateFeatures,
    references: list[Reference],
    insisted: Collection[str] = (),
) -> Fitted:
    """Leave out the references that contradict their names, and learn from the rest.

    The `insisted` names are taught as pure subspecies, however like hybrids they look.
    """
    references, crosses = without_crosses(base, references, insisted)
    references, misnamed = without_misnamed(base, references)
    contradicting = crosses + misnamed
    _check_enough(references, contradicting)

    training = Training(base, extractor, references)
    everything = np.ones(len(references), bool)
    kept, suspects = check_for_hybrids(
        training, training.cross_validate(everything, ~everything), insisted
    )
    contradicting += suspects
    if not (kept & training.pure).any():
        _check_enough([], contradicting)
    taught = [references[row] for row in np.flatnonzero(kept)]
    atlas = _extend_atlas(base.atlas, training.classes, taught)
    mimics = untaught_mimics(training, kept, atlas)
    exemplars = np.array([each.label.name in mimics for each in references])
    outputs = training.cross_validate(kept, exemplars)
    training.fit(kept, exemplars)
    calibrate(training, outputs, kept)
    calibrate_mimics(training, outputs, kept, atlas, mimics)

    method, scores = training.method, base.calibration["pure_scores"]
    if len(scores) < photos_needed(FALSE_ALARM_RATE):  # Together, they may be enough.
        before = base_answers(references)
        evidence = method.decide(before, outputs).evidence
        firsts = np.intersect1d(training.specimens, np.flatnonzero(kept & training.pure))
        scores = sorted(scores + method.settings.scale.score(evidence[firsts]).tolist())
    calibration = base.calibration | {"pure_scores": scores}
    calibration.pop("held_out", None)  # Those figures are the base's alone.
    comparison = compare(training, outputs, model_threshold(calibration))
    model = SavedModel(
        method,
        calibration,
        base.recipe | {"outside_data": True},
        base.seed,
        with_mimics(atlas, mimics),
    )
    return Fitted(
        model, taught, contradicting, advise(training, count_pure(taught), mimics), comparison
    )


def adapt(
    table: Path,
    images: Sequence[Path],
    out: Path,
    model: ModelSource,
    pure: Iterable[str],
    columns: Columns | None,
    force: bool,
    device: str | None,
) -> Adaptation:
    """Write the adapted model to the folder `out`."""
    base, extractor, borrows = prepare_base(load_model(model, "hybrid"))
    known = {name: base.atlas.species.get(name, "") for name in base.method.classes}
    photos = list(dict.fromkeys(path for folder in images for path in list_folder(folder)))
    collection = gather(read_sheet(table, columns=columns), photos)
    listing = list_labelled([table], [collection], known)
    if (names := len({each.name for each in listing.labels if not each.hybrid})) > MOST_SUBSPECIES:
        raise HybridwingError(
            f"{table} names {names} subspecies; adapt takes {MOST_SUBSPECIES} at most"
        )
    insisted = _insisted(pure, listing)
    listing = _without_slips(listing, [*base.method.classes, *insisted])
    with claim_model(out, [table, *listing.paths, *model_files(model)], force) as save:
        references, unusable = ReferenceReader(base, extractor, device).read(listing)
        unusable += [f"{name} (missing)" for name in listing.missing]
        notes = list(listing.notes)
        if unusable:
            notes.append(f"Left out as unusable ({len(unusable)}): {name_some(unusable)}.")
        _check_enough(references, notes)

        fitted = fit(base, extractor, references, insisted)
        counts, held_out = count_pure(fitted.kept), len(fitted.model.calibration["pure_scores"])
        if (left_out := len(references) - len(fitted.kept)) > 1:
            notes.append(f"Photos left out for their looks: {left_out}.")
        if crosses := Counter(each.label.name for each in fitted.kept if each.label.hybrid):
            each_cross = [
                f"{name} ({count})".replace("? x ?", "parents unknown")
                for name, count in crosses.most_common()
            ]
            notes.append(f"Photos taught as confirmed hybrids: {name_some(each_cross)}.")
        notes += filter(None, [*fitted.advice, explain_no_threshold(held_out, FALSE_ALARM_RATE)])
        card = model_folder(model) / CARD
        base_card = card.read_text(encoding="utf-8") if card.exists() else ""
        save(fitted.model, adapted_card(counts, fitted.comparison, borrows, base_card))
    return Adaptation(out, counts, fitted.contradicting, notes, fitted.comparison)
