"""From each photo's verdict to each specimen's: the one place that says what is flagged."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from hybridwing.detector import BY_RULE, Detector
from hybridwing.scores.scale import ScoredPhoto, specimen_score
from hybridwing.status import StatusKind
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.label_check import (
    AGREES,
    DISAGREES,
    OTHER_SPECIES,
    UNKNOWN,
    check_label,
    names_known_species,
)
from hybridwing_api.screening.same_specimen import (
    Looks,
    are_at_odds,
    are_unlike,
    looks_of,
    take_apart,
)
from hybridwing_collection.names import Name, near_miss
from hybridwing_collection.record import Collection, Specimen, count_each
from hybridwing_collection.views import split_view

SHOWN_CHANCES = 3


@dataclass(frozen=True)
class Outcome:
    """What was found of one specimen."""

    specimen: Specimen
    name: str  # Its number; or what its photos' names share. Empty for a lone photo without one.
    photos: list[Row]  # The one that speaks for it comes first: its upper side, if that was judged.
    score: float | None
    can_flag: bool
    flagged: bool
    is_parted: bool = False  # From photos of another butterfly, which had its number or name.
    is_mixed: bool = False  # Its own photos are at odds.

    @property
    def label_check(self) -> str:
        """The worst of its photos'."""
        checks = {photo.get("label_check") for photo in self.photos}
        worst_first = DISAGREES, OTHER_SPECIES, AGREES, UNKNOWN
        return next((each for each in worst_first if each in checks), "")

    @property
    def is_unfamiliar(self) -> bool:
        """Whether it has a score, but no photo that the model could name."""
        return _is_unfamiliar(self.photos[0])


def _is_unfamiliar(photo: Row) -> bool:
    return photo["status"].startswith(StatusKind.UNFAMILIAR.value)


def _trimmed(photo: Row, classes: list[str]) -> Row:
    """Without its pictures and most of its probabilities, so that a large collection fits in memory."""
    chances = photo.pop("probabilities")
    unlimited = photo.pop("all_probabilities", chances)
    photo["chances"] = array("d", (unlimited[name] for name in classes if unlimited))
    photo["pictures"] = list(photo.get("pictures", ()))  # Only which kinds it has.
    photo["probabilities"] = [
        [each, round(chance, 3)] for each, chance in [*chances.items()][:SHOWN_CHANCES]
    ]
    return photo


def _add_label(photo: Row, specimen: Specimen, collection: Collection, detector: Detector) -> None:
    own, atlas = collection.entries[photo["index"]].row, detector.model.atlas
    row, classes = specimen.in_force(own), detector.method.classes
    name, is_ok = row.name if row else Name(), photo["status"] == "ok"
    chances = dict(zip(classes, photo.pop("chances"), strict=False))
    photo["counts"] = is_ok or (_is_unfamiliar(photo) and names_known_species(name, classes, atlas))
    if row:
        photo |= {"label": row.shown_name, "own_label": row.label, "label_names": name.ancestry}
        photo["label_check"] = check_label(name, chances if is_ok else {}, atlas)
        photo |= {"is_doubtful": name.doubtful, "suggested": row.decision.suggested}
        photo |= {"own_names": row.labelled.ancestry, "decision": row.decision.decision}


def _spell_crosses_alike(photos: list[Row]) -> None:
    """Each as the table first spells it."""
    spellings: dict[tuple[str, ...], str] = {}
    for photo in photos:
        if len(parents := photo.get("label_names", ())) == 2 and not photo["is_doubtful"]:
            photo["label"] = spellings.setdefault(parents, photo["label"])


def shared_name(filename: str) -> str:
    """What the names of a specimen's photos share: one of them, without its view."""
    *folders, stem = PurePosixPath(filename).with_suffix("").parts
    parts = [*(split_view(folder, is_folder=True)[0] for folder in folders), split_view(stem)[0]]
    return "/".join(filter(None, parts)) or filename


