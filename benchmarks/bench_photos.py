"""A cut-out specimen as it might lie on a bench. None of this is the finder's own teaching."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

CARDS = [(214, 214, 210), (245, 245, 245), (160, 162, 165), (110, 150, 190), (226, 214, 182)]
MARGIN = 80
Setting = Callable[[Image.Image, np.random.Generator], Image.Image]


def _card(cut: Image.Image, random: np.random.Generator, margin: int = MARGIN) -> Image.Image:
    size = cut.width + 2 * margin, cut.height + 2 * margin
    return Image.new("RGB", size, CARDS[random.integers(len(CARDS))])


def _on(card: Image.Image, cut: Image.Image) -> Image.Image:
    card.paste(cut, ((card.width - cut.width) // 2, (card.height - cut.height) // 2), cut)
    return card


def plain(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    return _on(_card(cut, random), cut)


def shadow(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    """A lamp on any side takes 30 to 60% of the light, up to 7% of the wingspan away."""
    card = _card(cut, random)
    offset = random.uniform(0.02, 0.07) * cut.width * np.exp(2j * np.pi * random.random())
    shade, depth = Image.new("L", card.size), random.uniform(0.3, 0.6)
    shade.paste(cut.getchannel("A"), (MARGIN + round(offset.real), MARGIN + round(offset.imag)))
    shade = shade.filter(ImageFilter.GaussianBlur(cut.width * random.uniform(0.003, 0.015)))
    light = shade.point(lambda level: 255 - depth * level).convert("RGB")
    return _on(ImageChops.multiply(card, light), cut)


def half(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    """Either side, with all the body or half of it."""
    [cutting] = random.spawn(1)  # The card is the first thing that `random` draws.
    kept = round(cutting.uniform(0.5, 0.55) * cut.width)
    left = (cut.width - kept) * cutting.integers(2)
    return plain(cut.crop((left, 0, left + kept, cut.height)), random)


def tight(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    return _on(_card(cut, random, 0), cut)


def two_tones(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    card = _card(cut, random)
    corner = (random.uniform([0.3, -1], [0.7, 0.5]) * card.size).tolist()
    ImageDraw.Draw(card).rectangle([*corner, *card.size], tuple(random.integers(70, 250, 3)))
    return _on(card, cut)


def cluttered(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    """A label under the wings, a ruler, a colour chart and a shadow."""
    card = shadow(cut, random)
    draw, (width, height) = ImageDraw.Draw(card), card.size
    left, top = 0.5 * width - random.uniform(20, 110), 0.6 * height
    draw.rectangle([left, top, left + 130, top + 75], (240, 232, 205), (90, 80, 70))
    draw.text((left + 6, top + 26), "Coll. 1931\nB.M. 4471", (30, 30, 30), font_size=17)
    draw.rectangle([10, height - 42, 0.7 * width, height - 8], (205, 165, 95))
    for x in range(14, int(0.7 * width), 5):
        draw.line([x, height - 42, x, height - 34], "black")
    draw.rectangle([6, 6, 126, 66], (20, 20, 20))
    for row, column in np.ndindex(3, 6):
        x, y = 11 + 19 * column, 10 + 19 * row
        draw.rectangle([x, y, x + 14, y + 14], tuple(random.integers(30, 250, 3)))
    return _on(card, cut)


def beside_a_neighbour(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    card = _card(cut, random)
    reach = round(random.uniform(0.12, 0.22) * cut.width)
    card.paste(cut, (min(reach, MARGIN - 5) - cut.width, int(random.integers(40, 140))), cut)
    return _on(card, cut)


def askew(cut: Image.Image, random: np.random.Generator) -> Image.Image:
    card = _card(cut, random, 2 * MARGIN)
    return _on(card, cut.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True))


SETTINGS: dict[str, Setting] = {
    "With a lamp's shadow": shadow,
    "One side with the body": half,
    "Cropped to the wings' edges": tight,
    "On a card of two tones": two_tones,
    "With a label, a ruler, a chart and a shadow": cluttered,
    "With a neighbour's wing tip": beside_a_neighbour,
    "Turned any way": askew,
}
