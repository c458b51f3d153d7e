"""Pinned specimens put together from detached wings, and pieces that lack a side or a bite.

A made-up specimen has every wing's whole outline known, even where another wing covers it.
"""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from hybridwing.wings.finder import KINDS
from hybridwing.wings.geometry import WING_BASES
from hybridwing.wings.masks import centre
from hybridwing_train.finder.pieces import Piece

Size = tuple[int, int]
# Half a plate's width and height on a real forewing and hindwing, in forewing lengths.
WING_EXTENTS = np.array([[0.59, 0.285], [0.38, 0.28]])
LENGTH = 90  # Of a made-up specimen's forewing, in pixels.
CANVAS = 216, 180
INTACT = 0.75  # The least quality of a wing that may stand for a pinned one.


def turn(degrees: float) -> np.ndarray:
    """Clockwise, in a picture's coordinates."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def place(image: Image.Image, linear: np.ndarray, shift: np.ndarray, size: Size) -> Image.Image:
    """On a clear canvas, with its point p at `linear @ p + shift`."""
    inverse = np.linalg.inv(linear)
    matrix = np.c_[inverse, -inverse @ shift].ravel().tolist()
    return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


def _draw_body(cutout: Image.Image, parts: Image.Image, random: np.random.Generator) -> None:
    picture, labels = ImageDraw.Draw(cutout), ImageDraw.Draw(parts)
    circle, middle = np.exp(2j * np.pi * np.arange(14) / 14), np.array(CANVAS) / 2

    def oval(x: float, y: float, width: float, height: float) -> list[float]:
        points = np.c_[x + width * circle.real, y + height * circle.imag]
        return (LENGTH * points + middle).ravel().tolist()

    shade = np.array([40, 32, 22]) * random.uniform(0.3, 2.2) + random.normal(0, 4, 3)
    colour, girth = tuple(shade.clip(0, 255).astype(int)), random.uniform(0.8, 1.3)
    picture.polygon(oval(0, 0.02, 0.052 * girth, 0.11), colour)
    if random.random() < 0.9:
        picture.polygon(oval(random.normal(0, 0.008), -0.125, 0.045 * girth, 0.04), colour)
    if random.random() < 0.9:
        length = random.uniform(0.2, 0.3)
        picture.polygon(oval(random.normal(0, 0.012), 0.08 + length, 0.03 * girth, length), colour)
    for side in (-1, 1):
        if random.random() < 0.8:
            tip = [side * random.uniform(0.05, 0.5), -random.uniform(0.4, 0.7)]
            picture.line((LENGTH * np.array([[0, -0.14], tip]) + middle).ravel().tolist(), colour)
    for _ in range(random.integers(7)):  # The body's pale dots, and the head of the pin.
        dot = oval(random.normal(0, 0.02), random.uniform(-0.15, 0.15), 0.009, 0.009)
        picture.polygon(dot, tuple(random.integers(90, 230) - np.array([0, 10, 50])))
    labels.polygon(oval(0, 0.2, 0.04, 0.6), (0, 0, 0))
    labels.polygon(oval(0, 0.01, 0.075, 0.09), (0, 0, 255))


def intact_pair(wings: list[Piece]) -> list[Piece]:
    """A forewing and a hindwing that are fit to be pinned, or nothing."""
    good = {wing.kind: wing for wing in wings if wing.quality >= INTACT}
    return [good[kind] for kind in KINDS] if len(good) == len(KINDS) else []


def pin(pair: list[Piece], random: np.random.Generator) -> Piece:
    """A spread specimen with this forewing and hindwing on both sides of a drawn body."""
    fore_lift = random.uniform(10, 48)
    lifts = [fore_lift, np.clip(fore_lift - 13 + random.normal(0, 8), -8, 36)]
    extents = WING_EXTENTS * np.exp(random.normal(0, 0.06, (2, 2)))
    if random.random() < 0.15:  # Other families have broader wings.
        extents *= random.uniform(1, [[1, 1.4], [1.25, 1.5]])
    cutout, masks = Image.new("RGBA", CANVAS), [Image.new("L", CANVAS) for _ in range(3)]
    # From above the forewing covers the hindwing's front edge; from below it is the other way.
    for kind in (1, 0) if random.random() < 0.6 else (0, 1):
        to_plate = pair[kind].to_plate
        assert to_plate is not None
        for side in (1, -1):
            mirror = LENGTH * np.diag([side, 1])
            spread = mirror @ turn(lifts[kind] + random.normal(0, 3)) @ np.diag(extents[kind])
            root = np.array(CANVAS) / 2 + mirror @ [-0.025, (-0.03, 0.02)[kind]]
            shift = root + spread @ (to_plate[:, 2] - WING_BASES[kind])
            wing = place(pair[kind].cutout, spread @ to_plate[:, :2], shift, CANVAS)
            cutout.alpha_composite(wing)
            masks[kind] = ImageChops.lighter(masks[kind], wing.getchannel("A"))
    parts = Image.merge("RGB", masks)
    _draw_body(cutout, parts, random)
    return Piece(cutout, parts, np.zeros(2), is_pinned=True)


def one_side(specimen: Piece, random: np.random.Generator) -> Piece:
    """Cut down the body, as plates are; or with the other side's wings taken off.

    The thorax keeps its whole label, so that it marks the wings' root however little of it shows.
    """
    cutout, parts = np.array(specimen.cutout), np.array(specimen.parts)
    across = (np.arange(parts.shape[1]) - centre(parts[..., 2] > 127)[1]) / parts.shape[1]
    across *= random.choice([-1, 1])
    if random.random() < 0.7:
        cutout[:, across < random.uniform(-0.07, 0.02), 3] = 0
    else:
        cutout[(across < -0.06) | ((across < 0) & (parts[..., :2].max(axis=2) > 0)), 3] = 0
    parts[..., :2] = np.minimum(parts[..., :2], cutout[..., 3:] * (across > 0)[:, None])
    return replace(specimen, cutout=Image.fromarray(cutout), parts=Image.fromarray(parts))


def torn(piece: Piece, random: np.random.Generator) -> Piece:
    """With a bite out of a wing, or a hole in it."""
    cutout, parts = piece.cutout.copy(), piece.parts.copy()
    levels = np.asarray(parts)
    wings = np.argwhere(levels[..., :2].max(axis=2) > 127)[:, ::-1]
    # Wings mostly tear far from their root.
    tried = wings[random.integers(len(wings), size=4)]
    spot = tried[np.linalg.norm(tried - wings.mean(axis=0), axis=1).argmax()]
    corners = spot + random.normal(0, random.uniform(0.04, 0.16) * len(wings) ** 0.5, (5, 2))
    for picture in cutout, parts:
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), 0)
    return replace(piece, cutout=cutout, parts=parts)
