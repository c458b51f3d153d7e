"""Each character's cline in each species, and whether their centres differ."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.zones.characters import BUILT_IN, INDEX, Character
from hybridwing_api.measuring.zones.populations import Population
from hybridwing_api.measuring.zones.sigmoid import Cline, find_misfits, fit_cline
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv

NO_STATES = "no calls to rely on"


def with_interval(numbers: Sequence[float | None]) -> str:
    """As `28.1 (25.1 to 30.4)`, to the decimals that the interval earns."""
    value, low, high = numbers
    assert low is not None and high is not None
    decimals = max(0, 1 - math.floor(math.log10(max(high - low, 1e-9) / 2)))
    if value is None:
        return f"under {high:.{decimals}f}"
    return f"{value:.{decimals}f} ({low:.{decimals}f} to {high:.{decimals}f})"


@dataclass(frozen=True)
class Fitted:
    """One row of clines.csv."""

    character: Character
    population: Population
    specimens: int
    places: int
    cline: Cline
    misfits: list[str]  # The specimens' names.

    @property
    def title(self) -> str:
        """The trait, with its species."""
        return self.population.title(self.character.name)

    @property
    def summary(self) -> str:
        """Its numbers, or why it has none."""
        if not (self.cline.centre and self.cline.width):
            return self.cline.status
        return f"centre {with_interval(self.cline.centre)}, width {with_interval(self.cline.width)}"


def fit_clines(
    characters: Sequence[Character], populations: Sequence[Population], subjects: Sequence[Subject]
) -> Iterator[Fitted]:
    """A learned column always has a row; another, only where it varies."""
    along = np.array([each.along for each in subjects], float)
    for population, character in itertools.product(populations, characters):
        known = character.known(population.places)
        varies = len(np.unique(character.evidence[known], axis=0)) > 1
        if character.kind in (BUILT_IN, INDEX) and not varies:
            continue
        placed = known[~np.isnan(along[known])]
        refits = [each[placed] for each in character.refits]
        cline = Cline(NO_STATES)
        if len(known):
            cline = fit_cline(along[placed], character.evidence[placed], refits)
        misfits = placed[find_misfits(cline, along[placed], character.evidence[placed])]
        names = [subjects[at].name for at in misfits]
        yield Fitted(character, population, len(placed), len(set(along[placed])), cline, names)


@dataclass(frozen=True)
class Pair:
    """Two clines, and how far the second's centre lies beyond the first's, with its 95% interval."""

    first: Fitted
    second: Fitted
    gap: tuple[float, float, float]

    @property
    def differs(self) -> bool | None:
        """Whether the interval leaves out 0; None if that would say nothing of the genes."""
        return (self.gap[1] > 0 or self.gap[2] < 0) if self.is_alike else None

    @property
    def is_alike(self) -> bool:
        """A look's centre lies to one side of its own allele's, so theirs differ by dominance alone."""
        both = self.first.character, self.second.character
        return not (any(each.is_allele for each in both) and any(each.is_look for each in both))

    @property
    def summary(self) -> str:
        """A sentence."""
        first, second = self.first, self.second
        both = f"{first.character.name} and {second.title}"
        if first.character is second.character:
            both = f"{first.title} and H. {second.population.species}"
        gap, low, high = self.gap
        apart = with_interval((gap, low, high) if gap >= 0 else (-gap, -high, -low))
        verdict = "differ" if self.differs else "are not shown to differ"
        if not self.is_alike:
            return (
                f"The centres of {both} lie {apart} apart. "
                "One is an allele's and one a look's, which dominance alone can set apart."
            )
        return f"The centres of {both} {verdict}: they lie {apart} apart."


def centre_gap(first: Sequence[float], second: Sequence[float]) -> tuple[float, float, float]:
    """From two estimates with lopsided intervals, taken as independent (the MOVER method)."""
    (one, one_low, one_high), (other, other_low, other_high) = first, second
    gap = other - one
    below = math.hypot(other - other_low, one_high - one)
    return gap, gap - below, gap + math.hypot(other_high - other, one - one_low)


def compare_centres(fitted: Sequence[Fitted]) -> Iterator[Pair]:
    """Every two of one species, and one trait in every two species."""
    for first, second in itertools.combinations(fitted, 2):
        are_akin = first.population is second.population or first.character is second.character
        if are_akin and first.cline.centre and second.cline.centre:
            yield Pair(first, second, centre_gap(first.cline.centre, second.cline.centre))


def write_clines(output: Output, fitted: Sequence[Fitted]) -> None:
    """clines.csv"""
    header = ["species", "trait", "status"]
    header += [name + end for name in ("centre", "width") for end in ("", "_low", "_high")]
    header += ["frequency_of", "start", "end", "specimens", "places", "widening"]

    def cells(each: Fitted) -> list[object]:
        cline, character = each.cline, each.character
        return [
            each.population.species, character.name, cline.status,
            *(cline.centre or [None] * 3), *(cline.width or [None] * 3),
            "" if character.kind == INDEX else character.counted, *(cline.ends or [None] * 2),
            each.specimens, each.places, cline.widening,
        ]  # fmt: skip

    write_csv(output, header, map(cells, fitted))


def write_centres(output: Output, pairs: Sequence[Pair]) -> None:
    """centres.csv"""
    header = ["species", "trait", "other_species", "other_trait"]
    header += ["difference", "difference_low", "difference_high", "differ"]

    def cells(pair: Pair) -> list[object]:
        names = [
            (each.population.species, each.character.name) for each in (pair.first, pair.second)
        ]
        return [*names[0], *names[1], *pair.gap, pair.differs]

    write_csv(output, header, map(cells, pairs))
