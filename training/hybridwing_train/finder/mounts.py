"""Made-up photos of both mounts, for the specimen finder.

Pinned specimens are put together from detached wings and a drawn body, so the finder needs no
photo of one, and every wing's whole outline is known even where another wing covers it.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from hybridwing.wings.geometry import WING_BASES
from hybridwing_train.finder.scenes import add_clutter, random_colour, texture

Size = tuple[int, int]
# Half a plate's width and height on a real forewing and hindwing, in forewing lengths.
WING_EXTENTS = np.array([[0.59, 0.285], [0.38, 0.28]])


@dataclass(frozen=True)
class Source:
    """A photo of detached wings, with what the detached-wing finder made of it."""

    photo: Image.Image
    numbers: Image.Image  # 0 for the backdrop, and each wing's number from 1.
    cutouts: list[Image.Image]  # An intact forewing and hindwing as RGBA plates, or none.


@dataclass(frozen=True)
class Scene:
    """A picture in the making, and its labels."""

    picture: Image.Image
    numbers: Image.Image  # Detached wings, as in Source.
    pinned: Image.Image  # Pinned forewings, hindwings and thoraxes, as three channels.


def _turn(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def _place(
    image: Image.Image, linear: np.ndarray, anchor: np.ndarray, at: np.ndarray, size: Size
) -> Image.Image:
    """`image` under `linear`, with its pixel `anchor` at `at` on a canvas."""
    inverse = np.linalg.inv(linear)
    matrix = tuple(np.c_[inverse, anchor - inverse @ at].ravel())
    smooth = Image.Resampling.NEAREST if image.mode == "L" else Image.Resampling.BILINEAR
    return image.transform(size, Image.Transform.AFFINE, matrix, smooth)


def _any_way_up(random: np.random.Generator, upright: float) -> np.ndarray:
    """A turn, seen through a camera or a resize that may squash it."""
    degrees = random.normal(0, 3)
    if random.random() > upright:
        degrees += 90 * random.integers(4) + random.uniform(-45, 45) * (random.random() < 0.5)
    squash = np.exp(random.normal(0, 0.2 if random.random() < 0.3 else 0.04))
    return np.diag([squash, 1 / squash]) @ _turn(degrees)


def _repaint(cutouts: list[Image.Image], random: np.random.Generator) -> list[Image.Image]:
    """The wings as an old specimen, an underside or another species might show them."""
    browns = np.array([[85, 62, 25], [105, 85, 40], [60, 35, 25], [20, 22, 35], [225, 115, 35]])
    ground = browns[random.choice(5, p=[0.27, 0.2, 0.25, 0.13, 0.15])] * random.uniform(0.6, 1.2)
    lift, paling = random.uniform(0.3, 1) * (random.random() < 0.7), random.uniform(-1, 0.7)
    marks = [(255, 245, 190), (240, 240, 235), (235, 120, 40), (25, 18, 15)][random.integers(4)]
    repainted = []
    for cutout in cutouts:
        pixels = np.array(cutout, np.float32)
        colours = pixels[..., :3]
        dark = np.clip(1.5 - colours.max(axis=-1, keepdims=True) / 110, 0, 1)
        colours += dark * lift * (ground - 0.7 * colours)
        colours += (1 - dark) * max(paling, 0) * ((215, 190, 140) - colours)
        if random.random() < 0.3:
            noise = random.random(random.integers(2, 10, 2), np.float32)
            blotches = Image.fromarray(noise).resize(cutout.size, Image.Resampling.BICUBIC)
            colours += np.clip(10 * np.asarray(blotches)[..., None] - 7, 0, 1) * (marks - colours)
        repainted.append(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
    return repainted


def _draw_body(
    scene: Scene, view: np.ndarray, centre: np.ndarray, random: np.random.Generator
) -> None:
    picture, labels = ImageDraw.Draw(scene.picture), ImageDraw.Draw(scene.pinned)
    circle = np.exp(2j * np.pi * np.arange(14) / 14)

    def oval(x: float, y: float, width: float, height: float) -> list[float]:
        points = np.c_[x + width * circle.real, y + height * circle.imag]
        return (points @ view.T + centre).ravel().tolist()

    shade = np.array([40, 32, 22]) * random.uniform(0.3, 2.2) + random.normal(0, 4, 3)
    colour, girth = tuple(shade.clip(0, 255).astype(int)), random.uniform(0.8, 1.3)
    parts = [oval(0, 0.02, 0.052 * girth, 0.11)]
    if random.random() < 0.9:
        parts.append(oval(random.normal(0, 0.008), -0.125, 0.045 * girth, 0.04))
    if random.random() < 0.9:
        length = random.uniform(0.2, 0.3)
        parts.append(oval(random.normal(0, 0.012), 0.08 + length, 0.03 * girth, length))
    for part in parts:
        picture.polygon(part, colour)
    for side in (-1, 1):
        if random.random() < 0.8:
            tip = [side * random.uniform(0.05, 0.5), -random.uniform(0.4, 0.7)]
            picture.line((np.array([[0, -0.14], tip]) @ view.T + centre).ravel().tolist(), colour)
    for _ in range(random.integers(7)):  # The body's pale dots, and the head of the pin.
        dot = oval(random.normal(0, 0.02), random.uniform(-0.15, 0.15), 0.009, 0.009)
        picture.polygon(dot, tuple(random.integers(90, 230) - np.array([0, 10, 50])))
    labels.polygon(oval(0, 0.2, 0.04, 0.6), (0, 0, 0))
    labels.polygon(oval(0, 0.01, 0.075, 0.09), (0, 0, 255))


def _pin(scene: Scene, source: Source, span: float, random: np.random.Generator) -> None:
    """Add a spread specimen of about this wingspan, in pixels."""
    size = np.array(scene.picture.size)
    length = span / 1.9
    view = length * _any_way_up(random, upright=0.6 if size[0] >= size[1] else 0)
    room = np.maximum(size - np.abs(view) @ [1.9, 1.1], 8)
    centre = size / 2 + random.uniform(-0.5, 0.5, 2) * room
    fore_lift = random.uniform(10, 48)
    lifts = [fore_lift, np.clip(fore_lift - 13 + random.normal(0, 8), -8, 36)]
    extents = WING_EXTENTS * np.exp(random.normal(0, 0.06, (2, 2)))
    cutouts = _repaint(source.cutouts, random)
    masks = np.zeros((3, size[1], size[0]), np.uint8)
    # From above the forewing covers the hindwing's front edge; from below it is the other way.
    for kind in (1, 0) if random.random() < 0.6 else (0, 1):
        cutout = cutouts[kind].reduce(2) if length < 45 else cutouts[kind]
        half = np.array(cutout.size) / 2
        for side in (1, -1):
            mirror = view @ np.diag([side, 1])
            linear = (
                mirror @ _turn(lifts[kind] + random.normal(0, 3)) @ np.diag(extents[kind] / half)
            )
            root = centre + mirror @ [-0.025, (-0.03, 0.02)[kind]]
            wing = _place(cutout, linear, (WING_BASES[kind] + 1) * half, root, scene.picture.size)
            scene.picture.paste(wing, mask=wing)
            masks[kind] = np.maximum(masks[kind], np.asarray(wing)[..., 3])
    scene.pinned.paste(
        Image.fromarray(np.maximum(np.asarray(scene.pinned), masks.transpose(1, 2, 0)))
    )
    _draw_body(scene, view, centre, random)


def _lay_out(scene: Scene, source: Source, random: np.random.Generator) -> None:
    """Add a photo's detached wings, with or without the photo around them."""
    size = np.array(scene.picture.size)
    scale = np.exp(random.normal(0, 0.25)) if random.random() < 0.75 else random.uniform(0.22, 0.6)
    unsquash = random.choice([1, 1.22])
    linear = scale * 0.9 * _any_way_up(random, 0.5) @ np.diag([unsquash, 1 / unsquash])
    linear[:, 0] *= random.choice([-1, 1])
    at = size / 2 + random.normal(0, 8, 2) + random.uniform(-0.5, 0.5, 2) * size * max(1 - scale, 0)
    photo = source.photo.convert("RGBA")
    if random.random() < 0.25:
        faded = _repaint([photo], random)[0]
        photo.paste(faded, mask=source.numbers.point([0] + [255] * 255))
    if scale < 0.6:
        photo = photo.filter(ImageFilter.BoxBlur(1))
    photo, numbers = (
        _place(image, linear, np.array(photo.size) / 2, at, scene.picture.size)
        for image in (photo, source.numbers)
    )
    wings = numbers.point([0] + [255] * 255).filter(ImageFilter.BoxBlur(random.uniform(0, 0.7)))
    scene.picture.paste(photo, mask=photo if random.random() < 0.55 else wings)
    scene.numbers.paste(numbers)


