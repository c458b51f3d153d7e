"""`compare`: ranking submissions and files of predictions. A broken entry stops no other."""

import functools
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from hybridwing.errors import HybridwingError
from hybridwing_api.entering.leaderboard import lacking, photos_in
from hybridwing_api.entering.provenance import provenance_of_predictions, provenance_of_submission
from hybridwing_api.entering.references import (
    Known,
    known_photos,
    plain_reference,
    read_truth,
    reference_for,
)
from hybridwing_api.entering.runnable import is_model, runnable
from hybridwing_api.entering.specimen_scores import specimen_scores
from hybridwing_api.screening.listing import as_paths
from hybridwing_collection.record import count_each
from hybridwing_collection.rows import Sheet
from hybridwing_ingest.program import PREDICTIONS, ingest
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike, claim_folder
from hybridwing_io.tables import TableError, name_some, same_text
from hybridwing_score import compare as comparison
from hybridwing_score.inputs import Predictions, Reference, predicted_names, read_predictions

Made = TypeVar("Made")


def _for_each(
    work: Callable[[Path], Made], entries: Mapping[Path, Path | str]
) -> dict[Path, Made | str]:
    """`work` on the file of each entry that is not yet broken. One that it fails on becomes the cause."""
    made: dict[Path, Made | str] = {}
    for path, entry in entries.items():
        try:
            made[path] = entry if isinstance(entry, str) else work(entry)
        except HybridwingError as error:
            made[path] = str(error).removeprefix(f"{entry}: ")
    return made


def _which_to_run(given: Iterable[Path], can_run: bool) -> dict[Path, bool]:
    """Each entry, and whether it has to be run. A folder that `evaluate` wrote stands for its file."""
    entries = {}
    for path in given:
        is_evaluated = (path / PREDICTIONS).is_file()
        is_code = is_model(path) or (path / "model.py").is_file() or path.suffix.lower() == ".zip"
        if is_evaluated and not (is_code and can_run):
            entries[path / PREDICTIONS] = False
        elif not can_run and (is_code or path.is_dir()):
            raise HybridwingError(f"{path} holds no predictions; to run it, add --images FOLDER")
        else:
            entries[path] = is_code or path.is_dir()
    return entries


def _specimen_scores(file: Path, known: Known, specimens: Mapping[int, str]) -> Predictions:
    places = defaultdict(list)
    for place, photo in enumerate(known.photos):
        places[photo.specimen].append(place)
    if missing := [name for number, name in specimens.items() if number not in places]:
        raise TableError(f"no prediction for {name_some(missing)}")
    names = {Path(name): name for name in predicted_names(file)}
    own = [names[photo.path] for photo in known.photos]
    photos = plain_reference(own, [photo.row for photo in known.photos], [])
    return specimen_scores(file, photos, [places[number] for number in specimens])


def _by_specimen(
    sheet: Sheet, files: Mapping[Path, Path | str], by_photo: bool
) -> tuple[Reference, comparison.Entries]:
    """A specimen counts once, since its photos are no independent tests. Each that any entry has, counts.

    With `by_photo`, each photo counts as a specimen, as it does on the platform.
    """
    numbers: dict[Path, int] = {}

    @functools.cache
    def known_in(file: Path) -> Known:
        known = known_photos(sheet, list(map(Path, predicted_names(file))))
        apart = (
            replace(photo, specimen=numbers.setdefault(photo.path, len(numbers)))
            for photo in known.photos
        )
        return replace(known, photos=list(apart)) if by_photo else known

    found = _for_each(known_in, files)
    comparison.require_one_working(found)
    knowns = [each for each in found.values() if not isinstance(each, str)]
    firsts = {photo.specimen: photo for known in knowns for photo in reversed(known.photos)}
    fullest = max(knowns, key=lambda known: len(known.photos))
    if not firsts:
        heading = f"no entry names a photo that {sheet.source} calls a hybrid or a non-hybrid."
        raise HybridwingError(" ".join([heading, *fullest.notes]))
    names = {number: firsts[number].path.as_posix() for number in sorted(firsts)}
    notes = fullest.notes + count_each({"Labelled photos that were not scored": fullest.missing})
    rows = [firsts[number].row for number in names]
    scores = _for_each(lambda file: _specimen_scores(file, known_in(file), names), files)
    return plain_reference(list(names.values()), rows, notes), scores


def compare(
    reference: PathLike,
    predictions: Sequence[PathLike],
    out: PathLike,
    *,
    images: PathLike | None = None,
    install: bool = False,
    columns: Columns | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Rank files of predictions; and zips, runs and models, which are run on `images`.

    Returns the content of leaderboard.json.
    """
    given = as_paths(predictions)
    entries = _which_to_run(given, can_run=images is not None)
    if len({path.resolve() for path in entries}) != len(given) or len(entries) < 2:
        raise TableError("give two or more entries, each once")
    truth, photos = read_truth(Path(reference), columns), []
    if images is not None and any(entries.values()):  # A fault of the host's is no entrant's.
        photos = photos_in(Path(images))
        names = {path: same_text(path.name) for path in photos}
        wanted = reference_for(truth, names, lacking(images))
        if missing := sorted(set(wanted.filenames) - set(names.values())):
            raise HybridwingError(f"{lacking(images)} {name_some(missing)}")
        comparison.require_rankable(wanted.labels)

    inputs = [Path(reference), *entries, *photos]
    with (
        claim_folder(Path(out), comparison.OUTPUTS, inputs, force) as outputs,
        tempfile.TemporaryDirectory(prefix="compare-") as scratch,
    ):

        def predict(entry: Path) -> Path:
            if not entries[entry]:
                return entry
            print(f"Running {entry}", file=sys.stderr)
            with runnable(entry) as submission:
                text = ingest(submission, photos, install=install, stop_at_limit=True)
            file = Path(tempfile.mkdtemp(dir=scratch), PREDICTIONS)
            file.write_text(text, encoding="utf-8", errors="backslashreplace")
            return file

        files = _for_each(predict, {entry: entry for entry in entries})
        provenances = {
            path: provenance_of_submission(path) if is_run else provenance_of_predictions(path)
            for path, is_run in entries.items()
        }
        if isinstance(truth, Sheet):
            # Submissions alone are ranked as `evaluate` and the platform would score them.
            by_photo = all(is_run or path.name == PREDICTIONS for path, is_run in entries.items())
            unit = "photos" if by_photo else "specimens"
            result, texts = comparison.compare(
                *_by_specimen(truth, files, by_photo), unit=unit, provenances=provenances
            )
        else:
            scores = _for_each(lambda file: read_predictions(file, truth), files)
            result, texts = comparison.compare(truth, scores, provenances=provenances)
        for name, text in texts.items():
            outputs[name].write_text(text)
    return result
