"""Affine frames that carry a wing between its photo and its plate.

A frame is a [2, 3] matrix from plate coordinates to photo coordinates, both running from -1 to 1.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.wings.networks import POSE_CROP

REACH = 2.5  # A plate's half-width, in standard deviations of the wing's pixels.
# Where a forewing and a hindwing meet the body, in plate coordinates.
WING_BASES = np.array([[0.88, -0.1], [0.68, -0.66]])


def whitening_frame(mask: np.ndarray, reach: float = REACH) -> np.ndarray:
    """The frame in which a shape is centred and as wide as it is tall.

    It undoes any squash, scale or shear of the photo, and leaves only a turn and a mirror to find.
    """
    rows, columns = np.divmod(np.flatnonzero(mask > 0), mask.shape[1])
    weights = mask[rows, columns].astype(float)
    points = np.stack([(columns + 0.5) / mask.shape[1], (rows + 0.5) / mask.shape[0]]) * 2 - 1
    variances, axes = np.linalg.eigh(np.cov(points, aweights=weights))
    spread = axes * np.sqrt(np.maximum(variances, 1e-8)) @ axes.T
    return np.c_[reach * spread, np.average(points, axis=1, weights=weights)]


def turned(frame: np.ndarray, x_axis: np.ndarray, mirrored: bool) -> np.ndarray:
    """The frame whose x axis points along `x_axis` of the given frame."""
    x, y = x_axis / max(float(np.hypot(*x_axis)), 1e-9)
    turn = np.array([[x, y], [y, -x]] if mirrored else [[x, -y], [y, x]])
    return np.c_[frame[:, :2] @ turn, frame[:, 2]]


def frame_from_base(
    frame: np.ndarray, base: np.ndarray, base_on_plate: Sequence[float], mirrored: bool
) -> np.ndarray:
    """Turn a whitening frame so that a wing's base lies in the direction that plates have it."""
    towards = complex(*np.linalg.solve(frame[:, :2], base - frame[:, 2]))
    on_plate = complex(*base_on_plate)
    x_axis = towards / (on_plate.conjugate() if mirrored else on_plate)
    return turned(frame, np.array([x_axis.real, x_axis.imag]), mirrored)


def cut_masked(photo: Tensor, masks: Tensor, frames: np.ndarray, size: tuple[int, int]) -> Tensor:
    """Each wing on black with its mask, [N, 4, *size], from one [3, H, W] photo in 0..1."""
    matrices = torch.as_tensor(frames, dtype=torch.float32)
    grid = functional.affine_grid(matrices, [len(matrices), 1, *size], align_corners=False)
    colours, alpha = (
        functional.grid_sample(images, grid, align_corners=False)
        for images in (photo.expand(len(frames), -1, -1, -1), masks[:, None].float())
    )
    return torch.cat([colours * alpha, alpha], dim=1)


def cut_small(photo: Tensor, masks: np.ndarray, frames: np.ndarray) -> Tensor:
    """The poser's crops. Averaging four samples a pixel keeps fine rays from aliasing."""
    large = cut_masked(photo, torch.from_numpy(masks), frames, (2 * POSE_CROP, 2 * POSE_CROP))
    return functional.avg_pool2d(large, 2)
