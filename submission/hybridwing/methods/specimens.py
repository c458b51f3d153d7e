"""The method for collections: either mount, either side, and many subspecies with their mimics."""

import copy
import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.backbones import Backbone
from hybridwing.heads import BatchNormLinearHead
from hybridwing.method import METHODS, DetectionSettings, Identity, Method, Prediction
from hybridwing.networks.ensemble import Ensemble
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.settings import added_later
from hybridwing.wings.pigments import PATTERN_WIDTH, Pigments
from hybridwing.wings.plates import COLUMNS, Exposure
from hybridwing.wings.specimen_finder import SpecimenFinder, SpecimenFinderSettings

PATTERN_LEVELS = 255 * (2 * PATTERN_WIDTH) ** 0.5  # Patterns are stored as bytes.


@dataclass(frozen=True, kw_only=True)
class SpecimensSettings(DetectionSettings):
    """The method's shape, and every number that it was tuned with. `head` reads one wing."""

    view: SpecimenView
    members: int
    hidden: int
    references: int  # How many training patterns it keeps.
    quality_weight: float  # How much poor wings count against being a hybrid.
    finder: SpecimenFinderSettings = SpecimenFinderSettings()
    exposure: Exposure = Exposure()
    pigments: Pigments = Pigments()
    least_parent_chance: float = 0.15
    # Novelty is the distance to the nearest training pattern. Its log gains each weight, and loses
    # each allowance, times one of `Signs`.
    stranger_weight: float = added_later(0.125, released=0.0)  # With 0, there is no such logit.
    doubt_weight: float = added_later(0.5, released=0.0)
    hybrid_allowance: float = added_later(0.03, released=0.0)
    damage_allowance: float = added_later(1.0, released=0.0)
    underside_allowance: float = added_later(0.3, released=0.0)
    # By mount, detached first. One that training lacked is somewhat new in every photo.
    mount_allowances: tuple[float, float] = added_later((0.0, 0.0), released=(0.0, 0.0))
    underside_weight: float = added_later(0.25, released=1.0)  # Beside an upper side.
    # The last so many training patterns are hybrids'. Evidence gains the weight for each factor
    # of e by which the nearest few of them are nearer than the nearest few others.
    hybrid_references: int = added_later(0, released=0)
    nearness_weight: float = added_later(0.0, released=0.0)
    # Most crosses are not among them, so being far from them counts only up to this log ratio.
    most_farness: float = added_later(0.5, released=0.0)
    neighbours: int = added_later(2, released=2)
    nearest_distance: float = added_later(0.01, released=0.01)  # Any nearer counts as this.

    def sign_weights(self) -> Tensor:
        """In the order of `Signs`."""
        allowances = self.hybrid_allowance, self.damage_allowance, self.underside_allowance
        return torch.tensor([self.stranger_weight, self.doubt_weight, *(-a for a in allowances)])


class Signs(NamedTuple):
    """Two signs of another species, and three other causes of a new pattern. Each is [N]."""

    stranger: Tensor  # The networks' log-odds of another species.
    doubt: Tensor  # Minus the log of the two likeliest names' probability.
    hybrid: Tensor  # Their log-odds of a hybrid.
    damage: Tensor  # Minus the log of the wings' quality.
    underside: Tensor  # The share of the sides that are seen from below.


class Logits(NamedTuple):
    """The parts of a member's output."""

    subspecies: Tensor  # [..., (forewing, hindwing, both), classes]
    hybrid: Tensor
    ventral: Tensor
    stranger: Tensor  # Of another species; 0 from networks that were shown none.

    @classmethod
    def split(cls, logits: Tensor, classes: int) -> "Logits":
        """Take apart what `Member.read` put together."""
        hybrid, ventral, *stranger = logits[..., 3 * classes :].unbind(-1)
        names = logits[..., : 3 * classes].unflatten(-1, (3, classes))
        return cls(names, hybrid, ventral, stranger[0] if stranger else torch.zeros_like(hybrid))


@dataclass(frozen=True, kw_only=True)
class SpecimenPrediction(Prediction):
    """With what `unfamiliar` was decided from."""

    strangeness: Tensor  # [N] the factor by which the pattern's distance was multiplied.
    signs: Tensor  # [N, 5] `Signs`, from which that came.


def pool_wings(maps: Tensor) -> Tensor:
    """[N, D, h, w] -> the forewing's features and then the hindwing's, [N, 2 * D * COLUMNS]."""
    return functional.adaptive_avg_pool2d(maps, (2, COLUMNS)).transpose(1, 2).flatten(1)


def _likeliest_two_together(chances: Tensor) -> Tensor:
    """Two, since a hybrid's parents or a pair of mimics rightly share the probability."""
    return chances.sort(dim=1).values[:, -2:].sum(dim=1)


