"""Telling wing from backdrop by colour, as learned from either side of the finder's outline."""

import numpy as np
from scipy import ndimage

from hybridwing.wings.masks import connected_components, dilate, quantile
from hybridwing_api.measuring.gaps import SHADES, Twin, gaps_and_marks, sample

DOUBT, REACH = 1.5, 2.5  # How far out the finder's outline often is, and may be, in its own pixels.
# The backdrop is sampled between so many of them from the wings: past any pale fringe that it left out.
FRINGE, SURROUND = 4, 10
# Nearer pixels are sampled too if they have less than this share of the card's light.
SHADOW = 0.65
BINS = 40, 21, 21  # Of brightness and two hues.
SURE = 3.0  # No colour counts for more than these log-odds.
# A colour that neither sample has, such as a thin margin's, is likelier a wing's than a card's.
UNSEEN = 4e-5, 2e-6
_DARK = 12  # Added to each level, so that noise gives black no hue.


def _arcsinh(values: np.ndarray) -> np.ndarray:
    """NumPy's own takes four times as long."""
    return np.log(values + np.sqrt(values * values + 1))


def _brightness_bin(log_ratio: np.ndarray) -> np.ndarray:
    return (_arcsinh(log_ratio / 0.12) * 5.5 + 20.5).clip(0, BINS[0] - 1).astype(np.int16)


def _colour_bins(pixels: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Each pixel's place in a histogram that is finest about the card's colour.

    Its axes are such that a shadow moves a colour only along the first.
    """
    logs = np.log(pixels + np.float32(_DARK))
    logs -= quantile(sample(logs, around), 0.5)[:, None, None]
    red, green, blue = logs
    bins = _brightness_bin((red + green + blue) / 3)
    for hue in red - green, (red + green) / 2 - blue:
        step = (_arcsinh(hue / 0.04) * 2.4 + BINS[1] / 2).clip(0, BINS[1] - 1)
        bins = bins * BINS[1] + step.astype(np.int16)
    return bins


def _histogram(bins: np.ndarray, spread: float) -> np.ndarray:
    counts = np.bincount(bins, minlength=np.prod(BINS)).reshape(BINS).astype(np.float32)
    return ndimage.gaussian_filter(counts / max(len(bins), 1), spread, mode="nearest", truncate=2.5)


def _shaded(backdrop: np.ndarray) -> np.ndarray:
    """The backdrop's colours in shadows of any depth."""
    darkest, lit = _brightness_bin(np.log([SHADES[0], 1.1]))
    shaded = np.zeros_like(backdrop)
    shaded[darkest:lit] = backdrop[darkest:].sum(axis=0) / (lit - darkest)
    return shaded


def find_solid(
    pixels: np.ndarray, depth: np.ndarray, zoom: int, twin: Twin
) -> tuple[np.ndarray, np.ndarray]:
    """Where uint8 [RGB, H, W] pixels show wing rather than backdrop; and where a hole may be.

    `depth` is the distance inside the finder's outline, in its pixels, each of which is `zoom` of these.
    """
    around, inside = (depth < -FRINGE) & (depth > -SURROUND), depth > DOUBT
    if not (around.any() and inside.any()):
        return depth > 0, depth < 0
    light = pixels.sum(axis=0, dtype=np.float32)
    around |= (depth < -DOUBT) & (depth >= -FRINGE) & (light < SHADOW * np.median(light[around]))
    window = 2 * round(REACH * zoom) + 1
    gaps, marks = gaps_and_marks(pixels, around, inside, depth > 2 * REACH, twin)
    by_gap = dilate(gaps, window)
    bins = _colour_bins(pixels, around)
    backdrop = _histogram(bins[around | gaps], 0.7)
    wing = _histogram(bins[(depth > REACH) & ~by_gap], 1)
    odds = np.log((wing + UNSEEN[0]) / (0.7 * backdrop + 0.3 * _shaded(backdrop) + UNSEEN[1]))
    evidence = odds.clip(-SURE, SURE).take(bins)
    # Where a mark has the card's colour, only the finder can tell where it ends.
    evidence[dilate(marks, window) & ~by_gap & (depth > 0) & (evidence < 0)] = 0
    evidence = ndimage.uniform_filter(evidence, 3)
    # What the finder left out is no wing if it leads on, as a body, a ruler or a label does.
    spare, sizes = connected_components((evidence > 0) & (depth < -DOUBT))
    leads_on = np.bincount(spare[depth < -2 * REACH], minlength=len(sizes)) > 0
    leads_on[0] = False
    foreign = dilate(leads_on.take(spare), window) & (depth < 0)
    prior = np.where(by_gap, depth.clip(max=0), depth) * (SURE / REACH)
    return (evidence + prior > 0) & ~(foreign | gaps), by_gap
