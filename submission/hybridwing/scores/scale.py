"""From evidence to a score, and from photos' scores to their specimen's. It needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

Number = TypeVar("Number", "Tensor", float)


@dataclass(frozen=True)
class ScoreScale:
    """Evidence -> 0..1. A sigmoid would crowd the ends, where rounding to four decimals makes ties."""

    half_way: float = 6.0  # The evidence that scores 0.75.

    def score(self, evidence: Number) -> Number:
        """Of a tensor or a float."""
        return 0.5 + evidence / (2 * (abs(evidence) + self.half_way))

    def evidence(self, score: float) -> float:
        """The reverse of `score`."""
        return self.half_way * (2 * score - 1) / (1 - abs(2 * score - 1))


class ScoredPhoto(NamedTuple):
    """One photo of a specimen."""

    score: float
    counts: bool  # Whether it may be flagged.
    is_unfamiliar: bool


def deciding_scores(photos: Sequence[ScoredPhoto]) -> list[float]:
    """Those of the photos that count; failing those, of the unfamiliar ones."""
    counted = [photo.score for photo in photos if photo.counts]
    return counted or [photo.score for photo in photos if photo.is_unfamiliar]


def specimen_score(photos: Sequence[ScoredPhoto]) -> float | None:
    """The score of the deciding photos' mean evidence; None if there are none."""
    scores = deciding_scores(photos)
    if len(scores) < 2:
        return next(iter(scores), None)
    scale = ScoreScale()  # `half_way` cancels, so this serves every model.
    return scale.score(fmean(map(scale.evidence, scores)))
