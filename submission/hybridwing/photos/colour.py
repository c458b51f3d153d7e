"""Bringing a decoded image of any mode, depth and colour profile to 8-bit sRGB."""

import contextlib
import functools
import io

import numpy as np
from PIL import Image, ImageCms

PLAIN_BACKDROP = (200, 200, 200)
# Scientific cameras put 10, 12 or 14 bits into a 16-bit file without scaling them.
_WHITE_LEVELS = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1)


def to_eight_bits(values: np.ndarray) -> Image.Image:
    """Scale levels by the least usual white level that holds them."""
    highest = values.max()
    white = next((level for level in _WHITE_LEVELS if highest <= level), 2**16 - 1)
    scaled = values * np.float32(255 / white)
    return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))


def to_plain_mode(image: Image.Image) -> Image.Image:
    """The image as opaque RGB or CMYK, which can be shrunk by averaging."""
    if image.mode == "F" or image.mode.startswith("I"):
        image = to_eight_bits(np.nan_to_num(np.asarray(image, np.float32)))
    if image.has_transparency_data:
        plain = Image.new("RGBA", image.size, PLAIN_BACKDROP)
        image = Image.alpha_composite(plain, image.convert("RGBA"))
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    # A damaged profile, or one left over from another mode, does not describe these pixels.
    with contextlib.suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            # Threads share the transform, so it must keep no state between pixels.
            flags = ImageCms.Flags.NOCACHE
            return ImageCms.buildTransform(
                source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags
            )
    return None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An RGB or CMYK image in sRGB, with no metadata that would have it converted or turned again."""
    transform = _transform(bytes(profile), image.mode) if profile else None
    converted = transform.apply(image) if transform else image.convert("RGB")
    converted.info.clear()
    return converted


def is_greyscale(photo: Image.Image) -> bool:
    """Whether an RGB photo holds no colour, whatever mode its file had."""
    pixels = np.asarray(photo.resize((96, 96), Image.Resampling.NEAREST))
    # With the channels first, NumPy compares whole planes, which is twenty times as quick.
    return bool(np.ptp(np.moveaxis(pixels, -1, 0).copy(), axis=0).max() <= 2)
