"""Finding the photos of one set that are copies of an earlier set's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import pairwise_distances_argmin_min

from hybridwing.runtime.parallel import map_photos
from hybridwing_api.hosting.stripping import decoded

SIDE = 32
# The root mean square difference of two thumbnails, in levels of 255, up to which they are one photo.
# Resizing or recompressing moves a thumbnail less than this, and different photos lie further apart.
COPY_DISTANCE = 4.0


def _thumbnail(path: Path) -> np.ndarray:
    photo, _ = decoded(path, 8 * SIDE)
    return np.asarray(photo.convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS)).ravel()


def thumbnails(paths: Sequence[Path]) -> np.ndarray:
    """[N, pixels], which resizing and recompressing a photo hardly change."""
    return np.stack(list(map_photos(_thumbnail, paths)))


def are_copies(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Whether each new thumbnail is one of the old ones."""
    _, distances = pairwise_distances_argmin_min(new.astype(np.float32), old.astype(np.float32))
    return distances / SIDE <= COPY_DISTANCE
