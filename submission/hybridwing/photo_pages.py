"""Which of a file's pages is the photo."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PIL import Image

from hybridwing.errors import PhotoError
from hybridwing.status import StatusKind

_SUBFILE_TYPE, _SUB_PAGES = 254, 330  # TIFF tags.
_PREVIEW, _MASK = 1, 4


class Page(NamedTuple):
    """What a page's header says of it."""

    size: tuple[int, int]
    subfile_type: int = 0
    has_sub_pages: bool = False

    @property
    def area(self) -> int:
        """In pixels."""
        return self.size[0] * self.size[1]

    def could_preview(self, photo: "Page") -> bool:
        """Whether it is much smaller, and of the photo's shape or of a standard thumbnail's size."""
        shapes = self.size[0] * photo.size[1], self.size[1] * photo.size[0]
        is_alike = max(shapes) < 1.05 * min(shapes) or max(self.size) <= 160
        return is_alike and 3 * self.area <= photo.area


def choose_page(pages: Sequence[Page], pixels: Callable[[int], bytes] | None) -> int:
    """The largest. Given each page's `pixels`, it refuses a file with a second, different picture."""
    full = [n for n, page in enumerate(pages) if not page.subfile_type & (_PREVIEW | _MASK)]
    if not full and pages[0].has_sub_pages:
        cause = "a TIFF laid out like a RAW file, with a preview on top; export it as JPEG or TIFF"
        raise PhotoError(StatusKind.UNREADABLE, cause)
    best = max(full or range(len(pages)), key=lambda n: pages[n].area)
    rivals = [n for n in full if n != best and not pages[n].could_preview(pages[best])]
    if rivals and pixels:
        photo = hashlib.sha256(pixels(best)).digest()
        if any(
            pages[n].area != pages[best].area or hashlib.sha256(pixels(n)).digest() != photo
            for n in rivals
        ):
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

    def pixels(number: int) -> bytes:
        image.seek(number)
        return image.convert("RGB" if image.mode == "P" else image.mode).tobytes()

    count = getattr(image, "n_frames", 1)
    # An animation's frames are of one size, and seeking one would decode all before it.
    pages = list(map(header, range(count))) if image.format == "TIFF" else [describe()] * count
    best = choose_page(pages, pixels if refuse_several else None)
    return best if count > 1 else None
