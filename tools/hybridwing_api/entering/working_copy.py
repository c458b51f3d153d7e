"""A copy of an entry's folder, in which a trial run may write without harm to the user's files."""

import contextlib
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from hybridwing_api.entering.trial import libraries_within

# What passes these is linked, and watcher.py copies it only if Python is about to write to it.
LARGE_FILE, LARGE_FOLDER = 20 * 10**6, 1000  # Bytes; entries.
MOST_BYTES, MOST_ENTRIES = 300 * 10**6, 10_000
_MARKS_OF_TOOLS = {"pyvenv.cfg", "conda-meta", "HEAD"}  # Environments, and git's own folder.


def _is_worth_copying(folder: Path) -> bool:
    if folder.is_symlink() or not os.access(folder, os.R_OK | os.X_OK):
        return False
    names = os.listdir(folder)
    return len(names) <= LARGE_FOLDER and _MARKS_OF_TOOLS.isdisjoint(names)


def _mirror(folder: Path, copy: Path) -> None:
    """Nearest the top first, where logs and caches mostly lie."""
    pending, skipped = deque([folder]), libraries_within(folder)
    size = count = 0
    while pending:
        (copy / (parent := pending.popleft()).relative_to(folder)).mkdir()
        for path in sorted(set(parent.iterdir()) - skipped):
            count += 1
            place, has_room = copy / path.relative_to(folder), count < MOST_ENTRIES
            is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
            if has_room and os.path.isdir(path) and _is_worth_copying(path):
                pending.append(path)
            elif is_readable and (
                path.suffix == ".py"  # Code finds its folder from where it really lies.
                or (has_room and path.stat().st_size <= min(LARGE_FILE, MOST_BYTES - size))
            ):
                size += os.path.getsize(shutil.copy2(path, place))
            else:
                _link(path, place)


def _link(path: Path, place: Path) -> None:
    try:
        place.symlink_to(os.path.realpath(path), os.path.isdir(path))
    except OSError:  # Windows lets few users make links.
        (shutil.copytree if path.is_dir() else shutil.copy2)(path, place)


@contextlib.contextmanager
def working_copy(folder: Path) -> Iterator[Path]:
    """A temporary folder with the same content."""
    with tempfile.TemporaryDirectory(prefix="entry-") as scratch:
        copy = Path(scratch).resolve() / folder.name
        _mirror(folder, copy)
        yield copy
