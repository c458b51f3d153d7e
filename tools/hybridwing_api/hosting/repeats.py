"""Finding the photos of one set that an earlier set gives away: copies, and their specimens' other photos."""

import itertools
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photos import read_photo

SIDE = 32
# The root mean square difference of two thumbnails, in levels of 255, up to which they are one photo.
# Resizing or recompressing moves a thumbnail less than this, and different photos lie further apart.
COPY_DISTANCE = 4.0
_BLOCK = 256


def _thumbnail(path: Path) -> np.ndarray:
    try:
        photo = read_photo(path, 8 * SIDE)
    except PhotoError as error:
        raise HybridwingError(f"{path}: {error}") from None
    return np.asarray(photo.convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS)).ravel()


def thumbnails(paths: Sequence[Path]) -> np.ndarray:
    """[N, pixels], which resizing and recompressing a photo hardly change."""
    with ThreadPoolExecutor(4) as pool:
        return np.stack(list(pool.map(_thumbnail, paths)))


def nearest_distances(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """From each new thumbnail to the nearest old one."""
    known = old.astype(np.float32) - 128
    lengths, nearest = (known**2).sum(axis=1), []
    for start in range(0, len(new), _BLOCK):
        block = new[start : start + _BLOCK].astype(np.float32) - 128
        nearest.append((lengths - 2 * block @ known.T).min(axis=1) + (block**2).sum(axis=1))
    return np.sqrt(np.concatenate(nearest).clip(0) / SIDE**2)


def repeated(
    pictures: np.ndarray,
    specimens: Sequence[set[Hashable]],
    earlier_pictures: np.ndarray,
    earlier_specimens: Sequence[set[Hashable]],
) -> np.ndarray:
    """Whether each photo shows a specimen that the earlier set shows, by a key or by a copied photo."""
    is_copy = nearest_distances(pictures, earlier_pictures) <= COPY_DISTANCE
    seen = set().union(*earlier_specimens, *itertools.compress(specimens, is_copy))
    return np.array([not seen.isdisjoint(keys) for keys in specimens])
