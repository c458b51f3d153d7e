"""Affine frames that carry a wing between its photo and its plate.

A frame is a [2, 3] matrix from plate coordinates to photo coordinates, both running from -1 to 1.
"""

import functools
from collections.abc import Iterable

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


@functools.cache
def _pixel_centres(count: int) -> np.ndarray:
    return np.arange(1 - count, count, 2) / count


def _moments(mask: np.ndarray) -> tuple[tuple[float, float], np.ndarray]:
    """The mean (x, y) of a soft mask's pixels, and their covariance."""
    rows, columns = bounds(mask > 0)
    x, y = _pixel_centres(mask.shape[1])[columns], _pixel_centres(mask.shape[0])[rows]
    # Sums along rows and columns give the moments without a list of every pixel.
    weights = mask[rows, columns].astype(float)
    by_column, by_row = weights.sum(axis=0), weights.sum(axis=1)
    total = by_row.sum()
    centre = by_column @ x / total, by_row @ y / total
    x, y = x - centre[0], y - centre[1]
    shear = np.einsum("yx,x->y", weights, x) @ y
    scatter = np.array([[by_column @ x**2, shear], [shear, by_row @ y**2]])
    return centre, scatter / (total - np.einsum("yx,yx", weights, weights) / total)


def whitening_frames(masks: Iterable[np.ndarray], reach: float = REACH) -> np.ndarray:
    """For each shape, the frame in which it is centred and as wide as it is tall.

    It undoes any squash, scale or shear of the photo, and leaves only a turn and a mirror to find.
    """
    centres, covariances = map(np.array, zip(*map(_moments, masks), strict=True))
    variances, axes = np.linalg.eigh(covariances)
    spreads = axes * np.sqrt(np.maximum(variances, 1e-8))[:, None] @ axes.swapaxes(1, 2)
    return np.concatenate([reach * spreads, centres[..., None]], axis=2)


def turned(frame: np.ndarray, x_axis: np.ndarray, mirrored: bool | np.ndarray) -> np.ndarray:
    """The frame whose x axis points along `x_axis` of the given frame. Leading axes broadcast."""
    x_axis = x_axis / np.maximum(np.hypot(x_axis[..., :1], x_axis[..., 1:]), 1e-9)
    sign, turn = np.where(mirrored, -1, 1), np.zeros((*x_axis.shape[:-1], 3, 3))
    turn[..., :2, 0], turn[..., 2, 2] = x_axis, 1
    turn[..., 0, 1], turn[..., 1, 1] = -sign * x_axis[..., 1], sign * x_axis[..., 0]
    return frame @ turn


def frames_from_base(
    frames: np.ndarray, base: np.ndarray, bases_on_plates: np.ndarray, mirrored: np.ndarray
) -> np.ndarray:
    """Turn whitening frames so that the wings' base lies in the directions that plates have it."""
    towards = np.linalg.solve(frames[..., :2], base[:, None] - frames[..., 2:])[..., 0]
    on_plates = bases_on_plates @ [1, 1j]
    x_axes = towards @ [1, 1j] / np.where(mirrored, on_plates.conj(), on_plates)
    return turned(frames, x_axes.view(float).reshape(-1, 2), mirrored)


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
