"""Sites: the specimens of one species from one place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.zones.characters import Character
from hybridwing_api.measuring.zones.coordinates import SITE, Coordinates, find_header
from hybridwing_api.measuring.zones.frequencies import estimate
from hybridwing_api.measuring.zones.populations import Population
from hybridwing_collection.rows import Sheet
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import clean_label, column_key, is_given

SPREAD = 0.02  # Degrees, or about 2 km: how far the specimens of one named site may lie apart.
DIGITS = 3  # Otherwise their coordinates agree to so many decimals, or about 100 m.


@dataclass(frozen=True)
class Site:
    """Any of its name, `along` and coordinates may be unknown, but not all."""

    species: str
    name: str
    along: float | None
    coordinates: Coordinates | None
    places: np.ndarray  # Among the subjects.


def site_names(sheet: Sheet, subjects: Sequence[Subject]) -> list[str]:
    """Each subject's, from a column such as `site` or `locality`."""
    if (column := find_header(SITE, sheet)) is None:
        return [""] * len(subjects)
    cells = ((row.cells[column].strip() for row in each.specimen.rows) for each in subjects)
    return [next(filter(is_given, own), "") for own in cells]


def _by_coordinates(
    places: list[int], coordinates: Sequence[Coordinates | None], is_named: bool
) -> list[list[int]]:
    known = [own for at in places if (own := coordinates[at])]
    if is_named and (not known or np.ptp(known, axis=0).max() <= SPREAD):
        return [places]
    parts = defaultdict(list)
    for at in places:
        if (own := coordinates[at]) or is_named:
            parts[own and (round(own[0], DIGITS), round(own[1], DIGITS))].append(at)
    return list(parts.values())


def find_sites(
    population: Population,
    subjects: Sequence[Subject],
    names: Sequence[str],
    coordinates: Sequence[Coordinates | None],
) -> list[Site]:
    """In their order along the column, and then from north to south."""
    members, sites = defaultdict(list), []
    for at in population.places.tolist():
        members[clean_label(names[at]), subjects[at].along].append(at)
    for (name, along), places in members.items():
        for part in _by_coordinates(places, coordinates, bool(name) or along is not None):
            known = [own for at in part if (own := coordinates[at])]
            middle = (fmean(n for n, _ in known), fmean(e for _, e in known)) if known else None
            sites.append(Site(population.species, names[part[0]], along, middle, np.array(part)))
    return sorted(
        sites, key=lambda site: (site.along is None, site.along, -(site.coordinates or [0])[0])
    )


def _frequencies(site: Site, character: Character) -> Iterator[object]:
    yield len(known := character.known(site.places))
    for evidence in character.shares.values():
        yield from estimate(evidence[known]) if len(known) else [None] * 3


def write_sites(
    output: Output,
    sites: Sequence[Site],
    subjects: Sequence[Subject],
    characters: Sequence[Character],
    along: str | None,
) -> None:
    """`along` is the title of that column. A label says who is a hybrid, or else the model's flag."""
    header = ["species", "site", "latitude", "longitude", "specimens", "hybrids", "hybrids_by_flag"]
    for each in characters:
        header.append(f"{each.name}_n")
        header += [f"{each.name}_{of}{end}" for of in each.shares for end in ("", "_low", "_high")]
    if along:  # It may be the latitude.
        header.insert(
            2, f"along_{along}" if column_key(along) in map(column_key, header) else along
        )

    def cells(site: Site) -> list[object]:
        own = [subjects[at] for at in site.places]
        labelled = sum(bool(each.is_hybrid) for each in own)
        flagged = sum(each.is_flagged for each in own if each.is_hybrid is None)
        return [
            site.species, site.name, *[site.along] * bool(along), *(site.coordinates or [None] * 2),
            len(own), labelled + flagged, flagged,
            *(cell for each in characters for cell in _frequencies(site, each)),
        ]  # fmt: skip

    write_csv(output, header, map(cells, sites))
