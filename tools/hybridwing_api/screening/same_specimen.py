"""Whether photos that a table or their names make one specimen can show one butterfly."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from hybridwing.detector import Detector
from hybridwing.saved.atlas import Atlas
from hybridwing.status import StatusKind
from hybridwing_api.screening.journal import Row
from hybridwing_collection.record import Collection, Specimen, rows_of

# benchmarks/specimen_pairs.py measures how often these part true pairs, and miss false ones.
LEAST_SHARED = 0.1  # Of the probability of their names, look-alikes included.
MOST_EVIDENCE_APART = 3.0  # Of two photos of which only one is over the threshold.
LEAST_CHANCE = 0.005  # Smaller ones are not kept.


@dataclass(frozen=True)
class Looks:
    """What a photo's wings showed."""

    chances: Mapping[str, float]  # Empty if it got no name.
    evidence: float
    is_over: bool  # Whether it would be flagged alone.
    view: str


def looks_of(photo: Row, stated_view: str, detector: Detector) -> Looks | None:
    """None for a photo that has no score, or whose names and score mean nothing."""
    is_misjudged = stated_view == "ventral" and not photo["view"]  # This model knows no undersides.
    if (
        photo["score"] is None
        or is_misjudged
        or photo["status"].startswith(StatusKind.GREYSCALE.value)
    ):
        return None
    chances = photo.get("all_probabilities") or photo["probabilities"]
    likely = {name: chance for name, chance in chances.items() if chance >= LEAST_CHANCE}
    return Looks(
        likely if photo["subspecies"] else {},
        float(detector.method.settings.scale.evidence(photo["score"])),
        photo["score"] > detector.threshold,
        photo["view"] or "dorsal",
    )


def _shared(first: Looks, second: Looks, atlas: Atlas) -> float:
    """How much of the first's probability the second gives to the same patterns."""
    chances = first.chances.items()
    return sum(min(chance, atlas.support([name], second.chances)) for name, chance in chances)


def are_at_odds(first: Looks, second: Looks) -> bool:
    """Whether one is a hybrid's and the other far from it, so that their mean describes neither."""
    is_far = abs(first.evidence - second.evidence) > MOST_EVIDENCE_APART
    return is_far and first.is_over != second.is_over


def are_unlike(first: Looks, second: Looks, detector: Detector) -> bool:
    """Whether they are two butterflies. A hybrid's other side may well look pure."""
    if first.view == second.view and are_at_odds(first, second):
        return True
    atlas = detector.model.atlas
    shared = max(_shared(first, second, atlas), _shared(second, first, atlas))
    return bool(first.chances and second.chances) and shared < LEAST_SHARED


def _butterflies(
    places: list[int], looks: list[Looks | None], detector: Detector
) -> list[list[int]]:
    """The judged photos, each with those that it is most like."""
    groups: list[dict[int, Looks]] = []
    for place in places:
        if own := looks[place]:
            gaps = {
                number: min(abs(own.evidence - other.evidence) for other in group.values())
                for number, group in enumerate(groups)
                if not any(are_unlike(own, other, detector) for other in group.values())
            }
            if gaps:
                groups[min(gaps, key=gaps.__getitem__)][place] = own
            else:
                groups.append({place: own})
    return [list(group) for group in groups]


def take_apart(
    specimen: Specimen, collection: Collection, looks: list[Looks | None], detector: Detector
) -> list[Specimen]:
    """A specimen for each butterfly. A row's photos stay together, since it holds one decision."""
    groups = _butterflies(specimen.photos, looks, detector)
    if len(groups) < 2:
        return [specimen]
    rows = {place: collection.entries[place].row or place for place in specimen.photos}
    homes = {rows[place]: number for number, group in enumerate(groups) for place in group}
    parts: dict[int, list[int]] = {}
    for place in specimen.photos:
        parts.setdefault(homes.get(rows[place], 0), []).append(place)
    return [
        replace(specimen, photos=places, rows=rows_of(collection.entries, places))
        for places in parts.values()
    ]
