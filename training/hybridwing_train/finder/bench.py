"""Made-up benches: cards, the things that lie on them, and their light."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from hybridwing.wings.networks import FRAME

CLUTTER = "ruler", "label", "chart", "disc", "line", "handwriting", "stain"


def random_colour(random: np.random.Generator, darkest: int = 0) -> tuple[int, ...]:
    """Any colour or grey whose brightest channel is `darkest` or more."""
    colour = (
        random.integers(0, 256, 3) if random.random() < 0.7 else np.full(3, random.integers(256))
    )
    return tuple(int(value) for value in np.clip(colour + max(0, darkest - colour.max()), 0, 255))


def texture(random: np.random.Generator, darkest: int, roughness: float) -> Image.Image:
    """A colour with smooth, grainy or streaky variation: card, cloth or wood."""
    pixels = np.full((FRAME, FRAME, 3), random_colour(random, darkest), np.float32)
    for cells in ((2, 2), random.integers(2, 24, 2), random.integers(4, 160, 2)):
        noise = random.normal(128, 40, (*cells, random.choice([1, 1, 3]))).clip(0, 255)
        layer = Image.fromarray(np.broadcast_to(noise, (*cells, 3)).astype(np.uint8))
        smooth = np.asarray(layer.resize((FRAME, FRAME), Image.Resampling.BILINEAR), np.float32)
        pixels += (smooth - 128) * np.float32(random.uniform(0, roughness))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def add_clutter(scene: Image.Image, random: np.random.Generator) -> None:
    """Draw something like a ruler, a label, a colour chart, a coin, a pin, handwriting or a stain."""
    x, y = (int(value) for value in random.integers(-20, FRAME, 2))
    width, height = (int(value) for value in random.integers(8, 110, 2))
    kind = random.choice(CLUTTER)
    # Charts have black cases. A black disc is left out, since a plain hindwing is one.
    is_black = kind != "disc" and random.random() < (0.6 if kind == "chart" else 0.1)
    thing = Image.new(
        "RGB",
        scene.size,
        (30, 28, 30) if is_black else random_colour(random, 110 * (kind == "disc")),
    )
    shape = Image.new("L", scene.size)
    draw, outline = ImageDraw.Draw(thing), ImageDraw.Draw(shape)
    if kind == "disc":
        outline.ellipse([x, y, x + width // 2, y + int(width * random.uniform(0.35, 0.7))], 255)
    elif kind == "line":
        outline.line([x, y, x + 3 * width - 165, y + 3 * height - 165], 255, 1 + width % 3)
    elif kind == "handwriting":
        for row in range(y, y + height // 2, 7):
            strokes = random.normal((0.5, 0), (1.5, 1.2), (width, 2)).cumsum(axis=0) + (x, row)
            outline.line(strokes.ravel().tolist(), 255)
    elif kind == "stain":  # Such as the scales that a wing leaves in its envelope.
        draw.rectangle(
            [0, 0, FRAME, FRAME], tuple(random.integers(60, 130) + random.integers(15, size=3))
        )
        for across, down, reach in random.normal((x, y, 4), (width / 14, height / 14, 2), (14, 3)):
            corners = random.normal((across, down), abs(reach), (5, 2))
            outline.polygon(corners.ravel().tolist(), int(random.integers(60, 200)))
        shape = shape.filter(ImageFilter.GaussianBlur(0.8))
    elif kind == "ruler":
        wood = np.array([170, 115, 60]) * random.uniform(0.5, 1.3) + random.normal(0, 10, 3)
        if random.random() < 0.6:
            draw.rectangle([0, 0, FRAME, FRAME], tuple(int(value) for value in wood))
        outline.rectangle([x - width, y, x + width, y + 10 + height // 4], 255)
        for tick in range(x - width, x + width, 2 + height % 5):
            draw.line([tick, y, tick, y + 4 + 4 * (tick % 5 == 0)], (30, 20, 10))
    else:
        outline.rectangle([x, y, x + width, y + height], 255)
        for row in range(y + 3, y + height - 8, 11):
            if kind == "label":
                draw.text((x + 3, row), str(random.integers(10**9)), random_colour(random))
                continue
            for column in range(x + 3, x + width - 8, 10):
                draw.rectangle([column, row, column + 6, row + 7], random_colour(random))
    angle = random.choice([0, 90, random.uniform(0, 180)])
    scene.paste(thing.rotate(angle), mask=shape.rotate(angle))


def _card(random: np.random.Generator) -> Image.Image:
    card = texture(random, 110, 0.25)
    low, high = [(150, 256), (60, 150), (10, 60)][random.choice(3, p=[0.8, 0.13, 0.07])]
    grey = tuple((random.integers(low, high) + random.integers(-6, 6, 3)).clip(0, 255).tolist())
    return Image.blend(card, Image.new("RGB", card.size, grey), 0.95 * (random.random() < 0.6))


def make_backdrop(random: np.random.Generator, busy: bool = False) -> Image.Image:
    """A card of one tone or two, with clutter on it; or, if `busy`, anything at all."""
    backdrop = texture(random, 0, 1.6) if busy else _card(random)
    if random.random() < 0.3:
        part, corners = Image.new("L", backdrop.size), random.uniform(-0.5, 1.5, (2, 2)) * FRAME
        ImageDraw.Draw(part).rectangle(np.sort(corners, axis=0).ravel().tolist(), 255)
        backdrop.paste(_card(random), mask=part.rotate(random.normal(0, 4)))
    for _ in range(random.integers(-2, 6)):
        add_clutter(backdrop, random)
    return backdrop


def add_label(scene: Image.Image, at: np.ndarray, span: float, random: np.random.Generator) -> None:
    """Draw a data label for a specimen of this wingspan."""
    half = span * random.uniform([0.1, 0.05], [0.3, 0.18])
    paper = random_colour(random, 120) if random.random() < 0.3 else (242, 236, 215)
    draw = ImageDraw.Draw(scene)
    outline = random_colour(random) if random.random() < 0.5 else None
    draw.rectangle([*(at - half), *(at + half)], paper, outline)
    for down in np.arange(-0.7, 0.8, random.uniform(0.35, 0.8)):
        for across in np.arange(-0.85, 0.6, 0.3):
            ends = at + half * [[across, down], [across + random.uniform(0, 0.3), down]]
            draw.line(ends.ravel().tolist(), (int(random.integers(30, 170)),) * 3)


def cast_shadows(covered: Image.Image, span: float, random: np.random.Generator) -> np.ndarray:
    """[H, W, 3] shares of the light that one or two lamps leave, beside what `covered` marks."""
    light = np.ones((covered.height, covered.width, 3), np.float32)
    lamps = 1 + (random.random() < 0.25)
    for _ in range(lamps):
        offset = random.normal(0, random.choice([0.02, 0.05]), 2) * span
        shadow = covered.rotate(0, translate=offset.tolist())
        shadow = shadow.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.17) ** 2 * span))
        depth = random.uniform(0.15, 0.82) / lamps**0.5 * random.uniform(0.93, 1.07, 3)
        # In floats, since the wings' own pixels must keep all their light.
        shade = np.asarray(shadow, np.float32) * (1 - np.asarray(covered, np.float32) / 255)
        light *= 1 - shade[..., None] * (depth / 255).astype(np.float32)
    return light


def uneven_light(size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """[H, W, 1] shares of the light, which fall off smoothly."""
    levels = random.uniform(1 - random.uniform(0, 0.8) ** 2, 1, random.integers(2, 4, 2))
    smooth = Image.fromarray(levels.astype(np.float32)).resize(size, Image.Resampling.BILINEAR)
    return np.asarray(smooth)[..., None]
