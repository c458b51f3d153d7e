"""Each wing's cut-out, and a photo's mask."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from hybridwing_api.measuring.edges import matte
from hybridwing_api.measuring.frames import Size, as_picture, from_part, to_pixels, warp
from hybridwing_api.measuring.marks import PALE, RED, ramp
from hybridwing_api.measuring.outlines import Outline

NO_WING, GROUND, RED_MARK, PALE_MARK = range(4)
PALETTE = (255, 255, 255), (45, 40, 38), (222, 72, 32), (248, 232, 150)
MASK_SIDE = 1024
CUTOUT_WIDTHS = 256, 1024  # The second is for wings that are longer than the first.
CUTOUT_HEIGHTS = {"forewing": 1 / 2, "hindwing": 3 / 4}  # Of the width.
CUTOUT_FILL = 0.95  # Of the width or height, by the wing that fits most tightly.


def _turn(outline: Outline) -> np.ndarray:
    """[2, 2], from the original's pixels to a plate's pose. It turns and may mirror, but never stretches."""
    from_plate = to_pixels(outline.photo_size) @ outline.to_photo @ np.linalg.inv(outline.to_plate)
    x, y = from_plate[:2, 0] / np.hypot(*from_plate[:2, 0])
    mirror = np.sign(np.linalg.det(from_plate))
    return np.array([[x, y], [-mirror * y, mirror * x]])


def _turned_ends(outline: Outline) -> np.ndarray:
    """[(least, greatest), (x, y)] of the turned wing."""
    rim = _turn(outline) @ outline.rim()
    return np.array([rim.min(axis=1), rim.max(axis=1)])


def _cutout_size(outline: Outline, width: int) -> Size:
    return width, round(width * CUTOUT_HEIGHTS[outline.wing.kind])


def cutout_scale(outlines: Sequence[Outline]) -> tuple[int, float]:
    """The width of a photo's cut-outs, and their pixels to one of the original's."""
    width = CUTOUT_WIDTHS[max(each.length for each in outlines) > CUTOUT_WIDTHS[0]]
    fits = [_cutout_size(each, width) / np.ptp(_turned_ends(each), axis=0) for each in outlines]
    return width, CUTOUT_FILL * float(np.min(fits))


def cut_out(photo: Image.Image, outline: Outline, width: int, scale: float) -> Image.Image:
    """The wing in its true shape, as RGBA. `photo` is the whole upright one, at any size."""
    ends, size = _turned_ends(outline), _cutout_size(outline, width)
    zoom = max(1, scale * abs(np.linalg.det(outline.to_original)) ** 0.5)
    doubt = math.ceil(zoom)  # The outline is right to within one of its own pixels.
    # Only the wing is worked on, with enough backdrop to take its colour from.
    across, down = (scale * np.ptp(ends, axis=0) + 8 * doubt + 4).astype(int).tolist()
    back = _turn(outline).T
    to_original = np.eye(3)
    to_original[:2] = np.c_[back * [across, down] / (2 * scale), back @ ends.mean(axis=0)]
    to_photo = np.linalg.solve(to_pixels(outline.photo_size), to_original)
    to_outline = np.linalg.solve(outline.to_photo, to_photo)

    smooth = as_picture(ndimage.gaussian_filter(outline.alpha, 0.9))
    levels = ramp(np.linspace(-zoom, zoom, 256, dtype=np.float32), -0.5, 0.5)
    guess = levels.take(np.asarray(warp(smooth, to_outline, (across, down))))
    pixels = np.asarray(warp(photo, to_photo, (across, down)))
    alpha, colours = matte(pixels, guess, doubt)

    # Programs that ignore transparency then see plain white, not the backdrop.
    cut, opacity = Image.new("RGBA", size, (255, 255, 255, 0)), as_picture(alpha)
    wing = Image.fromarray(colours)
    wing.putalpha(opacity)
    corner = (size[0] - across) // 2, (size[1] - down) // 2
    cut.paste(wing, corner, opacity.point(lambda level: 255 * (level > 0)))
    return cut


def draw_mask(photo_size: Size, wings: Iterable[tuple[Outline, np.ndarray]]) -> Image.Image:
    """The whole photo's frame as a palette picture, from each wing and its [(red, pale), H, W] marks."""
    scale = min(1, MASK_SIDE / max(photo_size))
    size = np.maximum(1, np.round(np.multiply(photo_size, scale))).astype(int)
    classes = np.full(size[::-1], NO_WING, np.uint8)
    for outline, marks in wings:
        corners = (to_pixels(size.tolist()) @ outline.to_photo @ [[-1, 1], [-1, 1], [1, 1]])[:2]
        left, top = np.floor(corners.min(axis=1)).clip(0).astype(int)
        right, bottom = np.ceil(corners.max(axis=1)).clip(max=size).astype(int)
        part = classes[top:bottom, left:right]
        to_photo = from_part(*np.divide([left, top, right, bottom], [*size, *size]))
        to_outline = np.linalg.solve(outline.to_photo, to_photo)
        alpha, red, pale = (
            np.asarray(warp(as_picture(shares), matrix, (right - left, bottom - top)))
            / np.float32(255)
            for shares, matrix in (
                (outline.alpha, to_outline),
                (marks[RED], outline.to_plate @ to_outline),
                (marks[PALE], outline.to_plate @ to_outline),
            )
        )
        marked = np.where(red > pale, np.uint8(RED_MARK), np.uint8(PALE_MARK))
        np.copyto(part, np.where(red + pale > 0.5, marked, np.uint8(GROUND)), where=alpha > 0.5)
    mask = Image.fromarray(classes)
    mask.putpalette(np.ravel(PALETTE).tolist())
    return mask
