"""Which photos a new subspecies leaves to a mimic that had no references."""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.taught import Opinion
from hybridwing.methods.wrapper import innermost
from hybridwing_train.adapting.references import stack
from hybridwing_train.adapting.teaching import Course

LEAST_TO_CEDE = 10  # Fewer specimens don't show how far their own subspecies ranges.
SPREADS = 1.5  # A photo is the mimic's this many of the references' deviations above their median.


def _mimics_species(course: Course, place: int, own: np.ndarray) -> str:
    """That of the mimic that the base most takes these references for, if it is not their own."""
    stated = {course.references[row].label.species for row in np.flatnonzero(own)} - {""}
    given = course.method.widen(stack(course.references, "probabilities"))[own].sum(dim=0)
    species = (
        course.base.atlas.species.get(course.classes[other], "")
        for other in given.argsort(descending=True).tolist()
        if course.untaught_mimics[place, other]
    )
    return next((each for each in species if each not in stated), "")


def _weights_towards(course: Course, species: str) -> Tensor:
    """The mean of that species' votes less the mean of the others'; all 0 if the base lacks either."""
    voters = innermost(course.base.method).classes
    is_of = torch.tensor([course.base.atlas.species.get(name) == species for name in voters])
    if is_of.all() or not is_of.any():
        return torch.zeros(len(is_of))
    return is_of / is_of.sum() - ~is_of / (~is_of).sum()


def set_ceding(
    course: Course, opinion: Opinion, novelty: Tensor, is_own: np.ndarray, counts: np.ndarray
) -> None:
    """`is_own` [references, classes] gives each class's references, and `counts` its specimens."""
    method, kinship, has_mimic = course.method, course.kinship, course.untaught_mimics.any(axis=1)
    gaps = opinion.gap[np.flatnonzero(is_own[:, has_mimic].any(axis=1))]
    method.usual_gap.fill_(gaps.median().nan_to_num(1).clamp(min=1e-3))
    method.cedes.fill_(torch.inf)
    looks = method.remoteness(opinion, novelty, kinship)
    for place in np.flatnonzero(has_mimic & (counts >= LEAST_TO_CEDE)).tolist():
        own = is_own[:, place]
        weights = _weights_towards(course, _mimics_species(course, place, own))
        leaning = kinship.votes[own] @ weights
        # The two signs err in different ways, and count equally.
        scale = looks[own].std() / leaning.std().clamp(min=1e-3)
        both = looks[own] + scale * leaning
        method.leans[place] = scale * weights
        # A photo must also be nearer to the base's than to the references, at their usual leaning.
        least = scale * leaning.median()
        method.cedes[place] = (both.median() + SPREADS * both.std()).clamp(min=least)
