"""Why a photo got its names, in words, from what each wing showed the model."""

from hybridwing.atlas import Atlas
from hybridwing.detector import Detector, Trace
from hybridwing_api.screening.journal import Row

LEAST_RIVAL_CHANCE = 0.1  # A look-alike with this much is one that the model can't rule out.
LEAST_FIT = 0.25  # The probability at which a wing counts as fitting a pattern.


def _with_rivals(name: str, probabilities: dict[str, float], atlas: Atlas) -> list[str]:
    rivals = [other for other in probabilities if other in atlas.look_alikes(name)]
    return [name, *(other for other in rivals[:2] if probabilities[other] >= LEAST_RIVAL_CHANCE)]


def explain(detector: Detector, trace: Trace) -> Row:
    """`looks_like`, with any mimic that can't be ruled out; a `reason`; and the names it mentions."""
    verdict, atlas, classes = trace.verdict, detector.model.atlas, detector.method.classes
    if not (verdict.subspecies and trace.prediction):
        return {"looks_like": "", "reason": "", "mentioned": []}
    name = verdict.subspecies
    either = _with_rivals(name, verdict.probabilities, atlas)
    row = {"looks_like": " or ".join(either), "mentioned": either}
    by_wing = trace.prediction.wing_probabilities
    if by_wing is None:
        return row | {
            "reason": f"The whole photo is {verdict.probabilities[name]:.0%} like {name}."
        }

    fore, hind = (dict(zip(classes, chances, strict=True)) for chances in by_wing[0].tolist())
    if sum(fore.values()) < 0.5:  # The rest went to the network's class for hybrids.
        return row | {
            "reason": "The forewing looks more like a cross that the model knows than like any subspecies."
        }

    def resembled(chances: dict[str, float], same: dict[str, list[str]]) -> str:
        fits = sum(chances[other] for other in (name, *same.get(name, []))) >= LEAST_FIT
        return name if fits else max(chances, key=chances.__getitem__)

    front, back = resembled(fore, atlas.same_forewing), resembled(hind, atlas.same_hindwing)
    second = verdict.second_subspecies
    if front == back and verdict.flagged and verdict.probabilities.get(second, 0) >= LEAST_FIT:
        return row | {"reason": f"Taken together, the wings lie between {name} and {second}."}
    if front == back:
        return row | {
            "reason": f"Both wings are nearest to {front}.",
            "mentioned": [*either, front],
        }
    reason = f"The forewing resembles {front}, but the hindwing resembles {back}."
    return row | {"reason": reason, "mentioned": [name, front, back]}
