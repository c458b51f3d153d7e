"""The finder of specimens as people photograph them: detached or pinned, large or small in the frame."""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.saved.settings import added_later
from hybridwing.status import StatusKind
from hybridwing.tensors import resized
from hybridwing.wings.finder import FinderSettings, Wing, WingFinder, departures
from hybridwing.wings.geometry import WING_BASES, frame_from_base, whitening_frame
from hybridwing.wings.masks import bounds, centre, number_shapes, quantile, shrink
from hybridwing.wings.networks import WIDTHS
from hybridwing.wings.pose import read_poses

WEIGHTS = Path(__file__).with_name("specimen_finder.safetensors")
MAPS = WING, CORE, FOREWINGS, HINDWINGS, THORAX = range(5)
STRIDE = 32  # The segmenter's input is a multiple of this.
Box = tuple[float, float, float, float]  # Left, top, right and bottom, as fractions of the photo.
Posed = tuple[np.ndarray, np.ndarray, np.ndarray]  # Each wing's mask, frame and pose.
WHOLE: Box = (0, 0, 1, 1)
SEVERAL = StatusKind.SEVERAL_SPECIMENS, "photograph one at a time"
TWIN_PAIRS = StatusKind.SEVERAL_SPECIMENS, "two left or two right pairs of wings"


@dataclass(frozen=True, kw_only=True)
class SpecimenFinderSettings(FinderSettings):
    """Adds the numbers for pinned specimens, and for looking closer."""

    min_core_pixels: int = 30
    poor_overlap: float = 0.68
    full_overlap: float = 0.92
    search_side: int = 192  # A picture is searched at this many pixels squared, in its own shape.
    decode_side: int = 320
    closer_looks: int = 2
    min_zoom: float = 1.5  # A closer look must enlarge the wings this much to be worth its time.
    margin: float = 0.12  # Around the wings in a closer look, as a share of their extent.
    detached_wing_share: float = 0.045  # Of a closer look, so that a wing is not shown too large.
    min_wing_pixels: float = 400.0  # With fewer in all, the search is repeated at twice the side.
    min_speck_pixels: int = 6
    min_speck_share: float = 0.12  # Of the largest shape.
    thorax_level: float = 0.4
    min_thorax_share: float = 0.004  # Of the wings' area.
    second_thorax_share: float = 0.35  # Of the first's area.
    pinned_core_erosion: int = 2
    max_stray_share: float = 0.35  # Of wing pixels that belong to no wing of a pinned specimen.
    spare_wing_quality: float = 0.5  # Two further wings this good are another specimen's.
    # This share of the backdrop must be close to its main colour, or to that of its oddest part.
    backdrop_quantile: float = 0.65
    second_colour_share: float = 0.3
    min_wing_length: float = 24.0  # In the photo's own pixels.
    wing_bases: tuple[tuple[float, float], ...] = tuple(map(tuple, WING_BASES.tolist()))
    # A pair that is turned over looks like the other side's. The method then says if it is one.
    accepts_twin_pairs: bool = added_later(True, released=False)
    sure_pose: float | None = added_later(0.9, released=None)  # See `read_poses`.
    quick_resize: bool = added_later(True, released=False)  # See `resized`.
    widths: tuple[int, ...] = added_later((8, 16, 40, 64, 96), released=WIDTHS)  # Of the segmenter.
    # A detached wing's core is this surely wing. A stain or a scribble is only likely to be.
    sure_wing: float = added_later(0.99, released=0.5)
    # One side alone fills the frame as no wing of a whole specimen does. If its wings reach further
    # from the thorax than the second of these, they are searched again at the first.
    wing_reaches: tuple[float, float] | None = added_later((110.0, 155.0), released=None)
    # Four pinned wings of this mean quality may lie on anything, such as several labels.
    spread_quality: float | None = added_later(0.9, released=None)


