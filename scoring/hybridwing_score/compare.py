"""A leaderboard of several entries, with paired intervals."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hybridwing_io.pages import ROUNDING_ERROR, figure, load_template, to_json
from hybridwing_io.tables import TableError
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import Predictions, Reference
from hybridwing_score.intervals import RESAMPLES, bootstrap, bracketed, interval, lead

OUTPUTS = ("leaderboard.html", "leaderboard.json")
Entries = Mapping[Path, Predictions | str]  # An entry's scores, or why it has none.


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders and the file name that all of them share."""
    parts = [list(path.absolute().parts) for path in paths]
    for end in (0, -1):
        while len({each[end] for each in parts}) == 1 and min(map(len, parts)) > 1:
            for each in parts:
                del each[end]
    return ["/".join(each).removesuffix("/predictions.txt") for each in parts]


def require_rankable(labels: metrics.Labels) -> str:
    """The key of the figure that these labels rank by."""
    if key := metrics.ranking_key(metrics.leaderboard(labels, np.zeros(len(labels.hybrid)))):
        return key
    raise TableError(f"there is nothing to rank by. {explain_gaps(labels, {})[0]}")


def _pair(
    better: dict[str, Any], worse: dict[str, Any], gaps: dict[str, list[float]], ranked_by: str
) -> dict[str, Any]:
    first, second = better["short_name"], worse["short_name"]
    difference = better["scores"][ranked_by] - worse["scores"][ranked_by]
    if better["rank"] == worse["rank"]:
        difference, verdict = 0.0, f"{first} and {second} are tied, and can't be told apart"
    elif gaps[ranked_by][0] > ROUNDING_ERROR:
        verdict = f"{first} is ahead of {second}"
    else:
        verdict = f"{first} and {second} can't be told apart"
    return {
        "first": better["name"],
        "second": worse["name"],
        "difference": difference,
        "intervals": gaps,
        "differ_in": [key for key, (low, high) in gaps.items() if max(low, -high) > ROUNDING_ERROR],
        "verdict": verdict,
    }


def _rank(
    labels: metrics.Labels, scores: dict[Path, np.ndarray], shown: dict[Path, str], ranked_by: str
) -> dict[str, list[dict[str, Any]]]:
    """The entries from the best down, and every pair of them."""
    figures = {path: metrics.leaderboard(labels, values) for path, values in scores.items()}
    draws = {path: bootstrap(labels, values) for path, values in scores.items()}
    ranked = [each[ranked_by] for each in figures.values()]
    rows: dict[Path, dict[str, Any]] = {
        path: {
            "name": str(path),
            "short_name": shown[path],
            # Equal figures share a rank, though their sums may have been rounded differently.
            "rank": 1 + sum(other > own[ranked_by] + ROUNDING_ERROR for other in ranked),
            "scores": own,
            "intervals": {key: interval(values) for key, values in draws[path].items()},
        }
        for path, own in figures.items()
    }
    ranking = sorted(rows, key=lambda path: rows[path]["rank"])
    pairs = []
    for better, worse in itertools.combinations(ranking, 2):
        gaps = {
            key: interval(lead(values, draws[worse][key])) for key, values in draws[better].items()
        }
        pairs.append(_pair(rows[better], rows[worse], gaps, ranked_by))
        if np.array_equal(scores[better], scores[worse]):
            pairs[-1]["verdict"] += ": all their scores are the same"
    return {"entries": [rows[path] for path in ranking], "pairs": pairs}


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _headline(ranking: dict[str, list[dict[str, Any]]], ranked_by: str) -> str:
    """A lead must hold against every entry: a close copy is easier to beat than a lower, unlike one."""
    leader, *others = ranking["entries"]
    name, value = leader["short_name"], figure(leader["scores"][ranked_by])
    if not others:
        return f"Only {name} could be scored. It has {value}."
    if tied := [entry["short_name"] for entry in others if entry["rank"] == 1]:
        return f"{_listed([name, *tied])} are tied for first place with {value}."
    close = [
        entry["short_name"]
        for entry, pair in zip(
            others, ranking["pairs"], strict=False
        )  # The leader's pairs come first.
        if pair["intervals"][ranked_by][0] <= ROUNDING_ERROR
    ]
    if close:
        return f"{name} leads with {value}, but its lead over {_listed(close)} could be chance."
    beaten = "every other entry" if len(others) > 1 else others[0]["short_name"]
    return f"{name} leads with {value}, and its lead over {beaten} is more than chance."


def require_one_working(entries: Mapping[Path, object]) -> None:
    """Raise TableError, with each entry's cause, if all are broken."""
    if all(isinstance(entry, str) for entry in entries.values()):
        causes = [f"{path}: {cause}" for path, cause in entries.items()]
        raise TableError("\n  ".join(["no entry could be scored:", *causes]))


def compare(
    reference: Reference, entries: Entries, unit: str = "photos"
) -> tuple[dict[str, Any], dict[str, str]]:
    """The content of leaderboard.json, and the text of each of OUTPUTS. `unit` names the rows."""
    labels = reference.labels
    require_one_working(entries)
    ranked_by = require_rankable(labels)
    shown = dict(zip(entries, short_names(list(entries)), strict=True))
    working = {path: each for path, each in entries.items() if isinstance(each, Predictions)}
    ranking = _rank(labels, {path: each.scores for path, each in working.items()}, shown, ranked_by)
    notes = explain_gaps(labels, ranking["entries"][0]["scores"]) + reference.notes
    notes += [f"{shown[path]}: {note}" for path, each in working.items() for note in each.notes]
    broken = [
        {"name": str(path), "short_name": shown[path], "error": cause}
        for path, cause in entries.items()
        if isinstance(cause, str)
    ]
    result = {"ranked_by": ranked_by, "count": len(labels.hybrid), "unit": unit, **ranking}
    result |= {"headline": _headline(ranking, ranked_by), "broken": broken, "notes": notes}
    # How the table was read is no warning, so the page has it below the figures.
    routine = [note for note in reference.notes if note.startswith("Columns read in ")]
    page = load_template(Path(__file__).with_name("templates") / "leaderboard.html").render(
        result,
        notes=[note for note in notes if note not in routine],
        routine=routine,
        names=metrics.NAMES,
        plain=labels.is_plain,
        target=metrics.TARGET,
        resamples=RESAMPLES,
    )
    return result, dict(zip(OUTPUTS, (page, to_json(result)), strict=True))


def summarise(result: dict[str, Any]) -> str:
    """The ranking, for a console, with the verdict on each entry and the next."""
    key, entries = result["ranked_by"], result["entries"]
    rows = [
        f"{entry['rank']}. {figure(entry['scores'][key])}  {bracketed(entry['intervals'][key])}  {entry['short_name']}"
        for entry in entries
    ]
    rows += [f"Not ranked: {entry['short_name']}: {entry['error']}" for entry in result["broken"]]
    neighbours = set(itertools.pairwise(entry["name"] for entry in entries))
    pairs = [pair for pair in result["pairs"] if (pair["first"], pair["second"]) in neighbours]
    heading = f"{metrics.NAMES[key]} (95% interval), on {result['count']} {result['unit']}"
    verdicts = [f"{pair['verdict']}." for pair in pairs]
    return "\n".join([heading, *rows, result["headline"], *verdicts, *result["notes"]])
