"""Measuring a saved species classifier on a labelled collection."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.runtime.parallel import map_photos
from hybridwing.saved.models import SavedModel, model_files, model_folder
from hybridwing.species_classifier import Evidence, SpeciesClassifier
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike, claim_folder
from hybridwing_io.progress import progress
from hybridwing_io.tables import clean_label, name_some, read_table
from hybridwing_train.data.store import digest_pixels
from hybridwing_train.species.index import SPLIT_FILE, SpeciesListing, read_inputs
from hybridwing_train.species.measure import UNKNOWN, measure
from hybridwing_train.species.report import OUTPUTS, write_report

SEEN = "seen_photos_sha256"  # In a model's calibration; older models lack it.


def checksum_of_set(digests: Iterable[str]) -> str:
    """One checksum for a set of photos."""
    return hashlib.sha256(" ".join(sorted(set(digests))).encode()).hexdigest()


def evaluate_species(
    model: PathLike,
    photos: PathLike,
    out: PathLike,
    *,
    adjust: bool = False,
    images: PathLike | None = None,
    groups: PathLike | None = None,
    columns: Columns | None = None,
    force: bool = False,
    device: str | None = None,
) -> dict[str, Any]:
    """Measure a species classifier on labelled photos. Returns the content of metrics.json."""
    collection, group_names = read_inputs(Path(photos), images, groups, columns)
    inputs = map(Path, filter(None, [photos, groups, *model_files(model), *collection.paths]))
    with claim_folder(Path(out), OUTPUTS, inputs, force, writer="species evaluate") as outputs:
        result, paths = _measure(Path(model), collection, adjust, group_names, device)
        write_report(result, paths, outputs)
    return result


def _seen_digests(folder: Path, model: SavedModel) -> set[str]:
    """The photos that shaped a model. Empty if its own run's split is not beside it."""
    split_file = model_folder(folder).resolve().parent / SPLIT_FILE
    if not split_file.exists():
        return set()
    columns = read_table(split_file, ["part", "digest"]).columns
    rows = zip(columns["part"], columns["digest"], strict=True)
    seen = {digest for part, digest in rows if part != "test"}
    # A model that was copied into another run's folder lies beside a split that is not its own.
    return seen if model.calibration.get(SEEN) in (checksum_of_set(seen), None) else set()


def _measure(
    model: Path,
    collection: SpeciesListing,
    adjust: bool,
    group_names: dict[str, str],
    device: str | None,
) -> tuple[dict[str, Any], Sequence[Path]]:
    classifier = SpeciesClassifier(model, adjust=adjust, device=device)
    numbers = {
        clean_label(name): number for number, name in enumerate(classifier.model.method.classes)
    }
    seen = _seen_digests(model, classifier.model)
    photos = [
        (path, numbers.get(clean_label(name), UNKNOWN))
        for path, name in zip(collection.paths, collection.species, strict=True)
    ]
    unusable, already_seen = [f"{name} (missing)" for name in collection.missing], []

    def evidence(photo: tuple[Path, int]) -> Evidence | None:
        try:
            sample, _ = classifier.read(photo[0])
        except PhotoError as error:
            unusable.append(f"{photo[0].name} ({error})")
            return None
        if digest_pixels(sample.pixels) in seen:
            already_seen.append(photo[0])
            return None
        return classifier.evidence(sample)

    outputs = progress(map_photos(evidence, photos), total=len(photos), unit="photo")
    judged = [
        (*photo, output)
        for output, photo in zip(outputs, photos, strict=True)
        if output is not None
    ]

    notes = list(collection.notes)
    if unknown := sorted({name for name in collection.species if clean_label(name) not in numbers}):
        notes.append(f"Counted only as species that the model does not know: {name_some(unknown)}.")
    if unusable:
        notes.append(f"Left out as unusable: {name_some(sorted(unusable))}.")
    if already_seen:
        notes.append(
            f"Left out: {len(already_seen)} photos that the model was trained or calibrated on."
        )
    if not seen:
        notes.append(
            f"The run's {SPLIT_FILE} is not beside the model, so any training photos here are counted."
        )
    if all(label == UNKNOWN for _, label, _ in judged):
        raise HybridwingError(f"no photo is left to evaluate on. {' '.join(notes)}")
    paths, labels, rows = zip(*judged, strict=True)
    together = Evidence(*map(np.concatenate, zip(*rows, strict=True)))
    result = measure(
        classifier.model, together, np.array(labels), adjust, group_names, held_out=bool(seen)
    )
    result["notes"] += notes
    return result, paths
