"""Where a photo has even stripes, as a ruler's ticks are. Points and steps are complex: x + iy."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import fft
from scipy.signal.windows import tukey

TILE, STRIDE = 48, 40
# In pixels of one level of the pyramid. The range is over an octave, so that levels overlap.
SHORTEST_PERIOD, LONGEST_PERIOD = 2.8, 9.0
LEAST_CONTRAST = 0.4  # In grey levels, over a whole tile.
LEAST_PURITY = 0.015  # The strongest wave's share of a tile's fine detail.
MOST_PATCHES = 200  # Of one level.

_WINDOW = np.outer(*[tukey(TILE, 0.6)] * 2).astype(np.float32)
_WAVES = fft.rfftfreq(TILE) + 1j * fft.fftfreq(TILE)[:, None]
_IS_FINE = np.abs(_WAVES) > 1 / LONGEST_PERIOD
_IS_SOUGHT = _IS_FINE & (np.abs(_WAVES) < 1 / SHORTEST_PERIOD)
_SOUGHT = _WAVES[_IS_SOUGHT]
_LONGER = np.round(TILE * _SOUGHT - 2 * _SOUGHT / np.abs(_SOUGHT))
_LONGER_ROWS, _LONGER_COLUMNS = _LONGER.imag.astype(int), _LONGER.real.astype(int)


@dataclass(frozen=True)
class Stripes:
    """A patch of stripes."""

    centre: complex
    step: complex  # From one stripe to the next.
    reach: float  # How far from the centre they may lie.

    def is_in_row_with(self, other: "Stripes") -> bool:
        """Whether following the one would lead to the other."""
        offset = (self.centre - other.centre) * abs(other.step) / other.step
        is_near = abs(offset.imag) < other.reach and abs(offset.real) < 12 * other.reach
        return is_near and self.is_harmonic_of(other.step)

    def is_harmonic_of(self, step: complex) -> bool:
        """Whether stripes `step` apart would show as these. Thin lines hold every multiple of their wave."""
        ratio = step / self.step
        multiple = round(ratio.real)
        return abs(ratio - multiple) < 0.12 * abs(multiple)


def pyramid_of(photo: Image.Image) -> list[Image.Image]:
    """The photo in grey, halved again and again."""
    levels = [photo.convert("L")]
    while min(levels[-1].size) >= TILE:
        levels.append(levels[-1].reduce(2))
    return levels


def _patches(level: Image.Image) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, step and strength of the stripes in the most striped tiles."""
    padded = np.pad(
        np.asarray(level), (TILE // 2, STRIDE), "edge"
    )  # Rulers often lie on the border.
    tiles = sliding_window_view(padded, (TILE, TILE))[::STRIDE, ::STRIDE]
    rows, columns = np.nonzero(tiles.max(axis=(2, 3)) - tiles.min(axis=(2, 3)) > 24)
    busy = tiles[rows, columns].astype(np.float32)
    busy -= busy.mean(axis=(1, 2), keepdims=True)
    power = np.abs(fft.rfft2(busy * _WINDOW)) ** 2
    # A lone line or border is as strong in slightly longer waves. Stripes are not.
    sought = (power[:, _IS_SOUGHT] - power[:, _LONGER_ROWS, _LONGER_COLUMNS]).clip(0)
    waves, peaks = _SOUGHT[sought.argmax(axis=1)], sought.max(axis=1)
    purity = peaks / (power[:, _IS_FINE].sum(axis=1) + 1)
    contrast = 2 * np.sqrt(peaks) / _WINDOW.sum()
    strength = np.sqrt(contrast) * purity * (contrast > LEAST_CONTRAST) * (purity > LEAST_PURITY)
    best = np.argsort(-strength)[: min(MOST_PATCHES, np.count_nonzero(strength))]
    centres = STRIDE * (columns + 1j * rows)
    return centres[best], 1 / waves[best].conj(), strength[best]


def find_stripes(pyramid: list[Image.Image]) -> list[Stripes]:
    """The likeliest first: those with like stripes in a row beside them."""
    found = []
    for depth, level in enumerate(pyramid):
        centres, steps, strengths = _patches(level)
        ratios = steps / steps[:, None]
        signs = np.sign(ratios.real)
        offsets = (centres - centres[:, None]) * (np.abs(steps) / steps)[:, None]
        in_row = np.abs(offsets.imag) < TILE / 2 + 0.1 * np.abs(offsets.real)
        alike = in_row & (np.abs(ratios * signs - 1) < 0.15) & (np.abs(offsets) < 4 * TILE)
        support = alike @ strengths
        steps = (alike * signs) @ (strengths * steps) / support
        found += [
            (score, Stripes(centre * 2**depth, step * 2**depth, TILE / 2 * 2**depth))
            for score, centre, step in zip(support * strengths, centres, steps, strict=True)
        ]
    return [stripes for _, stripes in sorted(found, key=lambda each: -each[0])]
