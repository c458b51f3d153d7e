"""`--learn`: the states that the user has scored, in a column of her table."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing_api.measuring.numbers import find_column
from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.zones.genes import Gene, genotypes, read_gene
from hybridwing_collection.rows import Sheet
from hybridwing_io.tables import clean_label, column_key, count_each, is_given, name_some

OPTION = "--learn"
# As on the command line, `["optix=HH,HL,LL"]`; or `{"optix": ["HH", "HL", "LL"]}`.
Learn = Mapping[str, Sequence[str]] | Sequence[str]


@dataclass(frozen=True)
class Scores:
    """One column."""

    name: str
    states: list[str]
    gene: Gene | None
    allowed: np.ndarray  # [subjects, states]: one if it is scored, and all if its cell is blank.
    notes: list[str]

    @property
    def is_scored(self) -> np.ndarray:
        """[subjects]"""
        return self.allowed.sum(axis=1) == 1


def read_option(learn: Learn | None) -> dict[str, list[str]]:
    """Each column's states."""
    given: list[tuple[str, Sequence[str]]]
    if isinstance(learn, Mapping):
        given = list(learn.items())
    else:
        lines = [learn] if isinstance(learn, str) else learn or ()
        given = [line.partition("=")[::2] for line in lines]
    columns: dict[str, list[str]] = {}
    for name, listed in given:
        parts = listed.split(",") if isinstance(listed, str) else listed
        states = [str(state).strip() for state in parts]
        if len(states) < 2 or not all(states):
            raise HybridwingError(
                f"{OPTION} takes a column and two or more states, as in optix=HH,HL,LL; "
                f"not {name}={','.join(states)}"
            )
        if len(set(map(_speller(states), states))) < len(states):
            raise HybridwingError(f"{OPTION} {name} lists a state twice")
        if column_key(name) in map(column_key, columns):
            raise HybridwingError(f"{OPTION} names {name} twice")
        if len(states) > 3 and read_gene([state for state in states if len(state) > 1]):
            raise HybridwingError(
                f"{OPTION} {name} needs only the three genotypes; "
                "a cell with one allele is read as either genotype that has it"
            )
        columns[name.strip()] = states
    return columns


def _speller(states: Sequence[str]) -> Callable[[str], str]:
    """One spelling for each state. Case counts only where it tells them apart, as in DD, Dd, dd."""
    gene = read_gene(states)
    names = gene.alleles if gene else states
    needs_case = len({name.lower() for name in names}) < len(set(names))

    def spell(text: str) -> str:
        return "".join((text if needs_case else clean_label(text) or text.lower()).split())

    return spell


def _reader(states: Sequence[str], gene: Gene | None) -> Callable[[str], set[int]]:
    """The states that a cell allows: all if it is blank, and none if it is misspelt."""
    spell = _speller(states)
    places = {spell(state): place for place, state in enumerate(states)}

    def read(cell: str) -> set[int]:
        if spell(cell) in places:
            return {places[spell(cell)]}
        if not is_given(cell):
            return set(places.values())
        if not gene:
            return set()
        counts = genotypes(spell(cell), [spell(allele) for allele in gene.alleles])
        return {gene.states[count] for count in counts}

    return read


def read_scores(name: str, states: list[str], sheet: Sheet, subjects: Sequence[Subject]) -> Scores:
    """Refuses a cell that is neither blank nor a state."""
    column, gene = find_column(OPTION, name, sheet), read_gene(states)
    read, misspelt = _reader(states, gene), defaultdict(list)
    allowed, at_odds = np.ones((len(subjects), len(states)), bool), []
    for own, subject in zip(allowed, subjects, strict=True):
        for row in subject.specimen.rows:
            if not (fitting := read(row.cells[column])):
                misspelt[row.cells[column].strip()].append(row.number)
            own &= [place in fitting for place in range(len(states))]
        if not own.any():
            own[:] = True
            at_odds.append(subject.name)
    if misspelt:
        found = [
            f"{cell!r} in row {min(numbers)}"
            for cell, numbers in sorted(misspelt.items(), key=lambda each: min(each[1]))
        ]
        raise HybridwingError(
            f"{OPTION} {name} has the states {', '.join(states)}, but {sheet.source} has "
            f"{name_some(found, 5)}; correct the cells or the states, or empty those cells"
        )
    if allowed.all() and not at_odds:
        raise HybridwingError(
            f"{OPTION} needs some specimens scored, and {name} is empty for all these photos"
        )
    narrowed = (allowed.sum(axis=1) > 1) & ~allowed.all(axis=1)
    notes = count_each(
        {
            f"Specimens whose rows differ in {name}, taken as not scored": at_odds,
            f"Specimens with one allele of {name} scored, which narrows their call": [
                subjects[at].name for at in np.flatnonzero(narrowed).tolist()
            ],
        }
    )
    return Scores(name, states, gene, allowed, notes)
