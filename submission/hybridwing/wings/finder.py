"""The wing finder: each wing's mask, kind, frame and quality."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from hybridwing.errors import PhotoError
from hybridwing.wings.geometry import cut_small
from hybridwing.wings.networks import FRAME, Poser, Segmenter
from hybridwing.wings.pose import read_poses

WEIGHTS = Path(__file__).with_name("finder.safetensors")
KINDS, SIDES = ("forewing", "hindwing"), ("left", "right")
MIN_CORE_PIXELS = 40
MAX_SHAPES = 12


@dataclass(frozen=True, eq=False)
class Wing:
    kind: str  # "forewing" or "hindwing"
    side: str  # "left" or "right", as the wing appears: seen from below, a left wing looks right.
    # [224, 224] in 0..1, over the photo squashed to that size. The soft edge keeps a change of one
    # grey level from moving the plate by a jump.
    alpha: np.ndarray
    frame: np.ndarray  # See `geometry`.
    quality: float  # 1 for a whole, flat wing; towards 0 if it is torn or folded.

    @property
    def mask(self) -> np.ndarray:
        return self.alpha > 0.5


def squash(photo: Image.Image, side: int) -> Tensor:
    """The photo as [3, side, side] in 0..1."""
    pixels = np.array(photo.resize((side, side), Image.Resampling.BICUBIC))
    return torch.from_numpy(pixels).permute(2, 0, 1) / 255


def _separate(wing: np.ndarray, core: np.ndarray) -> np.ndarray:
    """One soft mask [N, H, W] for each core, largest first; every wing pixel joins its nearest core."""
    cores, _ = ndimage.label(core)
    sizes = np.bincount(cores.ravel())
    sizes[0] = 0
    numbers = [
        number for number in np.argsort(-sizes)[:MAX_SHAPES] if sizes[number] >= MIN_CORE_PIXELS
    ]
    if not numbers:
        raise PhotoError("no wings found")
    distance, nearest = ndimage.distance_transform_edt(
        ~np.isin(cores, numbers), return_indices=True
    )
    owners = cores[tuple(nearest)]
    alpha = wing * np.clip(9 - distance, 0, 1).astype(np.float32)
    return np.stack([alpha * (owners == number) for number in numbers])


def _assign_poses(chances: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which shapes are wings, and their poses. A butterfly has two forewings and two hindwings."""
    areas = masks.sum(axis=(1, 2))
    plausible = chances[:, 4] < 0.5
    inside = (
        np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]]).max(axis=1) < 0.5
    )
    # Scraps of clutter are small, or run off the photo's edge.
    plausible &= areas >= np.where(inside, 0.2, 0.6) * areas[plausible].max(initial=0)
    candidates = np.nonzero(plausible)[0]
    by_kind = chances[candidates, :4].reshape(-1, 2, 2)
    worth = by_kind.sum(axis=2) * areas[candidates, None]
    chosen, slots = linear_sum_assignment(worth.repeat(2, axis=1), maximize=True)
    kinds = slots // 2
    return candidates[chosen], 2 * kinds + by_kind[chosen, kinds].argmax(axis=1)


def _backdrop_roughness(photo: Tensor, masks: np.ndarray) -> float:
    """How much the colour varies just outside the wings: little on a card, much in a meadow."""
    wings = masks[:, ::2, ::2].max(axis=0) > 0.5
    ring = ndimage.maximum_filter(wings, 11) & ~ndimage.maximum_filter(wings, 5)
    colours = photo.numpy()[:, ::2, ::2][:, ring]
    if not ring.any():
        return 1.0
    return float(np.median(np.abs(colours - np.median(colours, axis=1, keepdims=True)).max(axis=0)))


def _require_wing_photo(quality: np.ndarray, coverage: float, roughness: float) -> None:
    """Crumpled wings are small and lie on a clean card; the parts of a live butterfly do not."""
    could_be_crumpled = coverage < 0.12 and roughness < 0.04
    if quality.max() < 0.3 or (quality.mean() < 0.45 and not could_be_crumpled):
        raise PhotoError("no wings found: nothing has the outline of a single wing")
    if roughness > 0.1:
        raise PhotoError("no wings found: the backdrop is not plain")


class WingFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.segmenter = Segmenter()
        self.poser = Poser()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls) -> "WingFinder":
        finder = cls()
        finder.load_state_dict(load_file(WEIGHTS))
        return finder.eval()

    @torch.inference_mode()
    def find(self, photo: Image.Image) -> list[Wing]:
        """One or two forewings and one or two hindwings, best first. Otherwise, PhotoError."""
        pixels = squash(photo, FRAME)
        logits = self.segmenter(pixels[None].contiguous(memory_format=torch.channels_last))
        wing, core = (0.5 + logits[0] / 4).clamp(0, 1)
        masks = _separate(wing.numpy(), (core > 0.5).numpy() & (wing > 0.5).numpy())
        chances, frames = read_poses(self.poser, pixels, masks)
        shapes, poses = _assign_poses(chances, masks)
        if len(set(poses // 2)) < 2:
            raise PhotoError("no wings found: it needs a forewing and a hindwing, lying apart")
        masks, frames, kinds = masks[shapes], frames[shapes, poses], poses // 2

        fit = self._fit(pixels, masks, frames, kinds)
        areas = masks.sum(axis=(1, 2))
        # A wing folded in half can keep a plausible outline, but not its size.
        full_size = areas[fit >= fit.max() / 2].max() * np.where(kinds == 0, 0.85, 0.7)
        quality = fit * np.minimum(areas / full_size, 1)
        _require_wing_photo(quality, areas.sum() / FRAME**2, _backdrop_roughness(pixels, masks))
        return [
            Wing(KINDS[kinds[i]], SIDES[poses[i] % 2], masks[i], frames[i], float(quality[i]))
            for i in np.argsort(-quality, kind="stable")
        ]

    def _fit(
        self, pixels: Tensor, masks: np.ndarray, frames: np.ndarray, kinds: np.ndarray
    ) -> np.ndarray:
        """0..1, from how far each outline overlaps the mean intact one."""
        shapes = cut_small(pixels, masks, frames)[:, 3]
        outlines = self.poser.outlines[kinds]
        overlap = shapes.minimum(outlines).sum(dim=(1, 2)) / shapes.maximum(outlines).sum(
            dim=(1, 2)
        )
        return np.interp(overlap.numpy(), [0.72, 0.94], [0.02, 1])
