"""One search of a picture for a specimen: the segmenter's maps, and where they say to look next."""

import math

import numpy as np
from PIL import Image
from torch import Tensor

from hybridwing.errors import PhotoError
from hybridwing.status import StatusKind
from hybridwing.wings.masks import bounds, centre, connected_components
from hybridwing.wings.specimen import Box
from hybridwing.wings.specimen_settings import SpecimenFinderSettings

MAPS = WING, CORE, FOREWINGS, HINDWINGS, THORAX = range(5)


class Search:
    """A picture, the pixels that the segmenter saw of it, and its maps [MAPS, H, W] in 0..1."""

    def __init__(
        self,
        picture: Image.Image,
        pixels: Tensor,
        maps: np.ndarray,
        settings: SpecimenFinderSettings,
    ) -> None:
        self.picture, self.pixels, self.maps, self.settings = picture, pixels, maps, settings
        self.winglike, self.wing_area = maps[WING] > 0.5, maps[WING].sum()
        self.shapes, self.sizes = connected_components(self.winglike)
        self.thoraxes = self._thoraxes()

    def _thoraxes(self) -> list[np.ndarray]:
        """The centre of each body that has wings on it, as a row and a column."""
        if not (marked := self.maps[THORAX] > self.settings.thorax_level).any():
            return []
        shapes, sizes = connected_components(marked)
        least = max(
            self.settings.min_thorax_share * self.wing_area,
            self.settings.second_thorax_share * sizes.max(),
            1,
        )
        return [centre(shapes == number) for number in np.flatnonzero(sizes >= least).tolist()]

    def closer_box(self, box: Box, assume_pinned: bool) -> Box | None:
        """The part of the photo to search next; None if the wings fill enough of this one."""
        settings, sizes = self.settings, self.sizes
        is_kept = sizes >= max(settings.min_speck_pixels, settings.min_speck_share * sizes.max())
        if not is_kept.any():
            raise PhotoError(StatusKind.NO_WINGS)
        rows, columns = bounds(self.winglike if is_kept[1:].all() else is_kept.take(self.shapes))
        low, high = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
        size = np.array(self.shapes.shape[::-1])
        extent = high - low + 2 * settings.margin * (high - low).max()
        if not (assume_pinned or self.thoraxes):
            extent = np.maximum(extent, math.sqrt(sizes.max() / settings.detached_wing_share))
        share = np.minimum(extent / size, 1)
        if share.prod() * settings.min_zoom**2 > 1:
            return None
        corner = np.clip((low + high) / 2 / size - share / 2, 0, 1 - share)
        origin, span = np.array(box[:2]), np.subtract(box[2:], box[:2])
        left, top, right, bottom = np.r_[origin + corner * span, origin + (corner + share) * span]
        return left, top, min(right, 1), min(bottom, 1)

    def smaller_side(self) -> int | None:
        """That of a search which shows pinned wings at their usual size, if they are too large here."""
        if self.settings.wing_reaches is None or len(self.thoraxes) != 1:
            return None
        (usual, most), (row, column) = self.settings.wing_reaches, self.thoraxes[0]
        largest = np.flatnonzero((self.shapes == int(self.sizes.argmax())) & self.winglike)
        rows, columns = np.divmod(largest, self.shapes.shape[1])
        reach = math.sqrt(((rows - row) ** 2 + (columns - column) ** 2).max(initial=0))
        return round(self.settings.search_side * usual / reach) if reach > most else None

    def quarter_turns(self) -> int:
        """How many, anticlockwise, would bring a pinned specimen's head to the top."""
        if len(self.thoraxes) != 1:
            return 0
        fore, hind = (self.winglike & (self.maps[kind] > 0.5) for kind in (FOREWINGS, HINDWINGS))
        if not (fore.any() and hind.any()):
            return 0
        down, right = centre(fore) - centre(hind)
        return round(math.atan2(right, -down) / (math.pi / 2)) % 4
