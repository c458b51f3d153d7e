"""`predict`: from photos to a CSV, and to a report and a table of specimens if they are asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hybridwing.detector import COLUMNS, DEFAULT_MODEL, Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved.models import ModelSource, model_files
from hybridwing.scores.thresholds import FALSE_ALARM_RATE
from hybridwing_api.screening.journal import Row, journalled, model_identity
from hybridwing_api.screening.label_check import AGREES, DISAGREES, OTHER_SPECIES
from hybridwing_api.screening.listing import Sources, as_paths, claim_listing, name_photos
from hybridwing_api.screening.outcomes import Outcome, judge, specimen_notes
from hybridwing_api.screening.specimen_table import write_specimens
from hybridwing_api.splitting.drawers import drawer_notes, without_cut_drawers
from hybridwing_api.splitting.noticing import noticing_drawers
from hybridwing_collection.export import record_for_review
from hybridwing_collection.names import read_name
from hybridwing_collection.origins import Origin, find_crops
from hybridwing_collection.record import count_each, gather, suggest_names
from hybridwing_collection.rows import Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import name_some

LABEL_COLUMNS, SPECIMEN_COLUMNS = ("label", "label_check"), ("specimen", "specimen_score")


@dataclass(frozen=True)
class Tally:
    """What `predict` found. All but `photos` count specimens."""

    photos: int
    specimens: int
    flagged: int
    unfamiliar: int
    unjudged: int
    agreeing: int
    disagreeing: int
    other_species: int
    unchecked: int  # With a label that could not be checked, or none.
    notes: list[str]  # How the labels and the photos matched up, and what `among` changed.


def _tally(outcomes: Sequence[Outcome], notes: list[str]) -> Tally:
    checks = Counter(outcome.label_check for outcome in outcomes)
    checked = [checks[check] for check in (AGREES, DISAGREES, OTHER_SPECIES)]
    return Tally(
        sum(len(outcome.photos) for outcome in outcomes),
        len(outcomes),
        sum(outcome.flagged for outcome in outcomes),
        sum(outcome.is_unfamiliar for outcome in outcomes),
        sum(outcome.score is None for outcome in outcomes),
        checked[0],
        checked[1],
        checked[2],
        len(outcomes) - sum(checked),
        notes,
    )


def _is_forced(first: str, detector: Detector) -> bool:
    """Whether `among` leaves out a photo's likeliest name, and all that look like it."""
    return not {first, *detector.model.atlas.look_alikes(first)} & set(detector.among)


def _check_region(region: list[str], detector: Detector) -> list[str]:
    """Refuses a name under the wrong species. Returns notes on those that are a species' name too."""
    species, notes = detector.model.atlas.species, []
    for written in region:
        name = read_name(written)
        for epithet in name.ancestry:
            if name.species and species.get(epithet, name.species) != name.species:
                raise HybridwingError(
                    f"{written}: {epithet} is a subspecies of H. {species[epithet]}"
                )
            if not name.species and epithet in species.values():
                notes.append(f"{epithet} is taken as the one subspecies H. {epithet} {epithet}.")
    return notes


