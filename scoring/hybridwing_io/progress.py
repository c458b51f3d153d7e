"""Progress bars, which show on a terminal and stay out of logs."""

from typing import Any

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # Its thread would keep photos from being shared among processes.


def progress(*arguments: Any, disable: bool = False, **options: Any) -> tqdm:
    """tqdm, with its own arguments."""
    return _Bar(*arguments, disable=disable or None, mininterval=1, **options)
