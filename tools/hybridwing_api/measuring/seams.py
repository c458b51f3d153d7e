"""Where one of a pinned specimen's wings lies over another."""

import numpy as np
from scipy import ndimage

SEAM_SMOOTHING = 3  # In pixels of the finder's maps, as is the next.
OFFSETS = np.arange(-3, 3.1, 0.5)
STRETCHES = 24  # Along the wing's plate.
FAINTEST_SEAM = 0.04  # The log of the change in brightness that is worth a move of one pixel.


def covered_by(
    upper: np.ndarray, lower: np.ndarray, light: np.ndarray, to_along: np.ndarray
) -> np.ndarray:
    """Where the upper wing is, given the depths inside the finder's outlines of it and of those below.

    The lower wing is grey where they rub, so the seam is moved to where the light rises most.
    `to_along` takes a pixel's (x, y, 1) to its place along the upper wing, from -1 to 1.
    """
    rows, columns = np.nonzero((np.abs(upper) < OFFSETS[-1] + 0.5) & (lower > -OFFSETS[-1]))
    depth = upper[rows, columns]
    along = (to_along[0] * columns + to_along[1] * rows + to_along[2] + 1) * STRETCHES / 2
    steps = np.digitize(depth, OFFSETS)
    cells = along.astype(int).clip(0, STRETCHES - 1) * (len(OFFSETS) + 1) + steps
    is_wing = lower[rows, columns] > 0
    totals, counts = (
        ndimage.gaussian_filter(
            np.bincount(cells, values * is_wing, STRETCHES * (len(OFFSETS) + 1)).reshape(
                STRETCHES, -1
            ),
            (0.7, 0.5),
        )
        for values in (np.log(light[rows, columns] + 30), 1.0)
    )
    rises = -np.diff(totals / counts.clip(1e-9)) * (np.minimum(counts[:, 1:], counts[:, :-1]) > 0.5)
    gains = ndimage.gaussian_filter1d(rises, 1, axis=0) - FAINTEST_SEAM * np.abs(OFFSETS)
    offsets = ndimage.gaussian_filter1d(OFFSETS[gains.argmax(axis=1)], 1)
    covered = upper > 0
    covered[rows, columns] = depth > np.interp(along, np.arange(STRETCHES) + 0.5, offsets)
    return covered
