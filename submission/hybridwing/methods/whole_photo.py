"""A subspecies classifier on the whole photo, whose doubt between classes marks a hybrid."""

from dataclasses import dataclass, replace

from torch import Tensor

from hybridwing.backbones import Backbone
from hybridwing.method import METHODS, DetectionSettings, Method, PhotoNetwork, Prediction
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import VIEWS, CropView, Sample
from hybridwing.score_rules import Rule
from hybridwing.wings.finder import FinderSettings, WingFinder


@VIEWS.register("window")
@dataclass(frozen=True, kw_only=True)
class WindowView(CropView):
    """A crop of which the network sees a window: anywhere in training, and else the central one."""

    window: int  # Its side, in pixels.

    @property
    def input_size(self) -> tuple[int, int]:
        return self.window, self.window


@dataclass(frozen=True, kw_only=True)
class WholePhotoSettings(DetectionSettings):
    """`finder` is None unless the wing finder suited the training photos."""

    rule: Rule
    hybrid_class: bool
    finder: FinderSettings | None


@METHODS.register("whole_photo")
class WholePhoto(Method):
    """Ruan et al.'s method. Its finder, if it has one, only refuses pictures of other things."""

    settings_type = WholePhotoSettings
    settings: WholePhotoSettings
    network: PhotoNetwork

    def __init__(
        self,
        settings: WholePhotoSettings,
        classes: list[str],
        backbone: Backbone | None = None,
        finder: WingFinder | None = None,
    ) -> None:
        super().__init__(settings, classes)
        backbone = backbone or Backbone(settings.backbone)
        self.network = PhotoNetwork(backbone, settings.head, self.output_count())
        self.finder = finder or (settings.finder and WingFinder(settings.finder))

    def output_count(self) -> int:
        """How many logits the head gives."""
        return len(self.classes) + self.settings.hybrid_class

    def prepare(self, photo: Photo) -> Sample:
        sample = super().prepare(photo)
        return replace(sample, wings=self.finder.find(photo.overview)) if self.finder else sample

    def score_every_photo(self) -> None:
        self.finder = None

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        view = self.settings.view
        side = view.input_size[0]
        central = slice((view.size - side) // 2, (view.size + side) // 2)
        return self.from_embedding(self.network.backbone(images[:, 0, :, central, central]))

    def from_embedding(self, embedding: Tensor) -> Prediction:
        logits = self.network.head(embedding).cpu()
        evidence = self.settings.rule.photo_evidence(logits, self.settings.hybrid_class)
        return Prediction(evidence, logits[:, : len(self.classes)].softmax(dim=1), embedding.cpu())
