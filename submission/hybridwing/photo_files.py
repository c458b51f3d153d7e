"""Finding the photos below a folder."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hybridwing.errors import HybridwingError

RAW_SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc",
    ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2",
    ".srf", ".srw", ".x3f",
}  # fmt: skip
# Photos that we cannot decode are listed too, so that they get a status rather than silence.
SUFFIXES = RAW_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp",
    ".bmp", ".dib", ".gif", ".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".j2c", ".jpf",
    ".jpx", ".jxl", ".jxr", ".psd", ".psb", ".tga", ".pcx", ".ppm", ".pgm", ".pnm", ".qoi", ".exr",
}  # fmt: skip
# What macOS, Windows, Linux and the common NAS systems keep thumbnails and deleted files in.
_LITTER = {
    "__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "recycler", "recycled", "lost+found",
    "system volume information", "@eadir", "#recycle", "#snapshot", "@tmp", "@recycle",
    "@__thumb", "@recently-snapshot", "@transcode", "~snapshot", "network trash folder",
}  # fmt: skip


def is_litter(name: str) -> bool:
    """Whether a file or folder is the system's rather than the user's."""
    return name.startswith(".") or name.lower() in _LITTER


def _warn_unlisted(error: OSError) -> None:
    logging.getLogger("hybridwing").warning(
        "Skipped the folder %s: %s", error.filename, error.strerror
    )


def walk_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a fixed order. Linked folders are followed once."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_warn_unlisted, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not is_litter(name) and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        base = Path(parent)
        yield from (base / name for name in sorted(names) if not is_litter(name))


def find_photos(sources: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The named files, and the photos below the named folders, each once."""
    found: list[Path] = []
    for source in map(Path, sources):
        if source.is_dir():
            found += (path for path in walk_files(source) if path.suffix.lower() in SUFFIXES)
        elif not source.exists():
            raise HybridwingError(f"{source}: no such file or folder")
        elif not is_litter(source.name):
            found.append(source)
    return list({os.path.abspath(path): path for path in found}.values())
