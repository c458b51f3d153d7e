"""Drawn pinned specimens, and drawers of them."""

import functools
import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from hybridwing_api.splitting.teaching.cutouts import trimmed
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import _draw_wing


@functools.cache
def draw_pinned(span=260):
    side, random = Image.new("RGBA", (300, 420)), np.random.default_rng(0)
    fore, hind = (_draw_wing(pattern_of("lativitta"), is_fore, random) for is_fore in (True, False))
    side.alpha_composite(hind.resize((230, 170)), (85, 185))
    side.alpha_composite(fore.resize((310, 170)).rotate(-22, expand=True), (-20, 25))
    whole = Image.new("RGBA", (600, 420))
    whole.paste(side)
    whole.paste(ImageOps.mirror(side), (300, 0))
    for part in ((282, 170, 318, 260), (290, 240, 310, 370)):
        ImageDraw.Draw(whole).ellipse(part, (35, 28, 22))
    return ImageOps.contain(trimmed(whole), (span, span))


def draw_drawer(rows, columns, lining=(228, 226, 218), gap=30, specimens=None):
    """A framed drawer with a label below each specimen, and the specimens' boxes."""
    specimens = [trimmed(each) for each in specimens or [draw_pinned()]]
    width, height = np.max([each.size for each in specimens], axis=0) + (gap, gap + 20)
    picture, boxes = Image.new("RGB", (columns * width + 140, rows * height + 140), lining), []
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, *picture.size), None, (120, 84, 50), 35)
    for (row, column), each in zip(np.ndindex(rows, columns), itertools.cycle(specimens)):
        left, top = int(70 + column * width), int(70 + row * height)
        boxes.append((left, top, left + each.width, top + each.height))
        x, y = left + each.width // 2, top + each.height
        draw.rectangle((x - 45, y - 40, x + 45, y + 12), (240, 232, 205), (150, 140, 120))
        picture.paste(each, (left, top), each)
    return picture, boxes
