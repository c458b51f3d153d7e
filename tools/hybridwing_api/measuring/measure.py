"""`measure`: from photos to tables, cut-outs, masks and a page of figures."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from hybridwing.detector import DEFAULT_MODEL, Detector
from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.models import ModelSource, load_model, model_files
from hybridwing_api.measuring.gallery import Gallery, picture_names
from hybridwing_api.measuring.index import find_parent, index_between, read_ends, species_of
from hybridwing_api.measuring.page import write_figures
from hybridwing_api.measuring.readings import EDITION, VIEWS, read
from hybridwing_api.measuring.record import make_record
from hybridwing_api.measuring.rulers.reader import read_ruler
from hybridwing_api.measuring.scales import read_scales
from hybridwing_api.measuring.sizes import doubt_sizes, forewing_sizes
from hybridwing_api.measuring.space import principal_components, who_shapes
from hybridwing_api.measuring.species import fill_in_species, tell_species_apart
from hybridwing_api.measuring.subjects import list_subjects, subject_notes, take_in, usual_view
from hybridwing_api.measuring.tables import PCS, write_specimens, write_wings
from hybridwing_api.measuring.zones.scores import Learn, read_option
from hybridwing_api.measuring.zones.zone import FILES as ZONE_FILES
from hybridwing_api.measuring.zones.zone import read_survey, study_zone
from hybridwing_api.screening.journal import Row, journalled, model_identity
from hybridwing_api.screening.listing import Sources, name_photos
from hybridwing_api.splitting.drawers import drawer_notes, without_cut_drawers
from hybridwing_api.splitting.noticing import noticing_drawers
from hybridwing_collection.record import count_each, gather, suggest_names
from hybridwing_collection.rows import Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.columns import Columns
from hybridwing_io.files import checksum
from hybridwing_io.outputs import Output, OutputError, PathLike, claim_folder, require_apart
from hybridwing_io.pages import to_json

FILES = WINGS, SPECIMENS, PAGE, RECORD = (
    "wings.csv",
    "specimens.csv",
    "measure.html",
    "measure.json",
)


@dataclass(frozen=True)
class Measured:
    """What `measure` did."""

    photos: int
    specimens: int
    measured: int  # The specimens with a usable photo of `view`, if only of a lone wing.
    view: str
    explained: list[float]  # Each principal component's share of the variance.
    notes: list[str]


def _check_options(labels: object, needing_table: dict[str, object], view: str | None) -> None:
    for option, value in needing_table.items():
        if value and not labels:
            raise HybridwingError(f"{option} needs a table; give it with --labels")
    if view not in (None, *VIEWS):
        raise HybridwingError(f"--view is dorsal or ventral, not {view!r}")


def _load(model: ModelSource, device: str | None) -> tuple[Detector, Atlas]:
    """The default model always finds the wings, so that everyone's measures can be compared."""
    detector = Detector.load(device=device)
    return detector, (
        detector.model if model == DEFAULT_MODEL else load_model(model, "hybrid")
    ).atlas


def _photo_notes(rows: Iterable[Row], stated: Iterable[str]) -> list[str]:
    failed, turned, unstated = [], [], []
    for row, view in zip(rows, stated, strict=True):
        if not row["sides"]:
            failed.append(f"{row['filename']}: {row['status'].partition(':')[0]}")
        elif {view, row["seen_view"]} == set(VIEWS):
            turned.append(row["filename"])
        elif not (view or row["seen_view"]):
            unstated.append(row["filename"])
    return count_each(
        {
            "Photos that could not be measured": failed,
            "Photos taken as the side that their row or name gives, but like the other": turned,
            "Lone wings taken as upper sides, since no row or name gives their side": unstated,
        }
    )


def _delete_stale(out: Path, names: Iterable[str], inputs: Sequence[Path]) -> list[str]:
    """An earlier run's unchanged tables would pass for this one's. Gives any note."""
    deleted = []
    for name in names:
        if (output := Output(out / name, f"measure {name}")).is_ours():
            with suppress(OutputError):
                require_apart([output.path], inputs)
                output.remove()
                deleted.append(name)
    return count_each({"Tables of an earlier run, deleted as this one has none": deleted})


