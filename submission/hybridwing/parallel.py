"""Working through many photos in bounded memory."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
PHOTOS_AT_ONCE = 8  # More gain nothing.
_thread_count_lock = threading.Lock()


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


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    prepare_thread: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """`map` on threads. Unlike `Executor.map`, it runs only a little ahead of its consumer."""
    threads = threads or _thread_count()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, initializer=prepare_thread) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_photos(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """One photo to a core, which beats sharing each small network call among the cores."""
    return ordered_map(work, items, prepare_thread=_use_one_core)


def keep_freed_memory() -> None:
    """Once glibc has seen so large a block freed, it keeps a batch's memory for the next batch.

    It would otherwise hand it back, and fault it in again.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8)


def map_batches(
    work: Callable[[list[Item]], Iterable[Result]], items: Sequence[Item]
) -> Iterator[Result]:
    """`map_photos` with a few photos to each call, for a network that is quicker on a batch."""
    keep_freed_memory()
    size = max(1, min(PHOTOS_AT_ONCE, len(items) // _thread_count()))
    for results in map_photos(lambda batch: list(work(batch)), batches(items, size)):
        yield from results