@dataclass(frozen=True)
class Specimen:
    """A butterfly's wings, with their masks and frames given within `picture`."""

    picture: Image.Image
    wings: list[Wing]
    mount: str  # "detached" or "pinned"
    box: Box  # The part of the upright photo that `picture` shows,
    turns: int  # and the quarter turns, anticlockwise, that it was then given.
    photo_size: tuple[int, int]  # Of the upright original.
    winglike: np.ndarray  # A coarse mask of all that looked like a wing, in the whole photo.

    @property
    def wing_length(self) -> float:
        """Roughly that of the longest wing, in the picture's pixels."""
        size = np.array(self.picture.size)
        return max(float(np.hypot(*(wing.frame[:, 0] * size))) for wing in self.wings)


def _edges(picture: Image.Image, box: Box) -> tuple[int, int, int, int]:
    edges = np.multiply(box, picture.size * 2)
    left, top = map(math.floor, edges[:2])
    right, bottom = map(math.ceil, edges[2:])
    return left, top, right, bottom


def _cut(picture: Image.Image, box: Box) -> Image.Image:
    return picture if box == WHOLE else picture.crop(_edges(picture, box))


def _centre(mask: np.ndarray) -> np.ndarray:
    """In the coordinates of frames."""
    return (centre(mask)[::-1] + 0.5) / mask.shape[::-1] * 2 - 1


def _cross(first: np.ndarray, second: np.ndarray) -> float:
    return float(first[0] * second[1] - first[1] * second[0])


