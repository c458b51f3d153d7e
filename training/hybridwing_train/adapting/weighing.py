"""Setting the heads' threshold, and how far they may overrule the base."""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.taught import Opinion
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.mimics import set_ceding
from hybridwing_train.adapting.references import PLAINLY, stack
from hybridwing_train.adapting.teaching import Course

# References are few and hand-picked, so their own tail can't set a threshold. The judges' answers
# mean much the same in any zone: the threshold starts from this, and the references move it.
USUAL_LEVEL, USUAL_LEVEL_WEIGHT = -0.85, 30  # The weight is as of so many references.
BULK, ABOVE_BULK = 0.8, 0.5  # Hidden hybrids may fill the top tenth, so it is judged from below.
USUAL_SPAN = 1.1  # From the median pure photo up to the threshold.
LEAST_JUDGED = 5  # With fewer specimens of a new subspecies, one that is left out seems odd anyway.
SUSPECT_MARGIN = 1.0  # Over the threshold by this much, a reference is taken for a hybrid.
# What more the judges need to flag a subspecies that the base knows: more than they ever give,
# unless confirmed hybrids show that they find what it misses.
RESERVE, EARNED_RESERVE = 6.0, 0.4
MIMIC_RESERVE = 0.1  # The base may know a new subspecies' pattern by another name.
MIMIC_SHARE = 0.75  # Typical wings are too little to rule that other out, so it keeps the rest.
SUSPECT_SPANS = 1.5  # Or, to a base that knows its subspecies, this far above the others' median.
MOST_RELIEF = 2.0  # In spans of the base's own.
REACH, LEAST_REACH = 3.0, 0.15  # The first is in units of the references' usual novelty.
LONE_REACH = 0.075  # Where no subspecies has a second specimen to show its range.
RARE_RESERVE = 1.0  # More, at most, for a new subspecies with too few references to show its range.
CONFUSED_SHARE = 0.15  # Of a subspecies' references; fewer are slips that any model makes.


def _can_be_judged(course: Course) -> np.ndarray:
    """The pure references of which the other folds, or the base's typical wings, tell enough."""
    subspecies = course.ancestry.argmax(axis=1)
    firsts = np.intersect1d(course.specimens, np.flatnonzero(course.pure))
    enough = np.bincount(subspecies[firsts], minlength=len(course.classes)) >= LEAST_JUDGED
    return course.pure & (enough | ~course.is_new)[subspecies]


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
    is_known_hybrid = stack(course.references, "as_known_hybrid").numpy() > PLAINLY
    suspects = course.specimens[is_known_hybrid & course.pure].tolist()
    subspecies, judged = course.ancestry.argmax(axis=1), _can_be_judged(course)
    for place in np.unique(subspecies[judged]):
        own = np.flatnonzero(judged & (subspecies == place))
        count = len(np.unique(course.specimens[own]))
        if course.is_new[place]:
            excess = margins[own] - SUSPECT_MARGIN
        else:
            # The base flags it, and the judges agree or it stands out from the rest of its kind.
            usual = np.median(base_margins[own]) if count >= LEAST_JUDGED else -1
            second_sign = np.maximum(margins[own], base_margins[own] - usual - SUSPECT_SPANS)
            excess = np.minimum(base_margins[own], second_sign)
        worst_first = own[np.argsort(-excess)][: (excess > 0).sum()]
        suspects += list(dict.fromkeys(course.specimens[worst_first]))[: -(-count // 2)]
    return np.isin(course.specimens, suspects) & course.pure


def _weigh_new(course: Course, place: int, base_margins: Tensor, is_mimic: bool) -> None:
    """The base's flags count only beyond those that it gives the references; far beyond, for a new pattern."""
    method, clear = course.method, (base_margins.max() + base_scale(course.base)[1]).clamp(min=0)
    method.discount[place] = base_margins.quantile(0.9).clamp(min=0) if is_mimic else clear
    method.relief[place] = (
        base_margins.max().clamp(min=method.discount[place]) - method.discount[place]
    )
    method.reserve[place] = MIMIC_RESERVE * is_mimic


@torch.no_grad()
def weigh(course: Course, opinion: Opinion, novelty: Tensor, kept: np.ndarray) -> None:
    """Fill in the method's numbers, from what was made of each reference as if it were new."""
    method, references = course.method, course.references
    threshold, span = base_scale(course.base)
    method.base_threshold.fill_(threshold)
    method.gain.fill_(span / USUAL_SPAN)
    method.levels.copy_(_levels(course, opinion, kept))
    is_own = kept[:, None] & (course.ancestry == 1)
    counts = np.array([len(np.unique(course.specimens[own])) for own in is_own.T])
    # The novelty of a subspecies' only specimen is only how far off the other subspecies lie.
    usual = novelty[is_own[:, counts > 1].any(axis=1)].nan_to_num(posinf=0)
    method.reach.fill_(
        max(REACH * float(usual.median()), LEAST_REACH) if len(usual) else LONE_REACH
    )
    set_ceding(course, opinion, novelty, is_own, counts)

    base_margins = stack(references, "evidence") - threshold
    margins = opinion.hybrid - method.levels[opinion.ventral.long()]
    only_judges = ((margins > EARNED_RESERVE) & (base_margins <= 0)).numpy()
    named = method.widen(stack(references, "probabilities")).argmax(dim=1)
    is_rare = torch.from_numpy((counts > 0) & (counts < LEAST_JUDGED))
    nearest = (opinion.chances[:, 2] * torch.from_numpy(counts > 0)).argmax(dim=1).numpy()
    for place in np.flatnonzero(counts).tolist():
        own = is_own[:, place]
        if course.is_new[place]:
            alike = course.mimics[place]
            _weigh_new(course, place, base_margins[own], alike.any())
            method.takes[place] = torch.from_numpy(np.where(alike & (counts == 0), MIMIC_SHARE, 1))
            method.reserve[place] += RARE_RESERVE * max(1 - counts[place] / LEAST_JUDGED, 0)
            continue
        hybrids = ~course.pure & ((course.ancestry[:, place] > 0) | (nearest == place))
        has_earned = only_judges[hybrids].sum() > only_judges[own].sum() and not is_rare[place]
        method.reserve[place] = EARNED_RESERVE if has_earned else RESERVE
        relief = base_margins[own].quantile(0.9).clamp(0, MOST_RELIEF * span)
        method.relief[place] = relief * min(counts[place] / LEAST_JUDGED, 1)
        given = torch.bincount(named[own], minlength=len(course.classes))
        method.takes[place] = (given >= max(CONFUSED_SHARE * own.sum(), 2)) & ~is_rare
        method.takes[place, place] = 1
