"""The photos as entrants' code meets them: under random names, and alike in all but their pixels."""

import functools
import io
import logging
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hybridwing.runtime.parallel import map_photos
from hybridwing_api.hosting.framing import common_size, framed
from hybridwing_api.hosting.stripping import (
    Encoding,
    decoded,
    encoding_of,
    stripped_jpeg,
    stripped_png,
)
from hybridwing_io.progress import progress

SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".jpg": {"format": "JPEG", "quality": 95, "subsampling": 0},
    ".png": {"format": "PNG", "compress_level": 1},
}
Files = list[Callable[[], bytes]]  # Each makes its content when the zip wants it.
TELLING_GAP = 0.2  # Between the two classes' shares of photos with margins.
log = logging.getLogger("hybridwing")


def _are_alike(encodings: list[Encoding]) -> bool:
    """Huffman tables may differ only where each was fitted to its own photo's pixels."""
    tables = {each.huffman for each in encodings}
    are_fitted = len(tables) == len(encodings) and not any(
        each.has_stock_tables for each in encodings
    )
    return len({each.settings for each in encodings}) == 1 and (len(tables) == 1 or are_fitted)


def _redrawn(paths: list[Path], hybrid: np.ndarray, suffix: str, scratch: Path) -> Files:
    size = common_size(list(map_photos(lambda path: decoded(path, 1)[1], paths)), hybrid)
    print(
        f"{len(paths)} photos differ in size or encoding, so all go in as {suffix}, {size[0]} x {size[1]}",
        file=sys.stderr,
    )
    has_margins = {}

    def encode(path: Path) -> bytes:
        photo, has_margins[path] = framed(path, size)
        photo.save(file := io.BytesIO(), **SAVE_OPTIONS[suffix])
        return file.getvalue()

    files = _of_one_length(encode, paths, scratch)
    _warn_of_margins(np.array([has_margins[path] for path in paths]), hybrid)
    return files


def _warn_of_margins(has_margins: np.ndarray, hybrid: np.ndarray) -> None:
    hybrids, others = has_margins[hybrid], has_margins[~hybrid]
    if len(hybrids) and len(others) and abs(hybrids.mean() - others.mean()) >= TELLING_GAP:
        log.warning(
            "Warning: %d of %d hybrids' photos and %d of %d others got margins, so an entry could tell "
            "them apart by that. Crop the photos to one shape, or photograph them alike.",
            hybrids.sum(), len(hybrids), others.sum(), len(others),
        )  # fmt: skip


def _of_one_length(encode: Callable[[Path], bytes], paths: list[Path], scratch: Path) -> Files:
    """A photo that was once compressed hard stays smaller, so zeros follow each picture's end.

    That hides the length from a listing of the files, but not from code that reads one.
    """
    copies = [scratch / secrets.token_hex(12) for _ in paths]
    contents = progress(map_photos(encode, paths), "Saving the photos alike", len(paths))
    length = max(copy.write_bytes(content) for copy, content in zip(copies, contents, strict=True))

    def padded(copy: Path) -> bytes:
        return copy.read_bytes().ljust(length, b"\0")

    return [functools.partial(padded, copy) for copy in copies]


def anonymise(
    paths: list[Path], hybrid: np.ndarray, scratch: Path
) -> dict[str, Callable[[], bytes]]:
    """Each photo's new name and content, in the given order. `scratch` must last until those are read."""
    encodings = list(map(encoding_of, paths))
    # Camera-sized PNGs are too slow to decode for the time limit, so a few don't decide for the rest.
    suffix = ".jpg" if 2 * sum(each.is_jpeg for each in encodings) > len(encodings) else ".png"
    files: Files
    if (are_alike := _are_alike(encodings)) and suffix == ".jpg":
        files = [functools.partial(stripped_jpeg, path) for path in paths]
    elif are_alike and encodings[0].fits_png:
        files = _of_one_length(stripped_png, paths, scratch)
    else:
        files = _redrawn(paths, hybrid, suffix, scratch)
    # Ingestion goes by name, so random names shuffle the photos too.
    return {secrets.token_hex(12) + suffix: file for file in files}
