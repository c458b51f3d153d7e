"""What `adapt` made before it bred crosses: references that are compared with each photo."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hybridwing.method import METHODS, Identity, Prediction
from hybridwing.methods.wrapper import Wrapper, WrapperSettings
from hybridwing.saved.atlas import Atlas
from hybridwing.wings.pigments import PATTERN_WIDTH, Pigments

HYBRID = -1  # In place of a class, for a reference that is a confirmed hybrid.


@dataclass(frozen=True, kw_only=True)
class AdaptedPrediction(Prediction):
    """With the base's own, and what the references make of each photo."""

    base: Prediction
    claimed: Tensor  # [N]
    within_reach: Tensor  # [N]


@dataclass(frozen=True, kw_only=True)
class AdaptedSettings(WrapperSettings):
    """The numbers that weigh the references."""

    references: int
    anchors: int
    pigments: Pigments = Pigments()
    neighbours: int = 3
    distance_weight: float = 2.0  # Evidence for each factor of e in the distance to the references.
    hybrid_weight: float = 6.0  # And for each by which a confirmed hybrid is nearer than they are.
    naming_sharpness: float = 6.0
    least_distance: float = 1e-3


@METHODS.register("adapted")
class Adapted(Wrapper):
    """The references claim the photos that resemble them; the base keeps all others."""

    settings_type = AdaptedSettings
    settings: AdaptedSettings
    patterns: Tensor  # Of the references, [references, (fore, hind), width].
    owners: Tensor  # Each reference's class, or HYBRID.
    anchors: Tensor  # The typical patterns of the base's other subspecies.
    offsets: Tensor  # By class, taken off the evidence of a claimed photo.
    base_offset: Tensor  # Taken off that of the others, so that they keep the base's threshold.
    advantage: Tensor  # The references claim a photo up to this many times as far as the anchors.
    reach: Tensor  # Within this distance of them, a photo is familiar whatever the base says.

    def __init__(self, settings: AdaptedSettings, classes: list[str]) -> None:
        super().__init__(settings, classes)
        self.register_buffer("patterns", torch.zeros(settings.references, 2, PATTERN_WIDTH))
        self.register_buffer("owners", torch.zeros(settings.references, dtype=torch.long))
        self.register_buffer("anchors", torch.zeros(settings.anchors, 2 * PATTERN_WIDTH))
        self.register_buffer("offsets", torch.zeros(len(classes)))
        for name in ("base_offset", "advantage", "reach"):
            self.register_buffer(name, torch.zeros(()))

    def class_distances(self, distances: Tensor) -> Tensor:
        """[..., references] -> [..., classes]: the mean over each class's nearest; infinite if it has none."""
        means = torch.full((*distances.shape[:-1], len(self.classes)), torch.inf)
        for owner in self.owners[self.owners != HYBRID].unique():
            own = distances[..., self.owners == owner]
            means[..., owner] = own.topk(self.settings.neighbours, largest=False).values.mean(
                dim=-1
            )
        return means.clamp(min=self.settings.least_distance)

    def added_evidence(self, distances: Tensor) -> Tensor:
        """What [N, references] distances add to the base's evidence, before the offsets."""
        settings, is_hybrid = self.settings, self.owners == HYBRID
        evidence = settings.distance_weight * self.class_distances(distances).amin(dim=1).log()
        if is_hybrid.any():
            pure, hybrid = (
                distances[:, rows].amin(dim=1).clamp(min=settings.least_distance)
                for rows in (~is_hybrid, is_hybrid)
            )
            evidence += settings.hybrid_weight * (pure / hybrid).log().clamp(min=0)
        return evidence

    def remoteness(self, patterns: Tensor, distances: Tensor) -> Tensor:
        """How many times as far from the references as from the anchors each of [N, width] patterns is."""
        others = (
            torch.cdist(patterns, self.anchors).amin(dim=1) if len(self.anchors) else self.reach
        )
        return self.class_distances(distances).amin(dim=1) / others

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        base = self.base(images, quality, pinned)
        patterns = self.settings.pigments.of_photos(images, quality)
        by_wing = torch.cdist(patterns.transpose(0, 1), self.patterns.transpose(0, 1)).transpose(
            0, 1
        )
        distances = by_wing.norm(dim=1)
        nearest, named = self.class_distances(distances).min(dim=1)
        claimed = self.remoteness(patterns.flatten(1), distances) < self.advantage

        own = torch.cat([by_wing, distances[:, None]], dim=1)
        chances = (-self.settings.naming_sharpness * self.class_distances(own).log()).softmax(
            dim=-1
        )
        kept = torch.zeros_like(chances)
        places = [self.classes.index(name) for name in self.base.classes]
        kept[..., places] = torch.cat([base.wing_probabilities, base.probabilities[:, None]], dim=1)
        chances = torch.where(claimed[:, None, None], chances, kept)

        change = torch.where(
            claimed, self.added_evidence(distances) - self.offsets[named], -self.base_offset
        )
        return AdaptedPrediction(
            base.evidence + change,
            chances[:, 2],
            base.embedding,
            chances[:, :2],
            base=base,
            claimed=claimed,
            within_reach=nearest < self.reach,
        )

    def identify(self, prediction: Prediction, flagged: bool, atlas: Atlas) -> Identity:
        assert isinstance(prediction, AdaptedPrediction)
        base = self.base.identify(prediction.base, flagged, atlas)
        if not prediction.claimed or (base.unfamiliar and not prediction.within_reach):
            return base
        first, *others = (name for name, chance in self.rank(prediction).items() if chance > 0)
        return Identity(first, next(iter(others), ""), base.view, is_taught=True)
