"""Telling the photo that a decision was made on from its namesakes."""

import contextlib
import functools
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hybridwing_collection.matching import loosest_name
from hybridwing_collection.paths import path_parts, printable
from hybridwing_collection.rows import Row

# Such a name comes again in every box. Any other stays its photo's, even after that is retouched.
CAMERA_NAME = re.compile(r"_?(img|mg|dsc[a-z]?|p|pict?|image|photo)?[ _-]?\d*")


def photo_identity(path: Path, is_readable: bool = True) -> str:
    """What a decision is stored under: it follows a photo to another folder, and fits no other."""
    digest = hashlib.sha256(os.fsencode(path.name if is_readable else path.absolute()))
    if is_readable:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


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
            found[photo_identity(photo, is_readable=False)].append(photo)
            with contextlib.suppress(OSError):
                found[photo_identity(photo)].append(photo)
        return found

    def settle(self, row: Row, filename: str) -> str:
        """The name to match for one of a row's photos; empty if only others of that name are here."""
        identities, parts = re.findall(r"p([0-9a-f]{24})", row.photo_id), path_parts(filename)
        if not (identities and parts):
            return filename
        name = loosest_name(parts[-1])
        namesakes = self._namesakes.get(name, [])
        is_at_risk = any(row.decision) and bool(CAMERA_NAME.fullmatch(name))
        if not namesakes or not (is_at_risk or namesakes[0].parent != namesakes[-1].parent):
            return filename
        folders = {
            photo.parent for each in identities for photo in self._identified(name).get(each, ())
        }
        if len(folders) == 1:
            return printable(os.path.join(os.path.abspath(folders.pop()), parts[-1]))
        return "" if is_at_risk and not folders else filename
