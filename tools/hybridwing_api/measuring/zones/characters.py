"""What a zone's frequencies and clines are of: learned columns, built-in traits, and the index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hybridwing_api.measuring.index import End, species_of
from hybridwing_api.measuring.species import is_among
from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.traits import (
    ABSENT,
    ELEMENTS,
    IRREGULAR,
    PRESENT,
    TRAITS,
    trait_states,
)
from hybridwing_api.measuring.zones.calls import Calls
from hybridwing_collection.headers import beside

LEARNED, ALLELE, BUILT_IN, INDEX = "learned", "allele", "built-in", "index"


@dataclass(frozen=True)
class Character:
    """Its arrays have a row for each subject, which is NaN where nothing is known."""

    name: str
    kind: str
    counted: str  # What its frequency is of, in words.
    rest: str  # And what the others are.
    evidence: np.ndarray  # As `frequencies.estimate` takes it.
    shares: dict[str, np.ndarray]  # The same, of each allele or state that sites.csv gives.
    refits: Sequence[np.ndarray] = field(default_factory=list)  # As `Calls` has them.
    is_allele: bool = False  # Whether its frequency is an allele's.

    @property
    def is_look(self) -> bool:
        """Whether a specimen just has it or not, so that it hides the heterozygotes."""
        return self.evidence.shape[1:] == (2,)

    def known(self, places: np.ndarray) -> np.ndarray:
        """Those of some subjects that count."""
        return places[
            ~np.isnan(self.evidence[places]).any(axis=tuple(range(1, self.evidence.ndim)))
        ]


def _of_states(calls: Calls) -> Character:
    states, evidence = calls.scores.states, calls.evidence
    shares = {
        state: np.c_[np.delete(evidence, at, axis=1).max(axis=1), evidence[:, at]]
        for at, state in enumerate(states)
    }
    counted = states[-1] if len(states) == 2 else f"steps towards {states[-1]}"
    rest = states[0] if len(states) == 2 else f"steps towards {states[0]}"
    return Character(
        calls.scores.name, LEARNED, counted, rest, evidence, shares, list(calls.refits)
    )


def _learned(calls: Calls) -> Iterator[Character]:
    """A dominant gene has two: its look, and its allele if mating is at random."""
    if not (gene := calls.scores.gene) or gene.is_dominant:
        yield _of_states(calls)
    if gene:
        evidence, (first, second) = calls.evidence[:, gene.states], gene.alleles
        shares = {first: evidence[:, ::-1], second: evidence}
        refits = list(calls.refits[:, :, gene.states])
        name = calls.scores.name
        own = Character(
            name,
            LEARNED,
            f"allele {second}",
            f"allele {first}",
            evidence,
            shares,
            refits,
            is_allele=True,
        )
        yield replace(own, name=f"{name}_allele", kind=ALLELE) if gene.is_dominant else own


def _built_in(subjects: Sequence[Subject], view: str) -> Iterator[Character]:
    """Those that vary. Traces of a mark count as the mark; of the band, its commonest state counts."""
    told = [trait_states(each.values, view) if each.values else {} for each in subjects]
    for trait in TRAITS:
        states = np.array([each.get(trait, "") for each in told])
        if trait in ELEMENTS:
            counted, rest, has = PRESENT, ABSENT, states != ABSENT
        else:
            counts = Counter(
                sorted(state for state in states.tolist() if state not in ("", IRREGULAR))
            )
            counted = max(counts, key=counts.__getitem__, default=IRREGULAR)
            rest, has = f"not {counted}", states == counted
        if len(set(has[states != ""])) == 2:
            evidence = np.where(states[:, None] != "", np.c_[~has, has], np.nan)
            yield Character(trait, BUILT_IN, counted, rest, evidence, {counted: evidence})


def _index(subjects: Sequence[Subject], ends: Sequence[End]) -> Character:
    """It means nothing for other subspecies and species."""
    names, species = {end.name for end in ends}, species_of(ends)
    values = np.array(
        [
            each.place.get("index", np.nan)
            if set(each.ancestry) <= names and is_among(each, species)
            else np.nan
            for each in subjects
        ]
    )
    return Character("index", INDEX, str(ends[1]), str(ends[0]), values, {"mean": values})


def list_characters(
    learned: Sequence[Calls], subjects: Sequence[Subject], view: str, ends: Sequence[End]
) -> list[Character]:
    """One of ours gets a prefix if a learned column has its name."""
    characters = [each for calls in learned for each in _learned(calls)]
    characters += [*([_index(subjects, ends)] if ends else []), *_built_in(subjects, view)]
    taken = [calls.scores.name for calls in learned]
    return [
        each if each.kind == LEARNED else replace(each, name=beside(taken, each.name))
        for each in characters
    ]
