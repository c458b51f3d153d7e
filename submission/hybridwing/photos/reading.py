"""Reading photos as upright sRGB, alike in training and prediction."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from hybridwing.errors import PhotoError, require_type
from hybridwing.photos import tiffs
from hybridwing.photos.colour import to_eight_bits, to_plain_mode, to_srgb
from hybridwing.photos.colour_spaces import declared_profile
from hybridwing.photos.files import RAW_SUFFIXES
from hybridwing.photos.pages import find_page
from hybridwing.photos.pillow_setup import TOO_LARGE, our_limits, require_moderate_size
from hybridwing.status import StatusKind

PhotoSource = str | os.PathLike[str] | Image.Image
File = Path | io.BytesIO
_NO_MEMORY = StatusKind.OUT_OF_MEMORY, "close other programs, or use a smaller copy of the photo"
_DECODING_BYTES_PER_PIXEL = 8
_NEARLY_BLACK = 64
_EXIF_ORIENTATION = 0x0112
_SIDEWAYS = (5, 6, 7, 8)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow keeps the high byte of 16-bit colour. Told the other byte order, it keeps the low one.
_OTHER_BYTE_ORDER = {
    "16L": "16B",
    "16B": "16L",
    "16N": "16B" if sys.byteorder == "little" else "16L",
}


class _NotForPillow(Exception):
    """A TIFF that Pillow opens, but would not read rightly."""


class Photo:
    """A file or a PIL image, decoded no larger than is asked for. The source is never changed."""

    def __init__(self, source: PhotoSource) -> None:
        require_type("photo", source, str | os.PathLike | Image.Image, "a path or a PIL image")
        self._source = source
        self.path = None if isinstance(source, Image.Image) else Path(source)
        self.overview: Image.Image | None = None  # The first decode.
        self.size = 0, 0  # The source's own, upright, once it has been decoded.
        self.found_ahead: dict[object, Any] = {}  # By finder: see `SpecimenFinder.locate_ahead`.

    def has_more_than(self, decoded: Image.Image) -> bool:
        """Whether the source has more pixels than this decode of it."""
        return max(decoded.size) < max(self.size)

    def decode(self, min_side: int) -> Image.Image:
        """Upright sRGB pixels, with at least `min_side` a side if the source has them."""
        try:
            with our_limits():
                picture = self._decode(min_side)
        except PhotoError:
            raise
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise PhotoError(*TOO_LARGE) from None
        except MemoryError:
            raise PhotoError(*_NO_MEMORY) from None
        except UnidentifiedImageError:
            raise PhotoError(StatusKind.NOT_AN_IMAGE, self._unknown_format()) from None
        except Exception as error:  # Pillow's parsers raise many kinds.
            cause = getattr(error, "strerror", None) or str(error)
            raise PhotoError(StatusKind.UNREADABLE, cause) from error
        self.overview = self.overview or picture
        return picture

    def _unknown_format(self) -> str:
        if self.path and b"<html" in _start(self.path).lower():
            return "a web page saved under a photo's name"
        return "unknown or damaged format"

    def _decode(self, min_side: int) -> Image.Image:
        file = _undecoded(self._source) if isinstance(self._source, Image.Image) else self.path
        if file is None:
            assert isinstance(self._source, Image.Image)
            return self._from_image(self._source, min_side)
        if isinstance(file, Path):
            _require_readable(file)
        try:
            return self._from_file(file, min_side)
        except (UnidentifiedImageError, _NotForPillow):
            if not _start(file).startswith(tiffs.SIGNATURES):
                raise
        with _decoding():
            image = tiffs.read_tiff(file, refuse_several=bool(self.path))
        return self._from_image(image, min_side)

    def _from_image(self, image: Image.Image, min_side: int) -> Image.Image:
        require_moderate_size(*image.size)
        if tiffs.pillow_garbles(image):
            raise tiffs.unsupported("that Pillow has decoded wrongly")
        profile = declared_profile(image)
        with _decoding(image.size):
            image.load()
        return self._finish(image, image, profile, min_side, image.size)

    def _from_file(self, file: File, min_side: int) -> Image.Image:
        with _open_page(file, refuse_several=bool(self.path)) as image:
            require_moderate_size(*image.size)
            if tiffs.pillow_garbles(image):
                raise _NotForPillow
            full_size, profile = image.size, declared_profile(image)
            has_low_bytes = _has_low_bytes(image)
            if image.format != "HEIF":  # Its draft is its thumbnail, which may predate an edit.
                image.draft(None, (min_side, min_side))
            with _decoding(full_size), _or_by_tifffile(tiffs.is_unusual(image)):
                image.load()
            pixels = image
            # Scientific cameras put 10 to 14 bits into 16, and Pillow has kept only the high byte.
            if (has_low_bytes or tiffs.is_deep(image)) and _is_nearly_black(image):
                if not has_low_bytes:
                    raise _NotForPillow
                pixels = _with_low_bytes(image, file)
            return self._finish(image, pixels, profile, min_side, full_size)

    def _finish(
        self,
        image: Image.Image,
        pixels: Image.Image,
        profile: bytes | None,
        min_side: int,
        full_size: tuple[int, int],
    ) -> Image.Image:
        plain = to_plain_mode(pixels)
        # Powers of two, as in a JPEG's scaled decode, so that every format gives the same pixels.
        shrink = 2 ** max(0, (min(plain.size) // min_side).bit_length() - 1)
        rgb = to_srgb(plain.reduce(shrink) if shrink > 1 else plain, profile)
        orientation = _orientation(image)
        self.size = full_size[::-1] if orientation in _SIDEWAYS else full_size
        turn = _UPRIGHT.get(orientation)
        return rgb if turn is None else rgb.transpose(turn)


def read_photo(source: PhotoSource, min_side: int) -> Image.Image:
    """Decode a photo once. Raises PhotoError."""
    return Photo(source).decode(min_side)


def _undecoded(image: Image.Image) -> io.BytesIO | None:
    """The file behind an image that is only opened, so that a scaled decode need not touch it."""
    file = getattr(image, "fp", None)
    if (
        not (file and getattr(image, "tile", None))
        or image.tell()
        or getattr(file, "closed", False)
    ):
        return None
    position = file.tell()
    file.seek(0)
    content = io.BytesIO(file.read())
    file.seek(position)
    return content


def _require_readable(path: Path) -> None:
    if path.stat().st_size == 0:
        raise PhotoError(StatusKind.EMPTY_FILE)
    # Pillow would take the thumbnail of some for the photo.
    if path.suffix.lower() in RAW_SUFFIXES:
        raise PhotoError(StatusKind.UNREADABLE, "a camera RAW file; export it as JPEG or TIFF")


def _start(file: File) -> bytes:
    if isinstance(file, io.BytesIO):
        return bytes(file.getbuffer()[:1024])
    with file.open("rb") as opened:
        return opened.read(1024)


@contextlib.contextmanager
def _open_page(file: File, refuse_several: bool) -> Iterator[Image.Image]:
    with Image.open(file) as image:
        with _decoding(), _or_by_tifffile(image.format == "TIFF"):
            page = find_page(image, refuse_several=False)
            if page is not None and refuse_several:
                image.seek(page)
                if not tiffs.pillow_garbles(image):  # Or tifffile will read and compare them.
                    find_page(image, refuse_several=True)
        if page is None:
            yield image
            return
    with Image.open(file) as image:  # Afresh, since comparing pages has decoded some.
        image.seek(page)
        yield image


@contextlib.contextmanager
def _or_by_tifffile(applies: bool) -> Iterator[None]:
    """Pillow reports a layout that it does not know just as it reports damage."""
    try:
        yield
    except (OSError, ValueError, SyntaxError) as error:
        if applies and not isinstance(error, PhotoError):
            raise _NotForPillow from error
        raise


@contextlib.contextmanager
def _decoding(size: tuple[int, int] = (0, 0)) -> Iterator[None]:
    """Blame a decoder's failure on the file, unless it is the disk's or the memory's."""
    try:
        yield
    except (PhotoError, _NotForPillow, MemoryError, Image.DecompressionBombError):
        raise
    except Exception as error:  # Decoders raise many kinds.
        if getattr(error, "errno", None):
            raise
        # Most report a lack of memory as broken data. This raises MemoryError if there is one.
        np.empty((*size, _DECODING_BYTES_PER_PIXEL), np.uint8)
        raise PhotoError(StatusKind.DAMAGED, str(error)) from error


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _is_nearly_black(image: Image.Image) -> bool:
    """Or nearly transparent, all over."""
    highest = np.array(image.getextrema())[:, 1]
    is_clear = image.mode == "RGBA" and highest[3] < _NEARLY_BLACK
    return bool(is_clear or highest[:3].max() < _NEARLY_BLACK)


