"""Thresholds whose false-alarm rate holds for new photos, however few were held out."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hybridwing.errors import HybridwingError

FALSE_ALARM_RATE = 0.05


def photos_needed(false_alarm_rate: float) -> int:
    """The fewest held-out non-hybrids that can support a rate above 0."""
    return math.ceil(round(1 / false_alarm_rate, 9)) - 1


def conformal_threshold(pure_scores: Sequence[float], false_alarm_rate: float) -> float:
    """The score that a new non-hybrid passes with at most this chance; infinite if none is known.

    A new photo is as likely to take any rank among the held-out ones, so it counts as one of them.
    """
    if not 0 <= false_alarm_rate < 1:
        raise HybridwingError(
            f"the false-alarm rate is a share below 1, such as 0.05, not {false_alarm_rate}"
        )
    rank = max(math.ceil(round((len(pure_scores) + 1) * (1 - false_alarm_rate), 9)), 1)
    return float(sorted(pure_scores)[rank - 1]) if rank <= len(pure_scores) else math.inf


def model_threshold(
    calibration: Mapping[str, Any], false_alarm_rate: float = FALSE_ALARM_RATE
) -> float:
    """The score above which a saved model flags. The rate is a ceiling, and need not be used up.

    Photos below the model's `least_threshold` plainly look pure. Who allows more false alarms than
    the default wants more flags, so the threshold then falls as far as the ceiling's does.
    """
    allowed, by_default = (
        conformal_threshold(calibration["pure_scores"], rate)
        for rate in (false_alarm_rate, FALSE_ALARM_RATE)
    )
    fall = by_default - allowed if allowed < by_default else 0
    return max(allowed, calibration.get("least_threshold", 0) - fall)


def explain_no_threshold(held_out: int, false_alarm_rate: float) -> str:
    """One line for users whose model can't support the rate; empty if it can."""
    if false_alarm_rate == 0:
        return "Nothing is flagged: no number of photos can support a false-alarm rate of 0."
    if held_out >= photos_needed(false_alarm_rate):
        return ""
    return (
        f"Nothing is flagged: a false-alarm rate of {100 * false_alarm_rate:g}% needs "
        f"{photos_needed(false_alarm_rate)} held-out non-hybrids, and the model has {held_out}."
    )
