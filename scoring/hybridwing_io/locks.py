"""Locks that the system holds for the process, so that one that is killed leaves none behind."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def holding(lock_file: Path, *, wait: bool) -> Iterator[None]:
    """Raises filelock's Timeout if the lock is taken and `wait` is false."""
    mode = lock_file.parent.stat().st_mode & 0o666  # For all who may write in its folder.
    lock = FileLock(lock_file, mode=mode, fallback_to_soft=False)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(timeout=-1 if wait else 0))
        except Timeout:
            raise
        except OSError as error:  # Many network and cluster file systems have no locks.
            logging.getLogger("hybridwing").warning(
                "Cannot lock %s (%s); carrying on. Let no other command write there meanwhile.",
                lock_file,
                error.strerror or error,
            )
        yield
