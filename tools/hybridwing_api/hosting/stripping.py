"""Photos with their pixels, orientation and colour, and nothing else.

Each file is built anew from the parts that are known to hold those, so that a kind of metadata that
we have never heard of is left behind too.
"""

import contextlib
import io
import re
import struct
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photos import tiffs
from hybridwing.photos.colour_spaces import declared_profile, says_adobe_rgb
from hybridwing.photos.pages import find_page
from hybridwing.photos.reading import Photo
from hybridwing_api.hosting.profiles import stripped_profile

_JPEG_FORMATS = ("JPEG", "MPO")
_TAG, _IFD = ExifTags.Base, ExifTags.IFD
_UNCALIBRATED = 0xFFFF  # EXIF's colour space for any but sRGB.

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Restart markers belong to the pixels.
_JFIF, _EXIF, _ICC, _ADOBE, _SCAN, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xDA, 0xD9
_CODING = {*range(0xC0, 0xD0), *range(_SCAN, 0xE0)}  # Frames, scans and their tables.
_HUFFMAN = 0xC4
_STOCK_TABLE = bytes([0, 1, 5, 1, 1, 1, 1, 1, 1, *[0] * 7, *range(12)])  # For brightness.
_ICC_PIECE = 65519

_PNG_MODES = ("1", "L", "LA", "RGB", "RGBA", "I;16", "I;16B")


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Ingestion skips what Pillow can't open, and scoring would then fail every submission."""
    try:
        with Image.open(path, formats=["JPEG", "PNG", "TIFF", "WEBP", "BMP"]) as image:
            if (page := find_page(image, refuse_several=False)) is not None:
                image.seek(page)  # The first may be a thumbnail.
            yield image
    except PhotoError as error:
        raise HybridwingError(f"{path}: {error}") from None
    except HybridwingError:
        raise
    except (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
        raise HybridwingError(
            f"{path} would not open on the platform ({error}); save it as JPEG or PNG"
        ) from None


def stripped_exif(image: Image.Image) -> bytes:
    """The orientation, and a colour space that only EXIF declares. Empty if there is neither."""
    kept = Image.Exif()
    with contextlib.suppress(Exception):  # Broken EXIF says nothing about the pixels.
        exif = image.getexif()
        if exif.get(_TAG.Orientation) in range(2, 9):
            kept[_TAG.Orientation] = int(exif[_TAG.Orientation])
        if not stripped_profile(image.info.get("icc_profile")):
            if says_adobe_rgb(image):
                kept[_IFD.Exif] = {_TAG.ColorSpace: _UNCALIBRATED, _IFD.Interop: {1: "R03"}}
            for tag in {_TAG.WhitePoint, _TAG.PrimaryChromaticities} & exif.keys():
                kept[tag] = exif[tag]
    return kept.tobytes() if kept else b""


def _segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def _coded_pixels(jpeg: bytes) -> Iterator[bytes]:
    """The first picture's tables and scans, as they are."""
    position = 2
    while found := _MARKER.search(jpeg, position):
        marker = found[0][1]
        if marker == _END:
            return
        position = found.end() + int.from_bytes(jpeg[found.end() : found.end() + 2], "big")
        if marker == _SCAN:
            following = _MARKER.search(jpeg, position)
            position = following.start() if following else len(jpeg)
        if marker in _CODING:
            yield jpeg[found.start() : position]


def _channels_segment(image: Image.Image) -> bytes:
    """What tells a decoder whether the channels are YCbCr, RGB, CMYK or YCCK, by libjpeg's rules."""
    transform = image.info.get("adobe_transform")
    if image.mode == "CMYK":
        return _segment(_ADOBE, b"Adobe\0d\0\0\0\0" + bytes([2 if transform else 0]))
    are_named_rgb = bytes(layer[0] for layer in getattr(image, "layer", ())) == b"RGB"
    if "jfif" not in image.info and (are_named_rgb if transform is None else transform == 0):
        return _segment(_ADOBE, b"Adobe\0d\0\0\0\0\0")
    return _segment(_JFIF, b"JFIF\0\1\1\0\0\1\0\1\0\0")


def _jpeg_header(image: Image.Image) -> bytes:
    segments = [b"\xff\xd8", _channels_segment(image)]
    if exif := stripped_exif(image):
        segments.append(_segment(_EXIF, exif))
    profile = stripped_profile(image.info.get("icc_profile")) or b""
    starts = range(0, len(profile), _ICC_PIECE)
    for number, start in enumerate(starts, 1):
        piece = bytes([number, len(starts)]) + profile[start : start + _ICC_PIECE]
        segments.append(_segment(_ICC, b"ICC_PROFILE\0" + piece))
    return b"".join(segments)


def stripped_jpeg(path: Path) -> bytes:
    """A JPEG's compressed pixels are copied, never encoded again."""
    with opened(path) as image:
        header = _jpeg_header(image)
        image.draft(None, (1, 1))
        image.load()  # A photo that is cut short would end every entrant's run.
    return b"".join([header, *_coded_pixels(path.read_bytes()), b"\xff\xd9"])


def stripped_png(path: Path) -> bytes:
    """A photo whose pixels fit a PNG, written alike whatever wrote the original."""
    png = io.BytesIO()
    with opened(path) as image:
        profile = stripped_profile(declared_profile(image))
        image.load()  # This turns a TIFF upright, and takes its orientation away.
        image.save(png, "PNG", compress_level=1, icc_profile=profile, exif=stripped_exif(image))
    return png.getvalue()


@dataclass(frozen=True)
class Encoding:
    """All that a photo's stripped copy would show besides its pixels."""

    is_jpeg: bool
    settings: Hashable
    huffman: bytes = b""
    fits_png: bool = False

    @property
    def has_stock_tables(self) -> bool:
        """Whether it has the JPEG standard's Huffman tables, as most cameras write them."""
        return _STOCK_TABLE in self.huffman


def encoding_of(path: Path) -> Encoding:
    """No pixel is decoded."""
    with opened(path) as image:
        if image.format in _JPEG_FORMATS:
            coding, huffman = [_jpeg_header(image)], b""
            for segment in _coded_pixels(path.read_bytes()):
                if segment[1] == _HUFFMAN:
                    huffman += segment
                else:  # A scan's stated length leaves out its pixels.
                    coding.append(segment[: 2 + int.from_bytes(segment[2:4], "big")])
            return Encoding(True, b"".join(coding), huffman)
        # Of 16-bit colour, Pillow would keep only the high bytes.
        is_deep = tiffs.is_deep(image) or any(
            ";16" in str(tile[3]) for tile in getattr(image, "tile", ())
        )
        is_sound = image.mode.startswith("I;16") or not (is_deep or tiffs.pillow_garbles(image))
        fits = is_sound and image.mode in _PNG_MODES and "transparency" not in image.info
        colour = stripped_profile(declared_profile(image))
        return Encoding(
            False, (image.size, image.mode, stripped_exif(image), colour, fits), fits_png=fits
        )


def decoded(path: Path, min_side: int) -> tuple[Image.Image, tuple[int, int]]:
    """Upright sRGB pixels, as our models read them, and the photo's full size when upright."""
    photo = Photo(path)
    try:
        return photo.decode(min_side), photo.size
    except PhotoError as error:
        raise HybridwingError(f"{path}: {error}") from None
