"""Each specimen's state in a learned column: the user's score, or else a call from its wings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.zones.biases import Bias, find_bias
from hybridwing_api.measuring.zones.discriminant import (
    FOLDS,
    LEAST_EXAMPLES,
    Discriminant,
    features_of,
    find_far,
    learn,
    with_prevalence,
    without_trend,
)
from hybridwing_api.measuring.zones.frequencies import jeffreys_interval
from hybridwing_api.measuring.zones.populations import Population
from hybridwing_api.measuring.zones.scores import Scores
from hybridwing_api.screening.journal import Row
from hybridwing_io.pages import percent
from hybridwing_io.tables import count_each

SURE = 0.9  # A call with a lesser chance is unsure.
DOUBTED_BELOW = 0.2  # A score's chance, against that of the state that the wings suggest.
# Specimens are often scored because of their state, so a few say nothing of its frequency.
ENOUGH_SCORED = 0.75
SCORED, DOUBTED, CALLED, UNSURE, NOT_CALLED = "scored", "doubted", "called", "unsure", "not called"
TOO_FEW, NOT_SHOWN = "too few are scored", "the wings don't show it"
_FAR = f"{UNSURE}: unlike every scored specimen"


class Call(NamedTuple):
    """One specimen's cells in specimens.csv."""

    called: str = ""
    chance: float | None = None
    basis: str = NOT_CALLED  # One of the five words, and perhaps a colon and more.

    @property
    def kind(self) -> str:
        """The first word of its basis."""
        return self.basis.partition(":")[0]


@dataclass
class Calls:
    """One column's, for all the subjects."""

    scores: Scores
    each: list[Call]
    evidence: np.ndarray  # [subjects, states]: likelihoods; NaN if it counts in no frequency.
    refits: np.ndarray  # [FOLDS, subjects, states]: the same, had other specimens been scored.
    checks: list[Row] = field(default_factory=list)  # How the learning went, in each species.

    def notes(self, subjects: Sequence[Subject]) -> list[str]:
        """How often it is right, and which specimens to look at."""
        name, pairs = self.scores.name, list(zip(subjects, self.each, strict=True))
        wanted = {
            f"Scores of {name} that the wings put in doubt, kept as you gave them": DOUBTED,
            f"Unsure calls of {name}, with a chance under {SURE}": UNSURE,
            f"Of those, unlike all that you scored for {name}; score a few, or leave them out": _FAR,
        }
        return [
            *(check["verdict"] for check in self.checks),
            *count_each(
                {
                    what: [each.name for each, call in pairs if call.basis.startswith(basis)]
                    for what, basis in wanted.items()
                }
            ),
        ]


def _check(
    scores: Scores, population: Population, counts: np.ndarray, discriminant: Discriminant | None
) -> Row:
    """For the record and the page. Its `verdict` is for the user."""
    check: Row = {"column": scores.name, "species": population.species, "states": scores.states}
    check |= {"scored": counts.tolist(), "is_learned": bool(discriminant and discriminant.is_shown)}
    check["bias"] = ""
    title = population.title(scores.name)
    if not discriminant:
        have = ", ".join(f"{n} {state}" for state, n in zip(scores.states, counts, strict=True))
        needed = f"score at least {LEAST_EXAMPLES} of each state, and better 20; there are {have}"
        return check | {"verdict": f"{title} gets no calls: {needed}."}
    right, count = discriminant.confusion.diagonal(), int(counts.sum())
    low, high = jeffreys_interval(right.sum(), count)
    by_state = ", ".join(map("{} {} of {}".format, scores.states, right, counts))
    tally = (
        f"right for {right.sum()} of {count} scored specimens that it had not seen "
        f"({percent(right.sum() / count, 0)}, 95% interval {100 * low:.0f} to {percent(high, 0)}; {by_state})"
    )
    verdict = (
        f"{title}: {tally}."
        if discriminant.is_shown
        else f"{title} gets no calls, as the wings don't show it clearly: it was {tally}."
    )
    return check | {"confusion": discriminant.confusion.tolist(), "verdict": verdict}


