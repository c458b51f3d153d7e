"""Which of a file's pages is the photo."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from hybridwing.errors import PhotoError
from hybridwing.photos.colour import to_plain_mode
from hybridwing.status import StatusKind

_SUBFILE_TYPE, _SUB_PAGES = 254, 330  # TIFF tags.
_PREVIEW, _MASK = 1, 4
THUMBNAIL_SIDE = 160
COMPARED_AT = 24, 24
# In standard deviations of brightness. Two specimens on one bench differ by more somewhere.
MOST_DIFFERENCE = 0.8


class Page(NamedTuple):
    """What a page's header says of it."""

    size: tuple[int, int]
    subfile_type: int = 0
    has_sub_pages: bool = False

    @property
    def area(self) -> int:
        """In pixels."""
        return self.size[0] * self.size[1]


def _levels(image: Image.Image, box: tuple[float, float, float, float] | None = None) -> np.ndarray:
    """Coarse brightness, whatever the exposure, less the rim into which a bar may have bled."""
    coarse = image.convert("F").resize(COMPARED_AT, Image.Resampling.BILINEAR, box)
    levels = np.array(coarse)[1:-1, 1:-1]
    return (levels - levels.mean()) / max(levels.std(), 1)


def _is_copy(other: Image.Image, photo: Image.Image) -> bool:
    """Whether it repeats the photo, or previews it: between bars, or squashed into a thumbnail."""
    if other.size == photo.size:
        return other.tobytes() == photo.tobytes()
    scale = min(other.width / photo.width, other.height / photo.height)
    shown = np.round(scale * np.array(photo.size))
    bars, levels = (other.size - shown) / 2, _levels(photo)
    boxes = [(*corner, *corner + shown) for corner in (np.floor(bars), np.ceil(bars))]
    boxes += [(0, 0, *other.size)] * (max(other.size) <= THUMBNAIL_SIDE)
    return any(np.abs(_levels(other, box) - levels).max() < MOST_DIFFERENCE for box in boxes)


def choose_page(pages: Sequence[Page], picture: Callable[[int], Image.Image] | None) -> int:
    """The largest. Given each page's `picture`, it refuses a file with a second, different one."""
    full = [n for n, page in enumerate(pages) if not page.subfile_type & (_PREVIEW | _MASK)]
    if not full and pages[0].has_sub_pages:
        cause = "a TIFF laid out like a RAW file, with a preview on top; export it as JPEG or TIFF"
        raise PhotoError(StatusKind.UNREADABLE, cause)
    best = max(full or range(len(pages)), key=lambda n: pages[n].area)
    if len(full) > 1 and picture:
        photo = picture(best)
        if not all(_is_copy(picture(n), photo) for n in full if n != best):
            raise PhotoError(StatusKind.SEVERAL_PAGES, "save each page as a file of its own")
    return best


def find_page(image: Image.Image, refuse_several: bool) -> int | None:
    """`choose_page`, or None if there is no choice: a JPEG's or HEIC's further frames are previews."""
    if image.format not in ("TIFF", "GIF", "PNG", "WEBP"):
        return None

    def describe() -> Page:
        tags = getattr(image, "tag_v2", {})
        return Page(image.size, tags.get(_SUBFILE_TYPE, 0), _SUB_PAGES in tags)

    def header(number: int) -> Page:
        image.seek(number)
        return describe()

    def picture(number: int) -> Image.Image:
        image.seek(number)
        return to_plain_mode(image).convert("RGB")  # A copy, which the next seek leaves alone.

    count = getattr(image, "n_frames", 1)
    # An animation's frames are of one size, and seeking one would decode all before it.
    pages = list(map(header, range(count))) if image.format == "TIFF" else [describe()] * count
    best = choose_page(pages, picture if refuse_several else None)
    return best if count > 1 else None
