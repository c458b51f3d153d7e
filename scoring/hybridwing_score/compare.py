"""A leaderboard of several entries, with paired intervals."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from hybridwing_io.pages import ROUNDING_ERROR, figure, load_template, to_json
from hybridwing_io.tables import TableError
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import Predictions, Reference
from hybridwing_score.intervals import RESAMPLES, bootstrap, bracketed, interval, lead
from hybridwing_score.seeds import (
    Provenance,
    by_method,
    common_name,
    infer_provenance,
    pooled_draws,
)

OUTPUTS = ("leaderboard.html", "leaderboard.json")
Entries = Mapping[Path, Predictions | str]  # An entry's scores, or why it has none.


class _Contestant(NamedTuple):
    """An entry, or the mean of a method's entries."""

    names: dict[str, Any]
    figures: dict[str, float]
    draws: dict[str, np.ndarray]
    scores: np.ndarray | None = None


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
    if key := metrics.ranking_key(labels.defined_figures):
        return key
    raise TableError(f"there is nothing to rank by. {explain_gaps(labels)[0]}")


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


def _rank(contestants: Sequence[_Contestant], ranked_by: str) -> dict[str, list[dict[str, Any]]]:
    """The entries from the best down, and every pair of them."""
    ranked = [each.figures[ranked_by] for each in contestants]
    rows: list[dict[str, Any]] = [
        {
            **each.names,
            # Equal figures share a rank, though their sums may have been rounded differently.
            "rank": 1 + sum(other > each.figures[ranked_by] + ROUNDING_ERROR for other in ranked),
            "scores": each.figures,
            "intervals": {key: interval(values) for key, values in each.draws.items()},
        }
        for each in contestants
    ]
    ranking = sorted(zip(rows, contestants, strict=True), key=lambda both: both[0]["rank"])
    pairs = []
    for (upper, better), (lower, worse) in itertools.combinations(ranking, 2):
        gaps = {
            key: interval(lead(values, worse.draws[key])) for key, values in better.draws.items()
        }
        pairs.append(_pair(upper, lower, gaps, ranked_by))
        if better.scores is not None and np.array_equal(better.scores, worse.scores):  # type: ignore[arg-type]
            pairs[-1]["verdict"] += ": all their scores are the same"
    return {"entries": [row for row, _ in ranking], "pairs": pairs}


def _pool(seeds: Sequence[_Contestant], name: str, random: np.random.Generator) -> _Contestant:
    values = {key: [each.figures[key] for each in seeds] for key in seeds[0].figures}
    names = {
        "name": name,
        "short_name": name,
        "seeds": [each.names["name"] for each in seeds],
        "ranges": {key: [min(own), max(own)] for key, own in values.items()},
    }
    draws = {
        key: pooled_draws(values[key], [each.draws[key] for each in seeds], random)
        for key in seeds[0].draws
    }
    return _Contestant(names, {key: fmean(own) for key, own in values.items()}, draws)


def _rank_methods(pools: list[list[_Contestant]], ranked_by: str) -> dict[str, Any]:
    """As `_rank`, with each method's seeds as one entry."""
    members = [[each.names["short_name"] for each in pool] for pool in pools]
    starred, random = list(map(common_name, members)), np.random.default_rng(0)
    names = [
        name if starred.count(name) == 1 and any(map(str.isalpha, name)) else " + ".join(own)
        for name, own in zip(starred, members, strict=True)
    ]
    methods = [_pool(pool, name, random) for pool, name in zip(pools, names, strict=True)]
    ranking = _rank(methods, ranked_by)
    if len(pools) == 1:
        low, high = map(figure, methods[0].names["ranges"][ranked_by])
        mean = figure(methods[0].figures[ranked_by])
        headline = f"One method's {len(pools[0])} seeds have a mean of {mean}, and range from {low} to {high}."
    else:
        headline = f"Over seeds: {_headline(ranking, ranked_by)}"
    return ranking | {"headline": headline}


