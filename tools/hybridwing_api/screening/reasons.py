"""Why a photo got its names or its flag, in the field's words for a pattern's traits.

A sentence has `{first}` and `{second}` where the report puts the names of its headline.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from hybridwing.atlas import Atlas
from hybridwing.detector import Detector, Trace
from hybridwing.status import StatusKind
from hybridwing_api.measuring.known_traits import usual_states
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.traits import (
    ABSENT,
    NO_BAND,
    PARTIAL,
    PRESENT,
    States,
    trait_states,
    trait_values,
)
from hybridwing_api.screening.journal import Row

LEAST_RIVAL_CHANCE = 0.1  # A look-alike with this much is one that the model can't rule out.
BAND = "band_shape", "band_colour"
# Each element, and a wing without it.
WORDS = {
    "dennis": ("red base", "dark base"),
    "rays": ("rays", "unrayed hindwing"),
    "hindwing_bar": ("yellow bar", "unbarred hindwing"),
    "hindwing_margin": ("pale margin", "dark margin"),
}
UNEXPLAINED = "No measured trait explains the flag"


def _with_rivals(name: str, probabilities: dict[str, float], atlas: Atlas) -> list[str]:
    rivals = [other for other in probabilities if other in atlas.look_alikes(name)]
    return [name, *(other for other in rivals[:2] if probabilities[other] >= LEAST_RIVAL_CHANCE)]


def _listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _phrases(states: States, traits: Iterable[str], article: str = "") -> list[str]:
    """The words for these traits' states, the band's first."""
    traits = list(traits)
    band = [states[trait].replace("mixed", "red and pale") for trait in BAND if trait in traits]
    phrases = [", ".join(filter(None, band)) + " band"] if any(band) else []
    if NO_BAND in band:
        phrases = ["no band" if article else "unbanded forewing"]
    elif phrases:
        phrases = [article + phrases[0]]
    for trait, (worn, plain) in WORDS.items():
        if trait in traits:
            whole = worn if trait == "rays" else article + worn
            lacking = f"no {worn}" if article else plain
            phrases.append(
                {PRESENT: whole, PARTIAL: f"traces of {whole}", ABSENT: lacking}[states[trait]]
            )
    return phrases


def _has(states: States, traits: Iterable[str]) -> str:
    return _listed(_phrases(states, traits, "a "))


def _worn(states: States, traits: Iterable[str]) -> list[str]:
    """What is there says more than what is not, so the rest is named only for want of it."""
    traits = list(traits)
    return [trait for trait in traits if states[trait] != ABSENT] or traits


def _against_one(own: States, usual: States) -> tuple[str, str]:
    """The sentences for a specimen that is not flagged, and for one that is."""
    if odd := [trait for trait in own if own[trait] != usual[trait]]:
        return (f"Unlike a typical {{first}}, it has {_has(own, odd)}.",) * 2
    fitting = f"the {_listed(_phrases(own, _worn(own, own)))} of {{first}}"
    return f"It has {fitting}.", f"{UNEXPLAINED}: it has {fitting}."


def _against_two(own: States, first: States, second: States) -> str:
    """The sentence for a flagged specimen with two likely parents."""
    parents = {"{first}": (first, second), "{second}": (second, first)}
    parts = []
    for name, (parent, other) in parents.items():
        if traits := [each for each in own if parent[each] == own[each] != other[each]]:
            parts.append(f"{_listed(_phrases(own, _worn(own, traits)))} of {name}")
    odd = [trait for trait in own if own[trait] not in (first[trait], second[trait])]
    neither = f"Unlike either, it has {_has(own, odd)}." if odd else ""
    if len(parts) == 2:
        return f"The {parts[0]}, with the {parts[1]}. {neither}".strip()
    if odd:
        return (
            f"It has the {parts[0]}. {neither}"
            if parts
            else f"Unlike {{first}} or {{second}}, it has {_has(own, odd)}."
        )
    if parts:
        return f"{UNEXPLAINED}: where the two differ, it has the {parts[0]}."
    return f"{UNEXPLAINED}: {{first}} and {{second}} share them all."


def sentences(own: States, first: States, second: States | None) -> tuple[str, str]:
    """For a specimen that is not flagged, and for one that is. What is not known of a name is empty."""
    seen = f"It has {_has(own, _worn(own, own))}."
    clear, flagged = _against_one(own, first) if first else (seen, seen)
    if first and second:
        return clear, _against_two(own, first, second)
    if unknown := ["{first}"] * (not first) + ["{second}"] * (second == {}):
        return clear, f"{seen} The usual traits of {_listed(unknown)} are not recorded."
    return clear, flagged


def _seen_states(trace: Trace) -> tuple[States, str]:
    """The traits of a photo's plates, and their view: from above if any shows that."""
    assert trace.sample and trace.prediction
    told = trace.prediction.ventral
    below = np.full(2, trace.verdict.view == "ventral") if told is None else told[0].numpy()
    view = "ventral" if below.all() else "dorsal"
    weights = trace.sample.quality * (below == below.all())[:, None]
    marks = find_marks(trace.sample.pixels, below.tolist())
    return trait_states(trait_values(marks, weights), view), view


def _reasons(detector: Detector, trace: Trace) -> tuple[str, str]:
    verdict, atlas = trace.verdict, detector.model.atlas
    if not trace.sample or verdict.status.kind == StatusKind.GREYSCALE:
        return "", ""
    if detector.method.settings.view.sides != 2:
        return ("This model judges the whole photo, so it can name no trait.",) * 2
    own, view = _seen_states(trace)
    if own["hindwing_margin"] != PRESENT:  # A wing's outline often leaves a pale margin out.
        del own["hindwing_margin"]
    if not verdict.subspecies:
        return (
            f"It is unlike every pattern that the model knows, and has {_has(own, _worn(own, own))}.",
        ) * 2
    parent = verdict.second_subspecies if verdict.flagged else ""
    first = usual_states(verdict.subspecies, view, atlas)
    return sentences(own, first, usual_states(parent, view, atlas) if parent else None)


def explain(detector: Detector, trace: Trace) -> Row:
    """`looks_like`, with any mimic that can't be ruled out; those names; and the `reasons`.

    The report's slider can flag any photo or none, so there is a reason for either case.
    """
    verdict = trace.verdict
    name = verdict.subspecies
    either = _with_rivals(name, verdict.probabilities, detector.model.atlas) if name else []
    reasons = dict(zip(("clear", "flagged"), _reasons(detector, trace), strict=True))
    return {"looks_like": " or ".join(either), "mentioned": either, "reasons": reasons}
