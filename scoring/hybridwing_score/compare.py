"""A leaderboard of several prediction files, with paired intervals."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_score.intervals import RESAMPLES, bootstrap, interval
from hybridwing_score.pages import TEMPLATES, load_template, write_results
from hybridwing_score.tables import TableError


def compare(
    reference_path: Path, predictions: Sequence[Path], out: Path, *, resamples: int = RESAMPLES
) -> dict[str, Any]:
    if len({path.resolve() for path in predictions}) != len(predictions) or len(predictions) < 2:
        raise TableError("give two or more prediction files, each once")
    reference = read_reference(reference_path)
    scores = {str(path): read_predictions(path, reference)[0] for path in predictions}
    figures = {
        name: metrics.leaderboard(reference.labels, values) for name, values in scores.items()
    }
    defined = figures[str(predictions[0])]
    notes = explain_gaps(reference.labels, defined)
    if not defined:
        raise TableError(f"{reference_path}: nothing to compare. {notes[0]}")
    ranked_by = "challenge_score" if "challenge_score" in defined else next(iter(defined))
    ranking = sorted(scores, key=lambda name: -figures[name][ranked_by])
    draws = {
        name: bootstrap(reference.labels, scores[name], resamples=resamples) for name in ranking
    }

    pairs = []
    for better, worse in itertools.combinations(ranking, 2):
        gaps = {key: interval(draws[better][key] - draws[worse][key]) for key in defined}
        differing = [key for key, (low, high) in gaps.items() if low > 0 or high < 0]
        difference = figures[better][ranked_by] - figures[worse][ranked_by]
        verdict = (
            f"{better} is ahead of {worse}"
            if gaps[ranked_by][0] > 0
            else f"{better} and {worse} can't be told apart"
        )
        pairs.append(
            {"first": better, "second": worse, "difference": difference, "intervals": gaps}
            | {"differ_in": differing, "verdict": verdict}
        )
    entries = [
        {
            "name": name,
            "scores": figures[name],
            "intervals": {key: interval(draws[name][key]) for key in defined},
        }
        for name in ranking
    ]
    result = {"ranked_by": ranked_by, "entries": entries, "pairs": pairs, "notes": notes}
    page = load_template(TEMPLATES / "leaderboard.html").render(result, names=metrics.LEADERBOARD)
    write_results(out, {"leaderboard.html": page, "leaderboard.json": result})
    return result


def summarise(result: dict[str, Any]) -> str:
    key = result["ranked_by"]
    rows = [
        "{:.3f}  ({:.3f} to {:.3f})  {}".format(
            entry["scores"][key], *entry["intervals"][key], entry["name"]
        )
        for entry in result["entries"]
    ]
    verdicts = [f"{pair['verdict']}." for pair in result["pairs"]]
    return "\n".join([metrics.LEADERBOARD[key], *rows, *verdicts, *result["notes"]])
