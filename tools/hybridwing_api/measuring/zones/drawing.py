"""What the page needs to draw a zone."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

from hybridwing_api.measuring.colours import style_numbers
from hybridwing_api.measuring.zones.characters import Character
from hybridwing_api.measuring.zones.frequencies import estimate
from hybridwing_api.measuring.zones.sites import Site
from hybridwing_api.measuring.zones.zone import Zone
from hybridwing_api.screening.journal import Row


def _site(site: Site, characters: Sequence[Character]) -> Row:
    """`found` has the count, the estimate and its interval, of each character that is known there."""
    found = {}
    for each in characters:
        if len(known := each.known(site.places)):
            numbers = estimate(each.evidence[known])
            found[each.name] = [len(known), *(n and round(n, 4) for n in numbers)]
    where = {"along": site.along, "coordinates": site.coordinates}
    return where | {"species": site.species, "specimens": len(site.places), "found": found}


def zone_for_page(zone: Zone, is_shown: Sequence[bool]) -> Row:
    """Plain values, for JSON. `is_shown` says which subjects the page has."""
    numbers = style_numbers([each.name for each in zone.characters])
    return {
        "characters": [
            {"name": each.name, "kind": each.kind, "counted": each.counted, "rest": each.rest}
            | {"number": numbers[each.name]}
            for each in zone.characters
        ],
        "sites": [_site(site, zone.characters) for site in zone.sites],
        "clines": [
            {"species": each.population.species, "trait": each.character.name}
            | {"title": each.title, "summary": each.summary, "specimens": each.specimens}
            | vars(each.cline)
            for each in zone.clines
        ],
        "pairs": [
            {
                "traits": [pair.first.character.name, pair.second.character.name],
                "summary": pair.summary,
            }
            for pair in zone.pairs
        ],
        "has_map": any(site.coordinates for site in zone.sites),
        "kinds": {
            calls.scores.name: Counter(call.kind for call in compress(calls.each, is_shown))
            for calls in zone.learned
        },
        "checks": [check for calls in zone.learned for check in calls.checks],
    }
