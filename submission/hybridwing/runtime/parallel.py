"""Working through many photos in bounded memory."""

import itertools
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from typing import Any, TypeVar

import torch

from hybridwing.errors import HybridwingError

Item = TypeVar("Item")
Result = TypeVar("Result")
PHOTOS_AT_ONCE = 16  # More gain nothing.
WORTH_FORKING = 64  # Photos.
_thread_count_lock = threading.Lock()
_inherited_work: Callable[[Any], Any]  # In a worker process.


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items; the last may be shorter."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def _thread_count() -> int:
    with _thread_count_lock:
        return torch.get_num_threads()


def _use_one_core() -> None:
    """Limit torch in this thread alone. It also takes the number as the default for new threads."""
    with _thread_count_lock:
        default = torch.get_num_threads()
        torch.set_num_threads(1)
        restore = threading.Thread(target=torch.set_num_threads, args=[default])
        restore.start()
        restore.join()


def _in_order(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Unlike `Executor.map`, it runs only a little ahead of its consumer."""
    pending: deque[Future[Result]] = deque()
    with pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    prepare_thread: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """`map` on threads."""
    threads = threads or _thread_count()
    return _in_order(ThreadPoolExecutor(threads, initializer=prepare_thread), work, items, threads)


def map_photos(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """One photo to a core, which beats sharing each small network call among the cores."""
    return ordered_map(work, items, prepare_thread=_use_one_core)


def keep_freed_memory() -> None:
    """Once glibc has seen so large a block freed, it keeps a batch's memory for the next batch.

    It would otherwise hand it back, and fault it in again.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8)


def _can_fork() -> bool:
    """A copy of this process would have none of its other threads, nor the use of its GPU."""
    is_alone = threading.active_count() == 1 and multiprocessing.parent_process() is None
    return sys.platform == "linux" and is_alone and not torch.cuda.is_available()


def _start_worker(work: Callable[[Any], Any]) -> None:
    """It leaves Ctrl-C to its parent. It ends with its parent, or it would keep that one's locks."""
    global _inherited_work
    _inherited_work, parent = work, multiprocessing.parent_process()
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def end_with_parent() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _do_inherited_work(item: object) -> Any:
    return _inherited_work(item)


def _map_in_processes(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    workers, forking = _thread_count(), multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, forking, _start_worker, (work,))
    try:
        yield from _in_order(pool, _do_inherited_work, items, workers)
    except BrokenExecutor:
        raise HybridwingError(
            "a process that was reading photos was stopped, perhaps for lack of memory; "
            "OMP_NUM_THREADS=1 has them read one at a time"
        ) from None


def map_batches(
    work: Callable[[list[Item]], Iterable[Result]], items: Sequence[Item], may_fork: bool = False
) -> Iterator[Result]:
    """`map_photos` with a few photos to each call, for a network that is quicker on a batch.

    On small photos, threads mostly wait for Python's lock, so processes are quicker. `may_fork`
    allows them, for `work` that changes nothing in memory and gives results that can be pickled.
    """
    keep_freed_memory()
    cores = _thread_count()
    # Each core gets as many batches, so that none is left idle at the end.
    turns = math.ceil(len(items) / (cores * PHOTOS_AT_ONCE))
    size = math.ceil(len(items) / (cores * turns)) if items else 1
    forks = may_fork and cores > 1 and len(items) >= WORTH_FORKING and _can_fork()
    share_out = _map_in_processes if forks else map_photos
    for results in share_out(lambda batch: list(work(batch)), batches(items, size)):
        yield from results
