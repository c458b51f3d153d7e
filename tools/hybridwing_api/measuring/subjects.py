"""From each photo's readings to each specimen's, for one side of the wings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hybridwing.status import OK, UNFAMILIAR, Status, StatusKind
from hybridwing_api.measuring.readings import PATTERN_SHAPE, cells_of, stored_pattern
from hybridwing_api.measuring.traits import PARTIAL, States, Values, kind_of, sure_states
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.outcomes import shared_name
from hybridwing_collection.record import Collection, Specimen, count_each

SIDE_NAMES = {"dorsal": "upper side", "ventral": "underside"}
UNLABELLED, STRANGERS = "unlabelled", "unlabelled, unfamiliar"
DOUBTFUL = " (doubtful)"
UNLIKE = Status(StatusKind.SEVERAL_SPECIMENS, "its photos of one side show unlike patterns")
APART = Status(StatusKind.LONE_WING, "its forewing and hindwing are in separate photos")
# Between photos of one butterfly. Its left and right are seldom so far apart.
MOST_UNLIKENESS = 0.35
MOST_COMPARED = 12  # Each photo is compared with so many earlier ones, which bounds the time.


@dataclass
class Subject:
    """A specimen, and what its photos of one side showed."""

    specimen: Specimen
    name: str
    group: str  # Its label, spelled one way.
    pure: str  # Its subspecies, if it is labelled as a pure one beyond doubt.
    ancestry: tuple[str, ...]
    species: str  # As its label gives it, until `fill_in_species`.
    photo: int  # The best of that side; or else the one whose status says why there is none.
    status: str = ""
    shown_in: list[int] = field(default_factory=list)  # All its photos of that side.
    weights: np.ndarray = field(default_factory=lambda: np.zeros(2))  # Of its fore- and hindwings.
    values: Values = field(default_factory=dict)
    place: Values = field(default_factory=dict)  # In pattern space, by column.
    along: float | None = None
    is_hybrid: bool | None = None  # By its label, if that says.
    is_flagged: bool = False  # Whether the model takes that photo for a hybrid's.
    seen_species: str = ""  # As the model names that photo's wings.
    is_species_seen: bool = False  # Whether `species` rests on that alone.
    qualifier: str = ""  # What tells it from others of its group that are of another species.

    @property
    def has_pattern(self) -> bool:
        """Whether both kinds of wing were measured, as pattern space and the index need."""
        return bool(self.values and self.weights.all())

    @property
    def full_group(self) -> str:
        """The group as the tables and figures have it."""
        return self.group + self.qualifier


def list_subjects(collection: Collection, names: Sequence[str]) -> list[Subject]:
    """The collection's specimens, not yet measured."""
    subjects = []
    for specimen in collection.specimens:
        places = sorted(specimen.photos, key=lambda at: collection.entries[at].view == "ventral")
        filename = names[places[0]]
        name = specimen.number or (shared_name(filename) if len(places) > 1 else filename)
        group, pure, species = UNLABELLED, "", ""
        ancestry: tuple[str, ...] = ()
        if row := specimen.in_force(next(iter(specimen.rows), None)):
            species, row = row.name.species, row.as_confirmed
            ancestry = row.name.ancestry
            if ancestry or row.name.hybrid:
                group = str(row.name) + DOUBTFUL * bool(row.doubt)
                group = group.replace("? x ?", "hybrid")
            pure = "" if row.doubt or row.name.hybrid else next(iter(ancestry), "")
        subjects.append(Subject(specimen, name, group, pure, ancestry, species, places[0]))
        subjects[-1].is_hybrid = row.is_hybrid if row else None
    return subjects


def usual_view(rows: Iterable[Row]) -> str:
    """The upper side, unless nearly all the photos are of undersides."""
    seen = [view for row in rows for view in row["sides"]]
    return "ventral" if seen.count("ventral") > 0.75 * len(seen) else "dorsal"


