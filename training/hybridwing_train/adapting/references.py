"""A user's labelled photos, and what the base makes of each."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hybridwing.detector import Detector, Trace
from hybridwing.method import Prediction
from hybridwing.methods.adapter import SIDES, photo_patterns
from hybridwing.methods.specimens import Specimens
from hybridwing.methods.wrapper import distance_to_learned, innermost
from hybridwing.networks.plate_features import PlateFeatures
from hybridwing.photos.views import Batch
from hybridwing.runtime.parallel import map_batches
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.models import SavedModel
from hybridwing.status import OK, UNFAMILIAR, StatusKind
from hybridwing.tensors import to_images
from hybridwing.wings.pigments import Pigments
from hybridwing_collection.labels import Label, Listing
from hybridwing_io.progress import progress
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.data.sampling import specimen_groups

MOST_PARENTS = 60  # Photos of a subspecies and view that are bred. The rest are kept as features.
SAME_PHOTO = 0.012  # A pattern this near to one that the base stores is one that it learned from.
JUST_LIKE = 0.07  # A subspecies that is new to the base lies further from all that it stores.
PLAINLY = 2.0  # Over the threshold, in evidence. Another camera's false alarms are nearer to it.


@dataclass(frozen=True)
class Reference:
    """One photo."""

    label: Label
    plates: np.ndarray | None  # uint8 [sides, H, W, RGBA], if it is to be bred.
    quality: Tensor  # [sides, (fore, hind)]
    pinned: bool
    digest: str
    features: Tensor  # [sides, D]
    pattern: Tensor
    # The base's answers.
    evidence: float
    probabilities: Tensor
    ventral: Tensor  # [sides]; all false from a base that can't tell.
    unfamiliar: bool
    learned: bool  # Whether the base has learned from this very photo, as far as can be told.
    known_hybrid: bool  # Whether it plainly flags it, and has learned a hybrid just like it.

    @property
    def from_below(self) -> np.ndarray:
        """[sides]. A table that gives no view reads as dorsal, so the base has its say too."""
        seen = self.ventral.numpy()
        return seen if seen.any() else seen | (self.label.view == "ventral")

    @property
    def seen_label(self) -> Label:
        """With the view that the photo shows."""
        return replace(self.label, view="ventral" if self.from_below.all() else "dorsal")


def stack(references: Sequence[Reference], field: str) -> Tensor:
    """One field of them all."""
    return torch.stack([torch.as_tensor(getattr(each, field)) for each in references])


def base_answers(references: Sequence[Reference]) -> Prediction:
    """As much of the base's prediction as a verdict needs."""
    chances = stack(references, "probabilities")
    return Prediction(
        stack(references, "evidence").double(),
        chances,
        torch.zeros(len(references), 0),
        chances[:, None].expand(-1, 2, -1),
        stack(references, "ventral"),
        stack(references, "unfamiliar"),
    )


def specimens_of(references: Sequence[Reference]) -> np.ndarray:
    """For each, the first that shows the same butterfly."""
    return specimen_groups(
        [each.label for each in references], [each.digest for each in references]
    )


def count_pure(references: Sequence[Reference]) -> dict[str, int]:
    """The pure specimens of each subspecies."""
    pure = [each for each in references if not each.label.hybrid]
    firsts = np.unique(specimens_of(pure)).tolist() if pure else []
    return dict(sorted(Counter(pure[row].label.name for row in firsts).items()))


def typical_patterns(atlas: Atlas) -> dict[tuple[str, str], Tensor]:
    """By subspecies and view."""
    return {
        key: Pigments().of_plates(to_images(plate[None])).flatten()
        for key, plate in atlas.typical.items()
    }


def _unusable(trace: Trace) -> str:
    """Why a photo can't serve; empty if it can. An unfamiliar one is what `adapt` is for."""
    if trace.verdict.status not in (OK, UNFAMILIAR):
        return trace.verdict.status
    assert trace.sample is not None
    return "" if trace.sample.pixels[:SIDES].any() else StatusKind.NO_WINGS.value


class ReferenceReader:
    """Screens photos as `predict` does, with fast copies of a base and of the extractor."""

    def __init__(
        self, base: SavedModel, extractor: PlateFeatures, device: str | None = None
    ) -> None:
        self.detector = Detector(copy.deepcopy(base), device=device)
        self.extractor = copy.deepcopy(extractor).make_fast()

    @torch.no_grad()
    def describe(
        self, labels: Sequence[Label], batch: Batch, answers: Sequence[Prediction]
    ) -> Iterator[Reference]:
        """A reference for each label, given the base's answer for each photo."""
        method, threshold = self.detector.method, base_scale(self.detector.model)[0]
        trained = innermost(method)
        plates, quality = batch.pixels[:, :SIDES], torch.from_numpy(batch.quality[:, :SIDES])
        features = self.extractor(to_images(plates))
        patterns = photo_patterns(features, quality)
        is_like_hybrid = torch.zeros(len(labels), dtype=torch.bool)
        if isinstance(trained, Specimens):
            is_like_hybrid = trained.hybrid_novelty(patterns) < JUST_LIKE
        is_learned = distance_to_learned(method, patterns) < SAME_PHOTO
        for place, (label, answer) in enumerate(zip(labels, answers, strict=True)):
            identity = method.identify(answer, False, self.detector.model.atlas)
            ventral = (
                torch.zeros(2, dtype=torch.bool) if answer.ventral is None else answer.ventral[0]
            )
            yield Reference(
                label,
                plates[place].copy(),
                quality[place],
                bool(batch.pinned[place]),
                hashlib.sha256(plates[place].tobytes()).hexdigest(),
                features[place].half(),
                patterns[place],
                float(answer.evidence),
                answer.probabilities[0],
                ventral,
                identity.unfamiliar,
                bool(is_learned[place]),
                bool(is_like_hybrid[place] and answer.evidence > threshold + PLAINLY),
            )

    def read(self, listing: Listing) -> tuple[list[Reference], list[str]]:
        """The references in their table's order, and the photos that can't serve, with the cause."""
        labels, unusable = listing.labels, {}

        def work(rows: list[int]) -> list[tuple[int, Reference]]:
            traces = self.detector.trace_batch([listing.paths[row] for row in rows])
            usable, samples, answers = [], [], []
            for row, trace in zip(rows, traces, strict=True):
                if cause := _unusable(trace):
                    unusable[row] = f"{labels[row].filename} ({cause})"
                elif trace.sample and trace.prediction:
                    usable.append(row)
                    samples.append(trace.sample)
                    answers.append(trace.prediction)
            if not usable:
                return []
            described = self.describe([labels[row] for row in usable], Batch.of(samples), answers)
            return list(zip(usable, described, strict=True))

        # The first to be read are bred: those that a reviewer has seen, then any.
        shuffled = np.random.default_rng(0).permutation(len(labels)).tolist()
        order = sorted(shuffled, key=lambda row: not labels[row].is_reviewed)
        read, counts = {}, Counter[tuple[str, str]]()
        for row, each in progress(map_batches(work, order), "Reading photos", len(order)):
            kind = each.label.name, each.seen_label.view
            counts[kind] += 1
            read[row] = each if counts[kind] <= MOST_PARENTS else replace(each, plates=None)
        return [read[row] for row in sorted(read)], [unusable[row] for row in sorted(unusable)]
