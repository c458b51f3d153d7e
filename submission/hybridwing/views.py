"""What a network is shown of a photo."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from hybridwing.wings.finder import Wing, WingFinder
from hybridwing.wings.plates import make_plates


@dataclass(frozen=True)
class View:
    kind: str  # "wings", "crop" (a box, squashed square) or "centre" (the central square)
    size: int
    box: list[float] = field(
        default_factory=lambda: [0.0, 0.0, 1.0, 1.0]
    )  # Left, top, right, bottom.
    photo_size: int = 224  # Plates are cut from the photo squashed to this size.

    @property
    def min_side(self) -> int:
        """The least that a photo is decoded at: half as much again as is needed, for clean resizing."""
        left, top, right, bottom = self.box
        needed = (
            self.photo_size if self.kind == "wings" else self.size / min(right - left, bottom - top)
        )
        return round(1.5 * needed)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return (
            (2, self.size, self.size, 4) if self.kind == "wings" else (1, self.size, self.size, 3)
        )


@dataclass(frozen=True)
class Sample:
    pixels: np.ndarray  # uint8 [sides, size, size, RGB or RGBA]
    quality: np.ndarray  # [sides, (fore, hind)]; all ones for a whole photo.
    wings: list[Wing] = field(default_factory=list)


def render(view: View, photo: Image.Image, finder: WingFinder | None) -> Sample:
    if view.kind == "wings":
        assert finder is not None
        wings = finder.find(photo)
        return Sample(*make_plates(photo, wings, view.size, view.photo_size), wings)
    width, height = photo.size
    if view.kind == "centre":
        side = min(width, height)
        box = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
    else:
        left, top, right, bottom = view.box
        box = (left * width, top * height, right * width, bottom * height)
    square = photo.resize((view.size, view.size), Image.Resampling.BICUBIC, box)
    return Sample(np.array(square)[None], np.ones((1, 2), np.float32))
