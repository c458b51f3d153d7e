"""Score rules: from class logits to evidence that a photo shows a hybrid, and on to a score.

Evidence is the log-odds of a rule's textbook value, worked out in logs so that it never saturates.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from hybridwing.errors import HybridwingError
from hybridwing.plugins.registry import Registry
from hybridwing.saved.settings import Named
from hybridwing.scores.scale import ScoreScale as ScoreScale

RULES: Registry["Rule"] = Registry("rule")


@dataclass(frozen=True)
class Rule(Named):
    """A way to read evidence of a hybrid from logits."""

    registry = RULES
    needs_wings: ClassVar[bool] = False
    needs_hybrid_class: ClassVar[bool] = False
    limit: float = 200.0  # Keeps the evidence finite.

    def mixture_odds(self, ranked: Tensor) -> Tensor:
        """[..., subspecies] log-probabilities, likeliest first -> [...] log-odds."""
        raise HybridwingError(
            f"the rule {self.name!r} has no `mixture_odds`, so it needs a recipe that sees the wings apart"
        )

    def photo_evidence(self, logits: Tensor, hybrid_class: bool) -> Tensor:
        """[..., classes] -> [...]. With `hybrid_class`, the last class is that of hybrids."""
        logits = logits.double()
        pure = logits[..., :-1] if hybrid_class else logits
        odds = self.mixture_odds(pure.log_softmax(dim=-1).sort(dim=-1, descending=True).values)
        if hybrid_class:
            odds = odds.maximum(_hybrid_class_odds(logits))
        return odds.clamp(-self.limit, self.limit)

    def wing_evidence(self, fore: Tensor, hind: Tensor) -> Tensor:
        """A forewing's and a hindwing's logits [..., subspecies + 1] -> [...]"""
        fore, both = _combine(fore, hind)
        return self.photo_evidence(torch.cat([both[..., :-1], fore[..., -1:]], dim=-1), True)


def _hybrid_class_odds(logits: Tensor) -> Tensor:
    return logits[..., -1] - logits[..., :-1].logsumexp(dim=-1)


def _combine(fore: Tensor, hind: Tensor) -> tuple[Tensor, Tensor]:
    """The forewing's log-probabilities, alone and with the hindwing's."""
    fore, hind = torch.broadcast_tensors(fore.double().log_softmax(dim=-1), hind.double())
    # Many subspecies share one hindwing, so it only counts against those that it does not fit.
    return fore, fore + hind - hind.amax(dim=-1, keepdim=True)


@RULES.register("probability_filter")
@dataclass(frozen=True)
class ProbabilityFilter(Rule):
    """1 - p1 if p1 is above the threshold, else p1 + p2 (Ruan et al.)."""

    filter_threshold: float = 0.75

    def mixture_odds(self, ranked: Tensor) -> Tensor:
        first, second, others = ranked[..., 0], ranked[..., 1], ranked[..., 2:].logsumexp(dim=-1)
        return torch.where(
            first > math.log(self.filter_threshold),
            torch.logaddexp(second, others) - first,
            torch.logaddexp(first, second) - others,
        )


@RULES.register("margin")
@dataclass(frozen=True)
class Margin(Rule):
    """1 - (p1 - p2)."""

    def mixture_odds(self, ranked: Tensor) -> Tensor:
        first, second = ranked[..., 0], ranked[..., 1]
        not_first = ranked[..., 1:].logsumexp(dim=-1)
        return torch.logaddexp(not_first, second) - first - torch.log1p(-(second - first).exp())


@RULES.register("hybrid_class")
@dataclass(frozen=True)
class HybridClass(Rule):
    """The probability of the hybrid class."""

    needs_hybrid_class = True

    def photo_evidence(self, logits: Tensor, hybrid_class: bool) -> Tensor:
        return _hybrid_class_odds(logits.double()).clamp(-self.limit, self.limit)


@RULES.register("wing_pair")
@dataclass(frozen=True)
class WingPair(Rule):
    """No one subspecies explains both wings, or the forewing looks like a known cross."""

    needs_wings = True
    known_cross_lead: float = 2.0  # The steadier of the two signs, so it starts ahead.

    def wing_evidence(self, fore: Tensor, hind: Tensor) -> Tensor:
        fore, both = _combine(fore, hind)
        fit = both[..., :-1].amax(dim=-1)
        no_subspecies_fits = torch.log(-torch.expm1(fit)) - fit
        known_cross = _hybrid_class_odds(fore) + self.known_cross_lead
        return torch.logaddexp(no_subspecies_fits, known_cross).clamp(-self.limit, self.limit)
