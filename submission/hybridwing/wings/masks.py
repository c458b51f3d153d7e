"""Small operations on masks.

On a finder's maps each is quicker than SciPy's, and importing that would add a tenth to `predict`'s
start-up. They make few calls, since threads hand over Python's lock at each one.
"""

import numpy as np


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold all of a boolean mask; everything, if it is empty."""
    rows, columns = mask.max(axis=1), mask.max(axis=0)
    return (
        slice(rows.argmax(), len(rows) - rows[::-1].argmax()),
        slice(columns.argmax(), len(columns) - columns[::-1].argmax()),
    )


def centre(mask: np.ndarray) -> np.ndarray:
    """The mean row and column of a boolean mask."""
    places, width = np.flatnonzero(mask), mask.shape[1]
    rows = (places // width).sum()
    return np.array([rows, places.sum() - rows * width]) / len(places)


def _bordered(values: np.ndarray, border: int) -> np.ndarray:
    """With zeros all round, so that a step along the flattened array never wraps to another row."""
    height, width = values.shape
    wider = np.zeros((height + 2 * border, width + 2 * border), values.dtype)
    wider[border : border + height, border : border + width] = values
    return wider


def _shifts(flat: np.ndarray, count: int, step: int) -> np.ndarray:
    """A view [count, N] of a flat array, in which each row starts `step` places after the last."""
    shape = count, len(flat) - (count - 1) * step
    return np.ndarray(shape, flat.dtype, flat, strides=(step * flat.itemsize, flat.itemsize))


def _first_linked(count: int, links: np.ndarray) -> np.ndarray:
    """For each of so many things, the first to which a chain of [2, N] links joins it."""
    first = np.arange(count)
    while (links := links[:, links[0] != links[1]]).size:
        np.minimum.at(first, links.max(axis=0), links.min(axis=0))
        for _ in range(count.bit_length()):  # Each turn halves the longest chain.
            first = first[first]
        links = first[links]
    return first


def connected_components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's shape, from 1, and the shapes' sizes by number. The backdrop, 0, has none."""
    flat, width = _bordered(mask, 1).ravel(), mask.shape[1] + 2
    ends = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    starts, stops = ends[::2], ends[1::2]  # Of the runs of pixels along the rows.
    # Of two runs that touch, one is the other's leftmost neighbour in the row above or below.
    steps = np.array([[-width], [width]])
    leftmost = stops.searchsorted(starts + steps, "right")
    sides, runs = np.nonzero(leftmost < starts.searchsorted(stops + steps))
    first = _first_linked(len(starts), np.array([runs, leftmost[sides, runs]]))
    numbers = np.zeros(len(ends) + 1, np.int32)  # Of the gaps and the runs in turn.
    numbers[1::2] = (first == np.arange(len(first))).cumsum()[first]
    shapes = numbers.repeat(np.diff(np.concatenate([[0], ends, [len(flat)]])))
    sizes = np.bincount(numbers[1::2], stops - starts, minlength=1).astype(int)
    return shapes.reshape(-1, width)[1:-1, 1:-1], sizes


def nearest_shapes(
    shapes: np.ndarray, wanted: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted pixel, the nearest numbered one's number and distance, if that is under `reach`.

    Other pixels get a distance of `reach` or more. Ties go to the left, and then upwards.
    """
    flat, width = _bordered(shapes, reach).ravel(), shapes.shape[1] + 2 * reach
    places = np.flatnonzero(_bordered(wanted, reach))
    steps = np.abs(np.arange(-reach, reach + 1, dtype=np.int16))[:, None]
    # First how far it is up or down each column, and then which nearby column is best.
    rises = (_shifts((flat == 0) * steps[0], len(steps), width) + steps).min(axis=0)
    squares = _shifts(rises**2, len(steps), 1).T[places - reach * width - reach] + steps.T**2
    across = squares.argmin(axis=1) - reach
    columns = places + across
    rise = rises[columns - reach * width].astype(int)
    above, below = flat[columns - rise * width], flat[columns + rise * width]
    return np.where(above, above, below), np.sqrt(across**2 + rise**2)


def dilate(mask: np.ndarray, window: int) -> np.ndarray:
    """Where a square of this odd side touches a boolean mask."""
    wider = _bordered(mask, window // 2)
    tall = _shifts(wider.ravel(), window, wider.shape[1]).max(axis=0)
    grown = _shifts(tall, window, 1).max(axis=0)
    return np.ndarray(mask.shape, bool, grown, strides=wider.strides)


def erode_soft(masks: np.ndarray) -> np.ndarray:
    """The least of each 3 x 3 square of soft masks [N, H, W], and 0 along their edges."""
    inner, width = np.empty(masks.shape, masks.dtype), masks.shape[-1]
    least = _shifts(masks.ravel(), 3, width).min(axis=0)
    _shifts(least, 3, 1).min(axis=0, out=inner.ravel()[width + 1 : -width - 1])
    inner[:, [0, -1]] = inner[:, :, [0, -1]] = 0
    return inner


def erode(mask: np.ndarray, steps: int) -> np.ndarray:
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
