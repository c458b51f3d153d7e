"""The challenge's method: detached wings alone, with a forewing and a hindwing read apart."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.backbones import Backbone
from hybridwing.heads import Head
from hybridwing.method import METHODS, DetectionSettings, Method, Prediction
from hybridwing.networks.cross_likeness import CrossLikeness
from hybridwing.networks.ensemble import Ensemble
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import VIEWS, Sample, View
from hybridwing.saved.settings import added_later
from hybridwing.score_rules import Rule
from hybridwing.wings.finder import FinderSettings, WingFinder, squash
from hybridwing.wings.networks import FRAME
from hybridwing.wings.plates import Exposure, make_plates, pair_up, split_wings


@VIEWS.register("wings")
@dataclass(frozen=True, kw_only=True)
class WingsView(View):
    """A plate of each side's detached wings."""

    description = "plates of the wings alone"
    sides, channels = 2, 4
    photo_size: int = 224  # Plates are cut from the photo squashed to this size.

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size // 2, self.size

    def render(self, photo: Photo, finder: WingFinder) -> Sample:
        picture = photo.decode(round(self.decode_margin * self.photo_size))
        pixels = squash(picture, self.photo_size)
        wings = finder.find_squashed(pixels) if self.photo_size == FRAME else finder.find(picture)
        return Sample(*make_plates(pixels, pair_up(wings), self.size), wings)


@dataclass(frozen=True, kw_only=True)
class WingsSettings(DetectionSettings):
    """The wing method's shape, and every number that it was tuned with."""

    rule: Rule
    members: int
    columns: int  # How many parts of a wing, from tip to base, keep their own features.
    quality_weight: float  # How much poor wings count against being a hybrid.
    finder: FinderSettings = FinderSettings()
    exposure: Exposure = Exposure()
    # Added to each wing's quality, so that none counts for nothing.
    least_side_weight: float = 0.01
    hindwing_naming_weight: float = 0.25  # Many subspecies share a hindwing.
    # The crosses in training, their parents, and how much more evidence a parent's photo needs.
    crosses: Sequence[str] = added_later((), released=())
    cross_parents: Sequence[str] = added_later((), released=())
    parent_margin: float = added_later(1.5, released=0.0)


class _Member(nn.Module):
    def __init__(self, backbone: Backbone, head: Head, classes: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.fore, self.hind = head.build(classes), head.build(classes)

    def read(self, embeddings: Tensor) -> Tensor:
        """Those of forewing, hindwing, forewing ... -> logits [plates, (fore, hind), classes]."""
        return torch.stack([self.fore(embeddings[0::2]), self.hind(embeddings[1::2])], dim=1)


class WingNetwork(Ensemble):
    """Members that read each wing by itself."""

    def __init__(self, backbone: Backbone, settings: WingsSettings, classes: int) -> None:
        members = (
            _Member(copy.deepcopy(backbone), settings.head, classes)
            for _ in range(settings.members)
        )
        super().__init__(members, settings.exposure)
        self.columns = settings.columns

    def _wings(self, plates: Tensor) -> Tensor:
        # Each wing passes alone, so that a forewing's evidence owes nothing to the hindwing.
        return split_wings(self.exposure.even_out(plates))

    def _embed(self, backbone: Backbone, wings: Tensor) -> Tensor:
        if self.columns == 1:
            return backbone(wings)
        maps = backbone.feature_map(wings)
        return functional.adaptive_avg_pool2d(maps, (1, self.columns)).flatten(1)

    def forward(self, plates: Tensor) -> Tensor:
        """Training logits [N, sides, (fore, hind), classes]: each member takes its share of N."""
        logits = [
            member.read(self._embed(member.backbone, share.flatten(0, 2)))
            for member, share in self.share_out(self._wings(plates))
        ]
        return torch.cat(logits).unflatten(0, plates.shape[:2])

    def vote(self, plates: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean log-probabilities and joined embeddings, each [N, sides, (fore, hind), ...]."""
        wings, shape = self._wings(plates).flatten(0, 2), plates.shape[:2]
        embeddings = self.features(lambda backbone: self._embed(backbone, wings))
        pairs = zip(self.members, embeddings, strict=True)
        logs = torch.stack([member.read(own) for member, own in pairs]).log_softmax(dim=-1)
        joined = torch.cat(list(embeddings), dim=1)
        return logs.mean(dim=0).unflatten(0, shape), joined.unflatten(0, (*shape, 2))


@METHODS.register("wings")
class Wings(Method):
    """Its classes are the subspecies, and the networks add one for hybrids."""

    settings_type = WingsSettings
    settings: WingsSettings
    network: WingNetwork

    def __init__(
        self,
        settings: WingsSettings,
        classes: list[str],
        backbone: Backbone | None = None,
        finder: WingFinder | None = None,
    ) -> None:
        super().__init__(settings, classes)
        backbone = backbone or Backbone(settings.backbone)
        self.network = WingNetwork(backbone, settings, len(classes) + 1)
        self.finder = finder or WingFinder(settings.finder)
        self.likeness: CrossLikeness | None = None
        if settings.crosses:
            width = 2 * settings.members * settings.head.inputs
            self.likeness = CrossLikeness(width, len(settings.cross_parents), len(settings.crosses))

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        logits, embeddings = self.network.vote(images[:, :, :3])
        return self.from_logits(logits.cpu(), embeddings.cpu(), quality)

    def from_logits(self, logits: Tensor, embeddings: Tensor, quality: Tensor) -> Prediction:
        """Join the four wings' outputs, each [N, sides, (fore, hind), ...]."""
        settings = self.settings
        weights = quality + settings.least_side_weight
        weights = weights / weights.sum(dim=1, keepdim=True)
        # Every forewing is tried with every hindwing, and the better wings count for more.
        pairs = settings.rule.wing_evidence(logits[:, :, None, 0], logits[:, None, :, 1])
        evidence = (pairs * weights[:, :, None, 0] * weights[:, None, :, 1]).sum(dim=(1, 2))
        # Damage looks unusual too, so a photo whose best wings are poor needs more evidence.
        damage_discount = settings.quality_weight * quality.amax(dim=1).mean(dim=1).log()

        by_wing = (logits.softmax(dim=-1)[..., :-1] * weights[..., None]).sum(dim=1)
        chances = by_wing[:, 0] + settings.hindwing_naming_weight * by_wing[:, 1]
        embedding = (embeddings * weights[..., None]).sum(dim=1).flatten(1)
        return Prediction(
            evidence + damage_discount + self._parent_evidence(chances, embedding),
            chances / chances.sum(dim=1, keepdim=True),
            embedding,
            by_wing,
        )

    def _parent_evidence(self, chances: Tensor, embedding: Tensor) -> Tensor | float:
        """For photos that are named as a parent of a known cross.

        Pure parents come from the hybrid zone and score high, so they would set the threshold for
        every other subspecies. Their own hybrids can spare a margin, and have examples to be like.
        """
        if self.likeness is None:
            return 0.0
        is_parent = torch.tensor([name in self.settings.cross_parents for name in self.classes])
        evidence = self.likeness(embedding) - self.settings.parent_margin
        return is_parent[chances.argmax(dim=1)] * evidence
