"""Each specimen's forewing, in millimetres."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.screening.journal import Row
from hybridwing_io.tables import count_each

_MEASURES = "length_mm", "area_mm2", "quality"
SIZES = [f"forewing_{name}" for name in _MEASURES]
SHORTEST, LONGEST = 10, 100  # Millimetres: well beyond any forewing of the tribe.
AS_GOOD = 0.1  # A wing whose quality is further below the best one's is torn, or no wing at all.


def best_forewings(wings: Iterable[Row]) -> list[Row]:
    """Those whose size can be trusted most."""
    forewings = [wing for wing in wings if wing["kind"] == "forewing"]
    best = max((wing["quality"] for wing in forewings), default=0)
    return [wing for wing in forewings if wing["quality"] >= best - AS_GOOD]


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
    wings: dict[int, list[Row]] = defaultdict(list)
    for at, (row, scale) in enumerate(zip(rows, scales, strict=True)):
        if scale and at in owners:
            wings[owners[at]] += [wing | in_millimetres(wing, scale) for wing in row["wings"]]
    return {
        photo: {f"forewing_{name}": fmean(wing[name] for wing in best) for name in _MEASURES}
        for photo, own in wings.items()
        if (best := best_forewings(own))
    }


def doubt_sizes(sizes: dict[int, Row], names: Sequence[str]) -> list[str]:
    """A note on any that a scale in other units would explain."""
    odd = [
        names[photo]
        for photo, size in sizes.items()
        if not SHORTEST <= size["forewing_length_mm"] <= LONGEST
    ]
    return count_each({f"Forewings under {SHORTEST} or over {LONGEST} mm; check their scale": odd})
