"""Seeing the files that compiled code or another process opens, which Python's audit hooks miss."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path


@contextlib.contextmanager
def watching(files: Iterable[Path]) -> Iterator[set[Path]]:
    """A set that afterwards holds those of these files that were opened.

    Only Linux tells, and within limits on how much is watched, so the set may lack some.
    """
    opened: set[Path] = set()
    wanted, folders = set(files), {}
    with contextlib.ExitStack() as stack:
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            with contextlib.suppress(OSError):
                watch = stack.enter_context(INotify())
                # Nearest the top first, should the system's limit be reached.
                for folder in sorted(
                    {path.parent for path in wanted}, key=lambda each: len(each.parts)
                ):
                    folders[watch.add_watch(folder, flags.OPEN)] = folder
        yield opened
        for event in watch.read(timeout=0) if folders else ():
            if event.wd in folders and (path := folders[event.wd] / event.name) in wanted:
                opened.add(path)
