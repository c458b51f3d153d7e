"""The method for collections: either mount, either side, and many subspecies with their mimics."""

import copy
import functools
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.atlas import Atlas
from hybridwing.backbones import Backbone
from hybridwing.ensemble import Ensemble
from hybridwing.heads import BatchNormLinearHead
from hybridwing.method import METHODS, DetectionSettings, Identity, Method, Prediction
from hybridwing.photos import Photo
from hybridwing.tensors import to_images
from hybridwing.views import VIEWS, Sample, View
from hybridwing.wings.pigments import PATTERN_WIDTH, Pigments
from hybridwing.wings.plates import COLUMNS, Exposure, make_plates
from hybridwing.wings.specimen_finder import SpecimenFinder, SpecimenFinderSettings

PATTERN_LEVELS = 255 * (2 * PATTERN_WIDTH) ** 0.5  # References are stored as bytes.


@VIEWS.register("specimen")
@dataclass(frozen=True, kw_only=True)
class SpecimenView(View):
    """A plate of each side's wings, whichever way the specimen is mounted."""

    description = "plates of a detached or pinned specimen's wings"
    sides, channels = 2, 4
    decode_margin: float = 1.2

    def render(self, photo: Photo, finder: SpecimenFinder) -> Sample:
        specimen = finder.locate(photo)
        scale = self.decode_margin * self.size / specimen.wing_length
        width, height = (max(round(side * scale), 1) for side in specimen.picture.size)
        picture = to_images(specimen.picture.resize((width, height), Image.Resampling.BICUBIC))
        plates, quality = make_plates(picture, specimen.wings, self.size)
        return Sample(plates, quality, specimen.wings, specimen.mount)


@dataclass(frozen=True, kw_only=True)
class SpecimensSettings(DetectionSettings):
    """The method's shape, and every number that it was tuned with. `head` reads one wing."""

    members: int
    hidden: int
    references: int  # How many training patterns it keeps.
    quality_weight: float  # How much poor wings count against being a hybrid.
    finder: SpecimenFinderSettings = SpecimenFinderSettings()
    exposure: Exposure = Exposure()
    pigments: Pigments = Pigments()
    least_parent_chance: float = 0.15


class _Member(nn.Module):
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
        self.out = nn.Linear(settings.hidden, classes + 2)

    def forward(self, plates: Tensor) -> tuple[Tensor, Tensor]:
        """[N, 3, H, W] -> the logits that `split_logits` takes apart, and embeddings."""
        return self.read(self.backbone.feature_map(plates))

    def read(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        fore, hind = (
            part.flatten(1) for part in functional.adaptive_avg_pool2d(maps, (2, COLUMNS)).unbind(2)
        )
        embedding = self.both(torch.cat([fore, hind], dim=1))
        return torch.cat([self.fore(fore), self.hind(hind), self.out(embedding)], dim=1), embedding


def split_logits(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Subspecies [..., (forewing, hindwing, both), classes]; hybrid [...]; seen from below [...]."""
    return logits[..., :-2].unflatten(-1, (3, -1)), logits[..., -2], logits[..., -1]


class SpecimenNetwork(Ensemble):
    """The members, and what calibration found."""

    references: Tensor
    novelty_limit: Tensor
    setting_offsets: Tensor
    subspecies_offsets: Tensor

    def __init__(self, backbone: Backbone, settings: SpecimensSettings, classes: int) -> None:
        members = (
            _Member(copy.deepcopy(backbone), settings, classes) for _ in range(settings.members)
        )
        super().__init__(members, settings.exposure)
        shape = (settings.references, 2 * PATTERN_WIDTH)
        self.register_buffer("references", torch.zeros(shape, dtype=torch.uint8))
        self.register_buffer("novelty_limit", torch.ones(()))
        # Taken off the evidence, so that one threshold holds for every kind of photo.
        self.register_buffer("setting_offsets", torch.zeros(2, 2))  # [pinned, seen from below]
        self.register_buffer("subspecies_offsets", torch.zeros(2, classes))  # [pinned, class]

    def forward(self, plates: Tensor) -> Tensor:
        """Training logits for [N, 1, 3, H, W] plates: each member takes its share of N."""
        shares = self.share_out(self.exposure.even_out(plates)[:, 0])
        return torch.cat([member(share)[0] for member, share in shares])

    def each_member(self, plates: Tensor, only: int | None = None) -> tuple[Tensor, Tensor]:
        """Logits and embeddings, each [members, N, sides, ...]."""
        even = self.exposure.even_out(plates).flatten(0, 1)
        if only is None:
            maps = self.features(lambda backbone: backbone.feature_map(even))
            outputs = [member.read(own) for member, own in zip(self.members, maps, strict=True)]
        else:
            outputs = [self.members[only](even)]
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
    ) -> Prediction:
        """With `member`, that one alone answers: for photos that it did not learn from."""
        settings, network = self.settings, self.network
        logits, embeddings = network.each_member(images[:, :, :3], member)
        sides = quality.amin(dim=2)
        weights = (sides / sides.sum(dim=1, keepdim=True))[..., None]
        subspecies, hybrid, from_below = split_logits((logits.mean(dim=0) * weights).sum(dim=1))
        chances, ventral = subspecies.softmax(dim=-1), from_below > 0

        # Damage looks unusual too, so a photo whose best wings are poor needs more evidence.
        evidence = hybrid + settings.quality_weight * quality.amax(dim=1).mean(dim=1).log()
        evidence = evidence - network.setting_offsets.cpu()[pinned.long(), ventral.long()]
        evidence = evidence - (chances[:, 2] * network.subspecies_offsets.cpu()[pinned.long()]).sum(
            dim=1
        )
        novelty = self.novelty(settings.pigments.of_photos(images, quality).flatten(1))
        embedding = (embeddings * weights).sum(dim=2).movedim(0, 1).flatten(1)
        unfamiliar = novelty > network.novelty_limit.cpu()
        return Prediction(
            evidence.double(), chances[:, 2], embedding, chances[:, :2], ventral, unfamiliar
        )

    def novelty(self, patterns: Tensor) -> Tensor:
        """How far each of [N, width] patterns lies from the nearest that the model learned from."""
        references, lengths = self._references
        squares = (lengths - 2 * patterns @ references.T).amin(dim=1) + patterns.square().sum(dim=1)
        return squares.clamp(min=0).sqrt()

    def keep_references(self, patterns: Tensor, novelty_limit: float) -> None:
        """Store the training patterns, and how far from them a photo may lie."""
        self.network.references.copy_((patterns * PATTERN_LEVELS).round().clamp(0, 255))
        self.network.novelty_limit.fill_(novelty_limit)
        vars(self).pop("_references", None)

    @functools.cached_property
    def _references(self) -> tuple[Tensor, Tensor]:
        """Unpacked once, with their squared lengths: doing so for each photo took longer than the search."""
        references = self.network.references.cpu() / PATTERN_LEVELS
        return references, references.square().sum(dim=1)

    def identify(self, prediction: Prediction, flagged: bool, atlas: Atlas) -> Identity:
        view = "ventral" if prediction.ventral else "dorsal"
        if prediction.unfamiliar:
            return Identity(view=view, unfamiliar=True)
        ranked = self.rank(prediction)
        first, *others = ranked
        if flagged:
            # A second parent is of the same species, looks different, and is well supported.
            others = [
                name
                for name in others
                if atlas.species.get(name) == atlas.species.get(first)
                and name not in atlas.look_alikes(first)
                and ranked[name] >= self.settings.least_parent_chance
            ]
        return Identity(first, next(iter(others), ""), view)
