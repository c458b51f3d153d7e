"""Telling a drawer from the other photos in which `predict` finds no good wings."""

import contextlib
import math

from hybridwing.detector import Trace, Verdict
from hybridwing.errors import PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing.status import StatusKind
from hybridwing_api.splitting.drawers import DRAWER

FEWEST_SPECIMENS = 3
GLANCE_PIXELS = 800_000
MISSHAPEN = 0.3  # A wing quality. Whole butterflies that pass for wings are far below it.
_REFUSALS = StatusKind.NO_WINGS, StatusKind.LONE_WING, StatusKind.SEVERAL_SPECIMENS


def noticing_drawers(trace: Trace) -> Trace:
    """The trace, with the status DRAWER if it is one's. A photo of good wings is not searched."""
    verdict = trace.verdict
    is_misshapen = verdict.wing_quality is not None and verdict.wing_quality < MISSHAPEN
    if verdict.path and (is_misshapen or verdict.status.kind in _REFUSALS):
        from hybridwing_api.splitting.finder import find_specimens  # Slow to import.

        with contextlib.suppress(PhotoError):
            picture = read_photo(verdict.path, math.isqrt(GLANCE_PIXELS))
            if len(find_specimens(picture, GLANCE_PIXELS)) >= FEWEST_SPECIMENS:
                return Trace(Verdict(verdict.path, DRAWER), trace.picture)
    return trace
