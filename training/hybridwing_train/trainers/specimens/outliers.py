"""Photos that are labelled pure, but have a trait that their subspecies lacks."""

import numpy as np
import torch

from hybridwing.runtime.parallel import batches
from hybridwing.tensors import to_images
from hybridwing_train.breeding.breeder import coarse_maps
from hybridwing_train.breeding.genes import describe
from hybridwing_train.data.store import PhotoStore

LEAST_PHOTOS = 15  # Fewer say too little of what is usual.
MOST_OUTLIERS = 15  # More are mostly another camera's or a local form, which must be learned.
USUAL_WITHIN = 0.75  # A trait's usual departure from the median is this quantile of them all,
LEAST_DEPARTURE = 0.35  # or this, for a trait that hardly varies.


def find_outliers(store: PhotoStore, rows: np.ndarray, limit: float) -> np.ndarray:
    """The places among one stock's rows whose oddness is over the limit."""
    if len(rows) < LEAST_PHOTOS:
        return np.zeros(0, int)
    oddness = _oddness(store, rows)
    return np.argsort(-oddness)[: min((oddness > limit).sum(), MOST_OUTLIERS)]


def _oddness(store: PhotoStore, rows: np.ndarray) -> np.ndarray:
    """How many usual departures the oddest trait lies off, on both sides.

    Networks can't be asked: a few alike hybrids under one name teach them that each is pure.
    """
    maps, quality = [], []
    for some in batches(rows, 64):
        batch = store.read(np.array(some))
        maps.append(coarse_maps(to_images(batch.pixels).flatten(0, 1)).unflatten(0, (-1, 2)))
        quality.append(batch.quality.mean(axis=(1, 2)))
    sides = torch.cat(maps).unbind(dim=1)
    middle = describe(sides[0].median(dim=0, keepdim=True).values)
    departures = torch.minimum(*((describe(side) - middle).norm(dim=2) for side in sides))
    usual = departures.quantile(USUAL_WITHIN, dim=1, keepdim=True).clamp(min=LEAST_DEPARTURE)
    # Broken wings are odd too, and the networks must learn that those are pure.
    return (departures / usual).amax(dim=0).numpy() * np.concatenate(quality)
