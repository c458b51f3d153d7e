"""A butterfly, as it was found in a photo."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hybridwing.status import StatusKind
from hybridwing.wings.finder import Wing

Box = tuple[float, float, float, float]  # Left, top, right and bottom, as fractions of the photo.
WHOLE: Box = (0, 0, 1, 1)
SEVERAL = StatusKind.SEVERAL_SPECIMENS, "photograph one at a time"
TWIN_PAIRS = StatusKind.SEVERAL_SPECIMENS, "two left or two right pairs of wings"
LONE_WING = StatusKind.LONE_WING, "it takes a forewing and a hindwing"


@dataclass(frozen=True)
class Specimen:
    """A butterfly's wings, with their masks and frames given within `picture`."""

    picture: Image.Image
    wings: list[Wing]
    mount: str  # "detached" or "pinned"
    box: Box  # The part of the upright photo that `picture` shows,
    turns: int  # and the quarter turns, anticlockwise, that it was then given.
    photo_size: tuple[int, int]  # Of the upright original.
    winglike: np.ndarray  # A coarse mask of all that looked like a wing, in the whole photo.

    @property
    def wing_length(self) -> float:
        """Roughly that of the longest wing, in the picture's pixels."""
        size = np.array(self.picture.size)
        return max(float(np.hypot(*(wing.frame[:, 0] * size))) for wing in self.wings)
