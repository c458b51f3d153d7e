"""A found wing in the original photo: its size there, its cut-out, and the photo's mask.

Matrices are [3, 3], between coordinates that run from -1 to 1, as in `hybridwing.wings.geometry`.
"""

from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy import ndimage

from hybridwing.wings.finder import Wing
from hybridwing.wings.specimen_finder import Specimen
from hybridwing_api.measuring.marks import PALE, RED

NO_WING, GROUND, RED_MARK, PALE_MARK = range(4)
PALETTE = (255, 255, 255), (45, 40, 38), (222, 72, 32), (248, 232, 150)
MASK_SIDE = 1024
CUTOUT_WIDTHS = 256, 1024  # The second is for wings that are longer than the first.
CUTOUT_HEIGHTS = {"forewing": 1 / 2, "hindwing": 3 / 4}  # Of the width: about a real wing's shape.
CUTOUT_MARGIN = 1.15  # A plate can clip a wing's base.
Size = tuple[int, int]


def _square(frame: np.ndarray) -> np.ndarray:
    return np.array([*frame.tolist(), [0, 0, 1]])


def _to_pixels(size: Size) -> np.ndarray:
    x, y = size[0] / 2, size[1] / 2
    return np.array([[x, 0, x], [0, y, y], [0, 0, 1]])


def _to_photo(specimen: Specimen) -> np.ndarray:
    """From the picture that was searched to the whole upright photo."""
    left, top, right, bottom = specimen.box
    place = [[right - left, 0, left + right - 1], [0, bottom - top, top + bottom - 1]]
    turn_back = np.linalg.matrix_power(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), specimen.turns)
    return _square(np.array(place)) @ turn_back


def length_and_area(specimen: Specimen, wing: Wing) -> tuple[float, float]:
    """The greatest distance across the wing, and its area, in the original's pixels."""
    height, width = wing.alpha.shape
    to_original = _to_pixels(specimen.photo_size) @ _to_photo(specimen)
    scale = (to_original @ np.linalg.inv(_to_pixels((width, height))))[:2, :2]
    rows = np.flatnonzero(wing.alpha.max(axis=1) > 0.5)
    mask = wing.alpha[rows] > 0.5
    ends = np.concatenate([mask.argmax(axis=1), width - 1 - mask[:, ::-1].argmax(axis=1)])
    x, y = scale @ [ends, np.tile(rows, 2)]
    points, pixel_area = x + 1j * y, abs(np.linalg.det(scale))
    # The outline passes a little beyond the centres of its outermost pixels.
    length = np.abs(points - points[:, None]).max() + 0.5 * pixel_area**0.5
    return float(length), float(wing.alpha.sum() * pixel_area)


def _warp(picture: Image.Image, to_picture: np.ndarray, size: Size) -> Image.Image:
    matrix = _to_pixels(picture.size) @ to_picture @ np.linalg.inv(_to_pixels(size))
    return picture.transform(
        size, Image.Transform.AFFINE, matrix[:2].ravel().tolist(), Image.Resampling.BILINEAR
    )


def _grey(shares: np.ndarray) -> Image.Image:
    return Image.fromarray((shares * 255).round().astype(np.uint8))


def aligned_outline(wing: Wing, size: Size, margin: float = 1) -> Image.Image:
    """The wing's soft mask in the pose of a plate."""
    return _warp(_grey(wing.alpha), _square(wing.frame * [margin, margin, 1]), size)


def cutout_width(length: float) -> int:
    """For a photo whose longest wing has this length."""
    return CUTOUT_WIDTHS[length > CUTOUT_WIDTHS[0]]


def cut_out(photo: Image.Image, specimen: Specimen, wing: Wing, width: int) -> Image.Image:
    """The wing in the pose of a plate, as RGBA. `photo` is the whole upright one, at any scale."""
    size = width, round(width * CUTOUT_HEIGHTS[wing.kind])
    frame = _square(wing.frame * [CUTOUT_MARGIN, CUTOUT_MARGIN, 1])
    cut = _warp(photo, _to_photo(specimen) @ frame, size)
    outline = aligned_outline(wing, size, CUTOUT_MARGIN)
    # Programs that ignore transparency then see plain white, not the backdrop.
    cut.paste("white", mask=outline.point(lambda level: 255 * (level == 0)))
    cut.putalpha(outline)
    return cut


def draw_mask(specimen: Specimen, wings: Iterable[tuple[Wing, np.ndarray]]) -> Image.Image:
    """The whole photo's frame as a palette picture, from each wing and its [(red, pale), H, W] marks."""
    scale = min(1, MASK_SIDE / max(specimen.photo_size))
    width, height = (max(1, round(side * scale)) for side in specimen.photo_size)
    size, to_picture = (width, height), np.linalg.inv(_to_photo(specimen))
    classes = np.full((height, width), NO_WING, np.uint8)
    for wing, marks in wings:
        rows, columns = np.nonzero(np.asarray(_warp(_grey(wing.alpha), to_picture, size)) > 127)
        to_plate = np.linalg.inv(_square(wing.frame)) @ to_picture @ np.linalg.inv(_to_pixels(size))
        centres = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        x, y, _ = _to_pixels(marks.shape[:0:-1]) @ to_plate @ centres - 0.5
        red, pale = (
            ndimage.map_coordinates(marks[colour], [y, x], order=1, mode="nearest")
            for colour in (RED, PALE)
        )
        marked = np.where(red > pale, RED_MARK, PALE_MARK)
        classes[rows, columns] = np.where(red + pale > 0.5, marked, GROUND)
    mask = Image.fromarray(classes)
    mask.putpalette(np.ravel(PALETTE).tolist())
    return mask
