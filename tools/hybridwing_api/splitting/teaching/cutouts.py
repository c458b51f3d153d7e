"""Specimens cut from their photos, and made over into butterflies of other shapes and colours."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from hybridwing.photos.reading import read_photo
from hybridwing.wings.masks import connected_components
from hybridwing_train.finder.pieces import cut_out, is_grey
from hybridwing_train.finder.repaint import recoloured


def trimmed(cutout: Image.Image) -> Image.Image:
    """Without its clear border."""
    return cutout.crop(cutout.getchannel("A").point(lambda level: 255 * (level > 128)).getbbox())


def cut_from_card(path: Path, min_side: int) -> Image.Image:
    """A pinned specimen on a clear ground, from its photo on a pale grey card."""
    pixels = np.asarray(read_photo(path, min_side))
    is_card = (pixels.min(axis=2) > 115) & is_grey(pixels)
    shapes, sizes = connected_components(ndimage.binary_fill_holes(~is_card))
    return trimmed(cut_out(pixels, ndimage.gaussian_filter(1.0 * (shapes == sizes.argmax()), 0.5)))


def _broadened(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """Each side's wings are fanned out about the body, by laying turned copies under them."""
    width, height = cutout.size
    fanned = Image.new("RGBA", (2 * width, 2 * width))
    place = width // 2, width - round(0.55 * height)
    turns = [random.uniform(-50, -15), random.uniform(-25, 0), random.uniform(0, 20)]
    for turn in turns:
        for side, box in ((-1, (0, 0, width // 2, height)), (1, (width // 2, 0, width, height))):
            half = Image.new("RGBA", fanned.size)
            half.paste(cutout.crop(box), (place[0] + box[0], place[1]))
            fanned.alpha_composite(half.rotate(side * turn))
    fanned.alpha_composite(cutout, place)
    return trimmed(fanned)


def vary(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """The specimen as it is; or fresh, torn, or like a butterfly of another family."""
    if random.random() < 0.25:
        cutout = _broadened(cutout, random)
    if random.random() < 0.8:
        cutout = recoloured(cutout, random)
    cutout = cutout.resize((cutout.width, round(cutout.height * random.uniform(0.85, 1.3))))
    if random.random() < 0.12:
        corners = np.array([[0, 0], [0, 1], random.uniform(0.1, 0.5, 2)]) * cutout.size
        corners[:2, 1] = random.uniform(-0.3, 1.3, 2) * cutout.height
        ImageDraw.Draw(cutout).polygon(corners.ravel().tolist(), (0, 0, 0, 0))
    return trimmed(cutout)
