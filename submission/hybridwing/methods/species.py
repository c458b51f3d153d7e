"""A species classifier on the photo's central square."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from hybridwing.backbones import Backbone
from hybridwing.method import METHODS, Method, MethodSettings, PhotoNetwork, Prediction
from hybridwing.networks.species_likeness import Likeness
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import VIEWS, Sample, View
from hybridwing.saved.settings import added_later


@VIEWS.register("centre")
@dataclass(frozen=True, kw_only=True)
class CentreView(View):
    """The largest square in the middle of the photo."""

    description = "the photo's central square"

    def render(self, photo: Photo, finder: Any) -> Sample:
        picture = photo.decode(round(self.decode_margin * self.size))
        side = min(picture.size)
        left, top = (picture.width - side) / 2, (picture.height - side) / 2
        return self._square(picture, (left, top, left + side, top + side))


@dataclass(frozen=True, kw_only=True)
class SpeciesSettings(MethodSettings):
    """The settings of a species classifier."""

    # How much of its likeness is added to each species' logit. None if no likeness was fitted.
    likeness_weight: float | None = added_later(None, released=None)


@dataclass(frozen=True, kw_only=True)
class SpeciesPrediction(Prediction):
    """What a species classifier makes of a batch of photos."""

    likeness: Tensor  # [N, species]; zeros if none was fitted.


@METHODS.register("species")
class Species(Method):
    """Its evidence is the logits, which `SpeciesClassifier` calibrates."""

    task = "species"
    settings_type = SpeciesSettings
    network: PhotoNetwork

    def __init__(
        self, settings: SpeciesSettings, classes: list[str], backbone: Backbone | None = None
    ) -> None:
        super().__init__(settings, classes)
        backbone = backbone or Backbone(settings.backbone)
        self.network = PhotoNetwork(backbone, settings.head, len(classes))
        if settings.likeness_weight is not None:
            self.network.likeness = Likeness(settings.head.inputs, len(classes))

    def add_likeness(self, likeness: Likeness, weight: float) -> None:
        """It is fitted once the network has been trained."""
        self.settings = replace(self.settings, likeness_weight=weight)
        self.network.likeness = likeness.to(self.device)

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        return self.from_embedding(self.network.backbone(images[:, 0]))

    def from_embedding(self, embedding: Tensor) -> Prediction:
        logits = self.network.head(embedding).cpu()
        likeness = torch.zeros_like(logits)
        if self.settings.likeness_weight is not None:
            likeness = self.network.get_submodule("likeness")(embedding).cpu()
            logits = logits + self.settings.likeness_weight * likeness
        return SpeciesPrediction(logits, logits.softmax(dim=1), embedding.cpu(), likeness=likeness)
