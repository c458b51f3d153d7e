"""From the table's scores and places, and the measured patterns, to all that is known of a zone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hybridwing_api.measuring.along import read_along
from hybridwing_api.measuring.index import End
from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.zones.calls import Calls, call_states
from hybridwing_api.measuring.zones.characters import (
    ALLELE,
    BUILT_IN,
    LEARNED,
    Character,
    list_characters,
)
from hybridwing_api.measuring.zones.clines import (
    Fitted,
    Pair,
    compare_centres,
    fit_clines,
    write_centres,
    write_clines,
)
from hybridwing_api.measuring.zones.coordinates import Coordinates, read_coordinates
from hybridwing_api.measuring.zones.populations import Population, divide
from hybridwing_api.measuring.zones.scores import Scores, read_scores
from hybridwing_api.measuring.zones.sites import Site, find_sites, site_names, write_sites
from hybridwing_collection.rows import Sheet
from hybridwing_io.outputs import Output
from hybridwing_io.tables import count_each

FILES = SITES, CLINES, CENTRES = "sites.csv", "clines.csv", "centres.csv"


@dataclass(frozen=True)
class Survey:
    """What the table says. It is read before any photo, so that a mistake costs no time."""

    scores: list[Scores]
    along: str | None  # The column, as the user named it.
    axis: str | None  # And as a figure titles it.
    names: list[str]  # Of each subject's site.
    coordinates: list[Coordinates | None]
    notes: list[str]

    @property
    def files(self) -> tuple[str, ...]:
        """Those that it calls for."""
        return FILES if self.along else (SITES,) * any(self.coordinates)


def read_survey(
    sheet: Sheet, subjects: Sequence[Subject], learn: Mapping[str, list[str]], along: str | None
) -> Survey:
    """Also gives each subject its place along the column."""
    scores = [read_scores(name, states, sheet, subjects) for name, states in learn.items()]
    axis, notes = read_along(along, sheet, subjects) if along else (None, [])
    on_scores = [note for each in scores for note in each.notes]
    coordinates, off_map = read_coordinates(sheet, subjects)
    return Survey(
        scores, along, axis, site_names(sheet, subjects), coordinates, notes + off_map + on_scores
    )


@dataclass(frozen=True)
class Zone:
    """Each list is empty unless the survey calls for it."""

    survey: Survey
    populations: list[Population] = field(default_factory=list)
    learned: list[Calls] = field(default_factory=list)
    characters: list[Character] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    clines: list[Fitted] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[str]:
        """A line for each cline that was asked for, and for each two learned ones that are alike."""
        told = [each for each in self.clines if each.specimens]
        asked = [each for each in told if each.character.kind != BUILT_IN] or told
        return [f"{each.title}, along {self.survey.axis}: {each.summary}." for each in asked] + [
            pair.summary
            for pair in self.pairs
            if pair.is_alike
            and {pair.first.character.kind, pair.second.character.kind} <= {LEARNED, ALLELE}
        ]

    def write(self, outputs: Mapping[str, Output], subjects: Sequence[Subject]) -> None:
        """The survey's files."""
        if SITES in outputs:
            write_sites(outputs[SITES], self.sites, subjects, self.characters, self.survey.along)
        if CLINES in outputs:
            write_clines(outputs[CLINES], self.clines)
            write_centres(outputs[CENTRES], self.pairs)


def study_zone(
    survey: Survey, subjects: Sequence[Subject], patterns: np.ndarray, view: str, ends: list[End]
) -> Zone:
    """`patterns` are all the subjects', whose species are filled in."""
    if not (survey.scores or survey.files):
        return Zone(survey)
    populations, notes = divide(subjects)
    learned = call_states(survey.scores, subjects, patterns, populations)
    notes += [note for calls in learned for note in calls.notes(subjects)]
    characters = list_characters(learned, subjects, view, ends)
    sites = [
        site
        for population in populations * bool(survey.files)
        for site in find_sites(population, subjects, survey.names, survey.coordinates)
    ]
    clines = list(fit_clines(characters, populations, subjects)) if survey.along else []
    notes += count_each(
        {
            f"Specimens far off the cline of {each.title}, which they widen; "
            "check their scores and places": each.misfits
            for each in clines
            if each.character.kind == LEARNED
        }
    )
    pairs = list(compare_centres(clines))
    return Zone(survey, populations, learned, characters, sites, clines, pairs, notes)
