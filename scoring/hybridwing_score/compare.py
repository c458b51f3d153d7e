"""A leaderboard of several prediction files, with paired intervals."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hybridwing_io.pages import ROUNDING_ERROR, figure, load_template, to_json
from hybridwing_io.tables import TableError
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_score.intervals import RESAMPLES, bootstrap, bracketed, interval

OUTPUTS = ("leaderboard.html", "leaderboard.json")


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders and the file name that all of them share."""
    parts = [list(path.absolute().parts) for path in paths]
    for end in (0, -1):
        while len({each[end] for each in parts}) == 1 and min(map(len, parts)) > 1:
            for each in parts:
                del each[end]
    return ["/".join(each) for each in parts]


def compare(
    reference_path: Path, predictions: Sequence[Path], *, resamples: int = RESAMPLES
) -> tuple[dict[str, Any], dict[str, str]]:
    """The content of leaderboard.json, and the text of each of OUTPUTS."""
    if len({path.resolve() for path in predictions}) != len(predictions) or len(predictions) < 2:
        raise TableError("give two or more prediction files, each once")
    reference = read_reference(reference_path)
    read = {str(path): read_predictions(path, reference) for path in predictions}
    scores = {name: entry.scores for name, entry in read.items()}
    shown = dict(zip(read, short_names(predictions), strict=True))
    figures = {
        name: metrics.leaderboard(reference.labels, values) for name, values in scores.items()
    }
    defined = figures[str(predictions[0])]
    notes = explain_gaps(reference.labels, defined)
    if not defined:
        raise TableError(f"{reference_path}: nothing to compare. {notes[0]}")
    notes += [f"{shown[name]}: {note}" for name, entry in read.items() for note in entry.notes]
    ranked_by = "challenge_score" if "challenge_score" in defined else next(iter(defined))
    # Equal figures share a rank, though their sums may have been rounded differently.
    ranked = {name: figures[name][ranked_by] for name in scores}
    ranks = {
        name: 1 + sum(other > value + ROUNDING_ERROR for other in ranked.values())
        for name, value in ranked.items()
    }
    ranking = sorted(scores, key=ranks.__getitem__)
    draws = {
        name: bootstrap(reference.labels, scores[name], resamples=resamples) for name in ranking
    }

    pairs = []
    for better, worse in itertools.combinations(ranking, 2):
        gaps = {key: interval(draws[better][key] - draws[worse][key]) for key in defined}
        differing = [key for key, (low, high) in gaps.items() if max(low, -high) > ROUNDING_ERROR]
        difference = ranked[better] - ranked[worse]
        if ranks[better] == ranks[worse]:
            difference = 0.0
            verdict = f"{shown[better]} and {shown[worse]} are tied, and can't be told apart"
        elif gaps[ranked_by][0] > ROUNDING_ERROR:
            verdict = f"{shown[better]} is ahead of {shown[worse]}"
        else:
            verdict = f"{shown[better]} and {shown[worse]} can't be told apart"
        pairs.append(
            {"first": better, "second": worse, "difference": difference, "intervals": gaps}
            | {"differ_in": differing, "verdict": verdict}
        )
    entries = [
        {
            "name": name,
            "short_name": shown[name],
            "rank": ranks[name],
            "scores": figures[name],
            "intervals": {key: interval(draws[name][key]) for key in defined},
        }
        for name in ranking
    ]
    result = {"ranked_by": ranked_by, "entries": entries, "pairs": pairs, "notes": notes}
    template = load_template(Path(__file__).with_name("templates") / "leaderboard.html")
    page = template.render(result, names=metrics.LEADERBOARD, rounding_error=ROUNDING_ERROR)
    return result, dict(zip(OUTPUTS, (page, to_json(result)), strict=True))


def summarise(result: dict[str, Any]) -> str:
    """The ranking and its verdicts, for a console."""
    key = result["ranked_by"]
    rows = [
        f"{entry['rank']}. {figure(entry['scores'][key])}  {bracketed(entry['intervals'][key])}  {entry['short_name']}"
        for entry in result["entries"]
    ]
    verdicts = [f"{pair['verdict']}." for pair in result["pairs"]]
    return "\n".join([metrics.LEADERBOARD[key], *rows, *verdicts, *result["notes"]])
