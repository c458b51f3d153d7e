"""Why a photo got its names or its flag, in the field's words for a pattern's traits.

A sentence has `{first}` and `{second}` where the report puts the names of its headline.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hybridwing.detector import Detector, Trace
from hybridwing.saved.atlas import Atlas
from hybridwing.status import StatusKind
from hybridwing_api.measuring.bands import band_cover
from hybridwing_api.measuring.known_traits import band_index, typical_values, usual_states
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.traits import (
    ABSENT,
    DOUBTS,
    LEAST_BAND_AREA,
    MARGIN,
    NO_BAND,
    PARTIAL,
    PRESENT,
    States,
    Values,
    sure_states,
    trait_values,
)
from hybridwing_api.screening.journal import Row

LEAST_RIVAL_CHANCE = 0.1  # A look-alike with this much is one that the model can't rule out.
BAND = SHAPE, COLOUR = "band_shape", "band_colour"
# Of the wing's length. The centres of pure specimens' bands seldom lie so far from the typical one.
FURTHER_OUT, FURTHER_IN = -0.04, 0.06
BETWEEN = 0.15  # A band with an index so far from both 0 and 1 is seldom a pure specimen's.
# Each element, and a wing without it.
WORDS = {
    "dennis": ("red base", "dark base"),
    "rays": ("rays", "unrayed hindwing"),
    "hindwing_bar": ("yellow bar", "unbarred hindwing"),
    "hindwing_margin": ("pale margin", "dark margin"),
}
UNEXPLAINED = "No measured trait clearly explains the flag"
UNTOLD = "None of its traits could be told for sure."


@dataclass(frozen=True)
class Usual:
    """A subspecies' states, and how far a specimen's band lies in from that of its typical wings."""

    states: States
    band_shift: float = 0


def _with_rivals(name: str, probabilities: dict[str, float], atlas: Atlas) -> list[str]:
    rivals = [other for other in probabilities if other in atlas.look_alikes(name)]
    return [name, *(other for other in rivals[:2] if probabilities[other] >= LEAST_RIVAL_CHANCE)]


def _listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _phrases(states: States, traits: Iterable[str], article: str = "") -> list[str]:
    """The words for these traits' states, the band's first."""
    traits = list(traits)
    band = [states[trait].replace("mixed", "red and pale") for trait in BAND if trait in traits]
    phrases = [f"{article}{', '.join(band)} band"] if band else []
    if band and SHAPE not in traits and not article:
        phrases[0] += " colour"
    if NO_BAND in band:
        phrases = ["no band" if article else "unbanded forewing"]
    for trait, (worn, plain) in WORDS.items():
        if trait in traits:
            whole = worn if trait == "rays" else article + worn
            lacking = f"no {worn}" if article else plain
            traces = f"traces of {whole}" if article else f"traces of the {worn}"
            phrases.append({PRESENT: whole, PARTIAL: traces, ABSENT: lacking}[states[trait]])
    return phrases


def _has(states: States, traits: Iterable[str]) -> str:
    return _listed(_phrases(states, traits, "a "))


def _unlike(own: States, traits: Sequence[str], usual: States) -> str:
    """As `_has`, but traces of a mark that is usually there are too little of it."""
    words = _has(own, traits)
    is_less = all(usual[trait] == PRESENT for trait in traits if own[trait] == PARTIAL)
    return words.replace("traces", "only traces") if is_less else words


def _of(states: States, traits: Iterable[str], name: str) -> str:
    phrase = f"{_listed(_phrases(states, _worn(states, traits)))} of {name}"
    return phrase if phrase.startswith("traces") else f"the {phrase}"


def _worn(states: States, traits: Iterable[str]) -> list[str]:
    """What is there says more than what is not, so the rest is named only for want of it."""
    traits = list(traits)
    return [trait for trait in traits if states[trait] != ABSENT] or traits


def _shifted(own: States, usual: Usual, name: str) -> str:
    """A sentence if a band is out of place. The centre of a split or broken one says little."""
    if not own.get(SHAPE, "whole") == usual.states.get(SHAPE) == "whole":
        return ""
    is_further_in = usual.band_shift > FURTHER_IN and SHAPE in own  # Or else stray spots moved it.
    way = "out" if usual.band_shift < FURTHER_OUT else "in" if is_further_in else ""
    return way and f"Its band lies further {way} than that of a typical {name}."


def _joined(*some: str) -> str:
    return " ".join(filter(None, some))


def _against_one(own: States, usual: Usual) -> tuple[str, str]:
    """The sentences for a specimen that is not flagged, and for one that is."""
    told = [each for each in own if usual.states.get(each)]
    shifted = _shifted(own, usual, "{first}")
    if odd := [trait for trait in told if own[trait] != usual.states[trait]]:
        unlike = f"Unlike a typical {{first}}, it has {_unlike(own, odd, usual.states)}."
        return (_joined(unlike, shifted),) * 2
    told = [trait for trait in told if not (shifted and trait in BAND)]
    fitting = f"has {_of(own, told, '{first}')}." if told else ""
    clear = _joined(fitting and f"It {fitting}", shifted) or UNTOLD
    return clear, f"{UNEXPLAINED}: it {fitting}" if fitting and not shifted else clear


def _owed_to(own: States, traits: Iterable[str], parent: Usual, other: Usual) -> list[str]:
    """The traits that only this parent has. Traces of a mark are owed to the one that wears it."""
    whole = {trait: own[trait].replace(PARTIAL, PRESENT) for trait in traits}
    owed = [each for each in whole if parent.states[each] == whole[each] != other.states[each]]
    # One patch may be what is left of the other parent's two, and unclear shapes may be anything.
    could_be_either = other.states.get(SHAPE) == "split" and own.get(SHAPE, "whole") == "whole"
    if could_be_either or _shifted(own, parent, ""):
        return [trait for trait in owed if trait not in BAND]
    return owed


def _between(first: Usual, second: Usual, index: float | None) -> str:
    """A sentence if the parents' bands differ in shape, and this one is part of the way between."""
    shapes = {first.states.get(SHAPE), second.states.get(SHAPE)} - {None, NO_BAND}
    if index is None or len(shapes) < 2 or not BETWEEN < index < 1 - BETWEEN:
        return ""
    return (
        f"Its band's shape lies about {round(10 * index)}0% of the way from the "
        f"{first.states[SHAPE]} band of {{first}} to the {second.states[SHAPE]} one of {{second}}."
    )


