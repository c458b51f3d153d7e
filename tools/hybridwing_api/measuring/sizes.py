"""Each specimen's forewing, in millimetres."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.screening.journal import Row

SIZES = ["forewing_length_mm", "forewing_area_mm2", "forewing_quality"]
AS_GOOD = 0.1  # A wing whose quality is further below the best one's is torn, and so too small.


def in_millimetres(wing: Row, pixels_per_mm: float) -> Row:
    return {
        "length_mm": wing["length_px"] / pixels_per_mm,
        "area_mm2": wing["area_px"] / pixels_per_mm**2,
        "pixels_per_mm": pixels_per_mm,
    }


def forewing_sizes(
    subjects: Sequence[Subject], rows: Iterable[Row], scales: Sequence[float | None]
) -> dict[int, Row]:
    """By the subject's best photo: the mean of its best forewings, in photos of that side that have a scale."""
    owners = {at: each.photo for each in subjects if each.values for at in each.shown_in}
    forewings = defaultdict(list)
    for at, (row, scale) in enumerate(zip(rows, scales, strict=True)):
        for wing in row["wings"]:
            if scale and at in owners and wing["kind"] == "forewing":
                size = in_millimetres(wing, scale)
                forewings[owners[at]].append([size["length_mm"], size["area_mm2"], wing["quality"]])
    sizes = {}
    for photo, listed in forewings.items():
        wings = np.array(listed)
        best = wings[wings[:, -1] >= wings[:, -1].max() - AS_GOOD]
        sizes[photo] = dict(zip(SIZES, best.mean(axis=0).tolist(), strict=True))
    return sizes
