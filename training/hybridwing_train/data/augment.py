"""Augmentation of whole batches on the training device, with its own draw for every image.

Random numbers come from a NumPy generator that the caller seeds per step, so a resumed run and
every device draw the same ones.
"""

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor
from torch.nn import functional


class Augmentation(BaseModel):
    """A recipe's `augment.*` keys. Each default changes nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    min_area: float = Field(1.0, gt=0, le=1)  # The least share that a random crop keeps.
    aspect: float = Field(0.0, ge=0, lt=1)  # Its aspect ratio is 1 ± this.
    degrees: float = Field(0.0, ge=0, le=180)
    shift: float = Field(0.0, ge=0, le=1)
    horizontal_flip: float = Field(0.0, ge=0, le=1)
    vertical_flip: float = Field(0.0, ge=0, le=1)
    perspective: float = Field(0.0, ge=0, le=0.5)
    perspective_chance: float = Field(0.0, ge=0, le=1)
    brightness: float = Field(0.0, ge=0, le=1)
    contrast: float = Field(0.0, ge=0, le=1)
    saturation: float = Field(0.0, ge=0, le=1)
    hue: float = Field(0.0, ge=0, le=0.5)  # In turns of the colour wheel.
    gamma: float = Field(0.0, ge=0, le=1)  # The spread of log gamma; white balance gets a fifth.
    blur: float = Field(0.0, ge=0, le=1)  # The share of images that lose detail.


def by_chance(count: int, chance: float, random: np.random.Generator) -> np.ndarray:
    """Which images a change applies to. A certain one draws nothing, and so moves no later draw."""
    return random.random(count) < chance if chance < 1 else np.ones(count, bool)


def random_windows(images: Tensor, side: int, random: np.random.Generator) -> Tensor:
    """A square from anywhere in each of the [N, C, S, S] images."""
    if side == images.shape[-1]:
        return images
    corners = random.integers(images.shape[-1] - side + 1, size=(len(images), 2))
    return torch.stack(
        [
            image[:, y : y + side, x : x + side]
            for image, (y, x) in zip(images, corners, strict=True)
        ]
    )


def _homographies(
    count: int, how: Augmentation, random: np.random.Generator, affine_chance: float
) -> np.ndarray:
    """[count, 3, 3] maps from output to input coordinates."""
    area = random.uniform(how.min_area, 1, count)
    aspect = random.uniform(1 - how.aspect, 1 + how.aspect, count)
    extent = np.minimum(np.sqrt(np.c_[area * aspect, area / aspect]), 1)
    flips = random.random((count, 2)) < (how.horizontal_flip, how.vertical_flip)
    moved = by_chance(count, affine_chance, random)
    angle = moved * np.radians(random.uniform(-how.degrees, how.degrees, count))
    turn = np.stack([np.c_[np.cos(angle), -np.sin(angle)], np.c_[np.sin(angle), np.cos(angle)]], 1)

    matrices = np.tile(np.eye(3), (count, 1, 1))
    matrices[:, :2, :2] = (extent * np.where(flips, -1, 1))[:, :, None] * turn
    matrices[:, :2, 2] = random.uniform(-1, 1, (count, 2)) * (1 - extent)
    matrices[:, :2, 2] += 2 * moved[:, None] * random.uniform(-how.shift, how.shift, (count, 2))
    tilted = random.random((count, 1)) < how.perspective_chance
    matrices[:, 2, :2] = tilted * random.uniform(-0.5, 0.5, (count, 2)) * how.perspective
    return matrices


def warp(
    images: Tensor,
    how: Augmentation,
    size: tuple[int, int],
    random: np.random.Generator,
    affine_chance: float = 1.0,
) -> Tensor:
    """Crop, turn, shift, flip and tilt [N, C, H, W] images to `size`, in one resampling.

    Only the share `affine_chance` of them is turned and shifted.
    """
    matrices = torch.from_numpy(_homographies(len(images), how, random, affine_chance)).to(images)
    rows, columns = ((torch.arange(side).to(images) * 2 + 1) / side - 1 for side in size)
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    points = torch.stack([x, y, torch.ones_like(x)], dim=-1).flatten(0, 1) @ matrices.mT
    grid = (points[..., :2] / points[..., 2:]).unflatten(1, size)
    return functional.grid_sample(images, grid, align_corners=False)


def jitter_colour(images: Tensor, how: Augmentation, random: np.random.Generator) -> Tensor:
    """Vary the brightness, contrast, saturation and hue of [N, 3, H, W] images in 0..1."""
    brightness, contrast, saturation = (
        random.uniform(1 - amount, 1 + amount, (len(images), 1, 1))
        for amount in (how.brightness, how.contrast, how.saturation)
    )
    angle = 2 * np.pi * random.uniform(-how.hue, how.hue, (len(images), 1, 1))
    # A change of hue is a turn of the colour cube about its grey diagonal.
    grey = np.full((3, 3), 1 / 3)
    quarter_turn = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
    colour = grey + saturation * (np.cos(angle) * (np.eye(3) - grey) + np.sin(angle) * quarter_turn)

    mix = torch.from_numpy(brightness * contrast * colour).to(images)
    level = torch.from_numpy(brightness * (1 - contrast)).to(images)
    pixels = images.flatten(2)
    jittered = mix @ pixels + level * pixels.mean(dim=(1, 2), keepdim=True)
    jittered = jittered.clamp_(0, 1)
    if how.gamma:
        gamma = torch.from_numpy(random.lognormal(0, how.gamma, (len(images), 1, 1))).to(images)
        balance = torch.from_numpy(random.lognormal(0, how.gamma / 5, (len(images), 3, 1))).to(
            images
        )
        jittered = (jittered**gamma * balance).clamp_(0, 1)
    return jittered.view(images.shape)


def blur_some(images: Tensor, how: Augmentation, random: np.random.Generator) -> Tensor:
    """Make some of the images look as if they had been photographed smaller."""
    chosen = torch.from_numpy(np.nonzero(random.random(len(images)) < how.blur)[0]).to(
        images.device
    )
    if not len(chosen):
        return images
    small = functional.interpolate(
        images[chosen], scale_factor=random.uniform(0.3, 0.7), mode="bilinear", antialias=True
    )
    return images.index_copy(
        0, chosen, functional.interpolate(small, images.shape[-2:], mode="bilinear")
    )
