"""What `predict` and `species predict` share: naming the photos, and claiming the file to write."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photo_files import SUFFIXES, find_photos
from hybridwing_io.outputs import Output, PathLike, claim_file

Sources = PathLike | Sequence[PathLike]  # Photos, or folders to search.


def as_paths(photos: Sources) -> list[Path]:
    """One source or several, as a list."""
    return [Path(each) for each in ([photos] if isinstance(photos, str | os.PathLike) else photos)]


def name_photos(photos: Sources) -> dict[Path, str]:
    """Each photo's name below the folder that was given; its whole path where names would clash."""
    sources = as_paths(photos)
    found: dict[str, tuple[Path, str]] = {}
    for source in sources:
        for path in find_photos([source]):
            name = path.relative_to(source).as_posix() if source.is_dir() else path.name
            found.setdefault(os.path.abspath(path), (path, name))
    if not found:
        raise HybridwingError(f"no photos in {', '.join(map(str, sources))}")
    uses = Counter(name for _, name in found.values())
    return {
        path: printable(name if uses[name] == 1 else path.as_posix())
        for path, name in found.values()
    }


def printable(name: str) -> str:
    """Old archives hold names that are not UTF-8; their odd bytes are shown as escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def claim_listing(
    path: PathLike, kind: str, inputs: Iterable[Path], force: bool
) -> AbstractContextManager[Output]:
    """As `claim_file`. A photo's name is refused too: after `--out *.jpg`, the first photo is no input."""
    if Path(path).suffix.lower() in SUFFIXES:
        raise HybridwingError(f"{path} is a photo's name; name the file to write")
    return claim_file(Path(path), kind, inputs, force)
