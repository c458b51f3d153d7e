"""Which wing a shape is, and which way it points."""

import numpy as np
import torch
from torch import Tensor

from hybridwing.wings.geometry import REACH, cut_small, turned, whitening_frame
from hybridwing.wings.masks import bounds
from hybridwing.wings.networks import POSES, Poser

_MIRRORED_POSES = [1, 0, 3, 2, 4]


def _vote(poser: Poser, crops: Tensor, turns: int) -> tuple[Tensor, Tensor]:
    """Probabilities and x axes, from so many quarter turns of the crops and of their mirror images."""
    views = [side.rot90(turn, (2, 3)) for side in (crops, crops.flip(3)) for turn in range(turns)]
    logits, axes = (output.unflatten(0, (2, turns, -1)) for output in poser(torch.cat(views)))

    # As complex numbers, the axes turn back with a product and mirror back with a conjugate.
    turn_back = torch.tensor([1, 1j, -1, -1j])[:turns, None, None]
    plain, mirrored = (torch.view_as_complex(axes.contiguous()) * turn_back).sum(dim=1)
    x_axes = torch.view_as_real(plain - mirrored[:, _MIRRORED_POSES[:4]].conj())
    votes = (logits[0] + logits[1][..., _MIRRORED_POSES]).mean(dim=0) / 2
    return votes.softmax(dim=1), x_axes


@torch.inference_mode()
def read_poses(
    poser: Poser, photo: Tensor, masks: np.ndarray, reach: float = REACH, sure: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For [N, H, W] masks: probabilities of POSES [N, 5], and each wing pose's frame [N, 4, 2, 3].

    The eight quarter turns and mirrors of each crop vote, so turning a photo changes nothing. With
    `sure`, a crop and its mirror image decide alone if they give one pose that probability.
    """
    frames = np.stack([whitening_frame(mask, reach) for mask in masks])
    crops = cut_small(photo, masks, frames)
    chances, x_axes = _vote(poser, crops, 4 if sure is None else 1)
    if sure is not None and (unsure := chances.amax(dim=1) < sure).any():
        chances[unsure], x_axes[unsure] = _vote(poser, crops[unsure], 4)
    return chances.numpy(), turned(frames[:, None], x_axes.numpy(), np.arange(4) % 2 == 1)


def fit_poses(
    maps: np.ndarray, masks: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `read_poses`, from the segmenter's [(core, forewing, hindwing, x, y on the plate), H, W].

    Also how well each wing's pixels agree on its kind and its side, from 0 to about 1.
    """
    frames = np.stack([whitening_frame(mask, reach) for mask in masks])
    chances, agreement = np.zeros((len(masks), len(POSES))), np.zeros(len(masks))
    axes, half = np.zeros((len(masks), 2), complex), np.array(masks.shape[:0:-1]) / 2
    for number, (mask, frame) in enumerate(zip(masks, frames, strict=True)):
        box = rows, columns = bounds(mask > 0.5)
        inner = (mask[box] > 0.5) & (maps[0][box] > 0.5)
        _, fore, hind, along, across = maps[:, rows, columns][:, inner]
        points = (np.argwhere(inner)[:, ::-1] + (columns.start + 0.5, rows.start + 0.5)) / half - 1
        # As complex numbers, the best turn of the plate onto the shape is one product.
        whitened = (points - frame[:, 2]) @ (np.linalg.inv(frame[:, :2]).T @ [1, 1j])
        on_plate = 2 * along - 1 + 1j * (2 * across - 1)
        axes[number] = [whitened @ on_plate.conj(), whitened @ on_plate]
        plain, mirrored = np.abs(axes[number]) / np.vdot(whitened, whitened).real
        lead = fore.mean() - hind.mean()
        chances[number, int(mirrored > plain) : 4 : 2] = (1 + lead) / 2, (1 - lead) / 2
        agreement[number] = min(abs(lead), abs(plain - mirrored))
    x_axes = np.tile(axes, 2).view(float).reshape(-1, 4, 2)
    return chances, turned(frames[:, None], x_axes, np.arange(4) % 2 == 1), agreement
