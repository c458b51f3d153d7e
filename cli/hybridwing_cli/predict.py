"""`predict`: from photos to a CSV, and to a report if one is asked for."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hybridwing.detector import Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved import BUILT_IN
from hybridwing.spreadsheets import write_csv
from hybridwing_cli.listing import Row, journalled, model_identity, name_photos, require_output_file
from hybridwing_cli.report import illustrate, write_report

COLUMNS = [
    "filename",
    "score",
    "flagged",
    "subspecies",
    "second_subspecies",
    "status",
    "wing_quality",
]


def predict(
    sources: Sequence[Path],
    out: Path,
    model: Path | None,
    report: Path | None,
    false_alarm_rate: float,
) -> str:
    for path in filter(None, (out, report)):
        require_output_file(path)
    if report and report.resolve() == out.resolve():
        raise HybridwingError("--out and --report name the same file")
    photos = name_photos(sources)
    detector = Detector.load(model, false_alarm_rate=false_alarm_rate)

    def work(path: Path) -> Row:
        examination = detector.examine(path)
        row = {column: getattr(examination.verdict, column) for column in COLUMNS[1:]}
        return row | illustrate(detector.model, examination) if report else row

    settings = f"{model_identity(model or BUILT_IN)} {detector.threshold} {bool(report)}"
    with journalled(out, photos, settings, work) as rows:
        write_csv(out, COLUMNS, (map(row.get, COLUMNS) for row in rows()))
        if report:
            write_report(report, rows(), detector)
        tally = Counter("unjudged" if row["score"] is None else row["flagged"] for row in rows())
    written = f"{out} and {report}" if report else out
    return f"{len(photos)} photos: {tally[True]} flagged, {tally['unjudged']} could not be judged. Wrote {written}"
