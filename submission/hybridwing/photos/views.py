"""What a network is shown of a photo. A view that one method alone uses is in that method's module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image

from hybridwing.photos.reading import Photo
from hybridwing.plugins.registry import Registry
from hybridwing.saved.settings import Named
from hybridwing.wings.finder import Wing
from hybridwing.wings.specimen import Specimen

VIEWS: Registry["View"] = Registry("view", "hybridwing.methods")


@dataclass(frozen=True)
class Sample:
    """A photo, ready for a network."""

    pixels: np.ndarray  # uint8 [sides, size, size, RGB or RGBA]
    quality: np.ndarray  # [sides, (fore, hind)]; all ones for a whole photo.
    wings: list[Wing] = field(default_factory=list)
    mount: str = ""  # "detached" or "pinned", where the view can tell.
    located: Specimen | None = None  # Where in the photo the wings are, likewise.
    has_neighbour: bool = False  # Whether the photo shows another butterfly too, likewise.

    @property
    def has_twin_pairs(self) -> bool:
        """Whether two detached forewings look like one side's, and so do two hindwings."""
        poses = {(wing.kind, wing.side) for wing in self.wings}
        return self.mount == "detached" and len(self.wings) == 4 and len(poses) == 2


class Batch(NamedTuple):
    """The arrays of some samples, stacked."""

    pixels: np.ndarray
    quality: np.ndarray
    pinned: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Batch":
        """Stack samples of one view."""
        rows = [(sample.pixels, sample.quality, sample.mount == "pinned") for sample in samples]
        return cls(*map(np.stack, zip(*rows, strict=True)))


@dataclass(frozen=True, kw_only=True)
class View(Named):
    """A way to turn a photo into a Sample."""

    registry = VIEWS
    description: ClassVar[str]
    sides: ClassVar[int] = 1
    channels: ClassVar[int] = 3
    size: int
    decode_margin: float = 1.5  # Photos are decoded larger than is needed, for clean resizing.

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """That of a sample's pixels."""
        return self.sides, self.size, self.size, self.channels

    @property
    def input_size(self) -> tuple[int, int]:
        """The height and width of what a backbone gets."""
        return self.size, self.size

    def render(self, photo: Photo, finder: Any) -> Sample:
        """Raises PhotoError. `finder` is the method's own, or None."""
        raise NotImplementedError

    def _square(self, picture: Image.Image, box: tuple[float, float, float, float]) -> Sample:
        square = picture.resize((self.size, self.size), Image.Resampling.BICUBIC, box)
        return Sample(np.array(square)[None], np.ones((1, 2), np.float32))


@VIEWS.register("crop")
@dataclass(frozen=True, kw_only=True)
class CropView(View):
    """A box of the photo, squashed square."""

    description = "a crop of the photo"
    box: list[float]  # Left, top, right and bottom, as fractions.

    def render(self, photo: Photo, finder: Any) -> Sample:
        left, top, right, bottom = self.box
        needed = self.size / min(right - left, bottom - top)
        picture = photo.decode(round(self.decode_margin * needed))
        width, height = picture.size
        return self._square(picture, (left * width, top * height, right * width, bottom * height))
