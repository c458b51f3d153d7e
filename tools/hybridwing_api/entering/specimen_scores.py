"""An entry's score for each specimen, as `predict` gives it."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from hybridwing.scores.scale import ScoredPhoto, deciding_scores, specimen_score
from hybridwing.status import StatusKind
from hybridwing_io.tables import NoHeaderError, read_table, same_text
from hybridwing_score.inputs import Predictions, Reference, rank_last, read_number, read_predictions

COLUMNS = ("status", "collection", "specimen", "specimen_score")


def _cells(file: Path) -> dict[str, tuple[str, ...]]:
    """COLUMNS, by photo. The platform's lines have none."""
    with contextlib.suppress(NoHeaderError):
        table = read_table(file, ["filename"], COLUMNS)
        rows = zip(*map(table.optional, COLUMNS), strict=True)
        return dict(zip(map(same_text, table.columns["filename"]), rows, strict=True))
    return {}


def specimen_scores(file: Path, photos: Reference, specimens: Sequence[list[int]]) -> Predictions:
    """Each of `specimens` is its photos' places in `photos`."""
    read, table = read_predictions(file, photos), _cells(file)
    cells = [table.get(name, ("",) * len(COLUMNS)) for name in photos.filenames]
    sizes = Counter(row[1:] for row in table.values())
    judged = np.delete(read.scores, list(read.unjudged))
    is_on_our_scale = bool(((judged >= 0) & (judged <= 1)).all())
    plain_means = 0

    def score(places: list[int]) -> float | None:
        nonlocal plain_means
        # Whether an unfamiliar photo counts hangs on its label and on the species that the model
        # knows. Only `predict` knew both, so its score stands where it joined the very same photos.
        stated, *others = {cells[place][1:] for place in places}
        if (
            not others
            and sizes[stated] == len(places)
            and np.isfinite(own := read_number(stated[-1]))
        ):
            return own
        scored = [
            ScoredPhoto(
                read.scores[place],
                counts=cells[place][0] in ("", StatusKind.OK.value),
                is_unfamiliar=cells[place][0].startswith(StatusKind.UNFAMILIAR.value),
            )
            for place in places
            if place not in read.unjudged
        ]
        values = deciding_scores(scored)
        if len(values) < 2 or (is_on_our_scale and all(0 < value < 1 for value in values)):
            return specimen_score(scored)
        plain_means += 1
        return fmean(values)

    scores = [score(places) for places in specimens]
    note = f"{plain_means} specimens have their photos' mean score, as the scores are not on predict's scale."
    values = np.array([-np.inf if each is None else each for each in scores])
    return Predictions(rank_last(values), read.notes + [note] * bool(plain_means))
