"""`adapt`: from a user's reference photos to a model that knows their subspecies."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hybridwing.atlas import Atlas
from hybridwing.colour import is_greyscale
from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.method import Method
from hybridwing.methods.adapted import HYBRID, Adapted, AdaptedSettings
from hybridwing.parallel import map_photos
from hybridwing.photos import Photo
from hybridwing.saved import CARD, ModelSource, SavedModel, load_model, model_files, model_folder
from hybridwing.settings import to_plain
from hybridwing.status import StatusKind
from hybridwing.tensors import to_images
from hybridwing.thresholds import FALSE_ALARM_RATE, conformal_threshold, explain_no_threshold
from hybridwing.views import Batch
from hybridwing.wings.pigments import PATTERN_WIDTH, Pigments
from hybridwing_collection.labels import Label, list_photos
from hybridwing_io.progress import progress
from hybridwing_io.tables import name_some
from hybridwing_train.data.patterns import make_atlas
from hybridwing_train.data.sampling import specimen_groups
from hybridwing_train.data.store import digest_pixels
from hybridwing_train.engine.cards import adapted_card
from hybridwing_train.engine.model_output import claim_model

LEAST_REFERENCES = 5
CONTRADICTION = 1.5  # A reference this many times nearer to another subspecies than to its own.
REACH = 3.0  # In units of the references' median distance to their own kind.
CLAIM_MARGIN = 1.1


@dataclass(frozen=True)
class Reference:
    """A labelled photo, and what the base made of it."""

    label: Label
    batch: Batch
    evidence: float
    pattern: Tensor


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` made, and what its user should know."""

    model: Path
    references: dict[str, int]
    contradicting: list[str]
    notes: list[str]


def read_reference(base: Method, label: Label, path: Path) -> Reference:
    """Raises PhotoError if the photo can't serve."""
    photo = Photo(path)
    batch = Batch.of([base.prepare(photo)])
    if photo.overview and is_greyscale(photo.overview):
        raise PhotoError(StatusKind.GREYSCALE)
    images, quality, _ = base.to_tensors(batch)
    pattern = Pigments().of_photos(images, quality)[0]
    return Reference(label, batch, float(base.predict(batch).evidence), pattern)


def _groups(references: list[Reference]) -> Tensor:
    digests = [digest_pixels(reference.batch.pixels) for reference in references]
    return torch.from_numpy(specimen_groups([reference.label for reference in references], digests))


def _count_specimens(references: list[Reference]) -> Counter[str]:
    firsts = (references[row].label for row in _groups(references).unique())
    return Counter(label.name for label in firsts if not label.hybrid)


def _anchors(atlas: Atlas, taught: set[str]) -> Tensor:
    plates = [plate for (name, _), plate in atlas.typical.items() if name not in taught]
    if not plates:
        return torch.zeros(0, 2 * PATTERN_WIDTH)
    return Pigments().of_plates(to_images(np.stack(plates))).flatten(1)


def _assemble(base: SavedModel, references: list[Reference]) -> tuple[Adapted, Tensor]:
    """The method before calibration, and each reference's distances to those of other specimens."""
    method, taught = base.method, set(_count_specimens(references))
    classes, anchors = sorted(taught | set(method.classes)), _anchors(base.atlas, taught)
    settings = AdaptedSettings(
        **{name: getattr(method.settings, name) for name in ("backbone", "head", "view", "scale")},
        base_method=method.name,
        base_settings=to_plain(method.settings),
        base_classes=method.classes,
        references=len(references),
        anchors=len(anchors),
    )
    adapted = Adapted(settings, classes, method)
    adapted.patterns, adapted.anchors = torch.stack([each.pattern for each in references]), anchors
    adapted.owners = torch.tensor(
        [HYBRID if each.label.hybrid else classes.index(each.label.name) for each in references]
    )
    flat, groups = adapted.patterns.flatten(1), _groups(references)
    return adapted, torch.cdist(flat, flat).masked_fill(groups[:, None] == groups, math.inf)


def find_contradictions(
    base: SavedModel, references: list[Reference]
) -> tuple[dict[int, str], list[int]]:
    """The references that look like another subspecies, with its name; and those unlike any."""
    adapted, distances = _assemble(base, references)
    by_class, pure = adapted.class_distances(distances), adapted.owners != HYBRID
    own = by_class[range(len(references)), adapted.owners]
    nearest, named = by_class.min(dim=1)
    misnamed = pure & (own > CONTRADICTION * nearest)
    odd = pure & ~misnamed & (own > REACH * own[pure].median())
    names = {int(row): adapted.classes[named[row]] for row in misnamed.nonzero()}
    return names, odd.nonzero().flatten().tolist()


def _upper_level(evidence: Tensor) -> Tensor:
    """Near the top of a subspecies' range, so that each spends a like share of the false alarms."""
    return evidence.mean() + evidence.std()


