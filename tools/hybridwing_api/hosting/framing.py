"""Bringing photos of any size and shape to one, with their wings whole and in proportion."""

import contextlib
import functools
from collections import Counter
from pathlib import Path
from statistics import median_high

import numpy as np
from PIL import Image

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.wings.specimen_finder import SpecimenFinder
from hybridwing_api.entering.retouch import backdrop_colour
from hybridwing_api.hosting.stripping import decoded

Size = tuple[int, int]
MARGIN = 0.03  # Left about the wings, as a share of the photo.
WHOLE_WING = 0.8  # The least quality.
_ALL_BUT_THE_EDGE = np.pad(np.ones((62, 62), bool), 1)
_finder = functools.cache(SpecimenFinder.load)


def common_size(sizes: list[Size], hybrid: np.ndarray) -> Size:
    """The commonest shape, no larger than either class's usual photo: enlarging would show as blur."""
    [((width, height), _)] = Counter(sizes).most_common(1)
    scales = np.min(np.array(sizes) / (width, height), axis=1)
    scale = min(median_high(scales[hybrid == kind]) for kind in set(hybrid))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _corners(mask: np.ndarray) -> np.ndarray:
    places = np.argwhere(mask.T)
    return np.array([places.min(axis=0), places.max(axis=0) + 1]) / mask.T.shape


def _wings(path: Path) -> np.ndarray:
    """The two corners of a box about all that may be wing, as shares of the photo.

    Unless four whole wings are found, that is all of it: a poor one may be part of a wing, or no wing.
    """
    with contextlib.suppress(PhotoError):
        specimen = _finder().locate(Photo(path))
        if sum(wing.quality >= WHOLE_WING for wing in specimen.wings) == 4:
            mask = np.rot90(np.any([wing.mask for wing in specimen.wings], axis=0), -specimen.turns)
            first, last = np.reshape(specimen.box, (2, 2))
            corners = first + (last - first) * _corners(mask)
            if specimen.winglike.any():
                corners = np.r_[corners, _corners(specimen.winglike)]
            return np.clip([corners.min(axis=0) - MARGIN, corners.max(axis=0) + MARGIN], 0, 1)
    return np.array([[0, 0], [1, 1]])


def _window(photo: Size, wings: np.ndarray, size: Size) -> np.ndarray:
    """The corners of a box of that shape: within the photo, unless the wings need more room."""
    whole, shape = np.array(photo), np.array(size)
    first, last = wings * whole
    extent = shape * max(np.min(whole / shape), np.max((last - first) / shape))
    corner = np.clip((whole - extent) / 2, last - extent, first)
    return np.r_[corner, corner + extent].round().astype(int)


def framed(path: Path, size: Size) -> tuple[Image.Image, bool]:
    """The photo, upright and in sRGB, and whether it got margins.

    Backdrop is cut away where it can be, since margins show the old shape.
    """
    photo, _ = decoded(path, max(size))
    has_margins = False
    if abs(photo.height * size[0] / photo.width - size[1]) > 1:
        left, top, right, bottom = _window(photo.size, _wings(path), size).tolist()
        has_margins = min(left, top, photo.width - right, photo.height - bottom) < 0
        card = Image.new(
            "RGB", (right - left, bottom - top), backdrop_colour(photo, _ALL_BUT_THE_EDGE)
        )
        card.paste(photo, (-left, -top))
        photo = card
    return photo.resize(size, Image.Resampling.LANCZOS), has_margins
