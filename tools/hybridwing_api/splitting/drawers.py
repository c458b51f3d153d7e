"""Drawers among the photos of a collection: those still to be cut, and those that have been."""

import contextlib
import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hybridwing.status import Status, StatusKind
from hybridwing_collection.origins import find_crops
from hybridwing_io.files import checksum, file_identity
from hybridwing_io.tables import count_each, same_text

DRAWER = Status(
    StatusKind.SEVERAL_SPECIMENS, "a drawer or tray; cut it into specimens with `hybridwing split`"
)


@functools.cache
def _checksum(path: Path, _identity: str) -> str:
    return checksum(path)


def source_checksum(path: Path) -> str:
    """What tells a drawer's photo under any name; empty if it can't be read."""
    with contextlib.suppress(OSError):
        return f"sha256:{_checksum(path, file_identity(path))[:16]}"
    return ""


def without_cut_drawers(named: dict[Path, str]) -> tuple[dict[Path, str], dict[Path, str]]:
    """Named photos, less the drawers whose crops are among them; and those drawers."""
    crops = find_crops(named).values()
    names = {same_text(Path(source).name) for source in {crop.origin.source for crop in crops}}
    marks = {crop.source_checksum for crop in crops}
    drawers = {
        path: name
        for path, name in named.items()
        if same_text(path.name) in names and source_checksum(path) in marks
    }
    return {path: name for path, name in named.items() if path not in drawers}, drawers


def drawer_notes(rows: Iterable[Mapping[str, Any]], cut: Mapping[Path, str]) -> list[str]:
    """Notes that name the drawers among these results, and those that had been `cut` already."""
    return count_each(
        {
            "Drawers or trays, to cut up first with `hybridwing split`": [
                row["filename"] for row in rows if row["status"] == DRAWER
            ],
            "Drawers passed over, as their crops are among the photos": list(cut.values()),
        }
    )