def _against_two(own: States, first: Usual, second: Usual, index: float | None) -> str:
    """The sentence for a flagged specimen with two likely parents."""
    told = [trait for trait in own if first.states.get(trait) and second.states.get(trait)]
    parents = {"{first}": (first, second), "{second}": (second, first)}
    owed = {name: _owed_to(own, told, *two) for name, two in parents.items()}
    if any(SHAPE in traits for traits in owed.values()):  # One band is not given to both.
        owed = {
            name: [each for each in traits if each != COLOUR or SHAPE in traits]
            for name, traits in owed.items()
        }
    parts = [_of(own, traits, name) for name, traits in owed.items() if traits]
    credited = [trait for traits in owed.values() for trait in traits]
    odd = [
        trait
        for trait in told
        if trait not in credited and own[trait] not in (first.states[trait], second.states[trait])
    ]
    shifts = [_shifted(own, parent, name) for name, (parent, _) in parents.items()]
    shifted = "" if set(BAND) & set(credited) else next(filter(None, shifts), "")
    if len(parts) == 2:
        lead = f"{parts[0][0].upper()}{parts[0][1:]}, with {parts[1]}."
    else:
        lead = f"It has {parts[0]}." if parts else ""
    neither = "either" if len(parts) == 2 else "{first} or {second}"
    unlike = f"Unlike {neither}, it has {_unlike(own, odd, first.states)}." if odd else ""
    if len(parts) == 2 or odd or shifted or any(own[trait] == PARTIAL for trait in credited):
        return _joined(lead, unlike, shifted)
    if SHAPE not in credited and (between := _between(first, second, index)):
        return _joined(lead, between)
    bands_differ = any(first.states.get(each) != second.states.get(each) for each in BAND)
    undecided = bands_differ and not set(BAND) & set(credited)
    return _joined(f"{UNEXPLAINED}.", lead, "Its band could not be assigned to either." * undecided)


