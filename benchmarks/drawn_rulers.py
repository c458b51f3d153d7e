"""Drawn rulers of many makes, things that look like them, and what a camera does to both."""

import io
import string

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

FINE = 40  # Pixels to a millimetre, as drawn.
INCH = 25.4
# The millimetres from tick to tick, and every how many ticks a longer kind comes.
MM, HALF_MM = (1, (5, 10)), (0.5, (2, 10, 20))
EIGHTHS, SIXTEENTHS = (INCH / 8, (2, 4, 8)), (INCH / 16, (2, 4, 8, 16))
THIRTY_SECONDS, TENTHS = (INCH / 32, (2, 4, 8, 16, 32)), (INCH / 10, (5, 10))
GROUNDS = [(245, 245, 240), (225, 195, 140), (165, 168, 172), (240, 215, 60), (140, 190, 90)]


def _blank(length, width, colour):
    picture = Image.new("RGB", (round(length * FINE), round(width * FINE)), colour)
    return picture, ImageDraw.Draw(picture)


def _box(draw, left, top, width, height, colour):
    draw.rectangle([round(FINE * each) for each in (left, top, left + width, top + height)], colour)


def _words(random, count):
    return "".join(random.choice(list(string.ascii_letters + string.digits + " " * 10), count))


def ruler(random, *edges, length=None, light=False, hidden=False, centred=False, boxed=False):
    """One or two edges, with numerals and a maker's name."""
    length, width = length or random.uniform(55, 110), random.uniform(22, 30)
    ground, ink = GROUNDS[random.integers(len(GROUNDS))], (int(random.uniform(10, 70)),) * 3
    if light:
        ground, ink = ink, GROUNDS[0]
    picture, draw = _blank(length, width, ground)
    for spacing, ranks in edges:
        short, longest = random.uniform(1.5, 3), random.uniform(1.6, 2.6)
        heights = np.linspace(short, short * longest, len(ranks) + 1)
        thickness = min(random.uniform(0.1, 0.35), 0.4 * spacing)
        first = 0 if length < 30 else int(random.integers(100))
        for count, left in enumerate(np.arange(1, length - 0.5, spacing)):
            rank = sum((first + count) % every == 0 for every in ranks)
            top = (heights[-1] - heights[rank]) / 2 if centred else 0
            _box(draw, left - thickness / 2, top, thickness, heights[rank], ink)
            if ranks and rank == len(ranks):
                place = FINE * left, FINE * (heights[-1] + 0.2)
                draw.text(place, str((first + count) // ranks[-1]), ink, anchor="mt", font_size=130)
        if boxed:
            _box(draw, 0, short, length, thickness, ink)
        picture = picture.rotate(180)
        draw = ImageDraw.Draw(picture)
    draw.text((5 * FINE, picture.height / 2), _words(random, 24), ink, anchor="lm", font_size=100)
    if hidden:
        _box(draw, random.uniform(0.1, 0.6) * length, 0, 0.3 * length, width, "white")
    return picture


def short_ruler(random):
    return ruler(random, MM, length=random.choice([12, 22]))


def chequered(random):
    """Squares of a centimetre, half of one, an inch or a millimetre: nothing but print tells which."""
    side = random.choice([10, 5, INCH, 1])
    picture, draw = _blank(80, 12, "white")
    for count, left in enumerate(np.arange(0, 80, side)):
        _box(draw, left, 6 * (count % 2), side, 6, "black")
    return picture


def graph_paper(random):
    spacing = random.choice([1, 2, INCH / 10, INCH / 20])
    picture, draw = _blank(90, 50, (250, 248, 240))
    for count, place in enumerate(np.arange(0, 90, spacing)):
        thickness = 0.08 * (1 + (count % 5 == 0) + (count % 10 == 0))
        _box(draw, place, 0, thickness, 50, (200, 110, 60))
        _box(draw, 0, place, 90, thickness, (200, 110, 60))
    return picture


def barcode(random):
    picture, draw = _blank(60, 20, "white")
    left, module = 3, random.uniform(0.25, 0.5)
    while left < 55:
        bar, gap = module * random.choice([1, 1, 1, 2, 3], 2)
        _box(draw, left, 2, bar, 12 + 2 * (random.random() < 0.1), "black")
        left += bar + gap
    return picture


def postal_bars(random):
    """Evenly spaced, and long or short."""
    picture, draw = _blank(80, 10, "white")
    for left in np.arange(3, 77, INCH / 22):
        _box(draw, left, 3, 0.5, 1.3 + 1.9 * (random.random() < 0.4), "black")
    return picture


def label(random):
    picture, draw = _blank(60, 35, "white")
    size = random.uniform(1.2, 3)
    for top in np.arange(1, 33, 1.2 * size):
        draw.text((FINE, top * FINE), _words(random, 90), "black", font_size=size * FINE)
    return picture


def colour_chart(random):
    picture, draw = _blank(70, 40, (25, 25, 25))
    side = random.uniform(3, 11)
    for left in np.arange(1, 69, side):
        for top in np.arange(1, 39, side):
            _box(draw, left, top, 0.85 * side, 0.85 * side, tuple(random.integers(256, size=3)))
    return picture


def _make(*edges, **options):
    return lambda random: ruler(random, *edges, **options)


READABLE = {
    "millimetres": _make(MM),
    "half millimetres": _make(HALF_MM),
    "eighths": _make(EIGHTHS),
    "sixteenths": _make(SIXTEENTHS),
    "thirty-seconds": _make(THIRTY_SECONDS),
    "millimetres and sixteenths": _make(MM, SIXTEENTHS),
    "millimetres and tenths": _make(MM, TENTHS),
    "light on dark": _make(MM, light=True),
    "one or two centimetres": short_ruler,
    "partly hidden": _make(MM, hidden=True),
}
# Nothing in these tells the unit, so the best answer is none.
UNREADABLE = {
    "tenths": _make(TENTHS),
    "ticks of one length": _make((INCH / 16, ())),
    "chequered bar": chequered,
    "graph paper": graph_paper,
}
DECOYS = {
    "barcode": barcode,
    "label": label,
    "colour chart": colour_chart,
    "nothing": lambda random: _blank(1, 1, "grey")[0],
}
# These did not guide the design.
UNSEEN_READABLE = {
    "half millimetres and thirty-seconds": _make(HALF_MM, THIRTY_SECONDS),
    "tenths and sixteenths": _make(TENTHS, SIXTEENTHS),
    "no longer tick at 5 mm": _make((1, (10,))),
    "centred ticks": _make(MM, centred=True),
    "a line along the ticks": _make(MM, boxed=True),
    "light sixteenths, partly hidden": _make(SIXTEENTHS, light=True, hidden=True),
}
UNSEEN_UNREADABLE = {
    "twentieths": _make((INCH / 20, (2, 10, 20))),
    "fiftieths": _make((INCH / 50, (5, 10, 50))),
    "twelfths": _make((INCH / 12, (3, 6, 12))),
    "every 2 mm": _make((2, (5,))),
}
UNSEEN_DECOYS = {"postal bars": postal_bars}


def photographed(thing, pixels_per_mm, random):
    """On a card at any turn, in uneven light, blurred, noisy and as a JPEG."""
    size = np.rint(np.array([130, 100]) * pixels_per_mm).astype(int).tolist()
    card = Image.new("RGB", size, tuple(random.integers(70, 240, 3)))
    # A whole number of pixels would round the scale, so the box is cut to fit them.
    small = np.floor(np.multiply(thing.size, pixels_per_mm / FINE)).astype(int)
    box = 0, 0, *(small * FINE / pixels_per_mm)
    thing = thing.resize(small.tolist(), Image.Resampling.BILINEAR, box).convert("RGBA")
    thing = thing.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
    corner = np.subtract(size, thing.size) * random.random(2)
    card.paste(thing, corner.astype(int).tolist(), thing)
    pixels = np.asarray(
        card.convert("L").filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.1)))
    )
    light = np.linspace(*random.uniform(0.6, 1.1, 2), size[0], dtype=np.float32)
    noise = random.uniform(1, 5) * random.standard_normal(pixels.shape, np.float32)
    content = io.BytesIO()
    photo = Image.fromarray((pixels * light + noise).clip(0, 255).astype(np.uint8))
    photo.save(content, "JPEG", quality=int(random.integers(60, 95)))
    return Image.open(content)
