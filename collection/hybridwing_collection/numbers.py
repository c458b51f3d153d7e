"""Finding the photos that are named after their specimens, as 18866_CAM000101_d.JPG is."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path

from hybridwing.photos.files import SUFFIXES
from hybridwing_collection.identities import CAMERA_NAME
from hybridwing_collection.matching import loosest_name
from hybridwing_collection.paths import printable, stem_of
from hybridwing_collection.rows import Sheet
from hybridwing_collection.views import read_view
from hybridwing_io.tables import TableError, same_text

Words = tuple[str, ...]
_WORD = re.compile(r"\d+|[^\W\d_]+")
LEAST_DIGITS = 5  # A shorter bare number turns up in any name: as a year, a drawer or a shot.


class _Fit(IntEnum):
    """How a photo's path holds a number, from the closest."""

    WHOLE = 0  # CAM12_d2
    ENDED = 1  # 18866_CAM12_d
    CONTINUED = 2  # CAM12-2, which may be another shot or another butterfly.
    FOLDER = 3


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


def _numbers_in(name: str, numbers: Container[Words], longest: int) -> Iterator[tuple[Words, _Fit]]:
    words, end, name = _words(name), 0, same_text(name).lower()
    spans = [found.span() for found in _WORD.finditer(name)]
    for first, (start, _) in enumerate(spans):
        # The d2 of CAM102d2 is no number of its own, but the digits of NHMUK010427965 may be.
        if words[first].isdigit() or not name[start - 1 : start].isdigit():
            for last in range(min(first + longest, len(words)), max(first, end), -1):
                number, before_view = words[first:last], read_view("".join(words[last : last + 1]))
                is_plain = first == 0 and before_view
                is_part = re.match(r"\.\d", name[spans[last - 1][1] :])  # 2019.1.2 is not 2019.1.
                if number in numbers and (is_plain or _is_telling(number)) and not is_part:
                    end, is_ended = last, before_view or last == len(words)
                    fit = _Fit.ENDED if is_ended else _Fit.CONTINUED
                    yield number, _Fit.WHOLE if is_plain else fit
                    break


def find_by_number(
    numbers: Iterable[str], photos: Iterable[Path], named: Mapping[str, list[Path]]
) -> dict[str, list[Path]]:
    """The photos of each number: those whose name, or else whose folder's, holds it and no other.

    Only its closest fits count, and the photos that are already `named` fit as closely as any can.
    """
    spellings: dict[Words, list[str]] = defaultdict(list)
    for number in dict.fromkeys(numbers):
        spellings[_words(number)].append(number)
    longest = max(map(len, spellings), default=0)
    fits: dict[str, dict[_Fit, list[Path]]] = defaultdict(lambda: defaultdict(list))

    def place(photo: Path, name: str, loosened: _Fit = _Fit.WHOLE) -> bool:
        held = dict(_numbers_in(name, spellings, longest))
        candidates = [(number, fit) for words, fit in held.items() for number in spellings[words]]
        if len(candidates) == 1:
            [(number, fit)] = candidates
            fits[number][max(fit, loosened)].append(photo)
        return bool(held)

    # A folder in which a photo goes by its own name is a box, whatever it is called.
    boxes, nameless = {photo.parent for own in named.values() for photo in own}, []
    for photo in (each for each in photos if longest and each.suffix.lower() in SUFFIXES):
        stem = stem_of(printable(photo.name))
        if not CAMERA_NAME.fullmatch(stem) and place(photo, stem):
            boxes.add(photo.parent)
        else:
            nameless.append(photo)
    for photo in nameless:
        if photo.parent not in boxes:
            place(photo, printable(photo.parent.name), _Fit.FOLDER)
    return {
        number: own[_Fit.WHOLE if number in named else min(own)] for number, own in fits.items()
    }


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
