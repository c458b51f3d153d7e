"""Made-up butterflies of other species: real marks, in places where ours have none."""

import numpy as np
import torch
from torch import Tensor

from hybridwing.wings.pigments import Pigments
from hybridwing_train.breeding.genes import BAND, regions
from hybridwing_train.breeding.painting import widen
from hybridwing_train.data.augment import Augmentation, warp

SCATTER = Augmentation(
    min_area=0.25, aspect=0.3, degrees=180, shift=0.15, horizontal_flip=0.5, vertical_flip=0.5
)
LAYERS = 2
LEAST_NEW_MARKS = 0.06  # Of the wings' area. With less, it might be a variety of ours.
BAND_DISCOUNT = 0.7  # Our own hybrids have marks nearly anywhere about the band.


def make_strangers(
    plates: Tensor, donors: Tensor, random: np.random.Generator
) -> tuple[Tensor, np.ndarray]:
    """Scatter the donors' marks over plates [N, RGBA, H, W]. Also says which became strangers."""
    side, alpha = plates.shape[-1], plates[:, 3:]
    places = regions(side).to(plates)

    def marks(some: Tensor) -> Tensor:
        return Pigments().maps(some).sum(dim=1, keepdim=True)

    donated = donors[:, :3] / donors[:, 3:].clamp(min=0.1)
    layer = torch.cat([donated.clamp(max=1), widen(marks(donors) * places.sum(dim=0))], dim=1)
    colours = plates[:, :3]
    for _ in range(LAYERS):
        moved = warp(layer, SCATTER, (side, side), random)
        colours = colours.lerp(moved[:, :3] * alpha, moved[:, 3:])
    marked = torch.cat([colours, alpha], dim=1)

    new = (marks(marked) - marks(plates)).clamp(min=0) * (1 - BAND_DISCOUNT * places[BAND])
    strange = new.sum(dim=(1, 2, 3)) > LEAST_NEW_MARKS * alpha.sum(dim=(1, 2, 3))
    return torch.where(strange[:, None, None, None], marked, plates), strange.cpu().numpy()
