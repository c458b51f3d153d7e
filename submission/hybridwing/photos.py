"""Finding photos and reading them as upright RGB, alike in training and prediction."""

import io
import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError

from hybridwing.errors import HybridwingError, PhotoError

MAX_PIXELS = 250_000_000
GREYSCALE = "greyscale: colour is missing, so the result is unreliable"
PLAIN_BACKDROP = (200, 200, 200)
SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".mpo",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
    ".gif",
}
# Photos that Pillow may not decode are still listed, so that they get a status rather than silence.
SUFFIXES |= {".avif", ".heic", ".heif", ".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf"}

# Pillow's own limit is below ours, and would refuse photos that we accept.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
_TOO_LARGE = f"too large: over {MAX_PIXELS // 10**6} megapixels"
_EXIF_ORIENTATION = 0x0112
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def is_litter(name: str) -> bool:
    """Whether a file or folder is the operating system's rather than the user's."""
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _warn_unlisted(error: OSError) -> None:
    logging.getLogger("hybridwing").warning(
        "Skipped the folder %s: %s", error.filename, error.strerror
    )


def walk_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a fixed order. Linked folders are followed once."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_warn_unlisted, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not is_litter(name) and os.path.realpath(os.path.join(parent, name)) not in seen
        )
        base = Path(parent)
        yield from (base / name for name in sorted(names) if not is_litter(name))


def find_photos(sources: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The named files, and the photos below the named folders, each once."""
    found: list[Path] = []
    for source in map(Path, sources):
        if source.is_dir():
            found += (path for path in walk_files(source) if path.suffix.lower() in SUFFIXES)
        elif not source.exists():
            raise HybridwingError(f"{source}: no such file or folder")
        elif not is_litter(source.name):
            found.append(source)
    return list({os.path.abspath(path): path for path in found}.values())


def read_photo(path: Path, min_side: int) -> Image.Image:
    try:
        if path.stat().st_size == 0:
            raise PhotoError("empty file")
        with Image.open(path) as image:
            return upright_rgb(image, min_side)
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise PhotoError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        with path.open("rb") as file:
            is_page = b"<html" in file.read(1024).lower()
        cause = "a web page saved under a photo's name" if is_page else "unknown or damaged format"
        raise PhotoError(f"not an image: {cause}") from None
    except Exception as error:  # Pillow's parsers raise many kinds.
        raise PhotoError(f"unreadable: {getattr(error, 'strerror', None) or error}") from error


def upright_rgb(image: Image.Image, min_side: int) -> Image.Image:
    """An upright RGB copy. Large photos shrink, but keep at least `min_side` pixels a side."""
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(_TOO_LARGE)
    image.draft(None, (min_side, min_side))
    try:
        image.load()
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise PhotoError(f"truncated or damaged: {error}") from error
    rgb = _to_rgb(image)
    # Powers of two, as in a JPEG's scaled decode, so that every format gives the same pixels.
    shrink = 2 ** max(0, (min(rgb.size) // min_side).bit_length() - 1)
    rgb = rgb.reduce(shrink)
    turn = _UPRIGHT.get(_orientation(image))
    return rgb if turn is None else rgb.transpose(turn)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(_EXIF_ORIENTATION, 1))
    except Exception:  # Broken EXIF says nothing about the pixels.
        return 1


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = next((level for level in (1, 255) if values.max() <= level), 65535)
        image = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
        except ImageCms.PyCMSError:
            pass  # A profile left over from an RGB original does not describe these inks.
    if image.has_transparency_data:
        plain = Image.new("RGBA", image.size, PLAIN_BACKDROP)
        image = Image.alpha_composite(plain, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def is_greyscale(photo: Image.Image) -> bool:
    """Whether an RGB photo holds no colour, whatever mode its file had."""
    pixels = np.asarray(photo.resize((96, 96), Image.Resampling.NEAREST))
    return bool(np.ptp(pixels, axis=-1).max() <= 2)


def thumbnail_jpeg(photo: Image.Image, side: int) -> bytes:
    small, content = photo.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.info.clear()
    small.save(content, "JPEG", quality=72, optimize=True)
    return content.getvalue()
