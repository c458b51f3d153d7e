"""How tables name photos: by name, path or address, and several to a cell."""

import os
import re
from urllib.parse import unquote

from hybridwing.photos.files import SUFFIXES
from hybridwing_io.tables import clean_label, same_text

_SUFFIX = "|".join(map(re.escape, sorted(SUFFIXES)))
_SUFFIXES = re.compile(rf"(?:{_SUFFIX})+$", re.IGNORECASE)
_PHOTO_NAME = re.compile(rf"(?:{_SUFFIX})(?:/content)?(?:$|[?#])", re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z][a-z+]+://", re.IGNORECASE)
_BETWEEN = re.compile(rf"({_SUFFIX})\s*[|;,\n]\s*|\s+\|\s+|[|;,\s]+(?=https?://)", re.IGNORECASE)


def printable(name: str) -> str:
    """Old archives hold names that are not UTF-8; their odd bytes are shown as escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def split_cell(cell: str) -> list[str]:
    """The photos that a cell names. A separator that no suffix comes before is part of a name."""
    marked = _BETWEEN.sub(lambda match: f"{match[1] or ''}\0", same_text(cell))
    is_bare = not (_SUFFIXES.search(cell) or _ADDRESS.match(cell))
    names = re.split("[\0|;\n]" if is_bare else "\0", marked)
    return [name.strip() for name in names if clean_label(name)]


def is_photo_name(cell: str) -> bool:
    """Whether a name, a path or an address ends in a photo's suffix."""
    return bool(_PHOTO_NAME.search(cell))


def is_address(name: str) -> bool:
    """Whether it is a URL."""
    return bool(_ADDRESS.match(name))


def path_parts(name: str) -> tuple[str, ...]:
    """The folders and file name of a path or an address."""
    if _ADDRESS.match(name):
        # Zenodo's addresses end in /content.
        name = unquote(re.sub(r"(/content)?([?#].*)?$", "", name))
    parts = (part.strip() for part in re.split(r"[\\/]", same_text(name)))
    return tuple(part for part in parts if part not in ("", ".", ".."))


def stem_of(name: str) -> str:
    """A file's name in lower case, without a photo's suffix."""
    stem, suffix = os.path.splitext(name.lower())
    return stem_of(stem) if suffix in SUFFIXES else stem + suffix
