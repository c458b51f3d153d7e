"""Progress bars, which show on a terminal and stay out of logs."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    items: Iterable[Any] | None = None,
    desc: str | None = None,
    total: int | None = None,
    *,
    disable: bool = False,
    **options: Any,
) -> tqdm:
    """tqdm, with its own arguments."""
    return tqdm(items, desc, total, disable=disable or None, mininterval=1, **options)
