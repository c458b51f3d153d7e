"""The shape of a forewing's band, as numbers."""

import numpy as np
from scipy import ndimage

from hybridwing.wings.masks import connected_components
from hybridwing_api.measuring.marks import ALONG, FORE, PALE, RED, SIDE, Marks

SHAPE_VALUES = ("band_position", "band_gap", "band_scatter", "band_part_scatter")
_BEYOND_TIP = ALONG < 0.13
_SLANTS = np.array([-0.25, 0, 0.25, 0.5, 0.75])  # That a gap between two patches may have.


def _abreast_of_pale(forewing: np.ndarray) -> np.ndarray:
    """Where marks run on from a pale one, across the wing. A red base lies further in than that."""
    runs, _ = ndimage.label((forewing.sum(axis=0) > 0.75) & (ALONG < 0.6), [[0, 1, 0]] * 3)
    pale_pixels = np.bincount(runs.ravel(), forewing[PALE].ravel())
    return (pale_pixels[runs] >= 3) & (runs > 0)


def band_marks(forewing: np.ndarray, dennis: float) -> np.ndarray:
    """A forewing's [(red, pale), H, W] marks, less those of its base. `dennis` is from 0 to 1."""
    band = forewing * np.stack([0.7 - 0.2 * dennis > ALONG, ALONG < 0.66])[:, None]
    if dennis:
        # Red is the band's, however far in it lies, if it is clear of the base or part of a pale patch.
        spots, sizes = connected_components(forewing[RED] > 0.75)
        is_free = np.bincount(spots[:, ALONG > 0.63].ravel(), minlength=len(sizes)) == 0
        np.copyto(band[RED], forewing[RED], where=is_free[spots] | _abreast_of_pale(forewing))
    return band * ~_BEYOND_TIP


def _clearest_gap(rows: np.ndarray, columns: np.ndarray) -> tuple[float, np.ndarray]:
    """Its depth, against the band's greatest height; and which pixels lie beyond it."""
    places = (columns + np.outer(_SLANTS, rows - SIDE // 4) + SIDE // 4).astype(int)
    heights = np.stack([np.bincount(each, minlength=2 * SIDE) for each in places])
    profiles = (heights[:, :-2] + heights[:, 1:-1] + heights[:, 2:]) / 3
    before = np.maximum.accumulate(profiles, axis=1)
    after = np.maximum.accumulate(profiles[:, ::-1], axis=1)[:, ::-1]
    depths = (np.minimum(before, after) - profiles) / before[:, -1:].clip(1)
    slant, place = np.unravel_index(depths.argmax(), depths.shape)
    return float(depths[slant, place]), places[slant] <= place + 1


def _scatter(rows: np.ndarray, columns: np.ndarray) -> float:
    """The share of the ellipse about some pixels that they leave empty: 0 for one round patch."""
    if len(rows) < 4:
        return 0.0
    y, x = rows - rows.mean(), columns - columns.mean()
    spread = max((x @ x) * (y @ y) - (x @ y) ** 2, 1e-6) ** 0.5 / len(rows)
    return float(max(0, 1 - len(rows) / (4 * np.pi * spread)))


def band_shape(band: np.ndarray) -> list[float]:
    """The SHAPE_VALUES of one wing's `band_marks`. Specks of wear are left out."""
    patches, sizes = connected_components(band.sum(axis=0) > 0.6)
    rows, columns = np.nonzero((sizes >= max(6, 0.04 * sizes.sum()))[patches])
    if not len(rows):
        return [np.nan, 0, 0, 0]
    gap, beyond = _clearest_gap(rows, columns)
    parts = sum(part.mean() * _scatter(rows[part], columns[part]) for part in (beyond, ~beyond))
    return [float(ALONG[columns].mean()), gap, _scatter(rows, columns), float(parts)]


def band_cover(marks: Marks, weights: np.ndarray) -> np.ndarray:
    """How much is marked, in either colour, of each coarse cell of the forewing's outer two thirds."""
    marked = marks.colours[:, FORE].sum(axis=1) * marks.inside[:, FORE]
    mean = np.tensordot(weights[:, FORE] / max(weights[:, FORE].sum(), 1e-9), marked, 1)
    return mean[:, : 2 * SIDE // 3].reshape(SIDE // 8, 4, -1, 4).mean(axis=(1, 3)).ravel()
