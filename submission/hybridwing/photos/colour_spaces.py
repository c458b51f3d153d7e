"""The colour space that a photo declares, as an ICC profile, whichever way it is declared."""

import contextlib
import functools
import re
import struct

import numpy as np
from PIL import ExifTags, Image

from hybridwing.errors import PhotoError
from hybridwing.status import StatusKind

# Red, green and blue in XYZ under D50, as an ICC profile has them.
_PRIMARIES = {
    "sRGB": [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)],
    "Adobe RGB": [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)],
    "Display P3": [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
    "BT.2020": [(0.6735, 0.2790, -0.0019), (0.1657, 0.6753, 0.0300), (0.1250, 0.0456, 0.7968)],
}
_ADOBE_GAMMA = 563 / 256
# The codes of ITU-T H.273, which HEIF, AVIF and PNG use. Those of television are all near sRGB's.
_PRIMARIES_BY_CODE = dict.fromkeys((1, 2, 5, 6, 7), "sRGB") | {9: "BT.2020", 12: "Display P3"}
_CURVES_LIKE_SRGB = (1, 2, 4, 6, 13, 14, 15)
_HDR_CURVES = {16: "PQ", 18: "HLG"}
# Pillow does not report these codes, so they are looked up in the file's header.
_CODES_IN_HEADER = {
    "AVIF": re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL),
    "PNG": re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL),
}
_HEADER_BYTES = 2**16


@functools.cache
def _profile(space: str) -> bytes:
    def xyz(values: tuple[float, ...]) -> bytes:
        return struct.pack(">4s4x3i", b"XYZ ", *(round(value * 2**16) for value in values))

    levels = np.linspace(0, 1, 256)
    light = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    table = 0xFFFF * (levels**_ADOBE_GAMMA if space == "Adobe RGB" else light)
    curve = struct.pack(">4s4xI", b"curv", len(table)) + table.round().astype(">u2").tobytes()
    tags = {b"wtpt": xyz((0.9642, 1.0, 0.8249))}
    for name, primary in zip((b"r", b"g", b"b"), _PRIMARIES[space], strict=True):
        tags |= {name + b"XYZ": xyz(primary), name + b"TRC": curve}
    index, place = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, content in tags.items():
        index += struct.pack(">4sII", name, place, len(content))
        place += len(content)
    header = struct.pack(">I4xI12s12x4s88x", place, 0x02100000, b"mntrRGB XYZ ", b"acsp")
    return header + index + b"".join(tags.values())


def colour_codes(image: Image.Image) -> tuple[int, int] | None:
    """The H.273 codes of its primaries and its curve. Ask before loading, while its file is open."""
    if nclx := image.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    pattern, file = _CODES_IN_HEADER.get(image.format or ""), getattr(image, "fp", None)
    if not pattern or not file or getattr(file, "closed", False):
        return None
    place = file.tell()
    file.seek(0)
    found = pattern.search(file.read(_HEADER_BYTES))
    file.seek(place)
    return (found[1][0], found[2][0]) if found else None


def says_adobe_rgb(image: Image.Image) -> bool:
    """A camera that is set to Adobe RGB embeds no profile, and says so only in EXIF."""
    # The search spares nearly all photos the parsing of their EXIF.
    if image.format == "TIFF" or b"R03" in (image.info.get("exif") or b""):
        with contextlib.suppress(Exception):  # Broken EXIF says nothing about the pixels.
            exif = image.getexif()
            is_srgb = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 1
            return not is_srgb and exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03"
    return False


def declared_profile(image: Image.Image) -> bytes | None:
    """None for sRGB. Raises PhotoError for colours that have no one right look in sRGB."""
    primaries, curve = colour_codes(image) or (1, 13)
    advice = "export it as an ordinary JPEG"
    if curve in _HDR_CURVES:
        raise PhotoError(StatusKind.UNREADABLE, f"an HDR photo ({_HDR_CURVES[curve]}); {advice}")
    if embedded := image.info.get("icc_profile"):
        return bytes(embedded)
    if primaries not in _PRIMARIES_BY_CODE or curve not in _CURVES_LIKE_SRGB:
        cause = f"an unusual colour space (primaries {primaries}, curve {curve}); {advice}"
        raise PhotoError(StatusKind.UNREADABLE, cause)
    space = "Adobe RGB" if says_adobe_rgb(image) else _PRIMARIES_BY_CODE[primaries]
    return None if space == "sRGB" else _profile(space)
