"""Reading photos as upright sRGB, alike in training and prediction."""

import io
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from hybridwing.colour import to_eight_bits, to_plain_mode, to_srgb
from hybridwing.errors import PhotoError
from hybridwing.photo_files import RAW_SUFFIXES
from hybridwing.pillow_setup import our_limits
from hybridwing.status import StatusKind

PhotoSource = str | os.PathLike[str] | Image.Image
MAX_PIXELS = 250_000_000
_TOO_LARGE = StatusKind.TOO_LARGE, f"over {MAX_PIXELS // 10**6} megapixels"
_EXIF_ORIENTATION = 0x0112
_TIFF_SUBFILE_TYPE = 254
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


class Photo:
    """A file or a PIL image, decoded no larger than is asked for. The source is never changed."""

    def __init__(self, source: PhotoSource) -> None:
        self._source = source
        self.path = None if isinstance(source, Image.Image) else Path(source)
        self.overview: Image.Image | None = None  # The first decode.
        self.shrunk = True  # Whether the source has more pixels than the last decode.

    def decode(self, min_side: int) -> Image.Image:
        """Upright sRGB pixels, with at least `min_side` a side if the source has them."""
        try:
            with our_limits(MAX_PIXELS):
                picture = self._decode(min_side)
        except PhotoError:
            raise
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise PhotoError(*_TOO_LARGE) from None
        except UnidentifiedImageError:
            raise PhotoError(StatusKind.NOT_AN_IMAGE, self._unknown_format()) from None
        except Exception as error:  # Pillow's parsers raise many kinds.
            cause = getattr(error, "strerror", None) or str(error)
            raise PhotoError(StatusKind.UNREADABLE, cause) from error
        self.overview = self.overview or picture
        return picture

    def _unknown_format(self) -> str:
        if self.path:
            with self.path.open("rb") as file:
                if b"<html" in file.read(1024).lower():
                    return "a web page saved under a photo's name"
        return "unknown or damaged format"

    def _decode(self, min_side: int) -> Image.Image:
        file = _undecoded(self._source) if isinstance(self._source, Image.Image) else self.path
        if file is None:
            assert isinstance(self._source, Image.Image)
            _require_moderate_size(self._source)
            _load(self._source)
            return self._finish(self._source, self._source, min_side, self._source.size)
        if isinstance(file, Path):
            _require_readable(file)
        with Image.open(file) as image:
            _require_moderate_size(image)
            if self.path:
                _require_one_page(image)
            full_size, is_deep = image.size, _has_16_bit_colour(image)
            image.draft(None, (min_side, min_side))
            _load(image)
            pixels = _with_low_bytes(image, file) if is_deep else image
            return self._finish(image, pixels, min_side, full_size)

    def _finish(
        self, image: Image.Image, pixels: Image.Image, min_side: int, full_size: tuple[int, int]
    ) -> Image.Image:
        plain = to_plain_mode(pixels)
        # Powers of two, as in a JPEG's scaled decode, so that every format gives the same pixels.
        shrink = 2 ** max(0, (min(plain.size) // min_side).bit_length() - 1)
        rgb = to_srgb(plain.reduce(shrink), image.info.get("icc_profile"))
        self.shrunk = max(rgb.size) < max(full_size)
        turn = _UPRIGHT.get(_orientation(image))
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


def _require_moderate_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(*_TOO_LARGE)


def _require_one_page(image: Image.Image) -> None:
    """Smaller pages are previews, as are the further frames of a camera's JPEG or HEIC."""
    if image.format not in ("TIFF", "GIF", "PNG", "WEBP") or not getattr(
        image, "is_animated", False
    ):
        return
    first_area = image.width * image.height
    for page in range(1, getattr(image, "n_frames", 1)):
        image.seek(page)
        is_preview = getattr(image, "tag_v2", {}).get(_TIFF_SUBFILE_TYPE, 0) & 1
        if not is_preview and 3 * image.width * image.height > first_area:
            raise PhotoError(StatusKind.SEVERAL_PAGES, "save each page as a file of its own")
    image.seek(0)


def _load(image: Image.Image) -> None:
    try:
        image.load()
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise PhotoError(StatusKind.DAMAGED, str(error)) from error


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _has_16_bit_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", None)
    return bool(tiles and image.mode == "RGB" and _raw_mode(tiles[0][3])[-3:] in _OTHER_BYTE_ORDER)


def _with_low_bytes(high: Image.Image, file: Path | io.BytesIO) -> Image.Image:
    """16-bit colour at its real depth, if its high bytes alone would be nearly black."""
    if np.max(high.getextrema()) >= 64:
        return high
    with Image.open(file) as low:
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