def fit(base: SavedModel, references: list[Reference]) -> SavedModel:
    """The adapted model. Each reference's score for the threshold is worked out without it."""
    adapted, distances = _assemble(base, references)
    owners, groups = adapted.owners, _groups(references)
    pure = owners != HYBRID
    evidence = torch.tensor([each.evidence for each in references]) + adapted.added_evidence(
        distances
    )
    for owner in owners[pure].unique():
        adapted.offsets[owner] = _upper_level(evidence[owners == owner])
    # One photo of a specimen counts: its others would make the threshold look better supported.
    left_out = torch.stack(
        [
            evidence[row] - _upper_level(evidence[(owners == owners[row]) & (groups != row)])
            for row in groups[pure].unique()
        ]
    )
    scale = adapted.settings.scale
    pure_scores = np.sort(scale.score(left_out.double()).numpy()).round(6).tolist()
    ours, theirs = (
        min(conformal_threshold(scores, FALSE_ALARM_RATE), max(scores))
        for scores in (pure_scores, base.calibration["pure_scores"])
    )
    adapted.base_offset.fill_(scale.evidence(theirs) - scale.evidence(ours))
    adapted.reach.fill_(REACH * adapted.class_distances(distances).amin(dim=1)[pure].median())
    remoteness = adapted.remoteness(adapted.patterns.flatten(1), distances)[pure]
    adapted.advantage.fill_(max(CLAIM_MARGIN * float(remoteness.quantile(0.975)), 1))
    atlas = _extend_atlas(base.atlas, references, adapted.classes)
    return SavedModel(
        adapted,
        {"pure_scores": pure_scores},
        base.recipe | {"outside_data": True},
        base.seed,
        atlas,
    )


def _extend_atlas(known: Atlas, references: list[Reference], classes: list[str]) -> Atlas:
    def read(rows: np.ndarray) -> Batch:
        return Batch(
            *map(np.concatenate, zip(*(references[row].batch for row in rows), strict=True))
        )

    labels = [reference.label for reference in references]
    return make_atlas(read, labels, np.arange(len(labels)), classes, known)


def _read_all(
    base: Method, labels: list[Label], paths: list[Path]
) -> tuple[list[Reference], list[str]]:
    def attempt(row: int) -> Reference | str:
        label, path = labels[row], paths[row]
        try:
            return read_reference(base, label, path)
        except PhotoError as error:
            return f"{label.filename} ({error})"

    read = list(progress(map_photos(attempt, range(len(labels))), "Reading photos", len(labels)))
    return [each for each in read if isinstance(each, Reference)], [
        each for each in read if isinstance(each, str)
    ]


def _with_enough(references: list[Reference], notes: list[str]) -> list[Reference]:
    counts = _count_specimens(references)
    if few := [
        f"{name} ({count})" for name, count in sorted(counts.items()) if count < LEAST_REFERENCES
    ]:
        notes.append(
            f"Not taught, for having fewer than {LEAST_REFERENCES} pure specimens: {name_some(few)}."
        )
    if len(few) == len(counts):
        raise HybridwingError(
            " ".join([f"adapt needs {LEAST_REFERENCES} pure specimens of a subspecies.", *notes])
        )
    return [
        each
        for each in references
        if each.label.hybrid or counts[each.label.name] >= LEAST_REFERENCES
    ]


def adapt(table: Path, images: Path, out: Path, model: ModelSource, force: bool) -> Adaptation:
    """Write the adapted model to the folder `out`."""
    listing = list_photos([(table, images)])
    labels, paths = listing.labels, listing.paths
    with claim_model(out, [table, *paths, *model_files(model)], force) as save:
        base = load_model(model, "hybrid")
        if base.method.settings.view.sides != 2:
            raise HybridwingError(
                f"{model} sees whole photos; adapt needs a model that finds the wings"
            )
        fast = load_model(
            model, "hybrid"
        ).method  # A copy, since an optimised method can't be saved.
        fast.optimise_for_inference()
        references, unusable = _read_all(fast, labels, paths)
        unusable += [f"{name} (missing)" for name in listing.missing]
        notes = listing.notes + [f"Left out as unusable: {name_some(unusable)}."] * bool(unusable)
        references = _with_enough(references, notes)

        misnamed, odd = find_contradictions(base, references)
        contradicting = [
            f"{references[row].label.filename} looks like {name}, not {references[row].label.name}; it is left out"
            for row, name in misnamed.items()
        ]
        contradicting += [
            f"{references[row].label.filename} is unlike the other {references[row].label.name}"
            for row in odd
        ]
        references = _with_enough(
            [each for row, each in enumerate(references) if row not in misnamed], notes
        )
        adapted, counts = fit(base, references), dict(_count_specimens(references))
        notes += filter(None, [explain_no_threshold(sum(counts.values()), FALSE_ALARM_RATE)])
        save(adapted, adapted_card(counts, model_folder(model) / CARD))
    return Adaptation(out, counts, contradicting, notes)