def make_backdrop(random: np.random.Generator, busy: bool = False) -> Image.Image:
    """A card or cloth with clutter on it; or, if `busy`, anything at all."""
    backdrop = texture(random, 0, 1.6) if busy else texture(random, 110, 0.25)
    if not busy and random.random() < 0.5:
        pale = tuple(random.integers(150, 250) + random.integers(-6, 6, 3))
        backdrop = Image.blend(backdrop, Image.new("RGB", backdrop.size, pale), 0.92)
    for _ in range(random.integers(-2, 6)):
        add_clutter(backdrop, random)
    return backdrop


def make_mounted_scene(
    source: Source, backdrop: Image.Image, size: Size, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 [H, W, 3] picture, and targets [5, H, W] in the order of the finder's MAPS."""
    scene = Scene(backdrop.resize(size), Image.new("L", size), Image.new("RGB", size))
    if random.random() < 0.2:  # The edges of a card or of a pasted photo.
        corners = np.sort(random.uniform(-0.1, 1.1, (2, 2)) * size, axis=0)
        ImageDraw.Draw(scene.picture).rectangle(
            corners.ravel().tolist(), random_colour(random, 150)
        )
    if source.cutouts and random.random() < 0.7:
        large = random.random() < 0.72
        for _ in range(1 if large else random.integers(1, 3)):
            share = random.uniform(0.6, 1.03) if large else random.uniform(0.15, 0.55)
            _pin(scene, source, share * min(max(size), 1.9 * min(size)), random)
    elif random.random() < 0.93:
        _lay_out(scene, source, random)

    picture = scene.picture
    if random.random() < 0.5:
        small = tuple((np.array(size) * random.uniform(0.35, 0.9)).astype(int))
        picture = picture.resize(small, Image.Resampling.LANCZOS).resize(size)
    numbers, pinned = np.asarray(scene.numbers), np.asarray(scene.pinned).transpose(2, 0, 1) > 127
    core = (ndimage.minimum_filter(numbers, 5) == ndimage.maximum_filter(numbers, 5)) & (
        numbers > 0
    )
    wing = (numbers > 0) | pinned[0] | pinned[1]
    return np.asarray(picture), np.concatenate([[wing, core], pinned])
