"""Small operations on masks. On a finder's maps, each is several times as quick as the general one."""

import numpy as np
from scipy import ndimage

_NEIGHBOURS = ndimage.generate_binary_structure(2, 1)


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold all of a boolean mask; everything, if it is empty."""
    rows, columns = mask.max(axis=1), mask.max(axis=0)
    return (
        slice(rows.argmax(), len(rows) - rows[::-1].argmax()),
        slice(columns.argmax(), len(columns) - columns[::-1].argmax()),
    )


def centre(mask: np.ndarray) -> np.ndarray:
    """The mean row and column of a boolean mask."""
    rows, columns = mask.sum(axis=1, dtype=np.int32), mask.sum(axis=0, dtype=np.int32)
    return np.array([rows @ np.arange(len(rows)), columns @ np.arange(len(columns))]) / rows.sum()


def number_shapes(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's shape, from 1, and the shapes' sizes by number. The backdrop, 0, has none."""
    shapes, box = np.zeros(mask.shape, np.int32), bounds(mask)
    shapes[box] = ndimage.label(mask[box], _NEIGHBOURS)[0]
    return shapes, np.bincount(shapes[mask], minlength=1)


def grow(mask: np.ndarray, window: int) -> np.ndarray:
    """Where a square of this odd side touches a boolean mask."""
    for _ in range(2):
        grown = mask.copy()
        for step in range(1, window // 2 + 1):
            grown[step:] |= mask[:-step]
            grown[:-step] |= mask[step:]
        mask = grown.T
    return mask


def shrink(mask: np.ndarray, steps: int) -> np.ndarray:
    """A boolean mask, less what lies within this many steps along rows and columns of its outside."""
    for _ in range(steps):
        inner = np.zeros_like(mask)
        across = mask[1:-1, :-2] & mask[1:-1, 1:-1] & mask[1:-1, 2:]
        inner[1:-1, 1:-1] = across & mask[:-2, 1:-1] & mask[2:, 1:-1]
        mask = inner
    return mask


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """As `np.quantile`, along the last axis."""
    ordered = np.sort(values).T
    place, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return low + (high - low) * fraction
