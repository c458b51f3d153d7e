"""Progress bars, which show on a terminal and stay out of logs."""

from typing import Any

from tqdm import tqdm


def progress(*arguments: Any, disable: bool = False, **options: Any) -> tqdm:
    """tqdm, with its own arguments."""
    return tqdm(*arguments, disable=disable or None, mininterval=1, **options)
