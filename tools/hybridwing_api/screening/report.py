"""The report: one page that opens offline, in which photos are reviewed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from hybridwing.detector import Detector, Trace
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.outcomes import Outcome
from hybridwing_api.screening.pictures import illustrate, plates_url
from hybridwing_api.screening.reasons import explain
from hybridwing_api.screening.saved_report import PAGE, SCRIPTS
from hybridwing_collection.identities import former_identity, photo_identity, twin_identity
from hybridwing_collection.origins import Crop
from hybridwing_io.files import size_and_time
from hybridwing_io.outputs import Output
from hybridwing_io.pages import write_page


def _address(path: Path, report: Path) -> str:
    """Of the original, relative to the report, so that the two can move together."""
    try:
        relative = os.path.relpath(path, report.absolute().parent)
    except ValueError:  # Another drive.
        return path.absolute().as_uri()
    return "./" + quote(os.fsencode(Path(relative).as_posix()))


def describe(detector: Detector, trace: Trace, report: Path) -> Row:
    """What the report shows of a photo, beyond its row in the CSV."""
    path = trace.verdict.path
    assert path is not None
    pictures = illustrate(detector, trace)
    row = explain(detector, trace) | {"id": photo_identity(path), "pictures": pictures}
    row["file"] = size_and_time(path)  # For the app, to tell that it has changed since.
    if trace.picture:
        pictures["original"] = _address(path, report)
    else:
        row["former_id"] = former_identity(path)
    return row


def describe_crop(crop: Crop, report: Path) -> Row:
    """What the report shows of a crop's drawer, beyond the columns of the CSV."""
    return {"overview": _address(crop.overview, report)} if crop.overview.is_file() else {}


def _title(outcome: Outcome) -> str:
    photo, collection = outcome.photos[0], outcome.specimen.collection
    # A crop's name says where it is from, and its folder adds nothing.
    title = outcome.name or (
        Path(photo["filename"]).name if "source" in photo else photo["filename"]
    )
    return f"{title} ({collection})" if collection else title


def _cards(outcomes: Sequence[Outcome]) -> Iterator[Row]:
    """Each has a title of its own, and no two unreadable files share a decision."""
    titles = Counter(map(_title, outcomes))
    unreadable = Counter(
        photo["id"] for each in outcomes for photo in each.photos if "former_id" in photo
    )

    def told_apart(photo: Row) -> Row:
        is_twin = unreadable[photo["id"]] > 1
        return photo | {"id": twin_identity(photo["id"], photo["filename"])} if is_twin else photo

    for outcome in outcomes:
        title = _title(outcome)
        yield {
            "title": title if titles[title] == 1 else f"{title}: {outcome.photos[0]['filename']}",
            "photos": list(map(told_apart, outcome.photos)),
            "score": outcome.score,
            "hasTwoNames": outcome.specimen.has_two_names,
            "isParted": outcome.is_parted,
            "canFlag": outcome.can_flag,
            "isUnfamiliar": outcome.is_unfamiliar,
        }


def write_report(
    page: Output,
    outcomes: Sequence[Outcome],
    record: Row,
    pictures: Iterable[dict[str, str]],
    detector: Detector,
    about: dict[str, object],
) -> None:
    """`about` has the `model`'s name, the `sources` of the photos, and `notes`."""
    atlas = detector.model.atlas
    model = {
        "threshold": min(detector.threshold, 1),
        "pure_scores": detector.model.calibration["pure_scores"],
        "sees_wings": detector.method.settings.view.sides == 2,
        "species": {name: atlas.species.get(name, "") for name in detector.method.classes},
        "typical": {
            f"{name} {view}": plates_url(plate[None])
            for (name, view), plate in atlas.typical.items()
        },
    }
    write_page(
        page,
        PAGE,
        SCRIPTS,
        about=about | {"caveat": detector.caveat},
        model=model,
        specimens=_cards(outcomes),
        record=record,
        pictures=pictures,
    )