def _notes_on_seeds(
    pools: list[list[Path]], repeats: list[Path], shown: Mapping[Path, str]
) -> list[str]:
    lone = [shown[pool[0]] for pool in pools if len(pool) == 1]
    notes = {
        "Only one seed, so the luck of seeds is not allowed for": lone,
        "Left out of its method's mean, which has that seed already": [
            shown[path] for path in repeats
        ],
    }
    return [f"{note}: {_listed(names)}." for note, names in notes.items() if names]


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
    pairs = zip(others, ranking["pairs"], strict=False)  # The leader's come first.
    close = [entry["short_name"] for entry, pair in pairs if ranked_by not in pair["differ_in"]]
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
    reference: Reference,
    entries: Entries,
    unit: str = "photos",
    provenances: Mapping[Path, Provenance | None] | None = None,
) -> tuple[dict[str, Any], dict[str, str]]:
    """The content of leaderboard.json, and the text of each of OUTPUTS. `unit` names the rows.

    `provenances` has the method and seed of each entry that states them. The others go by their names.
    """
    labels = reference.labels
    require_one_working(entries)
    ranked_by = require_rankable(labels)
    shown = dict(zip(entries, short_names(list(entries)), strict=True))
    working = {path: each for path, each in entries.items() if isinstance(each, Predictions)}
    contestants = {
        path: _Contestant(
            {"name": str(path), "short_name": shown[path]},
            metrics.leaderboard(labels, each.scores),
            bootstrap(labels, each.scores),
            each.scores,
        )
        for path, each in working.items()
    }
    ranking = _rank(list(contestants.values()), ranked_by)
    notes = explain_gaps(labels) + reference.notes
    notes += [f"{shown[path]}: {note}" for path, each in working.items() for note in each.notes]
    broken = [
        {"name": str(path), "short_name": shown[path], "error": cause}
        for path, cause in entries.items()
        if isinstance(cause, str)
    ]
    result: dict[str, Any] = {
        "ranked_by": ranked_by,
        "count": len(labels.hybrid),
        "unit": unit,
        **ranking,
    }
    result |= {"headline": _headline(ranking, ranked_by), "broken": broken, "notes": notes}
    pools, repeats = by_method(
        {path: (provenances or {}).get(path) or infer_provenance(path) for path in working},
        {path: each.scores for path, each in working.items()},
    )
    result["methods"] = None
    if any(len(pool) > 1 for pool in pools):
        methods = _rank_methods([[contestants[path] for path in pool] for pool in pools], ranked_by)
        result["methods"] = methods | {"notes": _notes_on_seeds(pools, repeats, shown)}
    page = load_template(Path(__file__).with_name("templates") / "leaderboard.html").render(
        result,
        names=metrics.NAMES,
        recall_keys=list(metrics.RECALL_KEYS.values()),
        plain=labels.is_plain,
        target=metrics.TARGET,
        resamples=RESAMPLES,
    )
    return result, dict(zip(OUTPUTS, (page, to_json(result)), strict=True))


def _verdicts(ranking: dict[str, Any]) -> list[str]:
    neighbours = set(itertools.pairwise(entry["name"] for entry in ranking["entries"]))
    pairs = [pair for pair in ranking["pairs"] if (pair["first"], pair["second"]) in neighbours]
    return [ranking["headline"], *(f"{pair['verdict']}." for pair in pairs)]


def _summarise_methods(methods: dict[str, Any], key: str) -> list[str]:
    lines = ["", "Each method's mean (95% interval, for both photos and seeds)"]
    for method in methods["entries"]:
        count, (low, high) = len(method["seeds"]), map(figure, method["ranges"][key])
        seeds = f"{count} seeds, range {low} to {high}" if count > 1 else "1 seed"
        lines.append(f"{_row(method, key)}  ({seeds})")
    return [*lines, *_verdicts(methods), *methods["notes"]]


def _row(entry: dict[str, Any], key: str) -> str:
    value, ends = figure(entry["scores"][key]), bracketed(entry["intervals"][key])
    return f"{entry['rank']}. {value}  {ends}  {entry['short_name']}"


def summarise(result: dict[str, Any]) -> str:
    """The ranking, for a console, with the verdict on each entry and the next; or on each method."""
    key, methods = result["ranked_by"], result["methods"]
    rows = [_row(entry, key) for entry in result["entries"]]
    rows += [f"Not ranked: {entry['short_name']}: {entry['error']}" for entry in result["broken"]]
    heading = f"{metrics.NAMES[key]} (95% interval), on {result['count']} {result['unit']}"
    verdicts = _summarise_methods(methods, key) if methods else _verdicts(result)
    return "\n".join([heading, *rows, *verdicts, *result["notes"]])
