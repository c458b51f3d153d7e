"""Setting the head's threshold, and how far it may overrule the base.

Both come from cross-validated outputs: what was made of each reference as if it were new.
"""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.adapter import HeadOutputs
from hybridwing.saved.atlas import Neighbours
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.references import base_answers
from hybridwing_train.adapting.training import Training

LEAST_SPECIMENS = 5  # Fewer don't show how far a subspecies ranges.
# References are few and hand-picked, so their own tail can't set a threshold. The head's outputs
# mean much the same in any zone: it starts from this one, which weighs as much as so many specimens.
USUAL_THRESHOLD, USUAL_THRESHOLD_WEIGHT = -0.35, 30
USUAL_SPAN = 0.6  # From the median pure photo up to the threshold.
BULK = 0.8  # Hidden hybrids may fill the references' top tenth, so they are measured below it.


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


def calibrate(
    training: Training, outputs: HeadOutputs, kept: np.ndarray, mimics: Neighbours
) -> None:
    """Fill in the adapter's numbers."""
    method, base = training.method, base_answers(training.references)
    base_threshold, span = base_scale(training.base)
    method.base_threshold.fill_(base_threshold)
    method.gain.fill_(span / USUAL_SPAN)
    method.thresholds.copy_(thresholds(training, outputs, kept))

    base_margins = base.evidence - base_threshold
    head_flags = outputs.hybrid > method.thresholds[outputs.ventral.long()]
    only_head_flags = (head_flags & (base_margins <= 0)).numpy()
    base_names = method.widen(base.probabilities).argmax(dim=1).numpy()
    head_names = outputs.chances[:, 2].argmax(dim=1).numpy()
    down, up = method.limits
    for place, is_new in enumerate(training.is_new):
        own = kept & (training.ancestry[:, place] == 1)
        if is_new and own.any():
            # The base's flags stand only beyond those that it gives the references; and, unless it
            # knows their pattern by another name, only far beyond.
            beyond = 0 if training.classes[place] in mimics else span
            down[place] = (base_margins[own].max() + beyond).clamp(min=0)
            up[place], method.renames[place] = torch.inf, 1
        elif training.count_specimens(own) >= LEAST_SPECIMENS:
            # Of a subspecies that the base knows, the head corrects only what the base is shown to get wrong.
            down[place] = base_margins[own].quantile(BULK).clamp(min=0)
            hybrids = ~training.pure & ((training.ancestry[:, place] > 0) | (head_names == place))
            if only_head_flags[hybrids].sum() > only_head_flags[own].sum():
                up[place] = torch.inf
            gained = (head_names[own] == place).sum() - (base_names[own] == place).sum()
            method.renames[place] = float(gained > 1)
