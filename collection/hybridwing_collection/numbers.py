"""Finding the photos that are named after their specimens, as 18866_CAM000101_d.JPG is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hybridwing.photo_files import SUFFIXES
from hybridwing_collection.identities import CAMERA_NAME
from hybridwing_collection.matching import loosest_name
from hybridwing_collection.paths import printable, stem_of
from hybridwing_collection.rows import Sheet
from hybridwing_collection.views import read_view
from hybridwing_io.tables import TableError, same_text

Words = tuple[str, ...]
_WORD = re.compile(r"\d+|[^\W\d_]+")
LEAST_DIGITS = 5  # A shorter bare number turns up in any name: as a year, a drawer or a shot.


def _words(text: str) -> Words:
    """Runs of letters and of digits. A spreadsheet drops the zeros that those begin with."""
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(same_text(text).lower()))


def holds_number(name: str, number: str) -> bool:
    """Whether a photo's name or path has all of the number in it."""
    return f" {' '.join(_words(number))} " in f" {' '.join(_words(name))} "


def _is_telling(number: Words) -> bool:
    """Whether it would not be part of a name by chance."""
    digits = "".join(word for word in number if word.isdigit())
    return len(digits) >= LEAST_DIGITS or 0 < len(digits) < len("".join(number))


def _numbers_in(name: str, numbers: dict[Words, list[str]], longest: int) -> Iterator[Words]:
    words, end = _words(name), 0
    starts = [found.start() for found in _WORD.finditer(same_text(name).lower())]
    for first, start in enumerate(starts):
        # The d2 of CAM102d2 is no number of its own, but the digits of NHMUK010427965 may be.
        if words[first].isdigit() or not name[start - 1 : start].isdigit():
            for last in range(min(first + longest, len(words)), max(first, end), -1):
                number = words[first:last]
                before_view = first == 0 and read_view("".join(words[last : last + 1]))
                if number in numbers and (_is_telling(number) or before_view):
                    end = last
                    yield number
                    break


def find_by_number(numbers: Iterable[str], photos: Iterable[Path]) -> dict[str, list[Path]]:
    """The photos of each number: those whose name, or else whose folder's, holds it and no other."""
    spellings: dict[Words, list[str]] = defaultdict(list)
    for number in dict.fromkeys(numbers):
        spellings[_words(number)].append(number)
    longest, found = max(map(len, spellings), default=0), defaultdict(list)
    for photo in photos if longest else ():
        stem = stem_of(printable(photo.name))
        names = ["" if CAMERA_NAME.fullmatch(stem) else stem, printable(photo.parent.name)]
        held = next(
            filter(None, (set(_numbers_in(name, spellings, longest)) for name in names)), ()
        )
        candidates = [number for words in held for number in spellings[words]]
        if len(candidates) == 1 and photo.suffix.lower() in SUFFIXES:
            found[candidates[0]].append(photo)
    return found


def require_no_rival(sheet: Sheet, photos: Sequence[Path]) -> None:
    """Refuse to find photos by their specimens' numbers if another column fits their names as well.

    Programs that crop a drawer number the crops by themselves.
    """
    names = {loosest_name(printable(photo.name)) for photo in photos}

    def fitting(place: int) -> set[tuple[int, str]]:
        firsts = {loosest_name(row.cells[place].strip()): row.number for row in sheet.rows[::-1]}
        return {(number, name) for name, number in firsts.items() if name and name in names}

    own = fitting(sheet.filename_column)
    for place in sheet.unread if own else ():
        if len(other := fitting(place)) >= len(own) and not own <= other:
            raise TableError(
                f"{sheet.source}: both {sheet.header[sheet.filename_column]} and {sheet.header[place]} "
                "fit the photos' names; say which is meant, with --column filename=HEADER"
            )
