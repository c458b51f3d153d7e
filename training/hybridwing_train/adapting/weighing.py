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
USUAL_LEVEL, USUAL_LEVEL_WEIGHT = -0.68, 30  # The weight is as of so many references.
BULK, ABOVE_BULK = 0.8, 0.66  # Hidden hybrids may fill the top tenth, so it is judged from below.
USUAL_SPAN = 1.1  # From the median pure photo up to the threshold.
LEAST_JUDGED = 5  # With fewer specimens of a new subspecies, one that is left out seems odd anyway.
SUSPECT_MARGIN = 1.0  # Over the threshold by this much, a reference is taken for a hybrid.
KNOWN_RESERVE = 0.8
SUSPECT_SPANS = 1.5  # Or, to a base that knows its subspecies, this far above the others' median.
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
    damage = course.method.damage(stack(course.references, "quality"))
    for view in opinion.ventral[kept & course.pure].unique().tolist():
        seen = kept & course.pure & (opinion.ventral == view).numpy()
        own = seen & _can_be_judged(course)
        level = USUAL_LEVEL + float(damage[seen].quantile(BULK))
        if count := len(np.unique(course.specimens[own])):
            estimate = float(opinion.hybrid[own].quantile(BULK)) + ABOVE_BULK
            level += (estimate - level) * count / (count + USUAL_LEVEL_WEIGHT)
        levels[int(view)] = level
    return levels


def find_suspects(course: Course, opinion: Opinion) -> np.ndarray:
    """The pure references that look like hybrids, with their specimens' other photos."""
    levels = _levels(course, opinion, np.ones(len(course.pure), bool))
    margins = (opinion.hybrid - levels[opinion.ventral.long()]).numpy()
    threshold, span = base_scale(course.base)
    base_margins = (stack(course.references, "evidence").numpy() - threshold) / span
    subspecies, judged, suspects = course.ancestry.argmax(axis=1), _can_be_judged(course), []
    for place in np.unique(subspecies[judged]):
        own = np.flatnonzero(judged & (subspecies == place))
        count = len(np.unique(course.specimens[own]))
        if is_new(course)[place]:
            excess = margins[own] - SUSPECT_MARGIN
        else:
            # The base flags it, and the judges agree or it stands out from the rest of its kind.
            usual = np.median(base_margins[own]) if count >= LEAST_JUDGED else -1
            second_sign = np.maximum(margins[own], base_margins[own] - usual - SUSPECT_SPANS)
            excess = np.minimum(base_margins[own], second_sign)
        worst_first = own[np.argsort(-excess)][: (excess > 0).sum()]
        suspects += list(dict.fromkeys(course.specimens[worst_first]))[: -(-count // 2)]
    left_out = np.isin(course.specimens, suspects) & course.pure
    return left_out & (course.pure & ~left_out).any()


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
