"""Reading order."""

from collections.abc import Sequence

import numpy as np


def reading_order(extents: Sequence[np.ndarray]) -> list[int]:
    """The places of some boxes, each [least, greatest] (x, y): row by row, and each from the left.

    A row is followed from each box to the next, so it may slope, as in a drawer that lies askew.
    """
    centres = [extent.mean(axis=0) for extent in extents]
    heights = [np.ptp(extent[:, 1]) for extent in extents]

    def step(last: int, place: int) -> float:
        """Under 1 if either's middle is level with some part of the other."""
        return 2 * abs(centres[last][1] - centres[place][1]) / max(heights[last], heights[place])

    rows: list[list[int]] = []
    for place in sorted(range(len(extents)), key=lambda place: centres[place][0]):
        steps = [step(row[-1], place) for row in rows]
        if min(steps, default=1) < 1:
            rows[np.argmin(steps)].append(place)
        else:
            rows.append([place])
    rows.sort(key=lambda row: np.mean([centres[place][1] for place in row]))
    return [place for row in rows for place in row]
