"""Training photos as a collection of the other mount might hold them, to set its threshold with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from hybridwing.tensors import to_images
from hybridwing.views import Batch
from hybridwing_collection.labels import Label
from hybridwing_train.data.sampling import number_strata
from hybridwing_train.data.wing_augment import PlateVariation

PHOTOS_OF_EACH = 40  # Another collection will not share this one's commonest subspecies.


def even_sample(labels: Sequence[Label], seed: int) -> np.ndarray:
    """The places of some pure upper sides of each subspecies."""
    names = number_strata([label.name for label in labels])
    usable = np.flatnonzero([not label.hybrid and label.view == "dorsal" for label in labels])
    order = np.random.default_rng(seed).permutation(usable)
    by_name = (order[names[order] == name][:PHOTOS_OF_EACH] for name in np.unique(names))
    return np.concatenate(list(by_name))


def in_other_mount(photo: Batch, variation: PlateVariation, seed: int) -> Batch:
    """One upper side, remounted and repainted. Both plates get the same draws, as they share a camera."""
    certain = replace(variation, repainted=1, remounted=1, torn=0)
    sides = [
        certain.apply(plate, photo.pinned, np.zeros(1, bool), np.random.default_rng(seed))
        for plate in to_images(photo.pixels).contiguous().unbind(dim=1)
    ]
    pixels = (255 * torch.stack(sides, dim=1)).round().clamp(0, 255).byte().movedim(2, -1)
    return Batch(pixels.numpy(), photo.quality, ~photo.pinned)
