"""A whole-photo method with plates of the wings beside the photo, so that `adapt` can teach it."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from hybridwing.errors import PhotoError
from hybridwing.method import METHODS, Prediction
from hybridwing.methods.adapter import SIDES
from hybridwing.methods.wrapper import Wrapper, WrapperSettings
from hybridwing.photos.reading import Photo
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.photos.views import VIEWS, Sample, View
from hybridwing.wings.specimen_finder import SpecimenFinder, SpecimenFinderSettings


@VIEWS.register("plated_photo")
@dataclass(frozen=True, kw_only=True)
class PlatedPhotoView(View):
    """Each side's plate, then the photo. The plates are blank if no wings were found."""

    description = "the photo, and plates of its wings"
    sides, channels = SIDES + 1, 4


@dataclass(frozen=True, kw_only=True)
class PlatedPhotoSettings(WrapperSettings):
    """The plates have the size of the base's photo."""

    plates: SpecimenView
    finder: SpecimenFinderSettings


@METHODS.register("plated_photo")
class PlatedPhoto(Wrapper):
    """Its answers are the base's."""

    settings_type = PlatedPhotoSettings
    settings: PlatedPhotoSettings

    def __init__(self, settings: PlatedPhotoSettings, classes: list[str]) -> None:
        super().__init__(settings, classes)
        self.finder = SpecimenFinder(settings.finder)

    def prepare(self, photo: Photo) -> Sample:
        whole = self.base.prepare(photo)
        pixels = np.pad(whole.pixels, [(SIDES, 0), (0, 0), (0, 0), (0, 1)])
        pixels[SIDES, ..., 3] = 255
        sample = Sample(pixels, np.ones((SIDES + 1, 2), np.float32), whole.wings)
        try:
            plates = self.settings.plates.render(photo, self.finder)
        except PhotoError:
            return sample
        sample.pixels[:SIDES], sample.quality[:SIDES] = plates.pixels, plates.quality
        return sample

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> Prediction:
        # Detached, since a heat map is drawn on the plates.
        whole = self.base(images[:, SIDES:, :3].detach(), quality[:, SIDES:], pinned)
        return replace(whole, wing_probabilities=whole.probabilities[:, None].expand(-1, 2, -1))