def sentences(
    own: States, first: Usual, second: Usual | None, index: float | None = None
) -> tuple[str, str]:
    """For a specimen that is not flagged, and for one that is.

    `own` has only its sure states. `index` is its band's, from the first parent to the second.
    """
    seen = f"It has {_has(own, _worn(own, own))}." if own else UNTOLD
    clear, flagged = _against_one(own, first) if first.states else (seen, seen)
    names = {"{first}": first, "{second}": second}
    if unknown := [name for name, usual in names.items() if usual and not usual.states]:
        return clear, f"{seen} The usual traits of {_listed(unknown)} are not recorded."
    return clear, _against_two(own, first, second, index) if second else flagged


def _seen(trace: Trace) -> tuple[States, Values, np.ndarray, str]:
    """A photo's sure traits, their numbers, its band's cover, and the view: from above if any shows that."""
    assert trace.sample and trace.prediction
    told, quality = trace.prediction.ventral, trace.sample.quality
    below = np.full(2, trace.verdict.view == "ventral") if told is None else told[0].numpy()
    view = "ventral" if below.all() else "dorsal"
    marks = find_marks(trace.sample.pixels, below.tolist(), quality)
    weights = quality * (below == below.all())[:, None]
    values = trait_values(marks, weights)
    # A margin is easily missed, and so are faint rays or a thin bar from below.
    faint = [MARGIN, "rays", "hindwing_bar"] if view == "ventral" else [MARGIN]
    sure = sure_states(values, view).items()
    own = {each: state for each, state in sure if each not in faint or state == PRESENT}
    return own, values, band_cover(marks, weights), view


def _reasons(detector: Detector, trace: Trace) -> tuple[str, str]:
    verdict, atlas = trace.verdict, detector.model.atlas
    if not trace.sample or verdict.status.kind == StatusKind.GREYSCALE:
        return "", ""
    if detector.method.settings.view.sides != 2:
        return ("This model judges the whole photo, so it can name no trait.",) * 2
    own, values, cover, view = _seen(trace)

    def usual(name: str) -> Usual:
        typical = typical_values(name, view, atlas) or values
        shift = values["band_position"] - typical["band_position"]
        has_band = values["band_area"] > LEAST_BAND_AREA + DOUBTS["band_area"]
        return Usual(usual_states(name, view, atlas), shift * has_band)

    if not verdict.subspecies:
        has = f", and has {_has(own, _worn(own, own))}" if own else ""
        return (f"It is unlike every pattern that the model knows{has}.",) * 2
    if not (verdict.flagged and (parent := verdict.second_subspecies)):
        return sentences(own, usual(verdict.subspecies), None)
    has_band = values["band_area"] > LEAST_BAND_AREA
    index = band_index(cover, (verdict.subspecies, parent), view, atlas) if has_band else None
    return sentences(own, usual(verdict.subspecies), usual(parent), index)


def explain(detector: Detector, trace: Trace) -> Row:
    """`looks_like`, with any mimic that can't be ruled out; those names; and the `reasons`.

    The report's slider can flag any photo or none, so there is a reason for either case.
    """
    verdict = trace.verdict
    name = verdict.subspecies
    either = _with_rivals(name, verdict.probabilities, detector.model.atlas) if name else []
    reasons = dict(zip(("clear", "flagged"), _reasons(detector, trace), strict=True))
    return {"looks_like": " or ".join(either), "mentioned": either, "reasons": reasons}