def _has_low_bytes(image: Image.Image) -> bool:
    """Whether `_with_low_bytes` can read it."""
    tiles = getattr(image, "tile", None)
    if not tiles or image.mode != "RGB" or tiffs.is_by_channel(image):
        return False
    mode, _, depth = _raw_mode(tiles[0][3]).partition(";")
    return mode in ("RGB", "RGBX") and depth in _OTHER_BYTE_ORDER


def _with_low_bytes(high: Image.Image, file: File) -> Image.Image:
    """16-bit colour at its real depth."""
    with Image.open(file) as low:
        low.seek(high.tell())
        for index, tile in enumerate(low.tile):
            mode = _raw_mode(tile[3])
            swapped = mode[:-3] + _OTHER_BYTE_ORDER[mode[-3:]]
            arguments = (swapped, *tile[3][1:]) if isinstance(tile[3], tuple) else swapped
            low.tile[index] = tile._replace(args=arguments)
        return to_eight_bits(np.asarray(high, np.uint16) << 8 | np.asarray(low))


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(_EXIF_ORIENTATION, 1))
    except Exception:  # Broken EXIF says nothing about the pixels.
        return 1


def thumbnail_jpeg(photo: Image.Image, side: int) -> bytes:
    """A small JPEG with no metadata."""
    small, content = photo.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.info.clear()
    small.save(content, "JPEG", quality=72, optimize=True)
    return content.getvalue()
