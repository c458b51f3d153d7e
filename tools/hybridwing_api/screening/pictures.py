"""The pictures that the report holds, as addresses."""

import contextlib
import io
import math

import numpy as np
from PIL import Image

from hybridwing.detector import Detector, Trace
from hybridwing.errors import PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing_api.screening.heat_maps import FADE, heat_map
from hybridwing_io.pages import data_url

CARD_GREY = 236
GLOW = (40, 255, 130)  # No Heliconius wing is green. report.css repeats it for the key.
THUMBNAIL_SIDE, SHARP_SIDE, PLATES_SIDE = 256, 1500, 320


def picture_url(picture: Image.Image | np.ndarray, side: int, quality: int = 70) -> str:
    """The picture, no larger than `side`, as WebP."""
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture.clip(0, 255).astype(np.uint8))
    small, content = picture.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(content, "WEBP", quality=quality, method=1)
    return data_url(content.getvalue(), "image/webp")


def on_card(pixels: np.ndarray) -> np.ndarray:
    """[sides, H, W, RGB or RGBA] plates side by side, on a pale card."""
    beside = np.hstack(list(pixels)).astype(np.float32)
    card = CARD_GREY * (1 - beside[..., 3:] / 255) if beside.shape[-1] == 4 else 0
    return beside[..., :3] + card


def plates_url(pixels: np.ndarray) -> str:
    """`on_card`, as an address."""
    return picture_url(on_card(pixels), PLATES_SIDE, 85)


def illustrate(detector: Detector, trace: Trace) -> dict[str, str]:
    """`photo`, `wings` and `heat` where there are such; and `sharp` for a photo over the threshold."""
    verdict, sample = trace.verdict, trace.sample
    pictures = {"photo": picture_url(trace.picture, THUMBNAIL_SIDE)} if trace.picture else {}
    if not (sample and trace.picture and verdict.path):
        return pictures
    pictures["wings"] = plates_url(sample.pixels)
    threshold = detector.threshold if math.isfinite(detector.threshold) else 0.5
    if verdict.score is None or verdict.score <= threshold - FADE:
        return pictures
    heat = heat_map(detector.method, sample, threshold)[..., None]
    dim = 0.35 * sample.pixels[0, ..., :3].mean(axis=-1, keepdims=True)
    pictures["heat"] = picture_url(dim + (GLOW - dim) * heat, PLATES_SIDE, 85)
    if verdict.score > threshold:
        with contextlib.suppress(PhotoError):  # The file may have gone since it was judged.
            pictures["sharp"] = picture_url(read_photo(verdict.path, SHARP_SIDE // 2), SHARP_SIDE)
    return pictures
