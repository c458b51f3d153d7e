"""Plates: a forewing over a hindwing, both turned to one pose, on black."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hybridwing.saved.settings import added_later
from hybridwing.wings.finder import KINDS, Wing
from hybridwing.wings.geometry import cut_masked
from hybridwing.wings.masks import erode_soft

COLUMNS = 3  # A feature map is pooled over a wing's tip, its middle and its base.


def pair_up(wings: list[Wing]) -> list[Wing]:
    """Forewing, hindwing, forewing, hindwing: the better pair first. A lone wing stands in both."""
    by_kind = [[wing for wing in wings if wing.kind == kind] for kind in KINDS]
    return [of_kind[place] for place in (0, -1) for of_kind in by_kind]


def pair_by_side(wings: list[Wing]) -> list[Wing]:
    """As `pair_up`, but a plate has the wings of one side, since the other may be turned over."""
    paired = pair_up(wings)
    if len(wings) < 4:
        return paired

    def apart(order: list[Wing]) -> float:
        # By where they lie: the side of a torn wing, or of one that is turned over, is often misread.
        centres = np.array([wing.frame[:, 2] for wing in order])
        return np.square(centres[0::2] - centres[1::2]).sum()

    best = min(paired, [paired[place] for place in (0, 3, 2, 1)], key=apart)
    first, second = sorted([best[:2], best[2:]], key=lambda two: -min(w.quality for w in two))
    return first + second


def make_plates(photo: Tensor, paired: list[Wing], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Two uint8 plates [2, size, size, RGBA] of paired wings, and their quality [2, (fore, hind)]."""
    # The outermost pixels are part backdrop, whose colour must not reach the network.
    inner = torch.from_numpy(erode_soft(np.stack([wing.alpha for wing in paired])))
    frames = np.stack([wing.frame for wing in paired])
    halves = cut_masked(photo, inner, frames, (size // 2, size))
    levels = np.rint(halves.numpy() * 255).astype(np.uint8)
    plates = np.stack(list(levels.swapaxes(0, 1)), axis=-1).reshape(2, size, size, 4)
    return plates, np.array([wing.quality for wing in paired], np.float32).reshape(2, 2)


def split_wings(plates: Tensor) -> Tensor:
    """[..., C, H, W] -> [..., (fore, hind), C, H / 2, W]"""
    return torch.stack(plates.chunk(2, dim=-2), dim=-4)


@dataclass(frozen=True)
class Exposure:
    """Each backdrop came with its own lighting, which would otherwise give the label away."""

    one_pixel_in: int = 25  # The brightest marks are this share of the forewings' pixels.
    level: float = 0.85  # How bright they are made.
    darkest: float = 0.2  # Darker marks are lifted no more than these would be.
    # A square root then brings out the faint marks of a dark wing.
    lifts_shadows: bool = added_later(False, released=False)

    def even_out(self, plates: Tensor) -> Tensor:
        """Scale [N, sides, 3, H, W] plates so that the forewings' marks are equally bright."""
        plates = plates.contiguous()  # Three channels of interleaved RGBA are slow to work on.
        forewings = plates[..., : plates.shape[-2] // 2, :].amax(dim=2).flatten(1)
        brightest = forewings.topk(forewings.shape[1] // self.one_pixel_in).values
        gain = self.level / brightest.mean(dim=1).detach().clamp(min=self.darkest)
        even = (plates * gain.view(-1, 1, 1, 1, 1)).clamp(max=1)
        # At black the root has no finite slope, which a heat map needs.
        return even.clamp(min=1e-4).sqrt() if self.lifts_shadows else even
