"""Made-up scenes for the segmenter: real wings on other backdrops, among other clutter."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from scipy import ndimage

from hybridwing.wings.networks import FRAME

SCENE = 160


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
    """Draw something like a ruler, a label, a colour chart, a coin or a pin."""
    x, y = (int(value) for value in random.integers(-20, FRAME, 2))
    width, height = (int(value) for value in random.integers(8, 110, 2))
    kind = random.choice(["ruler", "label", "chart", "disc", "line"])
    thing = Image.new("RGB", scene.size, random_colour(random))
    shape = Image.new("L", scene.size)
    draw, outline = ImageDraw.Draw(thing), ImageDraw.Draw(shape)
    if kind == "disc":
        outline.ellipse([x, y, x + width // 2, y + int(width * random.uniform(0.35, 0.7))], 255)
    elif kind == "line":
        outline.line([x, y, x + 3 * width - 165, y + 3 * height - 165], 255, 1 + width % 3)
    elif kind == "ruler":
        wood = np.array([170, 115, 60]) * random.uniform(0.5, 1.3) + random.normal(0, 10, 3)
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


def _moved(
    photo: Image.Image, labels: Image.Image, random: np.random.Generator
) -> tuple[Image.Image, Image.Image]:
    angle = random.integers(4) * np.pi / 2 + random.uniform(-0.8, 0.8) * (random.random() < 0.3)
    scale = np.exp(random.normal(0, 0.22) + random.normal(0, 0.15, 2)) * [random.choice([-1, 1]), 1]
    linear = scale[:, None] * [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    centre = np.full(2, FRAME / 2)
    matrix = tuple(np.c_[linear, centre - linear @ centre + random.normal(0, 12, 2)].ravel())
    backdrop = tuple(int(value) for value in np.median(np.asarray(photo)[::16, ::16], axis=(0, 1)))
    affine = Image.Transform.AFFINE
    return (
        photo.transform(photo.size, affine, matrix, Image.Resampling.BILINEAR, fillcolor=backdrop),
        labels.transform(photo.size, affine, matrix),
    )


def _mask(labels: Image.Image) -> Image.Image:
    return labels.point([0] + [255] * 255)


def make_scene(
    photos: np.ndarray, labels: np.ndarray, index: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 [160, 160, 3] scene and its boolean [(wing, core), 160, 160] targets."""
    photo, wings = _moved(Image.fromarray(photos[index]), Image.fromarray(labels[index]), random)
    kind = random.choice(["real", "tinted", "repainted", "empty"], p=[0.35, 0.2, 0.38, 0.07])
    scene = photo.copy()
    if kind == "tinted":
        scene = ImageChops.multiply(photo.convert("L").convert("RGB"), texture(random, 200, 0.1))
    elif kind == "repainted":
        scene = texture(random, 110, 0.25)
    elif kind == "empty":
        scene, wings = texture(random, 0, 1.6), Image.new("L", photo.size)
    for _ in range(random.integers(2 if kind == "real" else 6)):
        add_clutter(scene, random)
    scene.paste(photo, mask=_mask(wings).filter(ImageFilter.BoxBlur(random.uniform(0, 0.7))))

    if random.random() < 0.2:  # One more wing, which often touches another.
        other = random.integers(len(photos))
        one = Image.fromarray((labels[other] == random.integers(1, 3)) * np.uint8(9))
        extra, place = _moved(Image.fromarray(photos[other]), one, random)
        if (np.asarray(wings)[np.asarray(place) > 0] > 0).sum() < 250:
            scene.paste(extra, mask=_mask(place))
            wings.paste(place, mask=_mask(place))

    left, top = random.integers(FRAME - SCENE + 1, size=2)
    window = np.s_[top : top + SCENE, left : left + SCENE]
    numbers = np.asarray(wings)[window]
    core = ndimage.minimum_filter(numbers, 7) == ndimage.maximum_filter(numbers, 7)
    return np.asarray(scene)[window], np.stack([numbers > 0, core & (numbers > 0)])