class Member(nn.Module):
    """A backbone, a head for each wing, and `both` then `out` for the two together."""

    def __init__(self, backbone: Backbone, settings: SpecimensSettings, classes: int) -> None:
        super().__init__()
        head = settings.head
        assert isinstance(head, BatchNormLinearHead)
        self.backbone = backbone
        self.fore, self.hind = head.build(classes), head.build(classes)
        self.both = nn.Sequential(
            BatchNormLinearHead(2 * head.inputs, head.dropout).build(settings.hidden),
            nn.BatchNorm1d(settings.hidden),
            nn.ReLU(),
        )
        self.out = nn.Linear(settings.hidden, classes + 2 + bool(settings.stranger_weight))

    def forward(self, plates: Tensor) -> tuple[Tensor, Tensor]:
        """Evened-out plates [N, 3, H, W] -> as `read`."""
        return self.read(pool_wings(self.backbone.feature_map(plates)))

    def read(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The backbone's pooled features -> what `Logits.split` takes apart, and embeddings."""
        (fore, hind), embedding = features.chunk(2, dim=1), self.both(features)
        return torch.cat([self.fore(fore), self.hind(hind), self.out(embedding)], dim=1), embedding


class SpecimenNetwork(Ensemble):
    """The members, and what calibration found."""

    references: Tensor  # The training patterns, under the name that saved models have for them.
    novelty_limit: Tensor
    setting_offsets: Tensor
    subspecies_offsets: Tensor

    def __init__(self, backbone: Backbone, settings: SpecimensSettings, classes: int) -> None:
        members = (
            Member(copy.deepcopy(backbone), settings, classes) for _ in range(settings.members)
        )
        super().__init__(members, settings.exposure)
        shape = (settings.references, 2 * PATTERN_WIDTH)
        self.register_buffer("references", torch.zeros(shape, dtype=torch.uint8))
        self.register_buffer("novelty_limit", torch.ones(()))
        # Taken off the evidence, so that one threshold holds for every kind of photo.
        self.register_buffer("setting_offsets", torch.zeros(2, 2))  # [pinned, seen from below]
        # Training leaves these at 0. Models saved by version 0.3 or earlier have their own.
        self.register_buffer("subspecies_offsets", torch.zeros(2, classes))  # [pinned, class]

    def forward(self, plates: Tensor) -> Tensor:
        """Training logits for [N, 1, 3, H, W] plates: each member takes its share of N."""
        shares = self.share_out(self.exposure.even_out(plates)[:, 0])
        return torch.cat([member(share)[0] for member, share in shares])

    def pooled_features(self, plates: Tensor) -> list[Tensor]:
        """[N, sides, 3, H, W] -> what each member's `read` takes, [N * sides, width]."""
        even = self.exposure.even_out(plates).flatten(0, 1)
        return [
            pool_wings(maps) for maps in self.features(lambda backbone: backbone.feature_map(even))
        ]

    def each_member(self, plates: Tensor, only: int | None = None) -> tuple[Tensor, Tensor]:
        """Logits and embeddings, each [members, N, sides, ...]."""
        if only is None:
            pairs = zip(self.members, self.pooled_features(plates), strict=True)
            outputs = [member.read(own) for member, own in pairs]
        else:
            outputs = [self.members[only](self.exposure.even_out(plates).flatten(0, 1))]
        logits, embeddings = (
            torch.stack(part).unflatten(1, plates.shape[:2]) for part in zip(*outputs, strict=True)
        )
        return logits.cpu(), embeddings.cpu()


@METHODS.register("specimens")
class Specimens(Method):
    """Networks that see both wings say hybrid or not; stored patterns say whether to trust them."""

    settings_type = SpecimensSettings
    settings: SpecimensSettings
    network: SpecimenNetwork

    def __init__(
        self,
        settings: SpecimensSettings,
        classes: list[str],
        backbone: Backbone | None = None,
        finder: SpecimenFinder | None = None,
    ) -> None:
        super().__init__(settings, classes)
        backbone = backbone or Backbone(settings.backbone)
        self.network = SpecimenNetwork(backbone, settings, len(classes))
        self.finder = finder or SpecimenFinder(settings.finder)

    def forward(
        self, images: Tensor, quality: Tensor, pinned: Tensor, member: int | None = None
    ) -> SpecimenPrediction:
        """With `member`, that network alone gives the evidence: for photos that it did not learn from."""
        settings, network = self.settings, self.network
        each, embeddings = network.each_member(images[:, :, :3], member)
        logits = Logits.split(each.mean(dim=0), len(self.classes))
        ventral = logits.ventral > 0
        if not settings.view.mixed_views:
            together = (logits.ventral * self.side_weights(quality)).sum(dim=1, keepdim=True)
            ventral = (together > 0).expand_as(ventral)
        weights = self.side_weights(quality, ventral)
        chances = (logits.subspecies * weights[..., None, None]).sum(dim=1).softmax(dim=-1)

        mount = pinned.long()
        by_side = logits.hybrid - network.setting_offsets.cpu()[mount[:, None], ventral.long()]
        # Damage looks unusual too, so a photo whose best wings are poor needs more evidence.
        damage = quality.amax(dim=1).mean(dim=1).log()
        evidence = (by_side * weights).sum(dim=1) + settings.quality_weight * damage
        evidence = evidence - (chances[:, 2] * network.subspecies_offsets.cpu()[mount]).sum(dim=1)

        signs = torch.column_stack(
            Signs(
                stranger=(logits.stranger * weights).sum(dim=1),
                doubt=-_likeliest_two_together(chances[:, 2]).log(),
                hybrid=(logits.hybrid * weights).sum(dim=1),
                damage=-quality.mean(dim=(1, 2)).log(),
                underside=ventral.float().mean(dim=1),
            )
        )
        allowance = torch.tensor(settings.mount_allowances)[mount]
        strangeness = torch.exp((signs * settings.sign_weights()).sum(dim=1) - allowance)
        patterns = settings.pigments.of_photos(images, self._trusted(quality, ventral))
        distances = self._distances(patterns.flatten(1))
        if member is None:
            evidence = evidence + self.nearness(distances)
        return SpecimenPrediction(
            evidence.double(),
            chances[:, 2],
            (embeddings * weights[..., None]).sum(dim=2).movedim(0, 1).flatten(1),
            chances[:, :2],
            ventral,
            distances.amin(dim=1) * strangeness > network.novelty_limit.cpu(),
            strangeness=strangeness,
            signs=signs,
        )

    def _trusted(self, quality: Tensor, ventral: Tensor) -> Tensor:
        """Undersides show less of the pattern, and few detached ones were there to learn from."""
        return quality * torch.where(ventral, self.settings.underside_weight, 1)[..., None]

    def side_weights(self, quality: Tensor, ventral: Tensor | None = None) -> Tensor:
        """[N, sides]: each plate's share of the photo's answer."""
        sides = (quality if ventral is None else self._trusted(quality, ventral)).amin(dim=2)
        return sides / sides.sum(dim=1, keepdim=True)

    def novelty(self, patterns: Tensor) -> Tensor:
        """How far each of [N, width] patterns lies from the nearest that the model learned from."""
        return self._distances(patterns).amin(dim=1)

    def hybrid_novelty(self, patterns: Tensor) -> Tensor:
        """As `novelty` where the nearest is a hybrid's, and otherwise infinite."""
        distances, nearest = self._distances(patterns).min(dim=1)
        others = self.settings.references - self.settings.hybrid_references
        return distances.masked_fill(nearest < others, torch.inf)

    def _distances(self, patterns: Tensor) -> Tensor:
        stored, lengths = self._training_patterns
        squares = lengths - 2 * patterns @ stored.T + patterns.square().sum(dim=1, keepdim=True)
        return squares.clamp(min=0).sqrt()

    def nearness(self, distances: Tensor) -> Tensor:
        """The evidence in [N, training patterns] distances. It errs in other ways than the networks do."""
        settings = self.settings
        if not settings.nearness_weight:
            return torch.zeros(len(distances))
        others = settings.references - settings.hybrid_references
        pure, hybrid = (
            some.topk(settings.neighbours, largest=False).values.mean(dim=1).log()
            for some in distances.clamp(settings.nearest_distance, 1).tensor_split([others], dim=1)
        )
        return settings.nearness_weight * (pure - hybrid).clamp(min=-settings.most_farness)

    def keep_patterns(self, patterns: Tensor, novelty_limit: float) -> None:
        """Store the training patterns, and how far from them a photo may lie."""
        self.network.references.copy_((patterns * PATTERN_LEVELS).round().clamp(0, 255))
        self.network.novelty_limit.fill_(novelty_limit)
        vars(self).pop("_training_patterns", None)

    @functools.cached_property
    def _training_patterns(self) -> tuple[Tensor, Tensor]:
        """Unpacked once, with their squared lengths: doing so for each photo took longer than the search."""
        stored = self.network.references.cpu() / PATTERN_LEVELS
        return stored, stored.square().sum(dim=1)

    def identify(self, prediction: Prediction, flagged: bool, atlas: Atlas) -> Identity:
        assert prediction.ventral is not None
        view = ("dorsal", "both", "ventral")[int(prediction.ventral.sum())]
        if prediction.unfamiliar:
            return Identity(view=view, unfamiliar=True)
        least = self.settings.least_parent_chance
        return Identity(*likeliest_two(self.rank(prediction), flagged, atlas, least), view)


def likeliest_two(
    ranked: dict[str, float], flagged: bool, atlas: Atlas, least_parent_chance: float
) -> tuple[str, str]:
    """A flagged photo's second is a parent: of the same species, unlike the first, and well supported."""
    first, *others = ranked
    if flagged:
        others = [
            name
            for name in others
            if atlas.species.get(name) == atlas.species.get(first)
            and name not in atlas.look_alikes(first)
            and ranked[name] >= least_parent_chance
        ]
    return first, next(iter(others), "")
