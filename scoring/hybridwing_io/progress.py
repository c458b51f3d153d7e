"""Progress bars, which show on a terminal and stay out of logs."""

from collections.abc import Callable
from typing import Any

from tqdm import tqdm

# Any of these takes the terminal's place, and is given a bar's `format_dict` whenever it moves.
listeners: list[Callable[[dict[str, Any]], None]] = []


class _Bar(tqdm):
    monitor_interval = 0  # Its thread would keep photos from being shared among processes.

    def display(self, *arguments: Any, **options: Any) -> bool | None:
        for listener in listeners:
            listener(self.format_dict)
        return not listeners and super().display(*arguments, **options)


def progress(*arguments: Any, disable: bool = False, **options: Any) -> tqdm:
    """tqdm, with its own arguments."""
    if_no_terminal = False if listeners else None
    return _Bar(*arguments, disable=disable or if_no_terminal, mininterval=1, **options)
