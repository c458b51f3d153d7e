"""`measure`: from photos to tables, cut-outs, masks and a page of figures."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hybridwing.atlas import Atlas
from hybridwing.detector import DEFAULT_MODEL, Detector
from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.saved import ModelSource, load_model, model_files
from hybridwing_api.measuring.along import read_along
from hybridwing_api.measuring.gallery import Gallery, picture_names, possible_names
from hybridwing_api.measuring.page import write_figures
from hybridwing_api.measuring.readings import VIEWS, read
from hybridwing_api.measuring.space import (
    index_between,
    principal_components,
    read_ends,
    who_shapes,
)
from hybridwing_api.measuring.subjects import list_subjects, subject_notes, take_in, usual_view
from hybridwing_api.measuring.tables import PCS, write_specimens, write_wings
from hybridwing_api.screening.journal import Row, journalled, model_identity
from hybridwing_api.screening.listing import Sources, name_photos
from hybridwing_collection.record import count_each, gather, suggest_names
from hybridwing_collection.rows import Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.outputs import PathLike, claim_folder

FILES = WINGS, SPECIMENS, PAGE = "wings.csv", "specimens.csv", "measure.html"


@dataclass(frozen=True)
class Measured:
    """What `measure` did."""

    photos: int
    specimens: int
    measured: int  # The specimens that have a pattern: those with a usable photo of `view`.
    view: str
    explained: list[float]  # Each principal component's share of the variance.
    notes: list[str]


def _check_options(
    labels: object, between: object, along: object, pixels_per_mm: float | None, view: str | None
) -> None:
    if along and not (labels and between):
        raise HybridwingError(
            "--along plots the index against a column: give --labels and --between"
        )
    if pixels_per_mm is not None and not 1e-6 < pixels_per_mm < 1e6:
        raise HybridwingError(f"--pixels-per-mm must be a number above 0, not {pixels_per_mm}")
    if view not in (None, *VIEWS):
        raise HybridwingError(f"--view is dorsal or ventral, not {view!r}")


def _load(model: ModelSource, device: str | None) -> tuple[Detector, Atlas]:
    """The default model always finds the wings, so that everyone's measures can be compared."""
    detector = Detector.load(device=device)
    return detector, (
        detector.model if model == DEFAULT_MODEL else load_model(model, "hybrid")
    ).atlas


def _photo_notes(rows: Iterable[Row], stated: Iterable[str]) -> list[str]:
    failed, turned = [], []
    for row, view in zip(rows, stated, strict=True):
        if not row["sides"]:
            failed.append(f"{row['filename']}: {row['status'].partition(':')[0]}")
        elif {view, row["seen_view"]} == set(VIEWS):
            turned.append(row["filename"])
    return count_each(
        {
            "Photos that could not be measured": failed,
            "Photos taken as the side that their row or name gives, but like the other": turned,
        }
    )


def measure(
    photos: Sources,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    between: Sequence[str] | None = None,
    along: str | None = None,
    pixels_per_mm: float | None = None,
    view: str | None = None,
    pictures: bool = True,
    model: ModelSource | None = None,
    device: str | None = None,
    force: bool = False,
) -> Measured:
    """Write the wings' patterns to the folder `out`. docs/measuring.md describes each file."""
    _check_options(labels, between, along, pixels_per_mm, view)
    gallery, model = Gallery(Path(out), force), model or DEFAULT_MODEL
    named = {path: name for path, name in name_photos(photos).items() if not gallery.holds(path)}
    if not named:
        raise HybridwingError("these pictures are the output of `measure`; give it the photos")
    names = list(named.values())
    sheet = read_sheet(Path(labels), needs_names=False) if labels else Sheet()
    collection = gather(sheet, list(named))
    stated = {entry.path: entry.view for entry in collection.entries}
    subjects = list_subjects(collection, names)
    axis, on_axis = read_along(along, sheet, subjects) if along else (None, [])
    detector, atlas = _load(model, device)
    ends = read_ends(between, subjects, atlas) if between else []

    def work(paths: list[Path]) -> Iterator[Row]:
        for path, trace in zip(paths, detector.trace_batch(paths), strict=True):
            reading = read(detector, trace, stated[path])
            try:
                if pictures:
                    gallery.draw(path, named[path], reading)
                yield reading.row
            except PhotoError as error:
                yield reading.row | {"status": error.status, "wings": [], "sides": {}}

    inputs = [*named, *model_files(model), *([Path(labels)] if labels else [])]
    with ExitStack() as stack:
        outputs = stack.enter_context(claim_folder(gallery.out, FILES, inputs, force, "measure"))
        if pictures:
            gallery.require_free(names, inputs)
        views = hashlib.sha256(repr(list(stated.values())).encode()).hexdigest()
        settings = f"{model_identity(DEFAULT_MODEL)} {pictures} {views}"
        stored = stack.enter_context(journalled(outputs[WINGS].path, named, settings, work))
        for path, row in zip(named, stored(), strict=True) if pictures else ():
            if gallery.lacks(row):  # Deleted since an interrupted run.
                list(work([path]))

        view = view or usual_view(stored())
        patterns = take_in(subjects, stored(), view)
        measured = [subject for subject in subjects if subject.values]
        patterns = patterns[[bool(subject.values) for subject in subjects]]
        shaping, on_shaping = who_shapes(measured)
        components, notes = principal_components(patterns, shaping), []
        for subject, scores in zip(measured, components.scores.tolist(), strict=True):
            subject.place = dict(zip(PCS, scores, strict=False))
        if ends and measured:
            notes += index_between(ends, patterns, measured, view, atlas)

        notes += on_axis + subject_notes(subjects, view) + on_shaping
        notes += _photo_notes(stored(), stated.values()) + collection.gaps(names)
        labelled = (name for subject in subjects for name in subject.ancestry)
        notes += suggest_names(labelled, detector.method.classes)

        write_wings(outputs[WINGS], stored(), subjects, pixels_per_mm, pictures)
        notes += write_specimens(outputs[SPECIMENS], collection, names, subjects, view, bool(ends))
        write_figures(
            outputs[PAGE], measured, patterns, components, stored(),
            view=view, ends=ends, along=axis, remarks=notes,
        )  # fmt: skip
        written = (
            name for row in stored() for name in picture_names(row["filename"], row["wings"])
        )
        gallery.keep_only(set(written if pictures else possible_names(names)))
    return Measured(len(names), len(subjects), len(measured), view, components.explained, notes)
