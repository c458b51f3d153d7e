"""Plates: a forewing over a hindwing, both turned to one pose, on black."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from hybridwing.wings.finder import KINDS, Wing, squash
from hybridwing.wings.geometry import cut_masked


def pair_up(wings: list[Wing]) -> list[Wing]:
    """Forewing, hindwing, forewing, hindwing: the better pair first. A lone wing stands in both."""
    by_kind = [[wing for wing in wings if wing.kind == kind] for kind in KINDS]
    return [of_kind[place] for place in (0, -1) for of_kind in by_kind]


def _erode(masks: np.ndarray) -> torch.Tensor:
    rows = np.minimum(np.minimum(masks[:, :-2], masks[:, 1:-1]), masks[:, 2:])
    inner = np.minimum(np.minimum(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])
    return functional.pad(torch.from_numpy(inner), (1, 1, 1, 1))


def make_plates(
    photo: Image.Image, wings: list[Wing], size: int, photo_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Two uint8 plates [2, size, size, RGBA], and their wings' quality [2, (fore, hind)]."""
    paired = pair_up(wings)
    # The outermost pixels are part backdrop, whose colour must not reach the network.
    inner = _erode(np.stack([wing.alpha for wing in paired]))
    frames = np.stack([wing.frame for wing in paired])
    halves = cut_masked(squash(photo, photo_size), inner, frames, (size // 2, size))
    plates = (halves * 255).round().byte().permute(0, 2, 3, 1).reshape(2, size, size, 4)
    return plates.numpy(), np.array([wing.quality for wing in paired], np.float32).reshape(2, 2)