class SpecimenFinder(WingFinder):
    """Its segmenter also marks a pinned specimen's thorax, and its wings where they overlap."""

    settings: SpecimenFinderSettings

    def __init__(self, settings: SpecimenFinderSettings) -> None:
        super().__init__(settings, len(MAPS), settings.widths)

    @classmethod
    def load(
        cls, settings: SpecimenFinderSettings = SpecimenFinderSettings(), weights: Path = WEIGHTS
    ) -> "SpecimenFinder":
        """By default, this release's finder."""
        finder = cls(settings)
        finder.load_state_dict(load_file(weights))
        return finder.eval()

    @torch.inference_mode()
    def locate(self, photo: Photo, accept_lone: bool = False) -> Specimen:
        """The one specimen in a photo; with `accept_lone`, even wings of one kind. Otherwise, PhotoError."""
        try:
            return self._locate(photo, assume_pinned=False)
        except PhotoError as first:
            if first.status.kind not in (StatusKind.LONE_WING, StatusKind.NO_WINGS):
                raise
            # From afar a thorax is easily missed, and joined wings then pass for one large one.
            with contextlib.suppress(PhotoError):
                if (specimen := self._locate(photo, assume_pinned=True)).mount == "pinned":
                    return specimen
            if accept_lone and first.status.kind is StatusKind.LONE_WING:
                return self._locate(photo, assume_pinned=False, accept_lone=True)
            raise

    def _locate(self, photo: Photo, assume_pinned: bool, accept_lone: bool = False) -> Specimen:
        settings, box = self.settings, WHOLE
        picture = whole = photo.decode(settings.decode_side)
        if min(whole.size) < settings.min_wing_length:
            raise PhotoError(StatusKind.TOO_SMALL, f"{whole.width} x {whole.height} pixels")
        pixels, maps = self._search(picture, settings.search_side)
        if maps[WING].sum() < settings.min_wing_pixels:
            pixels, maps = self._search(picture, 2 * settings.search_side)
        winglike = maps[WING] > 0.5
        for _ in range(settings.closer_looks):
            if (closer := self._closer_box(maps, box, assume_pinned)) is None:
                break
            box, picture = closer, _cut(whole, closer)
            if photo.shrunk and min(picture.size) < settings.search_side:
                whole = photo.decode(
                    round(min(whole.size) * settings.search_side / min(picture.size))
                )
                picture = _cut(whole, box)
            pixels, maps = self._search(picture, settings.search_side)

        thoraxes, turns, side = self._thoraxes(maps), 0, settings.search_side
        if len(thoraxes) == 1 and (smaller := self._smaller_side(maps, thoraxes[0])):
            pixels, maps = self._search(picture, side := smaller)
            thoraxes = self._thoraxes(maps)
        if len(thoraxes) == 1 and (turns := self._quarter_turns(maps)):
            # The segmenter knows them best upright.
            picture = picture.rotate(90 * turns, expand=True)
            pixels, maps = self._search(picture, side)
            thoraxes = self._thoraxes(maps)
        wings = self._wings(pixels, maps, thoraxes, accept_lone)
        mount = "pinned" if thoraxes else "detached"
        shown = np.divide(_edges(whole, box), whole.size * 2)
        box = tuple(shown.tolist())
        specimen = Specimen(picture, wings, mount, box, turns, photo.size, winglike)
        if not photo.shrunk and specimen.wing_length < settings.min_wing_length:
            raise PhotoError(
                StatusKind.TOO_SMALL, f"a wing is {specimen.wing_length:.0f} pixels long"
            )
        return specimen

    def _wings(
        self, pixels: Tensor, maps: np.ndarray, thoraxes: list[np.ndarray], accept_lone: bool
    ) -> list[Wing]:
        settings, roughness = self.settings, self.backdrop_roughness(pixels, maps[WING][None])
        if roughness > settings.max_roughness:
            if len(thoraxes) == 1 and settings.spread_quality is not None:
                with contextlib.suppress(PhotoError):
                    wings = self.grade(*self._pinned(maps, thoraxes[0]), settings.max_roughness)
                    if sum(wing.quality for wing in wings) >= 4 * settings.spread_quality:
                        return wings
            raise PhotoError(StatusKind.NO_WINGS, "the backdrop is not plain")
        if len(thoraxes) > 1:
            raise PhotoError(*SEVERAL)
        if thoraxes:
            return self.grade(*self._pinned(maps, thoraxes[0]), roughness)
        return self.grade(*self._detached(pixels, maps, accept_lone), roughness)

    def colour_spread(self, colours: np.ndarray) -> float:
        """The edge of a card or of a pasted photo may run past the wings, so two colours are plain."""
        first = departures(colours, colours)
        furthest = first >= quantile(first, 1 - self.settings.second_colour_share)
        second = departures(colours, colours[:, furthest])
        if (nearer := first < second).any():  # The median of two equal shares is neither colour.
            first = departures(colours, colours[:, nearer])
        return float(quantile(np.minimum(first, second), self.settings.backdrop_quantile))

    def _smaller_side(self, maps: np.ndarray, thorax: np.ndarray) -> int | None:
        """That of a search which shows pinned wings at their usual size, if they are too large here."""
        if self.settings.wing_reaches is None:
            return None
        usual, most = self.settings.wing_reaches
        shapes, sizes = number_shapes(maps[WING] > 0.5)
        largest = (shapes == sizes.argmax()) & (shapes > 0)
        reach = np.hypot(*(np.argwhere(largest) - centre(thorax)).T).max(initial=0)
        return round(self.settings.search_side * usual / reach) if reach > most else None

    def _quarter_turns(self, maps: np.ndarray) -> int:
        """How many, anticlockwise, would bring a pinned specimen's head to the top."""
        fore, hind = (np.minimum(maps[kind], maps[WING]) > 0.5 for kind in (FOREWINGS, HINDWINGS))
        if not (fore.any() and hind.any()):
            return 0
        down, right = centre(fore) - centre(hind)
        return round(math.atan2(right, -down) / (math.pi / 2)) % 4

    def _search(self, picture: Image.Image, side: int) -> tuple[Tensor, np.ndarray]:
        stretch = float(np.clip(math.sqrt(picture.width / picture.height), 1 / 3, 3))
        width, height = (STRIDE * round(side * scale / STRIDE) for scale in (stretch, 1 / stretch))
        pixels = resized(picture, (width, height), self.settings.quick_resize)
        return pixels, self.segment(pixels)

    def _closer_box(self, maps: np.ndarray, box: Box, assume_pinned: bool) -> Box | None:
        """The part of the photo to search next; None if the wings fill enough of this one."""
        settings, (shapes, sizes) = self.settings, number_shapes(maps[WING] > 0.5)
        winglike = sizes >= max(settings.min_speck_pixels, settings.min_speck_share * sizes.max())
        if not winglike.any():
            raise PhotoError(StatusKind.NO_WINGS)
        rows, columns = bounds(winglike.take(shapes))
        low, high = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
        size = np.array(shapes.shape[::-1])
        extent = high - low + 2 * settings.margin * (high - low).max()
        if not (assume_pinned or self._thoraxes(maps)):
            extent = np.maximum(extent, math.sqrt(sizes.max() / settings.detached_wing_share))
        share = np.minimum(extent / size, 1)
        if share.prod() * settings.min_zoom**2 > 1:
            return None
        corner = np.clip((low + high) / 2 / size - share / 2, 0, 1 - share)
        origin, span = np.array(box[:2]), np.subtract(box[2:], box[:2])
        left, top, right, bottom = np.r_[origin + corner * span, origin + (corner + share) * span]
        return left, top, min(right, 1), min(bottom, 1)

    def _thoraxes(self, maps: np.ndarray) -> list[np.ndarray]:
        """The mask of each body that has wings on it."""
        if not (marked := maps[THORAX] > self.settings.thorax_level).any():
            return []
        shapes, sizes = number_shapes(marked)
        least = max(
            self.settings.min_thorax_share * maps[WING].sum(),
            self.settings.second_thorax_share * sizes.max(),
            1,
        )
        return [shapes == number for number in np.flatnonzero(sizes >= least)]

    def _pinned(self, maps: np.ndarray, thorax: np.ndarray) -> Posed:
        """The body says where each wing's base is, so these wings need no poser."""
        settings, base, by_kind = self.settings, _centre(thorax), []
        for wings in maps[FOREWINGS], maps[HINDWINGS]:
            wings = np.minimum(wings, maps[WING])
            core = shrink(wings > 0.5, settings.pinned_core_erosion)
            masks = self.separate(wings, core)[:2]
            areas = masks.sum(axis=(1, 2))
            by_kind.append(masks[areas >= settings.min_area_inside * areas.max()])
        masks = np.concatenate(by_kind)
        if masks.max(axis=0).sum() < (1 - settings.max_stray_share) * maps[WING].sum():
            raise PhotoError(*SEVERAL)

        spokes = [[_centre(mask > 0.5) - base for mask in masks] for masks in by_kind]
        frames, poses = [], []
        for kind, of_kind in enumerate(by_kind):
            for mask, spoke in zip(of_kind, spokes[kind], strict=True):
                neighbour = min(spokes[1 - kind], key=lambda other: np.hypot(*(other - spoke)))
                fore, hind = (neighbour, spoke) if kind else (spoke, neighbour)
                right = _cross(fore, hind) > 0
                frame = whitening_frame(mask, settings.plate_reach)
                frames.append(frame_from_base(frame, base, settings.wing_bases[kind], right))
                poses.append(2 * kind + right)
        return masks, np.stack(frames), np.array(poses)

    def _detached(self, pixels: Tensor, maps: np.ndarray, accept_lone: bool) -> Posed:
        settings = self.settings
        masks = self.separate(maps[WING], (maps[CORE] > 0.5) & (maps[WING] > settings.sure_wing))
        chances, frames = read_poses(
            self.poser, pixels, masks, settings.plate_reach, settings.sure_pose
        )
        shapes, poses = self.assign_poses(chances, masks)
        spare = np.setdiff1d(self.plausible_wings(chances, masks), shapes)
        if self._count_good(masks[spare], chances[spare], frames[spare]) >= 2:
            raise PhotoError(*SEVERAL)
        if len(poses) == 4 and len(set(poses)) == 2 and not settings.accepts_twin_pairs:
            raise PhotoError(*TWIN_PAIRS)
        if len(set(poses // 2)) == 2 or accept_lone:
            return masks[shapes], frames[shapes, poses], poses
        if self._count_good(masks[shapes], chances[shapes], frames[shapes]):
            raise PhotoError(StatusKind.LONE_WING, "it takes a forewing and a hindwing")
        raise PhotoError(StatusKind.NO_WINGS, "nothing has the outline of a single wing")

    def _count_good(self, masks: np.ndarray, chances: np.ndarray, frames: np.ndarray) -> int:
        """How many of these shapes have a wing's outline."""
        if not len(masks):
            return 0
        poses = chances[:, :4].argmax(axis=1)
        quality = self.outline_quality(masks, frames[range(len(masks)), poses], poses // 2)
        return int((quality >= self.settings.spare_wing_quality).sum())
