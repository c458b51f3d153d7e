"""Colour and shape rules that label wings in the challenge's standard layout.

The rules only train the finder's networks, so they may refuse any photo that they doubt and may
rely on where the wings lie. The networks see every wing moved, turned and mirrored.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull


def _disc(radius: int) -> np.ndarray:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return x * x + y * y <= radius * radius + 1


def _backdrop(photo: np.ndarray) -> np.ndarray:
    """The backdrop's colour at every pixel: a quadratic surface, which follows uneven light."""
    y, x = np.mgrid[-1 : 1 : photo.shape[0] * 1j, -1 : 1 : photo.shape[1] * 1j]  # type: ignore[misc]
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    some_terms, some_colours = terms[::4, ::4].reshape(-1, 6), photo[::4, ::4].reshape(-1, 3)
    estimate = np.median(some_colours, axis=0)
    for tolerance in (40, 25, 15):
        distance = np.linalg.norm(some_colours - estimate, axis=1)
        near = distance <= max(tolerance, float(np.quantile(distance, 0.3)))
        surface = np.linalg.lstsq(some_terms[near], some_colours[near], rcond=None)[0]
        estimate = some_terms @ surface
    return terms @ surface


def _foreground(photo: np.ndarray) -> np.ndarray:
    backdrop = np.maximum(_backdrop(photo), 1)
    shade = (photo * backdrop).sum(-1) / (backdrop * backdrop).sum(-1)
    # What a shadow cannot explain: this keeps bars and margins as pale as the backdrop.
    tint = np.linalg.norm(photo - shade[..., None] * backdrop, axis=-1)
    colourful = np.ptp(backdrop, axis=-1) > 60
    mask = (shade < 0.62) | (tint > np.where(colourful, 42, 11))
    mask = ndimage.binary_opening(mask, np.ones((2, 2)))
    return ndimage.binary_opening(_fill_small_holes(mask), _disc(2))


def _fill_small_holes(mask: np.ndarray) -> np.ndarray:
    holes, _ = ndimage.label(~mask)
    return mask | (np.bincount(holes.ravel()) < 450)[holes]


def solidity(mask: np.ndarray) -> float:
    """The share of its convex hull that a shape fills."""
    rows, columns = np.nonzero(mask & ~ndimage.binary_erosion(mask))
    corners = [np.c_[rows + down, columns + right] for down in (0, 1) for right in (0, 1)]
    return float(mask.sum() / ConvexHull(np.concatenate(corners)).volume)


def _is_wing(mask: np.ndarray, photo: np.ndarray) -> bool:
    rows, columns = np.nonzero(mask)
    if not 200 < len(rows) < 6000 or mask[[0, -1]].any() or mask[:, [0, -1]].any():
        return False
    fills_its_box = len(rows) / ((np.ptp(rows) + 1) * (np.ptp(columns) + 1))
    narrow, long = np.sqrt(np.linalg.eigvalsh(np.cov(rows, columns)))
    dark = np.quantile(photo[mask].mean(-1), 0.3) < 115
    return bool(fills_its_box < 0.86 and long < 3 * narrow and dark and solidity(mask) > 0.72)


def candidate_masks(photo: np.ndarray) -> list[np.ndarray]:
    """Masks of the wing-like shapes in a uint8 [224, 224, 3] photo."""
    pixels = photo.astype(np.float32)
    shapes, _ = ndimage.label(_foreground(pixels))
    large = np.nonzero(np.bincount(shapes.ravel())[1:] > 200)[0] + 1
    masks = [shapes == shape for shape in large]
    masks = [mask for mask in masks if _is_wing(mask, pixels)]
    # Closing takes in the pale bars that run out to a wing's edge.
    return [
        ndimage.binary_fill_holes(mask | ndimage.binary_closing(mask, _disc(3))) for mask in masks
    ]


def label_wings(photo: np.ndarray) -> np.ndarray | None:
    """A map that numbers the wings from 1, or None if the rules may have missed one.

    Four wings are numbered by place: upper left, upper right, lower left, lower right.
    """
    masks = candidate_masks(photo)
    centres = [ndimage.center_of_mass(mask) for mask in masks]
    if len(masks) == 4:
        rows = sorted(range(4), key=lambda index: centres[index][0])
        order = [
            i for row in (rows[:2], rows[2:]) for i in sorted(row, key=lambda i: centres[i][1])
        ]
    elif len(masks) == 2:
        side_by_side = abs(centres[0][0] - centres[1][0]) < 30
        # Side by side, the lower half holds a dark colour chart; stacked, partners lie opposite.
        if not side_by_side and _has_company(photo, masks):
            return None
        order = [0, 1]
    else:
        return None
    labels = np.zeros(photo.shape[:2], np.uint8)
    for number, index in enumerate(order, 1):
        labels[masks[index]] = number
    return labels


def _has_company(photo: np.ndarray, masks: list[np.ndarray]) -> bool:
    """Whether something dark lies opposite a wing: the rules have then missed its partner."""
    dark = photo.mean(-1) < 0.6 * np.median(photo)
    return any(dark[mask[:, ::-1]].mean() > 0.12 for mask in masks)
