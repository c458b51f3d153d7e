"""From each photo's verdict to each specimen's: the one place that says what is flagged."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import fmean

from hybridwing.detector import Detector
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
from hybridwing_collection.names import Name, near_miss
from hybridwing_collection.record import Collection, Specimen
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


def _with_label(photo: Row, specimen: Specimen, collection: Collection, detector: Detector) -> Row:
    """Without its pictures and most of its probabilities, so that a large collection fits in memory."""
    own, atlas = collection.entries[photo["index"]].row, detector.model.atlas
    row, classes = specimen.in_force(own), detector.method.classes
    name, is_ok = row.name if row else Name(), photo["status"] == "ok"
    chances = photo.pop("probabilities")
    checked_by = photo.pop("all_probabilities", chances)
    photo.pop("pictures", None)
    photo["probabilities"] = [
        [each, round(chance, 3)] for each, chance in [*chances.items()][:SHOWN_CHANCES]
    ]
    photo["counts"] = is_ok or (_is_unfamiliar(photo) and names_known_species(name, classes, atlas))
    if row:
        photo |= {"label": row.shown_name, "own_label": row.label, "label_names": name.ancestry}
        photo["label_check"] = check_label(name, checked_by if is_ok else {}, atlas)
        photo |= {"is_doubtful": name.doubtful, "suggested": row.decision.suggested}
        photo |= {"own_names": row.labelled.ancestry, "decision": row.decision.decision}
    return photo


def shared_name(filename: str) -> str:
    """What the names of a specimen's photos share: one of them, without its view."""
    parts = PurePosixPath(filename).with_suffix("").parts
    return "/".join(filter(None, (split_view(part)[0] for part in parts))) or filename


def _outcome(specimen: Specimen, photos: list[Row], detector: Detector) -> Outcome:
    """Its score is that of its photos' mean evidence."""
    photos.sort(
        key=lambda photo: (
            photo["status"] != "ok",
            not _is_unfamiliar(photo),
            photo["view"] == "ventral",
        )
    )
    counted, scale = [photo for photo in photos if photo["counts"]], detector.method.settings.scale
    scores = [photo["score"] for photo in counted or filter(_is_unfamiliar, photos)]
    score = next(iter(scores), None)
    if len(scores) > 1:
        score = scale.score(fmean(map(scale.evidence, scores)))
    flagged = bool(counted) and score is not None and score > detector.threshold
    name = specimen.number or (shared_name(photos[0]["filename"]) if len(photos) > 1 else "")
    for photo in photos:
        if flagged and not photo["flagged"]:
            photo["second_subspecies"] = ""  # Only a runner-up, which would now read as a parent.
        photo |= {"over_threshold": photo["flagged"], "flagged": flagged and photo["counts"]}
        photo |= {"specimen": name, "collection": specimen.collection, "specimen_score": score}
    return Outcome(specimen, name, photos, score, bool(counted), flagged)


def judge(
    collection: Collection, rows: Iterable[Row], detector: Detector
) -> tuple[list[Row], list[Outcome]]:
    """Each photo's row, completed, and each specimen's outcome. `rows` are in the collection's order."""
    owners = {place: each for each in collection.specimens for place in each.photos}
    photos = [
        _with_label(row | {"index": place}, owners[place], collection, detector)
        for place, row in enumerate(rows)
    ]
    names = {name for photo in photos for name in photo.get("label_names", ())}
    slips = {name: meant for name in names if (meant := near_miss(name, detector.method.classes))}
    for photo in photos if slips else ():
        photo["meant"] = [slips[name] for name in photo.get("label_names", ()) if name in slips]
    return photos, [
        _outcome(each, [photos[place] for place in each.photos], detector)
        for each in collection.specimens
    ]
