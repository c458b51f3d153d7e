"""The TIFFs that Pillow garbles or can't open: deep ones stored by channel, or with saved masks."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from hybridwing.errors import PhotoError
from hybridwing.photos.colour import to_eight_bits
from hybridwing.photos.pages import Page, choose_page
from hybridwing.photos.pillow_setup import require_moderate_size
from hybridwing.status import StatusKind

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TAG = ExifTags.Base
_UNCOMPRESSED, _BY_CHANNEL, _YCBCR = 1, 2, 6
_MODES = {2: "RGB", 5: "CMYK", _YCBCR: "YCbCr"}  # By photometric interpretation.
_ALPHA_MODES = {1: "RGBa", 2: "RGBA"}  # By the kind of the first extra channel; 0 is a mask.
_MOST_CHANNELS = 16


def is_deep(image: Image.Image) -> bool:
    """Whether it is a colour TIFF of which Pillow gives only the high bytes."""
    bits = getattr(image, "tag_v2", {}).get(_TAG.BitsPerSample, ())
    return len(image.getbands()) > 1 and max(bits, default=0) > 8


def is_by_channel(image: Image.Image) -> bool:
    """Whether it is a TIFF that stores each channel apart."""
    return getattr(image, "tag_v2", {}).get(_TAG.PlanarConfiguration) == _BY_CHANNEL


def is_unusual(image: Image.Image) -> bool:
    """Whether Pillow may fail on it though it is sound."""
    return is_by_channel(image) or _TAG.ExtraSamples in getattr(image, "tag_v2", {})


def pillow_garbles(image: Image.Image) -> bool:
    """It leaves compressed TIFFs to libtiff, which reads these layouts rightly."""
    tags = getattr(image, "tag_v2", None)
    if tags is None or tags.get(_TAG.Compression, _UNCOMPRESSED) != _UNCOMPRESSED:
        return False
    is_ycbcr = tags.get(_TAG.PhotometricInterpretation) == _YCBCR
    return is_ycbcr or (is_by_channel(image) and is_deep(image))


def unsupported(what: str) -> PhotoError:
    """The error for a sound TIFF that we can't read."""
    advice = "export it as plain RGB, at 8 or 16 bits"
    return PhotoError(StatusKind.UNREADABLE, f"a TIFF {what}; {advice}")


def read_tiff(file: Path | io.BytesIO, refuse_several: bool) -> Image.Image:
    """At 8 bits, with its colour profile and orientation. A damaged file raises tifffile's errors."""
    try:
        import tifffile
    except ImportError:  # The platform lacks it, and sends only JPEGs.
        raise unsupported("whose channels need the tifffile package") from None

    def picture(number: int) -> Image.Image:
        page = pages[number]
        _require_supported(page, tifffile.TIFF.DECOMPRESSORS)
        levels = np.moveaxis(page.asarray(maxworkers=1), page.axes.index("S"), -1)
        return _to_image(levels, _MODES[page.photometric], page.extrasamples)

    if isinstance(file, io.BytesIO):
        file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(tiff.pages)
        if not pages:
            raise EOFError("the TIFF ends before its first page")
        headers = [
            Page((page.imagewidth, page.imagelength), page.subfiletype, bool(page.subifds))
            for page in pages
        ]
        number = choose_page(headers, picture if refuse_several else None)
        page, image = pages[number], picture(number)
        image.info["icc_profile"] = page.tags.valueof(_TAG.InterColorProfile)
        image.getexif()[_TAG.Orientation] = int(page.tags.valueof(_TAG.Orientation, 1))
    return image


def _require_supported(page: Any, decompressors: Any) -> None:
    require_moderate_size(page.imagewidth, page.imagelength)
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise EOFError("the TIFF ends before its pixels do")
    mode, channels = _MODES.get(page.photometric), page.samplesperpixel
    if page.dtype is None or page.dtype.kind != "u" or page.bitspersample not in (8, 16):
        kind = {2: "signed", 3: "floating-point"}.get(
            page.sampleformat, f"{page.bitspersample}-bit"
        )
        raise unsupported(f"with {kind} levels")
    if not mode or channels > _MOST_CHANNELS or page.imagedepth > 1 or page.is_subsampled:
        colours = getattr(page.photometric, "name", page.photometric)
        raise unsupported(f"with {channels} channels of the kind {colours}")
    if mode != "RGB" and any(page.extrasamples):
        raise unsupported(f"in {mode} with transparency")
    if page.compression not in decompressors:
        packing = getattr(page.compression, "name", page.compression)
        raise unsupported(f"with {channels} {page.bitspersample}-bit channels, packed by {packing}")


def _to_image(levels: np.ndarray, mode: str, extras: tuple[int, ...]) -> Image.Image:
    count = Image.getmodebands(mode)
    bands = list(to_eight_bits(levels[..., :count]).split())
    if extras and extras[0] in _ALPHA_MODES:
        alpha = to_eight_bits(levels[..., count])
        return Image.merge(_ALPHA_MODES[extras[0]], [*bands, alpha]).convert("RGBA")
    return Image.merge(mode, bands)
