"""Finding the photos below a folder."""

import contextlib
import logging
import os
import re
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
# Our commands leave a receipt of each file's kind in a hidden folder; see `hybridwing_io.outputs`.
_RECEIPTS, _RECEIPT = ".hybridwing", ".sha256"
_KINDS_OF_PHOTO = ("photo of ", "smaller copy of ")
# A run's model has no receipts, and a copy may lose them. Each of these files tells what lies beside it.
_PHOTO_NAME = f".*(?i:{'|'.join(map(re.escape, sorted(SUFFIXES)))})"
_WRITTEN_BESIDE = {
    "measure.html": rf"(masks|cutouts)[/\\]{_PHOTO_NAME}(\.(fore|hind)wing-(left|right)(-2)?)?\.png",
    "model.json": r"typical_wings\.png",
    "run.json": r"curves\.png",
}


def is_litter(name: str) -> bool:
    """Whether a file or folder is the system's rather than the user's."""
    return name.startswith(".") or name.lower() in _LITTER


def _warn_unlisted(error: OSError) -> None:
    logging.getLogger("hybridwing").warning(
        "Skipped the folder %s: %s", error.filename, error.strerror
    )


def _walk(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder's path, its files' names, and its folders of receipts. Links are followed once."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_warn_unlisted, followlinks=True):
        seen.add(os.path.realpath(parent))
        receipts = [os.path.join(parent, name) for name in folders if name.startswith(_RECEIPTS)]
        folders[:] = sorted(
            name
            for name in folders
            if not is_litter(name) and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        yield parent, sorted(name for name in names if not is_litter(name)), receipts


def _receipts_of_pngs(folders: list[str]) -> dict[str, str]:
    """Each one's path, by the name of the file that it is for. We draw in no other format."""
    found: dict[str, str] = {}
    for folder in folders:
        with contextlib.suppress(OSError):
            names = (name for name in os.listdir(folder) if name.endswith(f".png{_RECEIPT}"))
            found |= {name.removesuffix(_RECEIPT): os.path.join(folder, name) for name in names}
    return found


def _is_for_a_picture(receipt: str) -> bool:
    """Its checksum is not compared: a mask that was retouched is still no photo."""
    with contextlib.suppress(OSError), open(receipt, encoding="utf-8", errors="replace") as file:
        kind = file.readline().partition(" ")[2]
        return bool(kind) and not kind.startswith(_KINDS_OF_PHOTO)
    return False


def sort_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The user's files below a folder, and the pictures that hybridwing drew, each in a fixed order."""
    users: list[Path] = []
    ours: list[Path] = []
    landmarks: list[tuple[str, re.Pattern[str]]] = []
    for parent, names, hidden in _walk(folder):
        receipts = _receipts_of_pngs(hidden)
        base, start = Path(parent), os.path.join(parent, "")
        landmarks = [(place, pattern) for place, pattern in landmarks if start.startswith(place)]
        landmarks += [
            (start, re.compile(_WRITTEN_BESIDE[n])) for n in names if n in _WRITTEN_BESIDE
        ]
        for name in names:
            is_ours = any(
                pattern.fullmatch(start + name, len(place)) for place, pattern in landmarks
            ) or (name in receipts and _is_for_a_picture(receipts[name]))
            (ours if is_ours else users).append(base / name)
    return users, ours


def walk_files(folder: Path) -> list[Path]:
    """Every file below a folder, less the pictures that hybridwing drew, such as masks.

    A folder of nothing but those, such as `cutouts`, can only have been named for their sake.
    """
    users, ours = sort_files(folder)
    if not ours or any(path.suffix.lower() in SUFFIXES for path in users):
        return users
    if any(path.name in _WRITTEN_BESIDE for path in users):
        logging.getLogger("hybridwing").warning(
            "Skipped the pictures that hybridwing drew in %s. To read them, name them or their own folder.",
            folder,
        )
        return users
    return users + ours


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
