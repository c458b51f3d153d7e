"""Setting the head's threshold, and how far it may overrule the base.

Both come from cross-validated outputs: what was made of each reference as if it were new.
"""

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.adapter import HeadOutputs
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.references import base_answers
from hybridwing_train.adapting.training import LEAST_SPECIMENS, Training

# References are few and hand-picked, so their own tail can't set a threshold. The head's outputs
# mean much the same in any zone: it starts from this one, which weighs as much as so many specimens.
USUAL_THRESHOLD, USUAL_THRESHOLD_WEIGHT = -0.35, 30
USUAL_SPAN = 0.6  # From the median pure photo up to the threshold.
BULK = 0.8  # Hidden hybrids may fill the references' top tenth, so they are measured below it.


def thresholds(training: Training, outputs: HeadOutputs, kept: np.ndarray) -> Tensor:
    """The head's, for upper sides and for undersides."""
    by_view = torch.full((2,), torch.inf)
    for view in outputs.ventral[kept & training.pure].unique().tolist():
        own = kept & training.has_peers & (outputs.ventral == view).numpy()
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

    # A flag is lifted by taking off its margin, and a little more for rounding.
    base_margins = base.evidence - base_threshold + 1e-3
    head_flags = (outputs.hybrid > method.thresholds[outputs.ventral.long()]).numpy()
    base_flags = (base.evidence > base_threshold).numpy()
    only_head, only_base = head_flags & ~base_flags, base_flags & ~head_flags
    base_names = method.widen(base.probabilities).argmax(dim=1).numpy()
    head_names = outputs.chances[:, 2].argmax(dim=1).numpy()
    down, up = method.limits
    for place in np.flatnonzero((training.ancestry[kept] == 1).any(axis=0)):
        own = kept & (training.ancestry[:, place] == 1)
        if training.is_new[place]:
            # The base's flags stand only beyond those that it gives the references: the further
            # beyond, the more of them it flags.
            beyond = span * base_flags[own].mean()
            down[place] = (base_margins[own].max() + beyond).clamp(min=0)
            up[place], method.renames[place] = torch.inf, 1
            continue
        # Of a subspecies that the base knows, the head overrules it only in those ways in which it
        # was right about the references more often than wrong. A few references get less trust.
        hybrids = ~training.pure & ((training.ancestry[:, place] > 0) | (head_names == place))
        trust = min(training.count_specimens(own) / LEAST_SPECIMENS, 1)
        if only_base[own].sum() >= only_base[hybrids].sum():
            down[place] = trust * base_margins[own].quantile(BULK).clamp(min=0)
        if trust == 1 and only_head[hybrids].sum() > only_head[own].sum():
            up[place] = torch.inf
        gained = (head_names[own] == place).sum() - (base_names[own] == place).sum()
        method.renames[place] = float(trust == 1 and gained > 1)
