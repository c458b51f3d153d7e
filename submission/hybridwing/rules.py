"""Score rules: from class logits to evidence that a photo shows a hybrid.

Evidence is the log-odds of a rule's textbook value, worked out in logs so that it never saturates.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_LIMIT = 200.0
_HALF_WAY = 6.0
_KNOWN_CROSS_LEAD = 2.0  # The hybrid class is the steadier of the two signs, so it starts ahead.


@dataclass(frozen=True)
class Rule:
    name: str  # "wing_pair", "probability_filter", "margin" or "hybrid_class"
    filter_threshold: float = 0.75
    hybrid_class: bool = False  # Whether the last logit is a class of hybrids.
    quality_weight: float = 0.0  # How much poor wings count against being a hybrid.


def evidence(rule: Rule, logits: Tensor) -> Tensor:
    """[..., classes] -> [...]"""
    logs = logits.double().log_softmax(dim=-1)
    pure = logs[..., :-1] if rule.hybrid_class else logs
    hybrid = logs[..., -1] - pure.logsumexp(dim=-1)
    if rule.name == "hybrid_class":
        return hybrid.clamp(-_LIMIT, _LIMIT)

    ranked = pure.log_softmax(dim=-1).sort(dim=-1, descending=True).values
    first, second = ranked[..., 0], ranked[..., 1]
    others = ranked[..., 2:].logsumexp(dim=-1)
    not_first = torch.logaddexp(second, others)
    if rule.name == "probability_filter":  # 1 - p1 if p1 > t, else p1 + p2
        confident = first > math.log(rule.filter_threshold)
        odds = torch.where(confident, not_first - first, torch.logaddexp(first, second) - others)
    else:  # 1 - (p1 - p2)
        odds = torch.logaddexp(not_first, second) - first - torch.log1p(-(second - first).exp())
    return (odds.maximum(hybrid) if rule.hybrid_class else odds).clamp(-_LIMIT, _LIMIT)


def wing_evidence(rule: Rule, fore: Tensor, hind: Tensor) -> Tensor:
    """A forewing's and a hindwing's logits [..., classes] -> [...]"""
    fore, hind = torch.broadcast_tensors(fore.double().log_softmax(dim=-1), hind.double())
    # Many subspecies share one hindwing, so it only counts against those that it does not fit.
    both = fore + hind - hind.amax(dim=-1, keepdim=True)
    if rule.name != "wing_pair":
        return evidence(rule, torch.cat([both[..., :-1], fore[..., -1:]], dim=-1))
    fit = both[..., :-1].amax(dim=-1)
    no_subspecies_fits = torch.log(-torch.expm1(fit)) - fit
    known_cross = fore[..., -1] - fore[..., :-1].logsumexp(dim=-1)
    return torch.logaddexp(no_subspecies_fits, known_cross + _KNOWN_CROSS_LEAD).clamp(
        -_LIMIT, _LIMIT
    )


def to_score(evidence: Tensor) -> Tensor:
    """Evidence -> 0..1. A sigmoid would crowd the ends, where rounding to four decimals makes ties."""
    return 0.5 + evidence / (2 * (evidence.abs() + _HALF_WAY))
