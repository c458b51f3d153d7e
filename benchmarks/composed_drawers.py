"""Drawers composed from photos of single specimens, with each specimen's true box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from hybridwing_api.splitting.teaching.cutouts import cut_from_card, trimmed

Box = tuple[int, int, int, int]
# Each lining's colour, and the depth of its grain.
LININGS = {
    "foam": ((240, 240, 238), 3),
    "paper": ((226, 214, 182), 4),
    "grey": ((160, 162, 165), 3),
    "cork": ((186, 146, 100), 18),
    "blue": ((110, 150, 190), 4),
    "slate": ((84, 86, 92), 4),
    "black": ((30, 30, 34), 3),
}
FRAMES = [(120, 84, 50), (60, 36, 24), (196, 160, 110), (22, 22, 22)]


@dataclass(frozen=True)
class Plan:
    """What a drawer is like. Lengths other than `span` are shares of it."""

    lining: str = "foam"
    span: int = 200  # A usual wingspan, in pixels.
    columns: int = 6
    gap: float = 0.1  # Between neighbours' wings.
    size_spread: float = 0.1
    tilt: float = 8  # In degrees, either way.
    shadow: float = 0.3
    light_fall: float = 0.2  # From the brightest corner to the darkest.
    tray_columns: int = 0  # The columns in each unit tray, if it has any.


def cut_out(path: Path) -> Image.Image:
    """A specimen on a clear ground, from a cut-out or from a photo on a pale grey card."""
    photo = Image.open(path)
    return (
        trimmed(photo.convert("RGBA")) if photo.has_transparency_data else cut_from_card(path, 500)
    )


def _set(cut: Image.Image, plan: Plan, random: np.random.Generator) -> Image.Image:
    width = round(plan.span * math.exp(random.uniform(-plan.size_spread, plan.size_spread)))
    cut = cut.resize((width, width * cut.height // cut.width), Image.Resampling.LANCZOS)
    cut = cut.rotate(random.uniform(-plan.tilt, plan.tilt), Image.Resampling.BICUBIC, expand=True)
    return trimmed(cut)


def _lay_out(cuts: Sequence[Image.Image], plan: Plan) -> tuple[list[Box], list[int]]:
    """Rows, in which each specimen comes as near to the last as the gap allows. Also the walls."""
    gap, border = round(plan.gap * plan.span), plan.span // 2
    boxes, walls, top = [], [], border
    cell = max(cut.width for cut in cuts) + gap
    for start in range(0, len(cuts), plan.columns):
        row, left = cuts[start : start + plan.columns], border
        height = max(cut.height for cut in row)
        for column, cut in enumerate(row):
            if plan.tray_columns:
                tray, wall = column // plan.tray_columns, plan.span // 6
                left = border + column * cell + tray * wall
                walls += [left - (wall + gap) // 2] * (column % plan.tray_columns == 0)
                left += (cell - gap - cut.width) // 2
            y = top + (height - cut.height) // 2
            boxes.append((left, y, left + cut.width, y + cut.height))
            left += cut.width + gap
        top += height + gap - (plan.gap < 0.03) * height // 12  # Abdomens reach between antennae.
    return boxes, sorted(set(walls))


def _lining(size: tuple[int, int], plan: Plan, random: np.random.Generator) -> Image.Image:
    colour, depth = LININGS[plan.lining]
    cells = [min(50 * side // plan.span, 2000) for side in size[::-1]]
    grain = colour + random.normal(0, depth, (*cells, 1))
    return Image.fromarray(grain.clip(0, 255).astype(np.uint8)).resize(size)


def _label(draw: ImageDraw.ImageDraw, x: int, y: int, span: int, random: np.random.Generator):
    papers = [(240, 232, 205), (250, 250, 250), (240, 232, 205), (225, 200, 90), (200, 50, 45)]
    width, height = span * random.uniform(0.12, 0.22), span * random.uniform(0.12, 0.24)
    paper = papers[random.integers(len(papers))]
    draw.rectangle((x - width, y, x + width, y + height), paper, (120, 110, 95), 1 + span // 300)
    lines = f"Coll. {random.integers(1880, 2020)}\nB.M. {random.integers(10**4)}"
    draw.text((x - 0.9 * width, y), lines, (30, 30, 30), font_size=max(height / 3.2, 4))


def _furnish(drawer: Image.Image, walls: list[int], span: int, random: np.random.Generator):
    """The frame, the trays' walls, and a ruler and a colour chart below the specimens."""
    draw, (width, height) = ImageDraw.Draw(drawer), drawer.size
    for x in walls:
        draw.rectangle((x - span // 25, 0, x + span // 25, height), (248, 246, 240))
        draw.line((x, 0, x, height), (50, 45, 40), max(span // 40, 1))
    draw.rectangle((0, 0, width, height), None, FRAMES[random.integers(len(FRAMES))], span // 4)
    left, top = span // 2, height - 0.75 * span
    wood = [(205, 165, 95), (245, 245, 245), (25, 25, 25)][random.integers(3)]
    draw.rectangle((left, top, left + 1.5 * span, top + 0.3 * span), wood)
    for tick, x in enumerate(np.arange(left, left + 1.5 * span, span / 35)):
        ink = "white" if wood[0] < 99 else "black"
        draw.line((x, top, x, top + span * (0.06, 0.12)[tick % 5 == 0]), ink, 1 + span // 300)
    left, side = left + 1.7 * span, span / 7
    draw.rectangle((left, top, left + 6.2 * side, top + 3.2 * side), (20, 20, 20))
    for row, column in np.ndindex(3, 6):
        x, y = left + (column + 0.2) * side, top + (row + 0.2) * side
        draw.rectangle((x, y, x + 0.8 * side, y + 0.8 * side), tuple(random.integers(30, 250, 3)))


def _pin(drawer: Image.Image, cut: Image.Image, box: Box, plan: Plan, lamp: np.ndarray) -> None:
    pad = plan.span // 6
    around = box[0] - pad, box[1] - pad, box[2] + pad, box[3] + pad
    patch = drawer.crop(around)
    shade = Image.new("L", patch.size)
    shade.paste(cut.getchannel("A"), tuple((pad + lamp * plan.span).astype(int).tolist()))
    shade = shade.filter(ImageFilter.GaussianBlur(plan.span / 100))
    shade = shade.point(lambda level: 255 - plan.shadow * level)
    drawer.paste(ImageChops.multiply(patch, shade.convert("RGB")), around)


def compose(cuts: Sequence[Image.Image], plan: Plan, seed: int) -> tuple[Image.Image, list[Box]]:
    """A drawer of these specimens, and their boxes, in reading order."""
    random = np.random.default_rng(seed)
    cuts = [_set(cut, plan, random) for cut in cuts]
    boxes, walls = _lay_out(cuts, plan)
    right, bottom = np.max(boxes, axis=0)[2:].tolist()
    drawer = _lining((right + plan.span // 2, bottom + plan.span), plan, random)
    _furnish(drawer, walls, plan.span, random)
    draw, lamp = ImageDraw.Draw(drawer), random.uniform(-0.05, 0.05, 2)
    for left, top, right, bottom in boxes:
        if random.random() < 0.8:
            y = top + round((bottom - top) * random.uniform(0.5, 0.85))
            _label(draw, (left + right) // 2, y, plan.span, random)
    for cut, box in zip(cuts, boxes, strict=True):
        _pin(drawer, cut, box, plan, lamp)
    for cut, box in zip(cuts, boxes, strict=True):
        drawer.paste(cut, box[:2], cut)
    corners = 255 * (1 - plan.light_fall * random.permutation(4).reshape(2, 2) / 3)
    light = Image.fromarray(corners.astype(np.uint8)).resize(drawer.size, Image.Resampling.BILINEAR)
    return ImageChops.multiply(drawer, light.convert("RGB")), boxes
