"""Finding the photos that a table names."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hybridwing.errors import HybridwingError
from hybridwing.photo_files import walk_files
from hybridwing_io.tables import same_text


def locate(filenames: Sequence[str], folder: Path) -> list[Path | None]:
    """Where each named photo is, at any depth below the folder; None if it is missing."""
    if not folder.is_dir():
        raise HybridwingError(f"{folder}: no such folder")
    by_name = defaultdict(list)
    for path in walk_files(folder):
        by_name[same_text(path.name).lower()].append(path)

    located, listed = [], {folder / name for name in filenames}
    for filename in filenames:
        parts = PurePosixPath(filename.replace("\\", "/")).parts
        ending = "/" + "/".join(parts)
        endings = {
            path: "/" + same_text(path.as_posix())
            for path in by_name.get(ending.rpartition("/")[2].lower(), ())
        }
        matches = [path for path, full in endings.items() if full.endswith(ending)]
        matches = matches or [
            path for path, full in endings.items() if full.lower().endswith(ending.lower())
        ]
        if len(matches) > 1:  # A path that the table also gives in full belongs to that row.
            matches = [path for path in matches if path == folder / filename or path not in listed]
        if len(matches) > 1:
            raise HybridwingError(f"{filename} is in two places: {matches[0]} and {matches[1]}")
        located.append(matches[0] if matches else None)
    return located
