"""Setting the heads' threshold, and how far they may overrule the base."""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.taught import Opinion
from hybridwing.saved import SavedModel
from hybridwing.thresholds import FALSE_ALARM_RATE, conformal_threshold
from hybridwing_train.adapting.references import stack
from hybridwing_train.adapting.teaching import Course

# References are few and hand-picked, so their own tail can't set a threshold. The judges' log-odds
# mean much the same in any zone: the threshold starts from this, and the references move it.
USUAL_LEVEL, USUAL_LEVEL_WEIGHT = -0.8, 40  # The weight is as of so many references.
USUAL_SPAN = 1.1  # From the median pure photo up to the threshold.
LEAST_JUDGED = 5  # With fewer specimens of a new subspecies, one that is left out seems odd anyway.
SUSPECT_MARGIN = 1.0  # Over the threshold by this much, a reference is taken for a hybrid.
KNOWN_RESERVE = 0.8
MOST_RELIEF = 2.0  # In spans of the base's own.
REACH, LEAST_REACH = 3.0, 0.15  # The first is in units of the references' usual novelty.
CONFUSED_SHARE = 0.15  # Of a subspecies' references; fewer are slips that any model makes.


def base_scale(base: SavedModel) -> tuple[float, float]:
    """The base's threshold as evidence, and how far below that its median pure photo lies."""
    scale, scores = base.method.settings.scale, base.calibration["pure_scores"] or [0.5]
    scores = np.clip(scores, 1e-3, 1 - 1e-3).tolist()
    threshold = scale.evidence(min(conformal_threshold(scores, FALSE_ALARM_RATE), max(scores)))
    return threshold, max(threshold - scale.evidence(float(np.median(scores))), 1.0)


def is_new(course: Course) -> np.ndarray:
    """For each class, whether the base lacks it."""
    return ~np.isin(course.classes, course.base.method.classes)


def _can_be_judged(course: Course) -> np.ndarray:
    """The pure references of which the other folds, or the base's typical wings, tell enough."""
    subspecies = course.ancestry.argmax(axis=1)
    firsts = np.intersect1d(course.specimens, np.flatnonzero(course.pure))
    enough = np.bincount(subspecies[firsts], minlength=len(course.classes)) >= LEAST_JUDGED
    return course.pure & (enough | ~is_new(course))[subspecies]


def _levels(course: Course, opinion: Opinion, kept: np.ndarray) -> Tensor:
    """The judges' threshold for upper sides and for undersides."""
    levels = torch.full((2,), torch.inf)
    for view in opinion.ventral[kept & course.pure].unique().tolist():
        own = kept & _can_be_judged(course) & (opinion.ventral == view).numpy()
        count, level = len(np.unique(course.specimens[own])), USUAL_LEVEL
        if count:
            # Hidden hybrids reach the top tenth, so the tail is judged from below it.
            middle, upper = np.quantile(opinion.hybrid[own], [0.5, 0.8])
            estimate = upper + (upper - middle + USUAL_SPAN / 2) / 2
            level += (estimate - level) * count / (count + USUAL_LEVEL_WEIGHT)
        levels[int(view)] = level
    return levels


def find_suspects(course: Course, opinion: Opinion) -> np.ndarray:
    """The pure references that look like hybrids: all photos of at most half of any subspecies."""
    levels = _levels(course, opinion, np.ones(len(course.pure), bool))
    margins = (opinion.hybrid - levels[opinion.ventral.long()]).numpy()
    subspecies, references = course.ancestry.argmax(axis=1), course.references
    # Where the base knows the subspecies and flags the photo too, less is enough.
    flagged = stack(references, "evidence").numpy() > base_scale(course.base)[0]
    needed = np.where(flagged & ~is_new(course)[subspecies], 0, SUSPECT_MARGIN)
    excess = np.where(_can_be_judged(course), margins - needed, -np.inf)
    suspects = []
    for name in np.unique(subspecies[course.pure]):
        own = np.flatnonzero(course.pure & (subspecies == name))
        worst_first = own[np.argsort(-excess[own])]
        specimens = dict.fromkeys(course.specimens[worst_first[excess[worst_first] > 0]])
        suspects += list(specimens)[: len(np.unique(course.specimens[own])) // 2]
    return np.isin(course.specimens, suspects) & course.pure


@torch.no_grad()
def weigh(course: Course, opinion: Opinion, novelty: Tensor, kept: np.ndarray) -> None:
    """Fill in the method's numbers, from what was made of each reference as if it were new."""
    method, references = course.method, course.references
    threshold, span = base_scale(course.base)
    method.base_threshold.fill_(threshold)
    method.gain.fill_(span / USUAL_SPAN)
    method.levels.copy_(_levels(course, opinion, kept))
    usual = float(novelty[kept & course.pure].nan_to_num(posinf=0).median())
    method.reach.fill_(max(REACH * usual, LEAST_REACH))

    margins = stack(references, "evidence") - threshold
    named = method.widen(stack(references, "probabilities")).argmax(dim=1)
    for place, new in enumerate(is_new(course)):
        own = kept & (course.ancestry[:, place] == 1)
        if not own.any():
            continue
        if new:
            # The base's flags count only well beyond those that it gives this subspecies' own.
            method.discount[place] = (margins[own].max() + span).clamp(min=0)
            method.takes[place] = 1
        else:
            method.reserve[place] = KNOWN_RESERVE
            method.relief[place] = margins[own].quantile(0.9).clamp(0, MOST_RELIEF * span)
            given = torch.bincount(named[own], minlength=len(course.classes))
            method.takes[place] = given >= max(CONFUSED_SHARE * own.sum(), 2)
            method.takes[place, place] = 1
