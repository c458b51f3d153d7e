"""Telling a drawer from the other photos in which `predict` finds no good wings."""

import contextlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

from hybridwing.detector import Trace, Verdict
from hybridwing.errors import PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing.status import Status, StatusKind
from hybridwing_io.tables import count_each

DRAWER = Status(
    StatusKind.SEVERAL_SPECIMENS, "a drawer or tray; cut it into specimens with `hybridwing split`"
)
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


def drawer_notes(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """A note that names the drawers among these results, if there are any."""
    drawers = [row["filename"] for row in rows if row["status"] == DRAWER]
    return count_each({"Drawers or trays, to cut up first with `hybridwing split`": drawers})
