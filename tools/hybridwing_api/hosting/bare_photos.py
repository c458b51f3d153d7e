"""Photos with their pixels, orientation and colour, and nothing else.

Each file is built anew from the parts that are known to hold those, so that a kind of metadata that
we have never heard of is left behind too.
"""

import contextlib
import io
import itertools
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from PIL import ExifTags, Image, PngImagePlugin

from hybridwing import tiffs
from hybridwing.colour_spaces import says_adobe_rgb
from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photo_pages import find_page
from hybridwing_api.hosting.profiles import bare_profile

JPEG_FORMATS = ("JPEG", "MPO")
_TAG, _IFD = ExifTags.Base, ExifTags.IFD
_UNCALIBRATED = 0xFFFF  # EXIF's colour space for any but sRGB.

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Restart markers belong to the pixels.
_JFIF, _EXIF, _ICC, _ADOBE, _SCAN, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xDA, 0xD9
_CODING = {*range(0xC0, 0xD0), *range(_SCAN, 0xE0)}  # Frames, scans and their tables.
_HUFFMAN, _QUANTISATION = 0xC4, 0xDB
_ICC_PIECE = 65519

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
_PNG_PIXELS = (b"PLTE", b"tRNS", b"IDAT")
_PNG_COLOUR = (b"cHRM", b"cICP", b"gAMA")
_PNG_DEPTH = 24  # Where a file gives its bits per channel.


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


def bare_exif(image: Image.Image) -> bytes:
    """The orientation, and a colour space that only EXIF declares. Empty if there is neither."""
    kept = Image.Exif()
    with contextlib.suppress(Exception):  # Broken EXIF says nothing about the pixels.
        exif = image.getexif()
        if exif.get(_TAG.Orientation) in range(2, 9):
            kept[_TAG.Orientation] = int(exif[_TAG.Orientation])
        if not bare_profile(image.info.get("icc_profile")):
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


def jpeg_coding(path: Path) -> tuple[bytes, ...]:
    """How a JPEG was saved: its frame and restarts, its quantisation, and its Huffman tables."""
    parts = dict.fromkeys(("frame", _QUANTISATION, _HUFFMAN), b"")
    segments = _coded_pixels(path.read_bytes())
    for segment in itertools.takewhile(lambda each: each[1] != _SCAN, segments):
        marker = segment[1]
        if marker in parts:
            parts[marker] += segment
        else:  # Less the sizes, which the pixels show anyway.
            parts["frame"] += segment[:2] + segment[9:]
    return tuple(parts.values())


def _channels_segment(image: Image.Image) -> bytes:
    """What tells a decoder whether the channels are YCbCr, RGB, CMYK or YCCK, by libjpeg's rules."""
    transform = image.info.get("adobe_transform")
    if image.mode == "CMYK":
        return _segment(_ADOBE, b"Adobe\0d\0\0\0\0" + bytes([2 if transform else 0]))
    are_named_rgb = bytes(layer[0] for layer in getattr(image, "layer", ())) == b"RGB"
    if "jfif" not in image.info and (are_named_rgb if transform is None else transform == 0):
        return _segment(_ADOBE, b"Adobe\0d\0\0\0\0\0")
    return _segment(_JFIF, b"JFIF\0\1\1\0\0\1\0\1\0\0")


def bare_jpeg(path: Path) -> bytes:
    """A JPEG's compressed pixels are copied, never encoded again."""
    with opened(path) as image:
        segments = [b"\xff\xd8", _channels_segment(image)]
        if exif := bare_exif(image):
            segments.append(_segment(_EXIF, exif))
        profile = bare_profile(image.info.get("icc_profile")) or b""
        starts = range(0, len(profile), _ICC_PIECE)
        for number, start in enumerate(starts, 1):
            piece = bytes([number, len(starts)]) + profile[start : start + _ICC_PIECE]
            segments.append(_segment(_ICC, b"ICC_PROFILE\0" + piece))
        image.draft(None, (1, 1))
        image.load()  # A photo that is cut short would end every entrant's run.
    return b"".join([*segments, *_coded_pixels(path.read_bytes()), b"\xff\xd9"])


def _chunks(png: bytes, kinds: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    position, kind = 8, b""
    while kind != b"IEND" and position + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, position)
        if kind in kinds:
            yield kind, png[position + 8 : position + 8 + size]
        position += size + 12


def _encode_png(image: Image.Image, path: Path) -> bytes:
    if image.mode not in _PNG_MODES or tiffs.is_deep(image) or tiffs.pillow_garbles(image):
        bits = max(getattr(image, "tag_v2", {}).get(_TAG.BitsPerSample, [8]))
        raise HybridwingError(
            f"{path} has {bits}-bit {image.mode} pixels, which would change on the way into the bundle; "
            "save it as an RGB PNG, of 8 or 16 bits"
        )
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1, icc_profile=None)
    return png.getvalue()


def bare_png(path: Path) -> bytes:
    """Any photo as a PNG, written alike whatever wrote the original."""
    with opened(path) as image:
        image.load()  # This turns a TIFF upright, and takes its orientation away.
        original = path.read_bytes() if image.format == "PNG" else b""
        # Pillow would keep only the high bytes of 16-bit colour.
        png = original if original and original[_PNG_DEPTH] == 16 else _encode_png(image, path)
        # sRGB is what a photo that declares nothing has too.
        declared = (b"cICP",) if "srgb" in image.info else _PNG_COLOUR
        chunks = [*_chunks(png, (b"IHDR",)), *sorted(_chunks(original, declared))]
        if profile := bare_profile(image.info.get("icc_profile")):
            chunks.append((b"iCCP", b"Profile\0\0" + zlib.compress(profile)))
        if exif := bare_exif(image):
            chunks.append((b"eXIf", exif.removeprefix(b"Exif\0\0")))
    bare = io.BytesIO()
    bare.write(png[:8])
    for kind, content in (*chunks, *_chunks(png, _PNG_PIXELS), (b"IEND", b"")):
        PngImagePlugin.putchunk(bare, kind, content)
    return bare.getvalue()
