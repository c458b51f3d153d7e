"""The finder of specimens as people photograph them: detached or pinned, large or small in the frame."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.runtime.lockstep import Job, run_together
from hybridwing.status import StatusKind
from hybridwing.tensors import resized
from hybridwing.wings.finder import Posed, Wing, WingFinder, departures
from hybridwing.wings.masks import quantile
from hybridwing.wings.networks import STRIDE
from hybridwing.wings.pinned import pose_pinned
from hybridwing.wings.pose import read_poses
from hybridwing.wings.search import CORE, MAPS, WING, Search
from hybridwing.wings.specimen import LONE_WING, SEVERAL, TWIN_PAIRS, WHOLE, Box, Specimen
from hybridwing.wings.specimen_settings import SpecimenFinderSettings

WEIGHTS = Path(__file__).with_name("specimen_finder.safetensors")


def _edges(picture: Image.Image, box: Box) -> tuple[int, int, int, int]:
    edges = np.multiply(box, picture.size * 2)
    left, top = map(math.floor, edges[:2])
    right, bottom = map(math.ceil, edges[2:])
    return left, top, right, bottom


class SpecimenFinder(WingFinder):
    """Its segmenter also marks a pinned specimen's thorax, and its wings where they overlap."""

    settings: SpecimenFinderSettings

    def __init__(self, settings: SpecimenFinderSettings) -> None:
        super().__init__(settings, len(MAPS), settings.widths)

    @classmethod
    def load(
        cls, settings: SpecimenFinderSettings | None = None, weights: Path = WEIGHTS
    ) -> "SpecimenFinder":
        """By default, this release's finder."""
        finder = cls(settings or SpecimenFinderSettings())
        finder.load_state_dict(load_file(weights))
        return finder.eval()

    @torch.inference_mode()
    def locate(self, photo: Photo, accept_lone: bool = False) -> Specimen:
        """The one specimen in a photo; with `accept_lone`, even wings of one kind. Otherwise, PhotoError."""
        found = None if accept_lone else photo.found_ahead.pop(self, None)
        found = found or run_together([self._locate(photo, accept_lone)])[0]
        if isinstance(found, PhotoError):
            raise PhotoError(*found.args)
        return found

    @torch.inference_mode()
    def locate_ahead(self, photos: Sequence[Photo]) -> None:
        """Do the work of `locate` for several photos at once, which is quicker. Each keeps its answer."""
        jobs = [self._locate(photo, accept_lone=False) for photo in photos]
        for photo, found in zip(photos, run_together(jobs), strict=True):
            photo.found_ahead[self] = found

    def _locate(self, photo: Photo, accept_lone: bool) -> Job[Specimen]:
        settings = self.settings
        whole = photo.decode(settings.decode_side)
        if min(whole.size) < settings.min_wing_length:
            raise PhotoError(StatusKind.TOO_SMALL, f"{whole.width} x {whole.height} pixels")
        first = yield from self._search(whole, settings.search_side)
        if first.wing_area < settings.min_wing_pixels:
            first = yield from self._search(whole, 2 * settings.search_side)
        try:
            return (yield from self._close_in(photo, first))
        except PhotoError as error:
            if error.status.kind not in (StatusKind.LONE_WING, StatusKind.NO_WINGS):
                raise
            # From afar a thorax is easily missed, and joined wings then pass for one large one.
            with contextlib.suppress(PhotoError):
                specimen = yield from self._close_in(photo, first, assume_pinned=True)
                if specimen.mount == "pinned":
                    return specimen
            if accept_lone and error.status.kind is StatusKind.LONE_WING:
                return (yield from self._close_in(photo, first, accept_lone=True))
            raise

    def _close_in(
        self, photo: Photo, first: Search, assume_pinned: bool = False, accept_lone: bool = False
    ) -> Job[Specimen]:
        """From the search of the whole photo to one that shows the wings upright and at their usual size."""
        settings, side = self.settings, self.settings.search_side
        search, whole, box = first, first.picture, WHOLE
        for _ in range(settings.closer_looks):
            if (closer := search.closer_box(box, assume_pinned)) is None:
                break
            box, picture = closer, whole.crop(_edges(whole, closer))
            if photo.has_more_than(whole) and min(picture.size) < side:
                whole = photo.decode(round(min(whole.size) * side / min(picture.size)))
                picture = whole.crop(_edges(whole, box))
            search = yield from self._search(picture, side)
        if smaller := search.smaller_side():
            search = yield from self._search(search.picture, side := smaller)
        if turns := search.quarter_turns():  # The segmenter knows them best upright.
            search = yield from self._search(search.picture.rotate(90 * turns, expand=True), side)

        wings = yield from self._wings(search, accept_lone)
        mount = "pinned" if search.thoraxes else "detached"
        box = tuple(np.divide(_edges(whole, box), whole.size * 2).tolist())
        specimen = Specimen(search.picture, wings, mount, box, turns, photo.size, first.winglike)
        if not photo.has_more_than(whole) and specimen.wing_length < settings.min_wing_length:
            raise PhotoError(
                StatusKind.TOO_SMALL, f"a wing is {specimen.wing_length:.0f} pixels long"
            )
        return specimen

    def _search(self, picture: Image.Image, side: int) -> Job[Search]:
        stretch = min(max(math.sqrt(picture.width / picture.height), 1 / 3), 3)
        width, height = (STRIDE * round(side * scale / STRIDE) for scale in (stretch, 1 / stretch))
        pixels = resized(picture, (width, height), self.settings.quick_resize)
        return Search(picture, pixels, (yield self.segment_all, pixels), self.settings)

    def _wings(self, search: Search, accept_lone: bool) -> Job[list[Wing]]:
        settings = self.settings
        roughness = self.backdrop_roughness(search.pixels, search.winglike)
        if roughness > settings.max_roughness:
            if len(search.thoraxes) == 1 and settings.spread_quality is not None:
                with contextlib.suppress(PhotoError):
                    wings = self.grade(*pose_pinned(self, search), settings.max_roughness)
                    if sum(wing.quality for wing in wings) >= 4 * settings.spread_quality:
                        return wings
            raise PhotoError(StatusKind.NO_WINGS, "the backdrop is not plain")
        if len(search.thoraxes) > 1:
            raise PhotoError(*SEVERAL)
        if search.thoraxes:
            return self.grade(*pose_pinned(self, search), roughness)
        return self.grade(*(yield from self._pose_detached(search, accept_lone)), roughness)

    def colour_spread(self, colours: np.ndarray) -> float:
        """The edge of a card or of a pasted photo may run past the wings, so two colours are plain."""
        first = departures(colours, colours)
        furthest = first >= quantile(first, 1 - self.settings.second_colour_share)
        second = departures(colours, colours[:, furthest])
        if (nearer := first < second).any():  # The median of two equal shares is neither colour.
            first = departures(colours, colours[:, nearer])
        return float(quantile(np.minimum(first, second), self.settings.backdrop_quantile))

    def _read_poses(
        self, photos: list[tuple[Tensor, np.ndarray]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        return read_poses(self.poser, photos, self.settings.plate_reach, self.settings.sure_pose)

    def _pose_detached(self, search: Search, accept_lone: bool) -> Job[Posed]:
        settings, maps = self.settings, search.maps
        masks = self.separate(maps[WING], (maps[CORE] > 0.5) & (maps[WING] > settings.sure_wing))
        chances, frames = yield self._read_poses, (search.pixels, masks)
        shapes, poses, spare = self.assign_poses(chances, masks)
        if len(spare) >= 2 and self._count_good(masks[spare], chances[spare], frames[spare]) >= 2:
            raise PhotoError(*SEVERAL)
        if len(poses) == 4 and len(set(poses)) == 2 and not settings.accepts_twin_pairs:
            raise PhotoError(*TWIN_PAIRS)
        if len(set(poses // 2)) == 2 or accept_lone:
            return masks[shapes], frames[shapes, poses], poses
        if self._count_good(masks[shapes], chances[shapes], frames[shapes]):
            raise PhotoError(*LONE_WING)
        raise PhotoError(StatusKind.NO_WINGS, "nothing has the outline of a single wing")

    def _count_good(self, masks: np.ndarray, chances: np.ndarray, frames: np.ndarray) -> int:
        """How many of these shapes have a wing's outline."""
        if not len(masks):
            return 0
        poses = chances[:, :4].argmax(axis=1)
        quality = self.outline_quality(masks, frames[range(len(masks)), poses], poses // 2)
        return int((quality >= self.settings.spare_wing_quality).sum())
