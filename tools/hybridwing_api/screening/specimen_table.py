"""`--specimens`: a row for each specimen, to load into a collection's database."""

import math
from collections.abc import Sequence

from hybridwing.detector import Detector
from hybridwing_api.screening.outcomes import Outcome
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.export import decision_cells, own_cells
from hybridwing_collection.headers import beside
from hybridwing_collection.names import scientific_name
from hybridwing_collection.origins import Origin
from hybridwing_collection.record import Collection
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv

COLUMNS = (
    "specimen_score",
    "flagged",
    "status",
    "predicted_scientific_name",
    "label_check",
    *DECISION_COLUMNS[:-1],
    "model",
    "model_checksum",
    "threshold",
)


def _predicted_name(outcome: Outcome) -> str:
    """A flagged specimen's likely parents, in one order for all, or else its subspecies."""
    main = outcome.photos[0]
    names = [main["subspecies"], main["second_subspecies"] * outcome.flagged]
    return scientific_name(sorted(filter(None, names)), main["species"])


def _origin(outcome: Outcome) -> list[object]:
    """That of its first photo that was cut from a drawer."""
    crop = next((photo for photo in outcome.photos if "source" in photo), {})
    return [crop.get(name) for name in Origin._fields]


def write_specimens(
    output: Output,
    collection: Collection,
    outcomes: Sequence[Outcome],
    names: Sequence[str],
    detector: Detector,
    model: tuple[str, str],
) -> None:
    """`names` are the photos', and `model` is the model's name and checksum."""
    header = collection.sheet.header
    is_numbered = all(outcome.specimen.number and not outcome.is_parted for outcome in outcomes)
    ours = [beside(header, name) for name in (*([] if is_numbered else ["specimen"]), *COLUMNS)]
    ours += [beside(header, "is_forced")] * bool(detector.among)
    has_crops = any("source" in photo for outcome in outcomes for photo in outcome.photos)
    ours += [beside(header, name) for name in Origin._fields if has_crops]
    rows = (
        [
            *own_cells(collection, outcome.specimen, names),
            *([] if is_numbered else [outcome.name or outcome.photos[0]["filename"]]),
            outcome.score,
            outcome.flagged,
            outcome.photos[0]["status"],
            _predicted_name(outcome),
            outcome.label_check,
            *decision_cells(outcome.specimen),
            *model,
            detector.threshold if math.isfinite(detector.threshold) else None,
            *[bool(outcome.photos[0].get("is_forced"))] * bool(detector.among),
            *(_origin(outcome) if has_crops else ()),
        ]
        for outcome in outcomes
    )
    write_csv(output, [*header, *ours], rows)
