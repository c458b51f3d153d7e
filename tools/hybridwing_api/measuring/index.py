"""`--between`: the line between two subspecies, and each pattern's place on it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing.saved.atlas import Atlas
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.readings import cells_of, pattern_of
from hybridwing_api.measuring.space import in_chunks
from hybridwing_api.measuring.subjects import SIDE_NAMES, Subject
from hybridwing_collection.names import near_miss, read_name

LEAST_REFERENCES = 5  # With fewer of the user's own, a model's typical wings are steadier.


@dataclass(frozen=True)
class End:
    """One of the index's two subspecies."""

    name: str
    species: str  # Empty if nothing tells.
    is_shared: bool  # Whether another species has specimens of this name.

    def __str__(self) -> str:
        return f"H. {self.species} {self.name}" if self.is_shared else self.name

    def has(self, subject: Subject) -> bool:
        """Whether it is a pure specimen of this subspecies."""
        return subject.pure == self.name and (not self.is_shared or subject.species == self.species)

    def has_typical(self, atlas: Atlas, *views: str) -> bool:
        """Whether a model has its typical wings, and not just a namesake's, from any of these sides."""
        is_same = atlas.species.get(self.name, "") in ("", self.species)
        return is_same and any((self.name, view) in atlas.typical for view in views)


def species_of(ends: Sequence[End]) -> set[str]:
    """Those that are known."""
    return {end.species for end in ends} - {""}


def _read_end(written: str, subjects: Sequence[Subject], atlas: Atlas) -> End:
    parsed = read_name(written)
    name = next(iter(parsed.ancestry), parsed.species)
    if parsed.hybrid or len(parsed.ancestry) > 1 or not name:
        raise HybridwingError(f"--between takes two pure subspecies, and {written!r} is not one")
    species, usual = parsed.species if parsed.ancestry else "", atlas.species.get(name, "")
    own = [subject for subject in subjects if subject.pure == name]
    found = {subject.species for subject in own} - {""}
    if species and usual and species not in {usual, *found}:
        raise HybridwingError(
            f"--between has {written!r}, but {name} is a subspecies of H. {usual}"
        )
    if not species and len(found) > 1 and usual not in found:
        raise HybridwingError(
            f"your {name} are of H. {' and H. '.join(sorted(found))}, by your table or their wings; "
            f"say which in --between, as in 'H. {min(found)} {name}'"
        )
    if not species and len(found) == 1:
        [species] = found
    seen = [subject.seen_species for subject in own if subject.seen_species]
    species = species or usual or statistics.mode(seen or [""])
    return End(name, species, bool(found - {species}))


def read_ends(between: Sequence[str], subjects: Sequence[Subject], atlas: Atlas) -> list[End]:
    """The two subspecies of `--between`, by what is known so far of the subjects' species."""
    if isinstance(between, str) or len(between) != 2:
        raise HybridwingError("--between takes two subspecies")
    ends = [_read_end(written, subjects, atlas) for written in between]
    for end in ends:
        count = sum(subject.pure == end.name for subject in subjects)
        if count < LEAST_REFERENCES and not end.has_typical(atlas, *SIDE_NAMES):
            known = {name for name, _ in atlas.typical} | {subject.pure for subject in subjects}
            meant = near_miss(end.name, known - {""})
            hint = f" Did you mean {meant}?" if meant else ""
            raise HybridwingError(f"{_lacking(end, count, 'wings')}.{hint}")
    if ends[0] == ends[1]:
        raise HybridwingError(f"--between names {ends[0]} twice")
    return ends


def _lacking(end: End, count: int, what: str) -> str:
    return (
        f"--between needs {LEAST_REFERENCES} specimens labelled as pure {end}, or a model with its "
        f"typical {what}; there are {count}, and this model has none"
    )


@dataclass(frozen=True)
class Parent:
    """The pattern at one end of the index."""

    end: End
    pattern: np.ndarray
    count: int  # Of the specimens that it is the mean of; 0 if it is the model's typical wings.

    def __str__(self) -> str:
        whose = f"the mean of your {self.count} pure" if self.count else "the model's typical"
        return f"{whose} {self.end}"


def find_parent(
    end: End, patterns: np.ndarray, subjects: Sequence[Subject], view: str, atlas: Atlas
) -> Parent:
    """From the measured subjects, if enough of them are pure."""
    own = patterns[[place for place, subject in enumerate(subjects) if end.has(subject)]]
    if len(own) >= LEAST_REFERENCES:
        return Parent(end, own.mean(axis=0), len(own))
    if not end.has_typical(atlas, view):
        raise HybridwingError(_lacking(end, len(own), SIDE_NAMES[view]))
    marks = find_marks(atlas.typical[end.name, view][None], [view == "ventral"])
    return Parent(end, pattern_of(marks, np.ones((1, 2))), 0)


def index_between(
    parents: Sequence[Parent], patterns: np.ndarray, subjects: Sequence[Subject], atlas: Atlas
) -> list[str]:
    """Give each measured subject its index, and return the notes on that.

    It says where a pattern lies on the line between two subspecies' means, in lengths of that line.
    """
    (first, second), ends = parents, [parent.end for parent in parents]
    start, end = cells_of(np.stack([first.pattern, second.pattern]))
    line = end - start
    if not (length := np.linalg.norm(line)):
        raise HybridwingError(f"{first} and {second} are the same pattern; no index lies between")
    along, off = [], []
    for chunk in in_chunks(patterns):
        along.append((chunk - start) @ line / length**2)
        off.append(np.linalg.norm(chunk - start - np.outer(along[-1], line), axis=1) / length)
    for subject, at, away in zip(subjects, np.concatenate(along), np.concatenate(off), strict=True):
        subject.place |= {"index": float(at), "index_offset": float(away)}
    notes = [
        f"The index is 0 at {first}, and 1 at {second}. "
        "It describes the wing pattern, and is no measure of genome-wide ancestry."
    ]
    if ends[1].name in atlas.look_alikes(ends[0].name):
        notes.append(f"{ends[0]} and {ends[1]} look alike, so this index mostly measures noise.")
    if len(species_of(ends)) > 1:
        notes.append(f"{ends[0]} and {ends[1]} belong to different species.")
    return notes
