"""Telling a drawer from the other photos that `predict` can't judge."""

import contextlib
import math
from dataclasses import replace

from hybridwing.detector import Trace
from hybridwing.errors import PhotoError
from hybridwing.photos import read_photo
from hybridwing.status import Status, StatusKind

DRAWER = Status(
    StatusKind.SEVERAL_SPECIMENS, "a drawer or tray; cut it into specimens with `hybridwing split`"
)
FEWEST_SPECIMENS = 3
GLANCE_PIXELS = 800_000
_REFUSALS = StatusKind.NO_WINGS, StatusKind.LONE_WING, StatusKind.SEVERAL_SPECIMENS


def noticing_drawers(trace: Trace) -> Trace:
    """The trace, with the status DRAWER if it is one's. Only a refused photo is searched."""
    verdict = trace.verdict
    if verdict.path and verdict.status.kind in _REFUSALS:
        from hybridwing_api.splitting.finder import find_specimens  # Slow to import.

        with contextlib.suppress(PhotoError):
            picture = read_photo(verdict.path, math.isqrt(GLANCE_PIXELS))
            if len(find_specimens(picture, GLANCE_PIXELS)) >= FEWEST_SPECIMENS:
                return replace(trace, verdict=replace(verdict, status=DRAWER))
    return trace
