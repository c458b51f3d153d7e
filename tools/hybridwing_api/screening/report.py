"""The report: one page that opens offline, in which photos are reviewed."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from hybridwing.detector import Detector, Trace
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.outcomes import Outcome
from hybridwing_api.screening.pictures import illustrate, plates_url
from hybridwing_api.screening.reasons import explain
from hybridwing_collection.identities import photo_identity
from hybridwing_io.outputs import Output
from hybridwing_io.pages import write_page

TEMPLATES = Path(__file__).with_name("templates")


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
    pictures, identity = illustrate(detector, trace), photo_identity(path, bool(trace.picture))
    if trace.picture:
        pictures["original"] = _address(path, report)
    return explain(detector, trace) | {"id": identity, "pictures": pictures}


def _card(outcome: Outcome) -> Row:
    title, collection = outcome.name or outcome.photos[0]["filename"], outcome.specimen.collection
    return {
        "title": f"{title} ({collection})" if collection else title,
        "photos": outcome.photos,
        "score": outcome.score,
        "hasTwoNames": outcome.specimen.has_two_names,
        "canFlag": outcome.can_flag,
        "isUnfamiliar": outcome.is_unfamiliar,
    }


def write_report(
    page: Output,
    outcomes: Iterable[Outcome],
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
        TEMPLATES / "report.html",
        TEMPLATES.glob("*.js"),
        about=about,
        notes=list(filter(None, [detector.caveat])),
        model=model,
        specimens=map(_card, outcomes),
        record=record,
        pictures=pictures,
    )
