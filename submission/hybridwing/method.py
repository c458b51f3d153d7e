"""What every method has: typed settings, a way to prepare a photo, and a tensor-only `forward`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hybridwing.backbones import Backbone, BackboneSpec
from hybridwing.errors import HybridwingError
from hybridwing.heads import Head
from hybridwing.networks.ensemble import Ensemble
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch, Sample, View
from hybridwing.plugins.registry import Registry
from hybridwing.runtime.speedups import fold_batch_norm, round_alike_in_any_batch
from hybridwing.saved.atlas import Atlas
from hybridwing.score_rules import ScoreScale
from hybridwing.tensors import to_images
from hybridwing.wings.specimen_finder import SpecimenFinder

METHODS: Registry["Method"] = Registry("method", "hybridwing.methods")


@dataclass(frozen=True)
class Prediction:
    """What a method makes of a batch of photos, on the CPU. What it can't tell is None."""

    evidence: Tensor  # [N] log-odds of a hybrid; for a species classifier, [N, species] logits.
    probabilities: Tensor  # [N, classes]
    embedding: Tensor  # [N, D]
    wing_probabilities: Tensor | None = None  # [N, (fore, hind), classes]
    ventral: Tensor | None = None  # [N, sides] whether each is seen from below.
    unfamiliar: Tensor | None = None  # [N] whether its pattern is unlike all that were learned.

    def of_photo(self, place: int) -> "Prediction":
        """One photo's part, as a batch of one."""
        parts: dict[str, Any] = {
            name: value.of_photo(place) if isinstance(value, Prediction) else value[place, None]
            for name, value in vars(self).items()
            if value is not None
        }
        return replace(self, **parts)

    def among(self, allowed: Tensor) -> "Prediction":
        """With all the probability given to the classes that a [classes] mask allows."""

        def narrowed(chances: Tensor) -> Tensor:
            kept = (chances + torch.finfo(chances.dtype).tiny) * allowed
            return kept / kept.sum(dim=-1, keepdim=True) * chances.sum(dim=-1, keepdim=True)

        by_wing = None if self.wing_probabilities is None else narrowed(self.wing_probabilities)
        return replace(self, probabilities=narrowed(self.probabilities), wing_probabilities=by_wing)


class Identity(NamedTuple):
    """What a method takes a photo's butterfly for. An unfamiliar one has no names."""

    subspecies: str = ""
    second_subspecies: str = ""
    view: str = ""  # "dorsal", "ventral", or "both" if one pair of wings is turned over.
    unfamiliar: bool = False
    is_taught: bool = False  # Whether what `adapt` taught set its score.


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    """Everything but the weights that decides a method's output. It is saved with the model."""

    backbone: BackboneSpec
    head: Head
    view: View


@dataclass(frozen=True, kw_only=True)
class DetectionSettings(MethodSettings):
    """The settings of a method that finds hybrids."""

    scale: ScoreScale = ScoreScale()


class Method(nn.Module):
    """The one path from a photo to a prediction: validation, `predict` and the zip all take it."""

    name: ClassVar[str]
    task: ClassVar[str] = "hybrid"
    settings_type: ClassVar[type[MethodSettings]]
    network: nn.Module

    def __init__(self, settings: Any, classes: list[str]) -> None:
        super().__init__()
        self.settings, self.classes = settings, classes
        # A model carries its own finder, so that a better one in a later release cannot change it.
        self.finder: Any = None

    @property
    def device(self) -> torch.device:
        """Where the network is."""
        return next(self.network.parameters()).device

    def prepare(self, photo: Photo) -> Sample:
        """What the network is shown of a photo. Raises PhotoError."""
        return self.settings.view.render(photo, self.finder)

    def look_ahead(self, photos: Sequence[Photo]) -> None:
        """Do for several photos at once whatever then makes their `prepare` quicker."""
        if isinstance(self.finder, SpecimenFinder):
            self.finder.locate_ahead(photos)

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        """A Batch's arrays as tensors. The images are [N, sides, channels, H, W] in 0..1."""
        raise NotImplementedError

    def from_embedding(self, embedding: Tensor) -> Prediction:
        """The rest of `forward`, for a method whose backbone can be frozen and run once."""
        raise NotImplementedError

    def to_tensors(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments of `forward`."""
        quality, pinned = torch.from_numpy(batch.quality), torch.from_numpy(batch.pinned)
        return to_images(batch.pixels, self.device), quality, pinned

    @torch.inference_mode()
    def predict(self, batch: Batch) -> Prediction:
        """`forward`, with no gradients."""
        prediction = self(*self.to_tensors(batch))
        if not prediction.evidence.isfinite().all():
            raise HybridwingError(
                "the model's evidence for a photo is NaN or infinite; if it has a plug-in, "
                "look there for a log of zero or a division by it"
            )
        return prediction

    def rank(self, prediction: Prediction) -> dict[str, float]:
        """The first photo's probabilities by class, likeliest first."""
        chances = prediction.probabilities[0].numpy()
        order = np.argsort(-chances)
        names = (self.classes[index] for index in order.tolist())
        return dict(zip(names, chances[order].tolist(), strict=True))

    def identify(self, prediction: Prediction, flagged: bool, atlas: Atlas) -> Identity:
        """Name the first photo's butterfly: by default, its two likeliest classes."""
        first, second = [*self.rank(prediction), "", ""][:2]
        return Identity(first, second)

    def score_every_photo(self) -> None:
        """Drop any refusal that the method can do without, where a score always beats none."""

    def optimise_for_inference(self) -> None:
        """Make the method fast. It can't be saved afterwards."""
        fold_batch_norm(self.eval())
        self.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if isinstance(self.network, Ensemble):
            self.network.join()
        if isinstance(self.finder, SpecimenFinder):  # A last bit can move a plate's grey level.
            round_alike_in_any_batch(self.finder.segmenter)


class PhotoNetwork(nn.Module):
    """Images [N, 3, H, W] in 0..1 -> logits [N, classes]."""

    def __init__(self, backbone: Backbone, head: Head, classes: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head.build(classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))
