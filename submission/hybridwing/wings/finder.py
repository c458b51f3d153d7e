"""The finder of detached wings: each wing's mask, kind, frame and quality."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from hybridwing.errors import PhotoError
from hybridwing.status import StatusKind
from hybridwing.tensors import to_images
from hybridwing.wings.geometry import REACH, cut_outlines
from hybridwing.wings.masks import bounds, connected_components, dilate, nearest_shapes, quantile
from hybridwing.wings.networks import FRAME, WIDTHS, Poser, Segmenter
from hybridwing.wings.pose import read_poses

WEIGHTS = Path(__file__).with_name("finder.safetensors")
KINDS, SIDES = ("forewing", "hindwing"), ("left", "right")
Posed = tuple[np.ndarray, np.ndarray, np.ndarray]  # Each wing's mask, frame and pose.


@dataclass(frozen=True, kw_only=True)
class FinderSettings:
    """The finder's tuned numbers. Lengths are in pixels of the segmenter's maps."""

    edge_logits: float = 4.0  # A mask's soft edge spans this range of logits.
    min_core_pixels: int = 40
    max_shapes: int = 12
    core_reach: float = 9.0  # A wing extends no further from its core.
    plate_reach: float = REACH
    max_junk_chance: float = 0.5
    # A shape is clutter below this share of the largest wing's area; the second, at the photo's edge.
    min_area_inside: float = 0.2
    min_area_at_edge: float = 0.6
    # Quality runs from its least to 1 as the overlap with the mean outline runs between these.
    poor_overlap: float = 0.72
    full_overlap: float = 0.94
    least_quality: float = 0.02
    # A wing has its full size at this share of the largest well-formed one's area.
    full_forewing_area: float = 0.85
    full_hindwing_area: float = 0.7
    well_formed_share: float = 0.5  # Of the best outline's quality.
    min_best_quality: float = 0.3
    min_mean_quality: float = 0.45
    # Crumpled wings are small and lie on a clean card; the parts of a live butterfly do not.
    crumpled_max_coverage: float = 0.12
    crumpled_max_roughness: float = 0.04
    max_roughness: float = 0.1
    # The backdrop is sampled between two windows about the wings, at half resolution.
    ring_inner: int = 5
    ring_outer: int = 11


@dataclass(frozen=True, eq=False)
class Wing:
    """One wing of a photo."""

    kind: str  # "forewing" or "hindwing"
    side: str  # "left" or "right", as the wing appears: seen from below, a left wing looks right.
    # [H, W] in 0..1, over the picture that was searched. The soft edge keeps a change of one grey
    # level from moving the plate by a jump.
    alpha: np.ndarray
    frame: np.ndarray  # See `geometry`.
    quality: float  # 1 for a whole, flat wing; towards 0 if it is torn or folded.

    @property
    def mask(self) -> np.ndarray:
        """Where the wing is."""
        return self.alpha > 0.5


def squash(photo: Image.Image, side: int) -> Tensor:
    """The photo as [3, side, side] in 0..1."""
    return to_images(photo.resize((side, side), Image.Resampling.BICUBIC))


def departures(colours: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """How far each of [3, N] colours lies from the median of a sample."""
    return np.abs(colours - quantile(sample, 0.5)[:, None]).max(axis=0)


def _assign_kinds(gains: np.ndarray) -> np.ndarray:
    """The kind of each shape, or -1, that makes the most of [N, kinds] gains with two of each kind.

    There are few enough ways to try them all, and `scipy.optimize` takes long to import.
    """
    count, kinds = len(gains), np.full(len(gains), -1)
    # A shape that is not among the best four for either kind can't be in the best answer.
    shapes = np.unique(np.argsort(-gains, axis=0, kind="stable")[:4]).tolist()
    blanks = [count] * (4 - len(shapes))
    orders = np.array(list(itertools.permutations(shapes + blanks, 4)))
    best = orders[np.r_[gains, [[0, 0]]][orders, [0, 0, 1, 1]].sum(axis=1).argmax()]
    kinds[best[best < count]] = np.flatnonzero(best < count) // 2
    return kinds


class WingFinder(nn.Module):
    """Finds a butterfly's detached wings on a plain backdrop."""

    def __init__(
        self, settings: FinderSettings, maps: int = 2, widths: Sequence[int] = WIDTHS
    ) -> None:
        super().__init__()
        self.settings = settings
        self.segmenter = Segmenter(maps, widths)
        self.poser = Poser()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls) -> "WingFinder":
        """This release's finder."""
        finder = cls(FinderSettings())
        finder.load_state_dict(load_file(WEIGHTS))
        return finder.eval()

    def find(self, photo: Image.Image) -> list[Wing]:
        """One or two forewings and one or two hindwings, best first. Otherwise, PhotoError."""
        return self.find_squashed(squash(photo, FRAME))

    @torch.inference_mode()
    def find_squashed(self, pixels: Tensor) -> list[Wing]:
        """`find`, on a photo that is already [3, FRAME, FRAME]."""
        wing, core = self.segment(pixels)
        masks = self.separate(wing, (core > 0.5) & (wing > 0.5))
        [(chances, frames)] = read_poses(self.poser, [(pixels, masks)], self.settings.plate_reach)
        shapes, poses, _ = self.assign_poses(chances, masks)
        if len(set(poses // 2)) < 2:
            raise PhotoError(StatusKind.NO_WINGS, "it needs a forewing and a hindwing, lying apart")
        roughness = self.backdrop_roughness(pixels, masks[shapes].max(axis=0) > 0.5)
        return self.grade(masks[shapes], frames[shapes, poses], poses, roughness)

    def segment(self, pixels: Tensor) -> np.ndarray:
        """The segmenter's maps, [maps, H, W] in 0..1."""
        return self.segment_all([pixels])[0]

    @torch.inference_mode()
    def segment_all(self, photos: Sequence[Tensor]) -> list[np.ndarray]:
        """`segment` of each, with one pass of the network for all of one size."""
        found: dict[Tensor, np.ndarray] = {}
        for shape in {photo.shape for photo in photos}:
            alike = [photo for photo in photos if photo.shape == shape]
            channels_last = torch.stack([photo.movedim(0, -1) for photo in alike]).movedim(-1, 1)
            for photo, logits in zip(alike, self.segmenter(channels_last), strict=True):
                found[photo] = logits.div_(self.settings.edge_logits).add_(0.5).clamp_(0, 1).numpy()
        return [found[photo] for photo in photos]

    def separate(self, wing: np.ndarray, core: np.ndarray) -> np.ndarray:
        """One soft mask [N, H, W] for each core, largest first. A pixel joins its nearest core."""
        # Only the box around the wings is searched, and only their pixels are measured.
        settings, box = self.settings, bounds(wing > 0)
        cores, sizes = connected_components(core[box])
        largest = np.argsort(-sizes)[: settings.max_shapes]
        numbers = largest[sizes[largest] >= settings.min_core_pixels]
        if not len(numbers):
            raise PhotoError(StatusKind.NO_WINGS)
        places = np.zeros(len(sizes), np.uint8)
        places[numbers] = range(1, len(numbers) + 1)
        owners, reached = places.take(cores), wing[box].copy()
        rim = (reached > 0) & (owners == 0)
        owners[rim], distance = nearest_shapes(owners, rim, math.ceil(settings.core_reach))
        reached[rim] *= (settings.core_reach - distance).clip(0, 1).astype(np.float32)
        masks = np.zeros((len(numbers), *wing.shape), np.float32)
        np.multiply(reached, owners == places[numbers, None, None], out=masks[:, box[0], box[1]])
        return masks

    def assign_poses(
        self, chances: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which shapes are a butterfly's wings, two of each kind; their poses; and any other wings."""
        settings, areas = self.settings, masks.sum(axis=(1, 2))
        # Scraps of clutter are small, or run off the photo's edge.
        winglike = chances[:, 4] < settings.max_junk_chance
        border = np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]])
        least = np.where(
            border.max(axis=1) < 0.5, settings.min_area_inside, settings.min_area_at_edge
        )
        shapes = np.flatnonzero(winglike & (areas >= least * areas[winglike].max(initial=0)))
        by_kind = chances[shapes, :4].reshape(-1, 2, 2)
        kinds = _assign_kinds(by_kind.sum(axis=2) * areas[shapes, None])
        chosen = kinds >= 0
        poses = 2 * kinds[chosen] + by_kind[chosen, kinds[chosen]].argmax(axis=1)
        return shapes[chosen], poses, shapes[~chosen]

    def grade(
        self, masks: np.ndarray, frames: np.ndarray, poses: np.ndarray, roughness: float
    ) -> list[Wing]:
        """The wings with their quality, best first; PhotoError if they are no specimen's."""
        settings, kinds = self.settings, poses // 2
        fit = self.outline_quality(masks, frames, kinds)
        areas = masks.sum(axis=(1, 2))
        # A wing folded in half can keep a plausible outline, but not its size.
        largest = areas[fit >= fit.max() * settings.well_formed_share].max()
        shares = np.where(kinds == 0, settings.full_forewing_area, settings.full_hindwing_area)
        quality = fit * np.minimum(areas / (largest * shares), 1)
        coverage = areas.sum() / masks[0].size
        self._require_specimen(quality, coverage, roughness)
        return [
            Wing(KINDS[kinds[i]], SIDES[poses[i] % 2], masks[i], frames[i], float(quality[i]))
            for i in np.argsort(-quality, kind="stable")
        ]

    def outline_quality(
        self, masks: np.ndarray, frames: np.ndarray, kinds: np.ndarray
    ) -> np.ndarray:
        """0..1, from how far each outline overlaps the mean intact one."""
        settings = self.settings
        shapes, outlines = cut_outlines(masks, frames), self.poser.outlines[kinds]
        shared = shapes.minimum(outlines).sum(dim=(1, 2))
        overlap = (shared / shapes.maximum(outlines).sum(dim=(1, 2))).numpy()
        ends = [settings.poor_overlap, settings.full_overlap]
        return np.interp(overlap, ends, [settings.least_quality, 1])

    def backdrop_roughness(self, photo: Tensor, wings: np.ndarray) -> float:
        """How much the colour varies just outside the wings: little on a card, much in a meadow."""
        wings = wings[::2, ::2]
        ring = dilate(wings, self.settings.ring_outer) & ~dilate(wings, self.settings.ring_inner)
        if not ring.any():
            return 1.0
        return self.colour_spread(
            photo.numpy()[:, ::2, ::2].reshape(3, -1).compress(ring.ravel(), axis=1)
        )

    def colour_spread(self, colours: np.ndarray) -> float:
        """How far [3, N] colours typically lie from one colour."""
        return float(quantile(departures(colours, colours), 0.5))

    def _require_specimen(self, quality: np.ndarray, coverage: float, roughness: float) -> None:
        limits = self.settings
        could_be_crumpled = (
            coverage < limits.crumpled_max_coverage and roughness < limits.crumpled_max_roughness
        )
        mostly_poor = quality.mean() < limits.min_mean_quality and not could_be_crumpled
        if quality.max() < limits.min_best_quality or mostly_poor:
            raise PhotoError(StatusKind.NO_WINGS, "nothing has the outline of a single wing")
        if roughness > limits.max_roughness:
            raise PhotoError(StatusKind.NO_WINGS, "the backdrop is not plain")
