"""Setting the head's threshold, and how far it may overrule the base.

Both come from cross-validated outputs: what was made of each reference as if it were new.
"""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.adapter import HeadOutputs
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.references import base_answers
from hybridwing_train.adapting.training import Training

LEAST_SPECIMENS = 5  # Fewer don't show how far a subspecies ranges.
# References are few and hand-picked, so their own tail can't set a threshold. The head's outputs
# mean much the same in any zone: it starts from this one, which weighs as much as so many specimens.
USUAL_THRESHOLD, USUAL_THRESHOLD_WEIGHT = -0.35, 30
USUAL_SPAN = 0.6  # From the median pure photo up to the threshold.
BULK = 0.8  # Hidden hybrids may fill the references' top tenth, so they are measured below it.
UNLIMITED = 30.0  # In evidence.


def cross_validated(training: Training) -> np.ndarray:
    """The pure references of which the other folds, or the base's typical wings, tell enough."""
    counts = np.array([training.count_specimens(own) for own in training.ancestry.T == 1])
    is_told = (counts >= LEAST_SPECIMENS) | ~training.is_new
    return training.pure & is_told[training.ancestry.argmax(axis=1)]


def thresholds(training: Training, outputs: HeadOutputs, kept: np.ndarray) -> Tensor:
    """The head's, for upper sides and for undersides."""
    by_view = torch.full((2,), torch.inf)
    for view in outputs.ventral[kept & training.pure].unique().tolist():
        own = kept & cross_validated(training) & (outputs.ventral == view).numpy()
        count = training.count_specimens(own)
        estimate = outputs.hybrid[own].quantile(BULK) + USUAL_SPAN / 2 if count else 0
        trust = count / (count + USUAL_THRESHOLD_WEIGHT)
        by_view[int(view)] = trust * estimate + (1 - trust) * USUAL_THRESHOLD
    return by_view


def calibrate(training: Training, outputs: HeadOutputs, kept: np.ndarray) -> None:
    """Fill in the adapter's numbers."""
    method, base = training.method, base_answers(training.references)
    base_threshold, span = base_scale(training.base)
    method.base_threshold.fill_(base_threshold)
    method.gain.fill_(span / USUAL_SPAN)
    method.thresholds.copy_(thresholds(training, outputs, kept))

    base_margins = base.evidence - base_threshold
    only_head_flags = (
        (outputs.hybrid > method.thresholds[outputs.ventral.long()]) & (base_margins <= 0)
    ).numpy()
    base_names, head_names = (
        each.argmax(dim=1).numpy()
        for each in (method.widen(base.probabilities), outputs.chances[:, 2])
    )
    for place in range(len(training.classes)):
        own = kept & (training.ancestry[:, place] == 1)
        is_enough = training.count_specimens(own) >= LEAST_SPECIMENS
        if training.is_new[place] and own.any():
            # The base's flags count only if they are well beyond those that it gives the references.
            method.most_lowered[place] = (base_margins[own].max() + span).clamp(min=0)
            method.most_raised[place], method.renames[place] = UNLIMITED, 1
        elif is_enough:
            # Of a subspecies that the base knows, the head corrects only what it is shown to do better.
            method.most_lowered[place] = base_margins[own].quantile(BULK).clamp(min=0)
            hybrids = ~training.pure & ((training.ancestry[:, place] > 0) | (head_names == place))
            method.most_raised[place] = UNLIMITED * (
                only_head_flags[hybrids].sum() > only_head_flags[own].sum()
            )
            method.renames[place] = float(
                (head_names[own] == place).sum() > (base_names[own] == place).sum() + 1
            )
