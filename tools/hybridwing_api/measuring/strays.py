"""A few places that lie far beyond all the others, as a slipped decimal point, a sign or -999 does."""

from collections.abc import Sequence

import numpy as np

REACH = 3  # Times the length of the stretch that holds the others.
FEW = 4  # At each end; or a hundredth of many, or a tenth of very few. No cline rests on so few.
LEAST_PLACES = 4  # Fewer say nothing of how long a stretch is usual.


def find_strays(places: Sequence[float | None]) -> list[int]:
    """Where they are in the list."""
    values = np.array(places, float)
    known = np.sort(values[~np.isnan(values)])
    few = max(min(FEW, len(known) // 10), len(known) // 100)
    others = known[few : len(known) - few]
    if len(np.unique(others)) < LEAST_PLACES:
        return []
    beyond = np.maximum(others[0] - values, values - others[-1])
    return np.flatnonzero(beyond > REACH * np.ptp(others)).tolist()
