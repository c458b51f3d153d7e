"""The specimens of each species, which nothing in a zone's tables pools."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing_api.measuring.subjects import STRANGERS, Subject
from hybridwing_io.tables import count_each


@dataclass(frozen=True)
class Population:
    """One species' specimens."""

    species: str  # Empty if nothing tells that of any specimen.
    places: np.ndarray  # Among the subjects.

    def title(self, trait: str) -> str:
        """A trait's name, with the species."""
        return f"{trait} in H. {self.species}" if self.species else trait


def divide(subjects: Sequence[Subject]) -> tuple[list[Population], list[str]]:
    """Specimens of no known species join the rest only if those are of one. Any notes follow."""
    is_stranger = [
        each.group == STRANGERS and (each.is_species_seen or not each.species) for each in subjects
    ]
    are_few = 2 * sum(is_stranger) < len(subjects)  # Or else they are what is being studied.
    members: dict[str, list[int]] = defaultdict(list)
    unknown: list[int] = []
    for at, subject in enumerate(subjects):
        (unknown if is_stranger[at] and are_few else members[subject.species]).append(at)
    if "" in members and len(members) > 1:
        nameless = members.pop("")
        (unknown if len(members) > 1 else members[min(members)]).extend(nameless)
    settle = "(a column named species settles that)"
    notes = count_each(
        {
            f"Specimens left out of calls, sites and clines, as their species is unclear {settle}": [
                subjects[at].name for at in sorted(unknown)
            ]
        }
    )
    if len(members) > 1 and any(each.is_species_seen for each in subjects):
        counts = " and ".join(f"{len(own)} H. {name}" for name, own in sorted(members.items()))
        notes.append(f"The wings tell the species apart, into {counts} {settle}.")
    return [Population(name, np.sort(own)) for name, own in sorted(members.items())], notes