def unlikeness(patterns: np.ndarray) -> float:
    """Of two patterns: 0 if their marks are the same, and towards 1 if none overlap."""
    in_both = patterns[:, :, -1].max(axis=(2, 3)).min(axis=0) > 0  # Either may be a lone wing.
    first, second = cells_of(patterns * in_both[:, None, None, None])
    return float(np.abs(first - second).sum() / ((first + second).sum() + 20))


@dataclass
class _Sightings:
    """What a specimen's photos showed, one by one. Their mean would hide a stranger among them."""

    patterns: list[np.ndarray] = field(default_factory=list)
    states: States = field(default_factory=dict)
    are_unlike: bool = False

    def add(self, pattern: np.ndarray, states: States) -> None:
        """Photos are unlike if their marks lie far apart, or a trait is plainly two ways."""
        self.are_unlike |= any(
            state != PARTIAL and self.states.setdefault(trait, state) != state
            for trait, state in states.items()
        ) or any(unlikeness(np.stack([each, pattern])) > MOST_UNLIKENESS for each in self.patterns)
        self.patterns = [*self.patterns, pattern][:MOST_COMPARED]


def take_in(subjects: Sequence[Subject], rows: Iterable[Row], view: str) -> np.ndarray:
    """Fill in the subjects from the photos' rows, and give their uint8 [N, *PATTERN_SHAPE] patterns.

    Several photos of one side are averaged, and better wings count for more. Unlike ones would
    average to a hybrid, so their subject gets no values.
    """
    owners = {at: place for place, each in enumerate(subjects) for at in each.specimen.photos}
    patterns = np.zeros((len(subjects), *PATTERN_SHAPE), np.uint8)
    best = [(False, 0.0)] * len(subjects)
    sightings: dict[int, _Sightings] = defaultdict(_Sightings)
    for at, row in enumerate(rows):
        subject, side = subjects[place := owners[at]], row["sides"].get(view)
        if not side:
            if not subject.shown_in and row["status"] != OK:
                subject.photo, subject.status = at, row["status"]
            continue
        pattern = stored_pattern(side)
        if len(subject.specimen.photos) > 1:
            sightings[place].add(pattern, sure_states(side["values"], view))
        subject.shown_in.append(at)
        weights = np.array(side["weights"])
        if (merit := (bool(weights.all()), weights.sum())) > best[place]:
            best[place], subject.photo, subject.status = merit, at, row["status"]
            subject.seen_species, subject.is_flagged = row["seen_species"], row["flagged"]
        subject.weights += weights
        shares = weights / subject.weights.clip(1e-9)
        change = pattern - patterns[place].astype(float)
        patterns[place] = (patterns[place] + shares[:, None, None, None] * change).round()
        for name, value in side["values"].items():
            share = shares[kind_of(name)]
            so_far = subject.values.get(name, np.nan)
            told = so_far + share * (value - so_far)
            subject.values[name] = next((v for v in (told, so_far) if not np.isnan(v)), value)
    for place, subject in enumerate(subjects):
        subject.status = subject.status or f"no photo of the {SIDE_NAMES[view]}"
        if subject.has_pattern and not best[place][0]:
            subject.status = APART
        if place in sightings and sightings[place].are_unlike:
            subject.status, subject.values = UNLIKE, {}
        if subject.status == UNFAMILIAR and subject.group == UNLABELLED:
            subject.group = STRANGERS
    return patterns


def subject_notes(subjects: Sequence[Subject], view: str) -> list[str]:
    """Who was left out, and who may be of another species."""
    measured = [each for each in subjects if each.values]
    left_out = [each for each in subjects if not each.values]
    return count_each(
        {
            f"Specimens with no usable {SIDE_NAMES[view]}": [
                each.name for each in left_out if each.status != UNLIKE
            ],
            "Specimens left out because their photos show unlike butterflies": [
                each.name for each in left_out if each.status == UNLIKE
            ],
            "Specimens with one kind of wing, which get only its traits, and no components or index": [
                each.name for each in measured if not each.has_pattern
            ],
            "Unfamiliar patterns, whose traits and index mean nothing if they are of another species": [
                each.name for each in measured if each.status == UNFAMILIAR
            ],
        }
    )