def predict(
    photos: Sources,
    out: PathLike,
    *,
    model: ModelSource | None = None,
    report: PathLike | None = None,
    labels: PathLike | None = None,
    columns: Columns | None = None,
    specimens: PathLike | None = None,
    among: Iterable[str] | str = (),
    false_alarm_rate: float = FALSE_ALARM_RATE,
    incremental: bool = False,
    device: str | None = None,
    force: bool = False,
) -> Tally:
    """Write a CSV with a row for each photo; and the HTML `report` and the CSV of `specimens`, if named."""
    others = {"report": report, "specimens": specimens}
    targets = {"predictions": Path(out)} | {
        kind: Path(path) for kind, path in others.items() if path
    }
    if len({path.resolve() for path in targets.values()}) < len(targets):
        raise HybridwingError("two of --out, --report and --specimens name the same file")
    if columns and not labels:
        raise HybridwingError("--column needs a table; give it with --labels")
    (named, drawers), model = without_cut_drawers(name_photos(photos)), model or DEFAULT_MODEL
    collection = gather(
        read_sheet(Path(labels), columns=columns) if labels else Sheet(), list(named)
    )
    region = [among] if isinstance(among, str) else list(among)
    epithets = [each for name in region for each in read_name(name).ancestry or [name]]
    inputs = [*named, *drawers, *model_files(model), *([Path(labels)] if labels else [])]
    with ExitStack() as stack:
        outputs = {
            kind: stack.enter_context(claim_listing(path, kind, inputs, force))
            for kind, path in targets.items()
        }
        table, page = outputs["predictions"], outputs.get("report")
        if page:  # It needs SciPy, which is slow to import.
            from hybridwing_api.screening.report import describe, describe_crop, write_report
        detector = Detector.load(
            model, false_alarm_rate=false_alarm_rate, device=device, among=epithets
        )

        region_notes = _check_region(region, detector)

        def work(paths: list[Path]) -> Iterator[Row]:
            for trace in map(noticing_drawers, detector.trace_batch(paths)):
                row = {
                    key: getattr(trace.verdict, key)
                    for key in (*COLUMNS, "decided_by", "probabilities")
                }
                if detector.among and trace.unlimited:
                    # A specimen from elsewhere must not agree with its label for want of a choice.
                    row["all_probabilities"] = detector.method.rank(trace.unlimited)
                    first = next(iter(row["all_probabilities"]))
                    row["is_forced"] = bool(row["subspecies"]) and _is_forced(first, detector)
                yield row | describe(detector, trace, page.path) if page else row

        identity, names = model_identity(model), list(named.values())
        settings = (
            f"{identity} {detector.threshold} {detector.among} {page and page.path.absolute()}"
        )
        stored = stack.enter_context(
            journalled(table.path, named, settings, work, keep=incremental)
        )
        rows, outcomes = judge(collection, stored(), detector)
        crops = find_crops(named)
        for path, row in zip(named, rows, strict=True):
            if crop := crops.get(path):
                row |= crop.origin._asdict() | (describe_crop(crop, page.path) if page else {})
        labelled = (name for each in outcomes for name in each.photos[0].get("label_names", ()))
        notes = collection.gaps(names) + specimen_notes(outcomes)
        notes += suggest_names(labelled, detector.method.classes)
        notes += drawer_notes(rows, drawers)
        if detector.among:
            forced = [row["filename"] for row in rows if row.get("is_forced")]
            notes += [f"Names are limited to {name_some(detector.among)}.", *region_notes]
            notes += count_each({"Photos that fit another pattern better": forced})

        header = ["filename", *COLUMNS, *(LABEL_COLUMNS if labels else ())]
        header += SPECIMEN_COLUMNS if labels or len(collection.specimens) < len(rows) else ()
        # Without these, a table of results would teach something else than the labels did.
        header += [
            name for name in ("collection", "decision") if any(row.get(name) for row in rows)
        ]
        header += ["is_forced"] * bool(detector.among)
        header += Origin._fields if crops else ()
        header.append("decided_by")
        write_csv(table, header, (map(row.get, header) for row in rows))
        if specimens:
            made_by = _short(Path(model)), f"sha256:{identity.split()[-1][:12]}"
            write_specimens(outputs["specimens"], collection, outcomes, names, detector, made_by)
        if page:
            about: dict[str, object] = {
                "model": _short(Path(model)),
                "sources": name_some([_short(source) for source in as_paths(photos)], 3),
                "notes": notes,
            }
            record = record_for_review(collection, names)
            pictures = (row["pictures"] for row in stored())
            write_report(page, outcomes, record, pictures, detector, about)
    return _tally(outcomes, notes)


def _short(path: Path) -> str:
    """A name for the page, which may be mailed, and so shows no more of the path than tells it apart."""
    path = path.resolve()
    return path.parent.name if path.name == "model" else path.name
