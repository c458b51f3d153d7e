"""Telling the photo that a decision was made on from its namesakes."""

import contextlib
import functools
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hybridwing.photos.files import SUFFIXES, is_litter
from hybridwing_collection.matching import loosest_name
from hybridwing_collection.paths import path_parts, printable
from hybridwing_collection.rows import Row
from hybridwing_io.files import checksum

# Such a name comes again in every box. Any other stays its photo's, even after that is retouched.
CAMERA_NAME = re.compile(r"_?(img|mg|dsc[a-z]?|p|pict?|image|photo)?[ _-]?\d*")
DIGITS = 24


def _hashed(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:DIGITS]


def identities_in(photo_id: str) -> list[str]:
    """Those that a cell of decisions.csv holds."""
    return re.findall(r"p([0-9a-f]{24})", photo_id)


def is_camera_name(filename: str) -> bool:
    """Whether another photo may well come to have it."""
    return bool(CAMERA_NAME.fullmatch(loosest_name(path_parts(filename)[-1])))


def identity_under(path: Path, name: str) -> str:
    """From a name and the file's bytes; empty if it has none, or none that can be read."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size:
            return checksum(path, os.fsencode(name))[:DIGITS]
    return ""


@functools.lru_cache(maxsize=64)
def _first_photo(folder: Path, _changed: int) -> str:
    """Its identity. The time of the folder's last change keeps the cache fresh."""
    files = (path for path in sorted(folder.iterdir()) if not is_litter(path.name))
    photos = (path for path in files if path.suffix.lower() in SUFFIXES)
    return next(filter(None, (identity_under(path, path.name) for path in photos)), "")


def photo_identity(path: Path) -> str:
    """What a decision is stored under: it follows a photo to another folder, and fits no other.

    An empty file is like any other, so its folder stands in for its content. A folder is known by
    its first photo, as it may be renamed; and by its name only if it has none.
    """
    if identity := identity_under(path, path.name):
        return identity
    folder, neighbour = Path(os.path.abspath(path)).parent, ""
    with contextlib.suppress(OSError):
        neighbour = _first_photo(folder, folder.stat().st_mtime_ns)
    return _hashed(f"{neighbour or folder.name}/{path.name}")


def twin_identity(identity: str, filename: str) -> str:
    """For unreadable files that are alike all the same. `filename` is the path below their folder."""
    return _hashed(f"{identity}/{filename}")


def former_identity(path: Path) -> str:
    """The releases up to 0.3.0 knew an unreadable photo by its whole path."""
    return _hashed(path.absolute())


def _possible_identities(photo: Path) -> Iterator[str]:
    """All that a report may have given it, whichever folder above it was screened."""
    identity, parts = photo_identity(photo), photo.absolute().parts
    yield from (identity, former_identity(photo))
    for start in range(len(parts)):
        yield twin_identity(identity, printable(Path(*parts[start:]).as_posix()))


class Identities:
    """Reads a photo only if a row's `photo_id` is needed to settle which one it means."""

    def __init__(self, photos: Sequence[Path]) -> None:
        self._photos = photos
        self._identified = functools.cache(self._identify)

    @functools.cached_property
    def _namesakes(self) -> dict[str, list[Path]]:
        namesakes = defaultdict(list)
        for photo in self._photos:
            namesakes[loosest_name(printable(photo.name))].append(photo)
        return namesakes

    def _identify(self, name: str) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for photo in self._namesakes[name]:
            for identity in _possible_identities(photo):
                found[identity].append(photo)
        return found

    def settle(self, row: Row, filename: str) -> str:
        """The name to match for one of a row's photos; empty if only others of that name are here."""
        identities, parts = identities_in(row.photo_id), path_parts(filename)
        if not (identities and parts):
            return filename
        name = loosest_name(parts[-1])
        namesakes = self._namesakes.get(name, [])
        is_at_risk = any(row.decision) and is_camera_name(filename)
        if not namesakes or not (is_at_risk or namesakes[0].parent != namesakes[-1].parent):
            return filename
        folders = {
            photo.parent for each in identities for photo in self._identified(name).get(each, ())
        }
        if len(folders) == 1:
            return printable(os.path.join(os.path.abspath(folders.pop()), parts[-1]))
        return "" if is_at_risk and not folders else filename
