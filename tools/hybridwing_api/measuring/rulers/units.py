"""What a ruler's ticks stand for: told from which of them are longer, and checked by the wings."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hybridwing_api.measuring.rulers.ticks import Edge

INCH = 25.4
# Tenths of an inch look just like millimetres. The range is too narrow for a wing to fit both.
SHORTEST_FOREWING, LONGEST_FOREWING = 22, 48
LEAST_EXCESS = 0.1  # By what share of a short tick a longer one must stand out.
MOST_DISAGREEMENT = 0.03  # Between edges. Their mean is then within half of that of either.
MOST_TAPER = 0.05

NO_RULER = "no ruler found"
NO_UNIT = "the ticks' lengths don't tell inches from centimetres"
MISFIT = "the unit is in doubt"
DISAGREE = "the ticks give two scales"
SLANTED = "the ruler is seen at a slant"


@dataclass(frozen=True)
class Graduation:
    """An edge, with the unit that its ticks may have."""

    edge: Edge
    unit: str
    millimetres: float  # From one tick to the next.
    is_metric: bool
    first_long: int  # The number of the first of its longest ticks.

    @property
    def pixels_per_mm(self) -> float:
        return abs(self.edge.step) / self.millimetres

    def agrees_with(self, other: "Graduation", times: float = 1) -> bool:
        return abs(np.log(times * self.pixels_per_mm / other.pixels_per_mm)) < MOST_DISAGREEMENT

    def has_tenths_in(self, other: "Graduation") -> bool:
        """Whether the other's seeming centimetres are inches, if this one's are true."""
        return self.is_metric and other.is_metric and self.agrees_with(other, INCH / 10)

    def is_proved_by(self, other: "Graduation") -> bool:
        """Centimetres and inches side by side leave no doubt, whatever the wings' size."""
        is_match = self.is_metric != other.is_metric and self.agrees_with(other)
        return is_match or self.has_tenths_in(other)


@dataclass(frozen=True)
class Scale:
    """A photo's scale and what it was read from, or why it has none."""

    pixels_per_mm: float | None
    note: str
    read: Sequence[Graduation] = ()


def _longer_ticks(numbers: np.ndarray, lengths: np.ndarray, least: float) -> tuple[int, int] | None:
    """The least n for which every nth tick stands out, and the first of those. A few may be spoilt."""
    for every in 2, 3, 4, 5, 6, 8, 10:
        for first in range(every):
            chosen = numbers % every == first
            if min(chosen.sum(), (~chosen).sum()) < 2 or lengths[chosen].mean() < lengths.mean():
                continue
            low, high = np.quantile(lengths[~chosen], [0.2, 0.8])
            # The others must be of one length, or chance would find a pattern in any print.
            if np.quantile(lengths[chosen], 0.2) - high > max(least, 1.5 * (high - low)):
                return every, first
    return None


def tick_ranks(edge: Edge) -> tuple[list[int], int]:
    """Every how many ticks each longer kind comes, such as [5, 10]; and the first of the longest."""
    short = ndimage.percentile_filter(edge.lengths, 25, 11, mode="mirror")
    numbers, lengths = edge.numbers, edge.lengths - short
    least, ranks, start = LEAST_EXCESS * max(1.2, float(np.median(short))), [1], 0
    while longer := _longer_ticks(numbers, lengths, least):
        every, first = longer
        start += first * ranks[-1]
        ranks.append(every * ranks[-1])
        chosen = numbers % every == first
        numbers, lengths = numbers[chosen] // every, lengths[chosen]
    is_seen_thrice = len(ranks) > 1 and edge.numbers[-1] >= 2 * ranks[1] + start % ranks[1]
    return (ranks[1:], start) if is_seen_thrice else ([], 0)


def graduations(edge: Edge) -> list[Graduation]:
    """Fives and tens are metric, and halves of halves are inches."""
    ranks, start = tick_ranks(edge)
    if ranks[:1] in ([5], [10]):
        return [Graduation(edge, "millimetres", 1, True, start)]
    if ranks[:2] == [2, 10]:
        return [Graduation(edge, "half millimetres", 0.5, True, start)]
    if len(ranks) < 2 or ranks[-1] not in (8, 16, 32, 64):
        return []
    # Whole inches may be no longer than halves, or too few to tell.
    parts = [8, 16] if ranks[-1] == 8 else [ranks[-1]]
    return [Graduation(edge, f"1/{each} inch", INCH / each, False, start) for each in parts]


def choose_scale(edges: Sequence[Edge], forewing: float) -> Scale:
    """`forewing` is its length in pixels. It can rule a unit out, but is never the measure."""
    possible = [each for edge in edges for each in graduations(edge)]
    if not possible:
        is_plain_ruler = any(len(edge.numbers) > 20 for edge in edges)
        return Scale(None, NO_UNIT if is_plain_ruler else NO_RULER)
    possible.sort(key=lambda each: -len(each.edge.numbers))
    proved = [each for each in possible if any(map(each.is_proved_by, possible))]
    read = proved or [
        each
        for each in possible
        if SHORTEST_FOREWING < forewing / each.pixels_per_mm < LONGEST_FOREWING
    ]
    if not read:
        first = possible[0]
        length = forewing / first.pixels_per_mm
        return Scale(
            None, f"{MISFIT}: ticks of {first.unit} make the forewing {length:.0f} mm", [first]
        )
    for one, other in itertools.combinations(read, 2):
        if not one.agrees_with(other):
            return Scale(None, DISAGREE, [one, other])
    longest = {each.is_metric: each for each in reversed(read)}
    read = [longest[is_metric] for is_metric in sorted(longest, reverse=True)]
    if min(each.edge.taper for each in read) > MOST_TAPER:
        return Scale(None, SLANTED, read)
    note = "ruler: " + " and ".join(each.unit for each in read)
    return Scale(float(np.mean([each.pixels_per_mm for each in read])), note, read)
