"""A wing's refined outline: its size in the original photo, and its plate."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hybridwing.wings.finder import Wing
from hybridwing_api.measuring.frames import Size, as_picture, to_pixels, warp
from hybridwing_api.measuring.marks import SIDE


@dataclass(frozen=True, eq=False)
class Outline:
    """What shows of a wing: neither backdrop, nor the wing that covers it."""

    wing: Wing
    pixels: np.ndarray  # uint8 [H, W, RGB] of the part of the photo about it.
    alpha: np.ndarray  # [H, W] in 0..1: how much of each is this wing.
    core: np.ndarray  # A mask without the outermost pixels, which are part backdrop.
    to_plate: np.ndarray  # Matrices from that part, as in `frames`.
    to_photo: np.ndarray
    photo_size: Size

    @property
    def to_original(self) -> np.ndarray:
        """From its pixels to those of the upright original."""
        from_pixels = np.linalg.inv(to_pixels(self.alpha.shape[::-1]))
        return to_pixels(self.photo_size) @ self.to_photo @ from_pixels

    @property
    def area(self) -> float:
        """In the original's pixels."""
        return float(self.alpha.sum() * abs(np.linalg.det(self.to_original)))

    def rim(self) -> np.ndarray:
        """The ends of each row of the wing, as [(x, y), N] in the original's pixels."""
        rows = np.flatnonzero(self.alpha.max(axis=1) > 0.5)
        mask = self.alpha[rows] > 0.5
        ends = np.r_[
            mask.argmax(axis=1) + 0.25, mask.shape[1] - 0.25 - mask[:, ::-1].argmax(axis=1)
        ]
        return self.to_original[:2] @ [ends, np.tile(rows, 2) + 0.5, np.ones(len(ends))]

    @property
    def length(self) -> float:
        """The greatest distance across it, in the original's pixels."""
        x, y = self.rim().astype(np.float32)
        return float(np.sqrt(((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2).max()))

    def on_plate(self, picture: Image.Image) -> np.ndarray:
        """A picture of its part of the photo, in the pose and size that marks are read in."""
        fine = 1 + (max(self.alpha.shape) > 1.5 * SIDE)  # Or thin rays would alias.
        size = fine * SIDE, fine * SIDE // 2
        return np.asarray(warp(picture, np.linalg.inv(self.to_plate), size).reduce(fine))

    def plate(self) -> np.ndarray:
        """uint8 [H, W, RGBA] of its core, on black."""
        colours = self.on_plate(Image.fromarray(self.pixels))
        alpha = self.on_plate(as_picture(self.core))
        return np.dstack([colours * (alpha[..., None] / 255) + 0.5, alpha]).astype(np.uint8)
