"""Drawing one specimen: four detached wings on a card, with a ruler and a label."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy import ndimage
from scipy.interpolate import CubicSpline

WING = (300, 200)
CARD = (1080, 720)
BACKDROPS = [(190, 190, 192), (165, 168, 178), (145, 215, 105), (232, 228, 226)]
ORANGE, RED, CREAM, WHITE = (238, 112, 24), (222, 58, 40), (240, 236, 180), (245, 240, 242)
Colour = tuple[int, int, int]
Shape = list[tuple[float, float]]

# Left wings, base to the right, as shares of the WING box.
FOREWING: Shape = [
    (0.99, 0.56), (0.84, 0.36), (0.58, 0.18), (0.28, 0.11), (0.07, 0.22),
    (0.02, 0.42), (0.14, 0.62), (0.33, 0.82), (0.5, 0.84), (0.76, 0.72),
]  # fmt: skip
HINDWING: Shape = [
    (0.92, 0.3), (0.8, 0.15), (0.5, 0.12), (0.22, 0.2), (0.1, 0.42),
    (0.2, 0.68), (0.46, 0.86), (0.72, 0.8), (0.87, 0.56),
]  # fmt: skip
BAND: Shape = [
    (0.5, 0.1),
    (0.57, 0.3),
    (0.55, 0.55),
    (0.45, 0.8),
    (0.35, 0.72),
    (0.37, 0.45),
    (0.37, 0.15),
]
OUTER_PATCH: Shape = [(0.36, 0.18), (0.4, 0.32), (0.33, 0.52), (0.23, 0.5), (0.22, 0.3)]
INNER_PATCH: Shape = [(0.58, 0.28), (0.61, 0.45), (0.53, 0.66), (0.45, 0.6), (0.48, 0.36)]
BASE_PATCH: Shape = [(1.0, 0.55), (0.84, 0.34), (0.68, 0.3), (0.65, 0.5), (0.6, 0.74), (0.8, 0.72)]
BAR: Shape = [(0.88, 0.36), (0.6, 0.37), (0.26, 0.47), (0.58, 0.5), (0.85, 0.44)]
FRONT_EDGE: Shape = [
    (0.95, 0.24),
    (0.7, 0.06),
    (0.4, 0.08),
    (0.12, 0.32),
    (0.45, 0.27),
    (0.7, 0.26),
]


@dataclass(frozen=True)
class Pattern:
    """The colour of each mark; None where the wings lack it."""

    ground: Colour = (44, 30, 26)
    band: Colour | None = None
    outer_patch: Colour | None = None
    inner_patch: Colour | None = None
    base_patch: Colour | None = None
    bar: Colour | None = None
    rays: Colour | None = None

    def crossed_with(self, other: "Pattern") -> "Pattern":
        """A hybrid shows the marks of both parents."""
        return replace(other, **{mark: colour for mark, colour in vars(self).items() if colour})


def _outline(shape: Shape, random: np.random.Generator) -> Shape:
    points = (np.array(shape) + random.normal(0, 0.008, (len(shape), 2))) * WING
    spline = CubicSpline(np.arange(len(shape) + 1), np.r_[points, points[:1]], bc_type="periodic")
    return [(x, y) for x, y in spline(np.linspace(0, len(shape), 90))]


def _draw_wing(pattern: Pattern, fore: bool, random: np.random.Generator) -> Image.Image:
    wing = Image.new("RGB", WING, pattern.ground)
    draw = ImageDraw.Draw(wing)
    marks = [(FRONT_EDGE, (150, 125, 104)), (BAR, pattern.bar)]
    if fore:
        marks = [(BASE_PATCH, pattern.base_patch), (BAND, pattern.band)]
        marks += [(OUTER_PATCH, pattern.outer_patch), (INNER_PATCH, pattern.inner_patch)]
    base = np.multiply((FOREWING if fore else HINDWING)[0], WING)
    fan = np.radians(np.linspace(160, 200, 5) if fore else np.linspace(105, 170, 6))
    directions = np.c_[np.cos(fan), np.sin(fan)]
    for direction in directions if pattern.rays and not fore else ():
        draw.line(
            [*(base + 25 * direction), *(base + (110 - 70 * direction[0]) * direction)],
            pattern.rays,
            9,
        )
    for shape, colour in marks:
        if colour:
            draw.polygon(_outline(shape, random), colour)
    vein = tuple(level + 22 for level in pattern.ground)
    for angle in fan + 0.1:
        draw.line([*base, *(base + WING[0] * np.array([np.cos(angle), np.sin(angle)]))], vein, 3)

    mask = Image.new("L", WING)
    ImageDraw.Draw(mask).polygon(_outline(FOREWING if fore else HINDWING, random), 255)
    scales = ndimage.gaussian_filter(random.normal(0, 45, (*WING[::-1], 1)), (2, 4, 0))
    # Wings pale towards the base, as worn ones do.
    fading = np.linspace(0, 18, WING[0])[:, None]
    pixels = np.asarray(wing.filter(ImageFilter.GaussianBlur(2.5))) + scales + fading
    wing = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    wing.putalpha(mask)
    return wing


def draw_specimen(
    pattern: Pattern, random: np.random.Generator, backdrop: Colour | None = None
) -> Image.Image:
    """Four detached wings on a card."""
    card = Image.new("RGB", CARD, backdrop or BACKDROPS[random.integers(len(BACKDROPS))])
    draw = ImageDraw.Draw(card)
    draw.rectangle([0, 668, 430, 720], (214, 216, 218))
    for tick in range(10, 430, 14):
        draw.line([tick, 668, tick, 700 if tick % 70 == 10 else 684], (60, 60, 60), 2)
    draw.rectangle([620, 664, 800, 706], "white")
    draw.text((650, 668), "DRAWN", "black", font_size=30)

    scale = random.uniform(1.05, 1.25)
    for fore, row in ((True, 205), (False, 490)):
        for column in (325, 755):
            wing = _draw_wing(pattern, fore, random)
            wing = ImageOps.scale(wing, scale).rotate(
                random.normal(-18 if fore else 0, 5), Image.Resampling.BICUBIC, True
            )
            wing = ImageOps.mirror(wing) if column > CARD[0] / 2 else wing
            left, top = (
                np.array([column, row]) - np.divide(wing.size, 2) + random.normal(0, 6, 2)
            ).astype(int)
            card.paste(wing, (int(left), int(top)), wing)
    exposure = random.uniform(0.88, 1.08)
    return card.point(lambda level: min(255, round(level * exposure)))
