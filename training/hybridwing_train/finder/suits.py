"""Whether the wing finder suits a whole-photo model's pictures."""

import contextlib

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.networks import FRAME
from hybridwing_train.data.training_set import TrainingSet

PHOTOS_TRIED = 30
LEAST_FOUND = 0.9


def finder_if_suited(data: TrainingSet) -> WingFinder | None:
    """The finder, if it finds wings in photos like these: `predict` can then refuse other things."""
    finder, found = WingFinder.load(), 0
    tried = data.held_out[:: max(1, len(data.held_out) // PHOTOS_TRIED)]
    for row in tried:
        with contextlib.suppress(PhotoError):
            found += bool(finder.find(read_photo(data.store.paths[row], 2 * FRAME)))
    return finder if found >= LEAST_FOUND * len(tried) else None
