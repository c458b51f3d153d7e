"""Pillow as we need it, without leaving its global limits changed for the rest of a program."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from PIL import Image, PngImagePlugin

from hybridwing.errors import PhotoError
from hybridwing.status import StatusKind

MAX_PIXELS = 250_000_000
TOO_LARGE = StatusKind.TOO_LARGE, f"over {MAX_PIXELS // 10**6} megapixels"
MAX_METADATA_BYTES = 64 * 2**20
_lock = threading.Lock()
_callers_limits: list[tuple[int | None, int]] = []  # One entry for each read in progress.


def require_moderate_size(width: int, height: int) -> None:
    """Refuse a photo before it is decoded."""
    if width * height > MAX_PIXELS:
        raise PhotoError(*TOO_LARGE)


@functools.cache
def _add_heif() -> None:
    with contextlib.suppress(ImportError):  # The platform lacks it, and sends only JPEGs.
        import pillow_heif

        pillow_heif.register_heif_opener()


@contextlib.contextmanager
def our_limits() -> Iterator[None]:
    """Raise Pillow's limits, which can't be set for one call, while any thread reads a photo."""
    with _lock:
        _add_heif()
        _callers_limits.append((Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK))
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = MAX_PIXELS, MAX_METADATA_BYTES
    try:
        yield
    finally:
        with _lock:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = _callers_limits.pop()
