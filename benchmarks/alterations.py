"""Photos as another collection might have taken them. None of this is the training's own repainting."""

import numpy as np
from PIL import Image
from scipy import ndimage

Colours = tuple[tuple[int, int, int], tuple[int, int, int]]  # The red marks, and the ground.
CRIMSON_ON_BLACK: Colours = (205, 35, 50), (18, 16, 18)
ORANGE_ON_BROWN: Colours = (235, 120, 35), (75, 52, 32)


def repainted(photo: Image.Image, colours: Colours) -> Image.Image:
    """The red marks and the dark ground moved to other mean colours, with their texture kept."""
    pixels = np.asarray(photo, np.float32)
    hue, saturation, value = np.moveaxis(np.asarray(photo.convert("HSV")) / 255, -1, 0)
    red = ((hue < 0.11) | (hue > 0.93)) & (saturation > 0.5) & (value > 0.45)
    for where, colour in zip((red, value < 0.36), colours, strict=True):
        if where.any():
            weight = ndimage.uniform_filter(where.astype(np.float32), 2)[..., None]
            pixels = pixels + weight * (colour - np.median(pixels[where], axis=0))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def in_larger_frame(photo: Image.Image, seed: int) -> Image.Image:
    """Anywhere on a white, grey or backdrop-coloured card three times as wide and high."""
    random, pixels = np.random.default_rng(seed), np.asarray(photo)
    backdrop = tuple(np.median(np.r_[pixels[0], pixels[-1]], axis=0).astype(int))
    frame = Image.new(
        "RGB", (3 * photo.width, 3 * photo.height), ["white", "grey", backdrop][seed % 3]
    )
    frame.paste(photo, tuple(random.integers(2 * np.array(photo.size)).tolist()))
    return frame


def half_turned_over(upper_side: Image.Image, underside: Image.Image) -> Image.Image:
    """A pinned specimen's left half from above, and its right half from below."""
    both, middle = upper_side.copy(), upper_side.width // 2
    both.paste(underside.resize(both.size).crop((middle, 0, *both.size)), (middle, 0))
    return both
