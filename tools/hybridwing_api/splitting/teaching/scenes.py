"""Made-up corners of drawers, with the maps that the network should give for them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from hybridwing.wings.networks import FRAME
from hybridwing_api.splitting.network import ACROSS, CENTRE, DOWN, MAPS, SPANS, SPECIMEN, STEP
from hybridwing_train.finder.bench import add_clutter, add_label, texture

SIDE = 160
# Foam, old paper, cork, grey card and black cloth.
LININGS = np.array(
    [[240, 240, 238], [225, 212, 180], [180, 140, 95], [140, 140, 142], [35, 35, 38]]
)
Placed = tuple[Image.Image, tuple[int, int], float]  # A cut-out, its corner and its wingspan.


def make_lining(random: np.random.Generator) -> Image.Image:
    """An empty drawer's floor, with some walls, rulers and charts."""
    lining = texture(random, 0, 0.4)
    if random.random() < 0.8:
        colour = LININGS[random.choice(len(LININGS), p=[0.3, 0.2, 0.15, 0.12, 0.23])]
        grain = random.normal(0, random.uniform(0, 12), (FRAME, FRAME, 1))
        plain = colour * random.uniform(0.75, 1.1) + random.normal(0, 5, 3) + grain
        lining = Image.blend(lining, Image.fromarray(plain.clip(0, 255).astype(np.uint8)), 0.9)
    for _ in range(random.integers(-1, 4)):
        start, width = int(random.integers(FRAME)), int(random.choice([1, 2, 4, 8, 20, 40]))
        colour = tuple((LININGS[random.integers(5)] * random.uniform(0.4, 1)).astype(int))
        ImageDraw.Draw(lining).line([start, 0, start + random.normal(0, 3), FRAME], colour, width)
        lining = lining.rotate(90 * int(random.integers(4)))
    for _ in range(random.integers(-1, 5)):
        add_clutter(lining, random)
    return lining


def _arrange(cutouts: Sequence[Image.Image], random: np.random.Generator) -> Iterator[Placed]:
    """In rows or columns: far apart, nearly touching, or overlapping a little."""
    least, most = SPANS[1:3] if random.random() < 0.8 else (18, 260)
    usual = math.exp(random.uniform(math.log(least), math.log(most)))
    spread, tilt = (
        random.choice([0.05, 0.12, 0.25]),
        random.choice([3, 6, 12, 90], p=[0.3, 0.4, 0.25, 0.05]),
    )
    gap = usual * random.choice([-0.05, 0, 0.02, 0.1, 0.3, 0.8])
    top = -random.uniform(0, 0.6) * usual
    while top < SIDE:
        left, heights = -random.uniform(0, 1) * usual, []
        while left < SIDE:
            cutout, span = (
                cutouts[int(random.integers(len(cutouts)))],
                usual * random.lognormal(0, spread),
            )
            size = round(span), max(round(span * cutout.height / cutout.width), 1)
            cutout = cutout.resize(size).rotate(
                random.normal(0, tilt), Image.Resampling.BILINEAR, True
            )
            cutout = cutout.crop(cutout.getbbox())
            if random.random() < 0.9:
                yield cutout, (round(left), round(top + random.normal(0, 0.03) * usual)), span
            left += cutout.width + gap
            heights.append(cutout.height)
        top += np.mean(heights) * random.uniform(0.85, 1.15) + gap


def _targets(numbers: np.ndarray, placed: Sequence[Placed]) -> np.ndarray:
    maps = np.zeros((len(MAPS), SIDE, SIDE), np.float32)
    maps[SPECIMEN] = numbers > 0
    places = np.arange(SIDE, dtype=np.float32)
    for number, (cutout, (left, top), span) in enumerate(placed, 1):
        row, column = np.argwhere(np.asarray(cutout)[..., 3] > 127).mean(axis=0) + (top, left)
        rows, columns = np.nonzero(numbers == number)
        maps[DOWN, rows, columns] = (row - rows) / STEP
        maps[ACROSS, rows, columns] = (column - columns) / STEP
        down, across = (np.exp(-0.5 * ((places - at) / (0.07 * span)) ** 2) for at in (row, column))
        height = np.interp(span, SPANS, [0, 1, 1, 0])
        np.maximum(maps[CENTRE], np.outer(height * down, across), out=maps[CENTRE])
    return maps


def make_scene(
    cutouts: Sequence[Image.Image], lining: Image.Image, random: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    """A picture and its maps, with the drawer any way up."""
    left, top = random.integers(FRAME - SIDE, size=2).tolist()
    scene, placed = (
        lining.crop((left, top, left + SIDE, top + SIDE)),
        list(_arrange(cutouts, random)),
    )
    for _ in range(random.choice(4, p=[0.61, 0.13, 0.13, 0.13])):
        placed = _turned(placed)
    numbers, labelled = Image.new("L", scene.size), random.random()
    for number, (cutout, corner, span) in enumerate(placed, 1):
        numbers.paste(number, corner, cutout.getchannel("A").point([0] * 128 + [255] * 128))
        if random.random() < labelled:
            at = corner + np.multiply(cutout.size, random.normal([0.5, 0.85], [0.08, 0.2]))
            add_label(scene, at, span, random)
    span = placed[0][2] if placed else 0
    for _ in range(random.integers(3)):  # A shadow for each lamp.
        shade = numbers.point([255] + [int(255 * random.uniform(0.45, 1))] * 255)
        shade = shade.rotate(
            0, translate=(random.normal(0, 0.04, 2) * span).tolist(), fillcolor=255
        )
        shade = shade.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.03) * span))
        scene = ImageChops.multiply(scene, shade.convert("RGB"))
    for cutout, corner, _ in placed:
        scene.paste(cutout, corner, cutout)
    if random.random() < 0.3:
        scene = scene.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.9)))
    return scene, _targets(np.asarray(numbers), placed)


def _turned(placed: Sequence[Placed]) -> list[Placed]:
    """By a quarter, anticlockwise."""
    return [
        (cutout.transpose(Image.Transpose.ROTATE_90), (top, SIDE - left - cutout.width), span)
        for cutout, (left, top), span in placed
    ]
