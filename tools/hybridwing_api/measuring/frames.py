"""Matrices between a wing's plate, the picture that was searched, and the photo.

They are [3, 3], between coordinates that run from -1 to 1, as in `hybridwing.wings.geometry`.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from hybridwing.wings.specimen import Specimen

Size = tuple[int, int]


def square(frame: np.ndarray) -> np.ndarray:
    """A wing's frame as such a matrix."""
    return np.array([*frame.tolist(), [0, 0, 1]])


def to_pixels(size: Sequence[int]) -> np.ndarray:
    """To those of a picture of this width and height."""
    x, y = size[0] / 2, size[1] / 2
    return np.array([[x, 0, x], [0, y, y], [0, 0, 1]])


def from_part(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """From a part of a picture, given in fractions of it, to the whole."""
    return np.array(
        [[right - left, 0, left + right - 1], [0, bottom - top, top + bottom - 1], [0, 0, 1]]
    )


def to_photo(specimen: Specimen) -> np.ndarray:
    """From the picture that was searched to the whole upright photo."""
    turn_back = np.linalg.matrix_power(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), specimen.turns)
    return from_part(*specimen.box) @ turn_back


def warp(picture: Image.Image, to_picture: np.ndarray, size: Size) -> Image.Image:
    """A new picture of this size, given the matrix from it to the old one."""
    matrix = to_pixels(picture.size) @ to_picture @ np.linalg.inv(to_pixels(size))
    return picture.transform(
        size, Image.Transform.AFFINE, matrix[:2].ravel().tolist(), Image.Resampling.BILINEAR
    )


def as_picture(shares: np.ndarray) -> Image.Image:
    """Shares in 0..1 as grey levels."""
    return Image.fromarray((shares * 255 + 0.5).astype(np.uint8))
