"""The plates of a specimen that is detached or pinned."""

from dataclasses import dataclass

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import VIEWS, Sample, View
from hybridwing.saved.settings import added_later
from hybridwing.status import StatusKind
from hybridwing.tensors import resized
from hybridwing.wings.lone import find_close_up
from hybridwing.wings.neighbours import has_neighbour
from hybridwing.wings.plates import make_plates, pair_by_side, pair_up
from hybridwing.wings.specimen import LONE_WING
from hybridwing.wings.specimen_finder import SpecimenFinder


@VIEWS.register("specimen")
@dataclass(frozen=True, kw_only=True)
class SpecimenView(View):
    """A plate of each side's wings, whichever way the specimen is mounted."""

    description = "plates of a detached or pinned specimen's wings"
    sides, channels = 2, 4
    decode_margin: float = 1.2
    mixed_views: bool = added_later(True, released=False)  # Whether each side has its own view.

    def render(self, photo: Photo, finder: SpecimenFinder) -> Sample:
        try:
            specimen = finder.locate(photo)
        except PhotoError as error:
            if error.status.kind is StatusKind.NO_WINGS and find_close_up(photo, finder):
                raise PhotoError(*LONE_WING) from None
            raise
        scale = self.decode_margin * self.size / specimen.wing_length
        width, height = (max(round(side * scale), 1) for side in specimen.picture.size)
        picture = resized(specimen.picture, (width, height), finder.settings.quick_resize)
        paired = (pair_by_side if self.mixed_views else pair_up)(specimen.wings)
        plates, quality = make_plates(picture, paired, self.size)
        is_crowded = has_neighbour(photo, specimen, finder)
        return Sample(plates, quality, specimen.wings, specimen.mount, specimen, is_crowded)
