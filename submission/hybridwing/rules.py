"""Score rules: from class logits to evidence that a photo shows a hybrid.

Evidence is the log-odds of a rule's textbook value, worked out in logs so that it never saturates.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_LIMIT = 200.0
_HALF_WAY = 6.0


@dataclass(frozen=True)
class Rule:
    name: str  # "probability_filter", "margin" or "hybrid_class"
    filter_threshold: float = 0.75
    hybrid_class: bool = False  # Whether the last logit is a class of hybrids.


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


def to_score(evidence: Tensor) -> Tensor:
    """Evidence -> 0..1. A sigmoid would crowd the ends, where rounding to four decimals makes ties."""
    return 0.5 + evidence / (2 * (evidence.abs() + _HALF_WAY))
