"""A colour and a marker for each name, which its count and its place in the table don't change."""

import zlib
from collections.abc import Sequence

COLOURS, STYLES = 8, 56  # As in svg.js, where a number picks one of 8 colours and of 7 shapes.


def style_numbers(names: Sequence[str]) -> dict[str, int]:
    """Each has its own by a checksum, and gives way only to an earlier name with the same colour."""
    numbers: dict[str, int] = {}
    for name in names:
        # Once the colours have run out, the shapes tell the names apart.
        among = COLOURS if len(numbers) < COLOURS else STYLES
        taken, own = {number % among for number in numbers.values()}, zlib.crc32(name.encode())
        free = (own + step for step in range(STYLES) if (own + step) % among not in taken)
        numbers[name] = next(free, own) % STYLES
    return numbers