def _at_odds_with_highest(
    photos: list[Row], looks: list[Looks | None], detector: Detector
) -> list[Row]:
    """The photos that must not be averaged with the one that is most like a hybrid."""
    seen = [(photo, own) for photo in photos if (own := looks[photo["index"]])]
    highest = max((own for _, own in seen), key=lambda own: own.evidence, default=None)
    return [
        photo
        for photo, own in seen
        if highest
        and own is not highest
        and (are_at_odds(highest, own) or are_unlike(highest, own, detector))
    ]


def _outcome(
    specimen: Specimen,
    photos: list[Row],
    looks: list[Looks | None],
    detector: Detector,
    is_parted: bool,
) -> Outcome:
    """Its score is that of its photos' mean evidence."""
    odd = _at_odds_with_highest([photo for photo in photos if photo["counts"]], looks, detector)
    photos.sort(
        key=lambda photo: (
            photo["status"] != "ok",
            not _is_unfamiliar(photo),
            photo in odd,
            photo["view"] == "ventral",
        )
    )
    counted = [photo for photo in photos if photo["counts"]]
    alike = [photo for photo in photos if photo not in odd]
    score = specimen_score(
        [ScoredPhoto(photo["score"], photo["counts"], _is_unfamiliar(photo)) for photo in alike]
    )
    flagged = bool(counted) and score is not None and score > detector.threshold
    name = specimen.number or (shared_name(photos[0]["filename"]) if len(photos) > 1 else "")
    if is_parted:  # Or a table of results would join them again.
        name = (
            f"{specimen.number} ({photos[0]['filename']})"
            if specimen.number
            else photos[0]["filename"]
        )
    named = {photo["view"] for photo in photos if photo["status"] == "ok"}
    is_mixed = bool(odd) or any(
        _is_unfamiliar(photo) and photo["view"] in named for photo in photos
    )
    for photo in photos:
        if flagged and not photo["flagged"]:
            photo["second_subspecies"] = ""  # Only a runner-up, which would now read as a parent.
        if photo["flagged"] != (flagged and photo["counts"]):
            photo["decided_by"] = BY_RULE
        photo |= {"over_threshold": photo["flagged"], "flagged": flagged and photo["counts"]}
        photo |= {"specimen": name, "collection": specimen.collection, "specimen_score": score}
    return Outcome(specimen, name, photos, score, bool(counted), flagged, is_parted, is_mixed)


def judge(
    collection: Collection, rows: Iterable[Row], detector: Detector
) -> tuple[list[Row], list[Outcome]]:
    """Each photo's row, completed, and each specimen's outcome. `rows` are in the collection's order."""
    photos, looks = [], []
    alone = {each.photos[0] for each in collection.specimens if len(each.photos) == 1}
    for place, (row, entry) in enumerate(zip(rows, collection.entries, strict=True)):
        looks.append(None if place in alone else looks_of(row, entry.view, detector))
        photos.append(_trimmed(row | {"index": place}, detector.method.classes))
    outcomes = []
    for listed in collection.specimens:
        parts = take_apart(listed, collection, looks, detector)
        for specimen in parts:
            own = [photos[place] for place in specimen.photos]
            for photo in own:
                _add_label(photo, specimen, collection, detector)
            outcomes.append(_outcome(specimen, own, looks, detector, len(parts) > 1))
    _spell_crosses_alike(photos)
    names = {name for photo in photos for name in photo.get("label_names", ())}
    slips = {name: meant for name in names if (meant := near_miss(name, detector.method.classes))}
    for photo in photos if slips else ():
        photo["meant"] = [slips[name] for name in photo.get("label_names", ()) if name in slips]
    return photos, outcomes


def specimen_notes(outcomes: Sequence[Outcome]) -> list[str]:
    """Which photos were kept apart, and which did not agree with their specimen's others."""
    outweighed = (photo for each in outcomes if not each.flagged for photo in each.photos)
    return count_each(
        {
            "Specimens kept apart, as their wings are unlike those of photos with the same number or name": [
                each.name for each in outcomes if each.is_parted
            ],
            "Specimens whose photos look so unlike that they may show two butterflies": [
                each.name for each in outcomes if each.is_mixed
            ],
            "Photos over the threshold, but not flagged, as their specimen's others are under it": [
                photo["filename"] for photo in outweighed if photo["over_threshold"]
            ],
        }
    )
