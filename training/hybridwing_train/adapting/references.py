"""A user's labelled photos, and what the base makes of each."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hybridwing.atlas import Atlas
from hybridwing.colour import is_greyscale
from hybridwing.devices import Runner
from hybridwing.errors import PhotoError
from hybridwing.method import Prediction
from hybridwing.methods.taught import SIDES, Kinship
from hybridwing.parallel import map_batches
from hybridwing.photos import Photo
from hybridwing.saved import SavedModel
from hybridwing.status import StatusKind
from hybridwing.taught_networks import Eyes
from hybridwing.tensors import to_images
from hybridwing.views import Batch, Sample
from hybridwing.wings.pigments import Pigments
from hybridwing_collection.labels import Label, Listing
from hybridwing_io.progress import progress
from hybridwing_train.data.sampling import specimen_groups

MOST_PARENTS = 60  # Photos of a subspecies and view that are bred. The rest are kept as features.
SAME_PHOTO = 0.012  # A pattern this near to one that the base stores is one that it learned from.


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
    base_novelty: float  # How far its pattern is from those that the base stores.
    votes: Tensor

    @property
    def learned(self) -> bool:
        """Whether the base has learned from this photo, as far as can be told."""
        return self.base_novelty < SAME_PHOTO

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


def kinship_of(references: Sequence[Reference]) -> Kinship:
    """What they have in common with the base's subspecies."""
    return Kinship(stack(references, "base_novelty"), stack(references, "votes"))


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


class Examiner:
    """Shows photos to fast copies of a base and of the eyes."""

    def __init__(self, base: SavedModel, eyes: Eyes, device: str | None = None) -> None:
        self.base, self.eyes = copy.deepcopy(base), copy.deepcopy(eyes).make_fast()
        self.runner = Runner(self.base.method, device)

    def prepare(self, photo: Photo) -> Sample:
        """Raises PhotoError if the photo can't serve."""
        sample = self.base.method.prepare(photo)
        if photo.overview and is_greyscale(photo.overview):
            raise PhotoError(StatusKind.GREYSCALE)
        if not sample.pixels[:SIDES].any():
            raise PhotoError(StatusKind.NO_WINGS)
        return sample

    @torch.no_grad()
    def examine(self, labels: Sequence[Label], batch: Batch) -> Iterator[Reference]:
        """A reference for each label."""
        method, answers = self.base.method, self.runner.predict(batch)
        plates, quality = batch.pixels[:, :SIDES], torch.from_numpy(batch.quality[:, :SIDES])
        images = to_images(plates)
        features, patterns = self.eyes(images), Pigments().of_photos(images, quality).flatten(1)
        kinship = Kinship.of(method, answers, patterns)
        for place, label in enumerate(labels):
            answer = answers.of_photo(place)
            identity = method.identify(answer, False, self.base.atlas)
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
                float(kinship.novelty[place]),
                kinship.votes[place],
            )

    def read(self, listing: Listing) -> tuple[list[Reference], list[str]]:
        """The references in their table's order, and the photos that can't serve, with the cause."""
        labels, unusable = listing.labels, {}

        def work(rows: list[int]) -> list[tuple[int, Reference]]:
            samples = {}
            for row in rows:
                try:
                    samples[row] = self.prepare(Photo(listing.paths[row]))
                except PhotoError as error:
                    unusable[row] = f"{labels[row].filename} ({error})"
            if not samples:
                return []
            batch = Batch.of(list(samples.values()))
            return list(
                zip(samples, self.examine([labels[row] for row in samples], batch), strict=True)
            )

        # The first to be read are bred: those that a reviewer has seen, then any.
        shuffled = np.random.default_rng(0).permutation(len(labels)).tolist()
        order = sorted(shuffled, key=lambda row: not labels[row].is_reviewed)
        read, counts = {}, Counter[tuple[str, str]]()
        for row, each in progress(map_batches(work, order), "Reading photos", len(order)):
            kind = each.label.name, each.seen_label.view
            counts[kind] += 1
            read[row] = each if counts[kind] <= MOST_PARENTS else replace(each, plates=None)
        return [read[row] for row in sorted(read)], [unusable[row] for row in sorted(unusable)]
