"""The altered copies of a photo that `audit` scores."""

import colorsys

import numpy as np
from PIL import Image
from scipy import ndimage

NEUTRAL_GREY = (180, 180, 180)
_HUES = ((20, "red"), (55, "orange"), (170, "green"), (270, "blue"), (345, "pink"), (360, "red"))


def backdrop_colour(photo: Image.Image, wings: np.ndarray) -> tuple[int, ...]:
    """The median colour outside the wings."""
    pixels = np.asarray(photo.resize(wings.shape[::-1], Image.Resampling.NEAREST))
    return tuple(int(level) for level in np.median(pixels[~wings], axis=0))


def colour_name(colour: tuple[int, ...]) -> str:
    """A plain word for a colour."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(level / 255 for level in colour))
    if saturation < 0.2 or value < 0.15:
        return "white" if value > 0.88 else "grey" if value > 0.25 else "black"
    return next(name for limit, name in _HUES if hue * 360 <= limit)


def overlay(photo: Image.Image, colour: tuple[int, ...], where: np.ndarray) -> Image.Image:
    """The photo painted over where a mask of any size says."""
    mask = Image.fromarray(where.astype(np.uint8) * 255).resize(
        photo.size, Image.Resampling.BILINEAR
    )
    return Image.composite(Image.new("RGB", photo.size, colour), photo, mask)


def retouch(kind: str, photo: Image.Image, wings: np.ndarray) -> Image.Image:
    """`wings` masks all the wings, over the photo squashed square."""
    if kind == "repainted":
        return overlay(photo, NEUTRAL_GREY, ~wings)
    if kind == "blanked":
        return overlay(photo, backdrop_colour(photo, wings), ndimage.maximum_filter(wings, 9))
    return photo.rotate(int(kind.removeprefix("turned_")), expand=True)
