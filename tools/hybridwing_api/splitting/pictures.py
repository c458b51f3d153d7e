"""The crops and the overview."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from hybridwing.wings.masks import dilate
from hybridwing_api.splitting.finder import Found

Box = tuple[int, int, int, int]  # Left, top, right and bottom.
MARGIN = 0.08  # Around a specimen in its crop, as a share of its wingspan.
OVERVIEW_SIZE = 2400, 2400
INK = 0, 90, 220


def box_around(found: Found, size: tuple[int, int]) -> Box:
    """What its crop shows of a picture of this size."""
    widened = found.extent + MARGIN * found.span * np.array([[-1], [1]])
    left, top, right, bottom = widened.clip(0, size).round().astype(int).ravel().tolist()
    return left, top, right, bottom


def crop_alone(drawer: Image.Image, found: Found, box: Box) -> Image.Image:
    """The box, with any part of a neighbour painted over in the colour of the drawer's lining."""
    crop = drawer.crop(box)
    within = (np.reshape(box, (2, 2)) - found.corner) / found.scale

    def on_crop(mask: np.ndarray) -> Image.Image:
        return Image.fromarray(mask * np.uint8(255)).transform(
            crop.size, Image.Transform.EXTENT, within.ravel().tolist(), Image.Resampling.BILINEAR
        )

    # The masks are coarse, so a neighbour is covered generously, but never up to this one's edge.
    cover = on_crop(dilate(found.neighbours, 5) & ~dilate(found.own, 3))
    if cover.getbbox():
        lining = np.asarray(crop)[np.asarray(on_crop(dilate(found.own | found.neighbours, 3))) == 0]
        if len(lining):
            crop.paste(tuple(np.median(lining, axis=0).astype(int).tolist()), mask=cover)
    return crop


def draw_overview(drawer: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    """The drawer, with each box and its number from 1."""
    overview = ImageOps.contain(drawer, tuple(np.minimum(OVERVIEW_SIZE, 3 * max(drawer.size))))
    shown = np.multiply(boxes, overview.width / drawer.width)
    height = float(np.clip(np.median(shown[:, 2] - shown[:, 0]) / 8, 14, 60))
    draw, font, line = ImageDraw.Draw(overview), ImageFont.load_default(height), int(height // 10)
    for box in shown.tolist():
        draw.rectangle(box, outline=INK, width=line)
    # A spread butterfly leaves the lower corners of its box free.
    for number, (left, _, _, bottom) in enumerate(shown.tolist(), 1):
        corner = left + 3 * line, bottom - 3 * line
        text = np.array(draw.textbbox(corner, str(number), font, "ls"))
        draw.rectangle((text + 3 * line * np.array([-1, -1, 1, 1])).tolist(), INK)
        draw.text(corner, str(number), "white", font, "ls")
    return overview
