"""An ICC profile with its colours and none of its words."""

import io
import struct

from PIL import ImageCms

_HEADER = 128
# The tags from which colours are worked out. The rest are names, dates and makers' notes.
_COLOUR_TAGS = {
    *(f"{table}{intent}" for table in ("A2B", "B2A", "D2B", "B2D") for intent in range(4)),
    *("rXYZ", "gXYZ", "bXYZ", "rTRC", "gTRC", "bTRC", "kTRC"),
    *("wtpt", "bkpt", "chad", "chrm", "cicp", "lumi"),
}
# The header's size and preferred engine, date, system, device, and creator and checksum.
_HEADER_NOTES = ((0, 8), (24, 36), (40, 44), (48, 56), (80, _HEADER))
_SRGB = "sRGB IEC61966-2.1"  # Readers know sRGB by this name, and then leave the pixels alone.


def _description(text: str, version: int) -> bytes:
    if version >= 4:
        header = struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 2 * len(text), 28)
        return header + text.encode("utf-16-be")
    return struct.pack(">4s4xI", b"desc", len(text) + 1) + text.encode() + bytes(79)


def stripped_profile(profile: bytes | None) -> bytes | None:
    """None for a profile that can't be read, which readers ignore too."""
    if not profile:
        return None
    try:
        name = ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(io.BytesIO(profile)))
        [count] = struct.unpack_from(">I", profile, _HEADER)
        entries = list(struct.iter_unpack(">4sII", profile[_HEADER + 4 :][: 12 * count]))
    except (ImageCms.PyCMSError, OSError, TypeError, struct.error):
        return None
    tags = {
        tag: profile[start : start + size]
        for tag, start, size in entries
        if tag.decode("latin-1") in _COLOUR_TAGS
    }
    tags[b"desc"] = _description(_SRGB if name.startswith(_SRGB[:8]) else "Profile", profile[8])

    header = bytearray(profile[:_HEADER])
    for start, end in _HEADER_NOTES:
        header[start:end] = bytes(end - start)
    table, body = struct.pack(">I", len(tags)), b""
    first = _HEADER + 4 + 12 * len(tags)
    places: dict[bytes, int] = {}  # Tags often share one large table.
    for tag, content in sorted(tags.items()):
        if content not in places:
            places[content] = first + len(body)
            body += content + bytes(-len(content) % 4)
        table += struct.pack(">4sII", tag, places[content], len(content))
    header[:4] = struct.pack(">I", first + len(body))
    return bytes(header) + table + body
