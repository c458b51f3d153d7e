"""Affine frames that carry a wing between its photo and its plate.

A frame is a [2, 3] matrix from plate coordinates to photo coordinates, both running from -1 to 1.
"""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.wings.masks import bounds
from hybridwing.wings.networks import POSE_CROP

REACH = 2.5  # A plate's half-width, in standard deviations of the wing's pixels.
# Where a forewing and a hindwing meet the body, in plate coordinates.
WING_BASES = np.array([[0.88, -0.1], [0.68, -0.66]])
_FINE = 2 * POSE_CROP, 2 * POSE_CROP


def whitening_frame(mask: np.ndarray, reach: float = REACH) -> np.ndarray:
    """The frame in which a shape is centred and as wide as it is tall.

    It undoes any squash, scale or shear of the photo, and leaves only a turn and a mirror to find.
    """
    height, width = mask.shape
    rows, columns = bounds(mask > 0)
    x, y = (np.arange(1 - side, side, 2) / side for side in (width, height))
    x, y = x[columns], y[rows]
    # Sums along rows and columns give the moments without a list of every pixel.
    weights = mask[rows, columns].astype(float)
    by_column, by_row = weights.sum(axis=0), weights.sum(axis=1)
    total = by_row.sum()
    centre = np.array([by_column @ x, by_row @ y]) / total
    x, y = x - centre[0], y - centre[1]
    shear = np.einsum("yx,x->y", weights, x) @ y
    scatter = np.array([[by_column @ x**2, shear], [shear, by_row @ y**2]])
    variances, axes = np.linalg.eigh(
        scatter / (total - np.einsum("yx,yx", weights, weights) / total)
    )
    spread = axes * np.sqrt(np.maximum(variances, 1e-8)) @ axes.T
    return np.column_stack([reach * spread, centre])


def turned(frame: np.ndarray, x_axis: np.ndarray, mirrored: bool | np.ndarray) -> np.ndarray:
    """The frame whose x axis points along `x_axis` of the given frame. Leading axes broadcast."""
    axis = np.moveaxis(x_axis, -1, 0)
    x, y = axis / np.hypot(*axis).clip(1e-9)
    sign, zero = np.where(mirrored, -1, 1), np.zeros_like(x)
    turn = np.array([[x, -sign * y, zero], [y, sign * x, zero], [zero, zero, zero + 1]])
    return frame @ np.moveaxis(turn, (0, 1), (-2, -1))


def frame_from_base(
    frame: np.ndarray, base: np.ndarray, base_on_plate: Sequence[float], mirrored: bool
) -> np.ndarray:
    """Turn a whitening frame so that a wing's base lies in the direction that plates have it."""
    towards = complex(*np.linalg.solve(frame[:, :2], base - frame[:, 2]))
    on_plate = complex(*base_on_plate)
    x_axis = towards / (on_plate.conjugate() if mirrored else on_plate)
    return turned(frame, np.array([x_axis.real, x_axis.imag]), mirrored)


@functools.cache
def _plate_points(height: int, width: int) -> np.ndarray:
    """[(x, y, 1), pixels], at the centre of each pixel of a plate."""
    points = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, height, width], False)
    return functional.pad(points.view(-1, 2), (0, 1), value=1).T.contiguous().numpy()


def _grid(frames: np.ndarray, size: tuple[int, int]) -> Tensor:
    # As `affine_grid`, which spends most of its time making the same points again. It must agree
    # to the bit, since a resumed run knows its photos by their plates' checksums.
    matrices = torch.from_numpy(frames.astype(np.float32))
    points = torch.from_numpy(_plate_points(*size)).expand(len(frames), -1, -1)
    return matrices.bmm(points).mT.unflatten(1, size)


def cut_masked(photo: Tensor, masks: Tensor, frames: np.ndarray, size: tuple[int, int]) -> Tensor:
    """Each wing on black with its mask, [N, 4, *size], from one [3, H, W] photo in 0..1."""
    grid = _grid(frames, size)
    colours, alpha = (
        functional.grid_sample(images, grid, align_corners=False)
        for images in (photo.expand(len(frames), -1, -1, -1), masks[:, None].float())
    )
    return torch.cat([colours * alpha, alpha], dim=1)


def cut_small(photo: Tensor, masks: np.ndarray, frames: np.ndarray) -> Tensor:
    """The poser's crops. Averaging four samples a pixel keeps fine rays from aliasing."""
    return functional.avg_pool2d(cut_masked(photo, torch.from_numpy(masks), frames, _FINE), 2)


def cut_outlines(masks: np.ndarray, frames: np.ndarray) -> Tensor:
    """The masks alone of `cut_small`, [N, 32, 32]."""
    alpha = torch.from_numpy(masks)[:, None].float()
    fine = functional.grid_sample(alpha, _grid(frames, _FINE), align_corners=False)
    return functional.avg_pool2d(fine, 2)[:, 0]
