"""`predict`: from photos to a CSV, and to a report if one is asked for."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hybridwing.detector import DEFAULT_MODEL, Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved import ModelSource, model_files
from hybridwing.thresholds import FALSE_ALARM_RATE
from hybridwing_io.outputs import PathLike
from hybridwing_io.spreadsheets import write_csv
from hybridwing_screen.journal import Row, journalled, model_identity
from hybridwing_screen.listing import Sources, claim_listing, name_photos
from hybridwing_screen.report import illustrate, write_report

COLUMNS = [
    "filename",
    "score",
    "flagged",
    "subspecies",
    "second_subspecies",
    "status",
    "wing_quality",
]


@dataclass(frozen=True)
class Tally:
    """What `predict` found."""

    photos: int
    flagged: int
    unjudged: int


def predict(
    photos: Sources,
    out: PathLike,
    *,
    model: ModelSource | None = None,
    report: PathLike | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    force: bool = False,
) -> Tally:
    """Write a CSV with a row for each photo, and an HTML report if `report` names one."""
    if report and Path(report).resolve() == Path(out).resolve():
        raise HybridwingError("--out and --report name the same file")
    names, model = name_photos(photos), model or DEFAULT_MODEL
    inputs = [*names, *model_files(model)]
    with ExitStack() as stack:
        table = stack.enter_context(claim_listing(out, "predictions", inputs, force))
        page = (
            stack.enter_context(claim_listing(report, "report", inputs, force)) if report else None
        )
        detector = Detector.load(model, false_alarm_rate=false_alarm_rate)

        def work(path: Path) -> Row:
            trace = detector.trace(path)
            row = {column: getattr(trace.verdict, column) for column in COLUMNS[1:]}
            return row | illustrate(detector, trace) if page else row

        settings = f"{model_identity(model)} {detector.threshold} {bool(page)}"
        rows = stack.enter_context(journalled(table.path, names, settings, work))
        write_csv(table, COLUMNS, (map(row.get, COLUMNS) for row in rows()))
        if page:
            write_report(page, rows(), detector)
        counts = Counter(row["flagged"] if row["status"] == "ok" else None for row in rows())
    return Tally(len(names), counts[True], counts[None])