def measure(
    photos: Sources,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    between: Sequence[str] | None = None,
    along: str | None = None,
    learn: Learn | None = None,
    pixels_per_mm: float | str | None = None,
    ruler: bool = False,
    view: str | None = None,
    pictures: bool = True,
    incremental: bool = False,
    model: ModelSource | None = None,
    device: str | None = None,
    columns: Columns | None = None,
    force: bool = False,
) -> Measured:
    """Write the wings' patterns to the folder `out`. docs/formats.md describes each file."""
    learned = read_option(learn)
    _check_options(labels, {"--along": along, "--learn": learned, "--column": columns}, view)
    gallery, model = Gallery(Path(out), force), model or DEFAULT_MODEL
    named, drawers = without_cut_drawers(name_photos(photos))
    names = list(named.values())
    sheet = read_sheet(Path(labels), needs_names=False, columns=columns) if labels else Sheet()
    collection = gather(sheet, list(named))
    stated = {entry.path: entry.view for entry in collection.entries}
    subjects = list_subjects(collection, names)
    survey = read_survey(sheet, subjects, learned, along)
    scales = read_scales(pixels_per_mm, ruler, collection, names)
    detector, atlas = _load(model, device)
    if between:
        read_ends(between, subjects, atlas)  # To refuse a wrong name before any work.

    def work(paths: list[Path]) -> Iterator[Row]:
        for path, trace in zip(paths, detector.trace_batch(paths), strict=True):
            reading = read(detector, noticing_drawers(trace), stated[path])
            row: Row = reading.row | {"stated_view": stated[path], "checksums": []}
            try:
                if ruler and row["wings"]:
                    row["ruler"] = read_ruler(path, row["wings"])
                if pictures:
                    row["checksums"] = gallery.draw(path, named[path], reading)
            except PhotoError as error:
                row |= {"status": error.status, "wings": [], "sides": {}}
            yield row

    def still_holds(path: Path, row: Row) -> bool:
        """Since an interrupted run, the table or options may have changed, or another run have drawn here."""
        return (
            row["stated_view"] == stated[path]
            and not (ruler and row["wings"] and "ruler" not in row)
            and (not pictures or gallery.shows(named[path], row))
        )

    inputs = [*named, *drawers, *model_files(model), *([Path(labels)] if labels else [])]
    with ExitStack() as stack:
        files = FILES + survey.files
        outputs = stack.enter_context(claim_folder(gallery.out, files, inputs, force, "measure"))
        if pictures:
            gallery.require_free(names, inputs)
        settings = f"{model_identity(DEFAULT_MODEL)} {EDITION}"
        stored = stack.enter_context(
            journalled(outputs[WINGS].path, named, settings, work, still_holds, incremental)
        )
        if scales.values:
            scales = scales.fitted_to(stored())
        if ruler:
            scales = scales.with_rulers(stored())

        view = view or usual_view(stored())
        every_pattern = take_in(subjects, stored(), view)
        measured = [subject for subject in subjects if subject.has_pattern]
        patterns = every_pattern[[subject.has_pattern for subject in subjects]]
        shaping, on_shaping = who_shapes(measured)
        components, notes = principal_components(patterns, shaping), []
        for subject, scores in zip(measured, components.scores.tolist(), strict=True):
            subject.place = dict(zip(PCS, scores, strict=False))
        if between or along or learned:
            fill_in_species(subjects, atlas)
        ends = read_ends(between, subjects, atlas) if between else []
        parents = [find_parent(end, patterns, measured, view, atlas) for end in ends if measured]
        notes += index_between(parents, patterns, measured, atlas) if parents else []
        notes += tell_species_apart(subjects, species_of(ends))
        if not (between or along or learned):  # For the sites alone: the groups stay as labelled.
            fill_in_species(subjects if survey.files else [], atlas)
        zone = study_zone(survey, subjects, every_pattern, view, ends)

        notes += (
            zone.notes + scales.notes + survey.notes + subject_notes(subjects, view) + on_shaping
        )
        notes += _photo_notes(stored(), stated.values()) + drawer_notes(stored(), drawers)
        notes += collection.gaps(names)
        labelled = (name for subject in subjects for name in subject.ancestry)
        notes += suggest_names(labelled, detector.method.classes)

        write_wings(outputs[WINGS], stored(), subjects, scales, pictures)
        sizes = forewing_sizes(subjects, stored(), scales.values) if scales.values else None
        notes += doubt_sizes(sizes or {}, names)
        notes += write_specimens(
            outputs[SPECIMENS], collection, names, subjects, view, bool(ends), sizes, zone.learned
        )
        zone.write(outputs, subjects)
        notes += _delete_stale(gallery.out, sorted({*ZONE_FILES} - {*files}), inputs)
        table = Path(labels) if labels else None
        options = {
            "photos": len(names), "labels": table and table.name,
            "labels_sha256": checksum(table) if table and table.is_file() else None,
            "columns": sheet.choices, "between": list(map(str, ends)), "along": along,
            "learn": learned, "view": view, "ruler": bool(ruler),
            "pixels_per_mm": pixels_per_mm and str(pixels_per_mm),
            "finder": model_identity(DEFAULT_MODEL), "model": model_identity(model),
        }  # fmt: skip
        has_sizes = any(scales.values or ())
        record = make_record(options, subjects, zone, parents, notes + zone.results, has_sizes)
        outputs[RECORD].write_text(to_json(record))
        write_figures(
            outputs[PAGE], subjects, patterns, components, stored(),
            view=view, parents=parents, zone=zone, record=record, remarks=notes,
            rulers=scales.rulers_in(stored()) if ruler else None,
        )  # fmt: skip
        written = (
            name for row in stored() for name in picture_names(row["filename"], row["wings"])
        )
        notes += gallery.keep_only(set(written)) if pictures else gallery.leave_alone()
    count = sum(bool(subject.values) for subject in subjects)
    return Measured(
        len(names), len(subjects), count, view, components.explained, notes + zone.results
    )
