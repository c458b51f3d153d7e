"""Writing that leaves the old file or the new one, never half of one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write, which becomes `target` on success. A folder's target must be new."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next attempt clears what a killed one left.
    draft = target.with_name(f".{target.name}.part")
    _remove(draft)
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        _remove(draft)


def write_text(target: Path, text: str) -> None:
    """Write a file whole, as UTF-8."""
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
