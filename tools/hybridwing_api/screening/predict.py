"""`predict`: from photos to a CSV, and to a report if one is asked for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from hybridwing.detector import COLUMNS, DEFAULT_MODEL, Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved import ModelSource, model_files
from hybridwing.thresholds import FALSE_ALARM_RATE
from hybridwing_api.screening.journal import Row, journalled, model_identity
from hybridwing_api.screening.label_check import Entry, check_label, join, read_entries
from hybridwing_api.screening.listing import Sources, as_paths, claim_listing, name_photos
from hybridwing_api.screening.report import describe, write_report
from hybridwing_io.outputs import PathLike
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import name_some

LABEL_COLUMNS = ("label", "label_check", "specimen", "specimen_score")
Rows = Callable[[], Iterator[Row]]


@dataclass(frozen=True)
class Tally:
    """What `predict` found. `notes` say how the labels and the photos matched up."""

    photos: int
    flagged: int
    unjudged: int
    disagreeing: int
    notes: list[str]


def _with_labels(rows: Rows, entries: list[Entry | None], detector: Detector) -> Rows:
    """The rows with LABEL_COLUMNS. A specimen's score is that of its photos' mean evidence."""
    scale, evidence = detector.method.settings.scale, defaultdict(list)
    keys = [entry and entry.specimen.casefold() or number for number, entry in enumerate(entries)]
    for key, row in zip(keys, rows(), strict=True):
        if row["status"] == "ok":
            evidence[key].append(scale.evidence(row["score"]))

    def labelled() -> Iterator[Row]:
        for key, entry, row in zip(keys, entries, rows(), strict=True):
            row["card"] = key
            row["specimen_score"] = scale.score(fmean(evidence[key])) if evidence[key] else None
            if entry:
                chances = row["probabilities"] if row["status"] == "ok" else {}
                row |= {
                    "label": entry.written,
                    "label_names": entry.epithets,
                    "specimen": entry.specimen,
                }
                row["label_check"] = check_label(entry, chances, detector.model.atlas)
            yield row

    return labelled


def _unmatched(
    entries: list[Entry], joined: dict[Path, Entry], names: dict[Path, str]
) -> list[str]:
    used = set(joined.values())
    gaps = {
        "Rows without a photo": [entry.filename for entry in entries if entry not in used],
        "Photos without a row": [name for path, name in names.items() if path not in joined],
    }
    return [f"{what}: {len(some)} ({name_some(some, 3)})." for what, some in gaps.items() if some]


def predict(
    photos: Sources,
    out: PathLike,
    *,
    model: ModelSource | None = None,
    report: PathLike | None = None,
    labels: PathLike | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    force: bool = False,
) -> Tally:
    """Write a CSV with a row for each photo, and an HTML report if `report` names one."""
    if report and Path(report).resolve() == Path(out).resolve():
        raise HybridwingError("--out and --report name the same file")
    names, model = name_photos(photos), model or DEFAULT_MODEL
    entries = read_entries(Path(labels)) if labels else []
    joined = join(entries, names) if labels else {}
    notes = _unmatched(entries, joined, names) if labels else []
    inputs = [*names, *model_files(model), *([Path(labels)] if labels else [])]
    with ExitStack() as stack:
        table = stack.enter_context(claim_listing(out, "predictions", inputs, force))
        page = (
            stack.enter_context(claim_listing(report, "report", inputs, force)) if report else None
        )
        detector = Detector.load(model, false_alarm_rate=false_alarm_rate)

        def work(paths: list[Path]) -> Iterator[Row]:
            for trace in detector.trace_batch(paths):
                row = {key: getattr(trace.verdict, key) for key in (*COLUMNS, "probabilities")}
                yield row | describe(detector, trace, page.path) if page else row

        settings = f"{model_identity(model)} {detector.threshold} {page and page.path.absolute()}"
        rows: Rows = stack.enter_context(journalled(table.path, names, settings, work))
        if labels:
            rows = _with_labels(rows, [joined.get(path) for path in names], detector)
        columns = ["filename", *COLUMNS, *(LABEL_COLUMNS if labels else ())]
        write_csv(table, columns, (map(row.get, columns) for row in rows()))
        if page:
            about: dict[str, object] = {
                "model": _short(Path(model)),
                "sources": name_some([_short(source) for source in as_paths(photos)], 3),
                "notes": notes,
            }
            write_report(page, rows, detector, about)
        counts: Counter[object] = Counter()
        for row in rows():
            counts.update(
                [row["flagged"] if row["status"] == "ok" else "unjudged", row.get("label_check")]
            )
    return Tally(len(names), counts[True], counts["unjudged"], counts["disagrees"], notes)


def _short(path: Path) -> str:
    """A name for the page, which may be mailed, and so shows no more of the path than tells it apart."""
    path = path.resolve()
    return path.parent.name if path.name == "model" else path.name
