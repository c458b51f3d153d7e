"""A species classifier on the photo's central square."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from hybridwing.backbones import Backbone
from hybridwing.method import METHODS, Method, MethodSettings, PhotoNetwork, Prediction
from hybridwing.photos import Photo
from hybridwing.views import VIEWS, Sample, View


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


@METHODS.register("species")
class Species(Method):
    """Its evidence is the logits, which `SpeciesClassifier` calibrates."""

    task = "species"
    settings_type = MethodSettings
    network: PhotoNetwork

    def __init__(
        self, settings: MethodSettings, classes: list[str], backbone: Backbone | None = None
    ) -> None:
        super().__init__(settings, classes)
        backbone = backbone or Backbone(settings.backbone)
        self.network = PhotoNetwork(backbone, settings.head, len(classes))

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        return self.from_embedding(self.network.backbone(images[:, 0]))

    def from_embedding(self, embedding: Tensor) -> Prediction:
        logits = self.network.head(embedding).cpu()
        return Prediction(logits, logits.softmax(dim=1), embedding.cpu())
