"""Which wing a shape is, and which way it points, from the cut-out wing alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hybridwing.wings.geometry import REACH, cut_small, turned, whitening_frames
from hybridwing.wings.networks import Poser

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
    poser: Poser,
    photos: Sequence[tuple[Tensor, np.ndarray]],
    reach: float = REACH,
    sure: float | None = None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each photo with its N masks: probabilities of POSES [N, 5], and each pose's frame [N, 4, 2, 3].

    The eight quarter turns and mirrors of each crop vote, so turning a photo changes nothing. With
    `sure`, a crop and its mirror image decide alone if they give one pose that probability.
    """
    starts = np.cumsum([len(masks) for _, masks in photos])[:-1]
    frames = whitening_frames((mask for _, masks in photos for mask in masks), reach)
    by_photo = zip(photos, np.split(frames, starts), strict=True)
    crops = torch.cat([cut_small(photo, masks, own) for (photo, masks), own in by_photo])
    chances, x_axes = _vote(poser, crops, 4 if sure is None else 1)
    if sure is not None and (unsure := chances.amax(dim=1) < sure).any():
        chances[unsure], x_axes[unsure] = _vote(poser, crops[unsure], 4)
    frames = turned(frames[:, None], x_axes.numpy(), np.arange(4) % 2 == 1)
    return list(zip(np.split(chances.numpy(), starts), np.split(frames, starts), strict=True))