def _halved(chances: np.ndarray, is_far: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """No held-out call vouches for wings that are unlike every scored one's: half is then a guess."""
    guess = allowed / allowed.sum(axis=1, keepdims=True)
    return allowed * np.where(is_far[:, None], (chances + guess) / 2, chances)


def _call(calls: Calls, places: np.ndarray, discriminant: Discriminant, is_far: np.ndarray) -> None:
    """`places` are those of the discriminant's specimens."""
    states, allowed = calls.scores.states, calls.scores.allowed[places]
    scored = calls.scores.is_scored[places]
    for at, chances in zip(places[scored], discriminant.likelihoods[scored], strict=True):
        own = calls.scores.allowed[at].argmax()
        doubt = f"{DOUBTED}: the wings look {states[chances.argmax()]}"
        is_doubted = chances[own] < DOUBTED_BELOW * chances.max()
        calls.each[at] = Call(states[own], float(chances[own]), doubt if is_doubted else SCORED)
    called = with_prevalence((discriminant.likelihoods * allowed)[~scored])
    called = _halved(called, is_far[~scored], allowed[~scored])
    for at, chances, far in zip(places[~scored], called, is_far[~scored], strict=True):
        basis = _FAR if far else CALLED if chances.max() >= SURE else UNSURE
        calls.each[at] = Call(states[chances.argmax()], float(chances.max()), basis)


def _leave_uncalled(calls: Calls, population: Population, places: np.ndarray, cause: str) -> None:
    scored = calls.scores.is_scored
    for at in places[~scored[places]]:
        calls.each[at] = Call(basis=f"{NOT_CALLED}: {cause}")
    if scored[population.places].mean() < ENOUGH_SCORED:
        calls.evidence[population.places] = np.nan
    else:
        calls.checks[-1]["verdict"] += " Its frequencies rest on your scores alone."


def _distrust(calls: Calls, population: Population, places: np.ndarray, bias: Bias) -> None:
    for at in places[bias.suspects]:
        called, chance, _ = calls.each[at]
        calls.each[at] = Call(called, min(chance or 0, 0.5), f"{UNSURE}: {bias.sign}")
    calls.evidence[population.places] = np.nan
    calls.checks[-1]["bias"] = bias.sign
    calls.checks[-1]["verdict"] += (
        f" But {bias.sign}, so another gene may have misled it. "
        f"It gets no frequencies or cline until you {bias.cure}."
    )


def _learn_in(
    calls: Calls,
    population: Population,
    places: np.ndarray,
    features: np.ndarray,
    along: np.ndarray,
) -> None:
    """`places` are those of its specimens with a pattern. The state called never depends on `along`."""
    scored, allowed = calls.scores.is_scored[places], calls.scores.allowed[places]
    states, counts = allowed[scored].argmax(axis=1), allowed[scored].sum(axis=0)
    discriminant = learn(features, scored, states) if counts.min() >= LEAST_EXAMPLES else None
    calls.checks.append(_check(calls.scores, population, counts, discriminant))
    if not (discriminant and discriminant.is_shown):
        _leave_uncalled(calls, population, places, NOT_SHOWN if discriminant else TOO_FEW)
        return
    is_far, rest = find_far(features, scored), ~scored
    _call(calls, places, discriminant, is_far)
    called = np.array([calls.scores.states.index(calls.each[at].called) for at in places])
    if bias := find_bias(called, scored, along, calls.scores.gene):
        _distrust(calls, population, places, bias)
        return
    if rest.any() and len(np.unique(along[~np.isnan(along)])) > 1:
        discriminant = learn(without_trend(features, scored, states, along), scored, states)
    calls.evidence[places[rest]] = _halved(discriminant.likelihoods, is_far, allowed)[rest]
    calls.refits[:, places[rest]] = _halved(discriminant.refits, is_far, allowed)[:, rest]


def _as_scored(scores: Scores, subjects: Sequence[Subject]) -> Calls:
    """Before any learning. Whoever has a pattern and is not called later is in no population."""
    each = [
        Call(scores.states[allowed.argmax()], basis=SCORED)
        if allowed.sum() == 1
        else Call(basis=f"{NOT_CALLED}: no {'species' if subject.has_pattern else 'pattern'}")
        for subject, allowed in zip(subjects, scores.allowed, strict=True)
    ]
    evidence = np.where(scores.is_scored[:, None], scores.allowed, np.nan)
    return Calls(scores, each, evidence, np.stack([evidence] * FOLDS))


def call_states(
    columns: Sequence[Scores],
    subjects: Sequence[Subject],
    patterns: np.ndarray,
    populations: Sequence[Population],
) -> list[Calls]:
    """Each species learns from its own scores alone. `patterns` are all the subjects'."""
    found = [_as_scored(scores, subjects) for scores in columns]
    for population in populations if found else ():
        places = population.places[[subjects[at].has_pattern for at in population.places]]
        is_enough = len(places) >= 2 * LEAST_EXAMPLES
        features = features_of(patterns[places]) if is_enough else np.zeros((len(places), 0))
        along = np.array([subjects[at].along for at in places], float)
        for calls in found:
            _learn_in(calls, population, places, features, along)
    return found
