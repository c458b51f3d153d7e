"""A wing's edge, placed to a fraction of a pixel."""

import itertools

import numpy as np

from hybridwing.wings.masks import dilate
from hybridwing_api.measuring.marks import ramp

FAINT = 25  # An edge with this contrast, in grey levels, counts as much as the guess.
STRAY = 0.12  # Of the contrast. A colour this far from any blend is another part of the wing.
GRAIN = 0.15  # A blend with less of either side is only the other's scales or noise.
_COMPASS = np.array([step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)])


def matte(pixels: np.ndarray, guess: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """How much of each of uint8 [H, W, RGB] pixels is wing; and their colours without the backdrop's tinge.

    The `guess`, in 0..1, is right to within `width`. A pixel there is a blend of the colours on
    either side. Where those are alike, or it is no blend of them, the guess stands.
    """
    mask = guess > 0.5
    rim = np.zeros_like(mask)
    rim[1:] = mask[1:] ^ mask[:-1]
    rim[:, 1:] |= mask[:, 1:] ^ mask[:, :-1]
    doubtful = dilate(rim, 2 * width + 1)
    edge = np.divmod(np.flatnonzero(doubtful), mask.shape[1])
    steps = (np.transpose(edge) + (2 * width + 2) * _COMPASS[:, None]).T
    about = np.ravel_multi_index(tuple(steps), mask.shape, "clip")
    colours = pixels.reshape(-1, 3).take(about, axis=0).astype(np.float32)
    is_sure, is_wing = ~doubtful.take(about), mask.take(about)
    (wing, has_wing), (beyond, has_beyond) = (
        _mean_colour(colours, is_sure & side) for side in (is_wing, ~is_wing)
    )
    line, seen = wing - beyond, pixels[edge] - beyond
    contrast = _dot(line, line).clip(1)
    blend = (_dot(seen, line) / contrast).clip(0, 1)
    stray = seen - blend[:, None] * line
    trust = has_wing * has_beyond * contrast / (contrast + 3 * FAINT**2)
    trust /= 1 + (_dot(stray, stray) / (STRAY**2 * contrast)) ** 2
    blend = ramp(blend, GRAIN, 1 - GRAIN)

    alpha, clean = mask.astype(np.float32), pixels.copy()
    alpha[edge] = trust * blend + (1 - trust) * guess[edge]
    tinge = (trust * (1 - blend)) ** 0.5
    clean[edge] = pixels[edge] + tinge[:, None] * (wing - pixels[edge]) + 0.5
    return alpha, clean


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nc,nc->n", first, second)


def _mean_colour(colours: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[N, RGB] from [N, samples, RGB]; and whether any sample counted."""
    weights = counted.astype(np.float32)
    counts = weights.sum(axis=1)
    return (weights[:, None] @ colours)[:, 0] / counts.clip(1)[:, None], counts > 0
