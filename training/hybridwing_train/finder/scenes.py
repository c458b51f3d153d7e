"""Made-up photos for a segmenter: real wings on other benches, with the maps that it should give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from hybridwing.wings.masks import dilate
from hybridwing.wings.search import CORE, FOREWINGS, MAPS, WING
from hybridwing_train.finder.bench import add_label, cast_shadows, uneven_light
from hybridwing_train.finder.mounts import Size, intact_pair, one_side, pin, place, torn, turn
from hybridwing_train.finder.pieces import Piece, Source
from hybridwing_train.finder.repaint import blotched, darkened, faded, recoloured

CORE_WINDOW = 5  # A core is what a square this wide covers while it stays inside one wing.
MOST_OVERLAP = 0.08  # A piece is left out if more of it would lie on others.


class Scene:
    """A picture in the making, and its maps as levels of 255."""

    def __init__(self, backdrop: Image.Image) -> None:
        self.picture, self.covered = backdrop, Image.new("L", backdrop.size)
        self.maps = np.zeros((len(MAPS), backdrop.height, backdrop.width), np.uint8)

    def add(
        self,
        piece: Piece,
        linear: np.ndarray,
        shift: np.ndarray,
        painted: bool = True,
        labelled: bool = True,
    ) -> None:
        """Put the piece's point p at `linear @ p + shift`."""
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * piece.cutout.size @ linear.T + shift
        left, top = (corners.min(axis=0) - CORE_WINDOW).clip(0).astype(int).tolist()
        right, bottom = np.minimum(corners.max(axis=0) + CORE_WINDOW, self.picture.size).astype(int)
        if right <= left or bottom <= top:
            return
        size, shift = (int(right) - left, int(bottom) - top), shift - (left, top)
        cutout, parts = (
            _resample(each, linear, shift, size) for each in (piece.cutout, piece.parts)
        )
        # An enlarged thumbnail gets the sharp edges of an original.
        gain = max(1.3 * abs(np.linalg.det(linear)) ** 0.5, 1)
        sharpen = (
            (127.5 + gain * (np.arange(256) - 127.5)).clip(0, 255).round().astype(int).tolist()
        )
        alpha, levels = cutout.getchannel("A").point(sharpen), np.asarray(parts.point(sharpen * 3))
        maps, wing = self.maps[:, top:bottom, left:right], levels[..., :2].max(axis=2)
        if (maps[WING][wing > 127] > 127).sum() > MOST_OVERLAP * (wing > 127).sum():
            return
        if painted:
            self.picture.paste(cutout.convert("RGB"), (left, top), alpha)
        self.covered.paste(255, (left, top), alpha)
        if not labelled:
            return
        maps[WING] = np.maximum(maps[WING], wing)
        if piece.is_pinned:
            np.maximum(maps[FOREWINGS:], levels.transpose(2, 0, 1), out=maps[FOREWINGS:])
        else:
            maps[CORE] *= ~dilate(wing > 127, CORE_WINDOW)
            maps[CORE, ~dilate(wing <= 127, CORE_WINDOW)] = 255


def _resample(image: Image.Image, linear: np.ndarray, shift: np.ndarray, size: Size) -> Image.Image:
    """As `place`, without the jagged lines of a picture that is shrunk a lot."""
    factor = max(round(abs(np.linalg.det(linear)) ** -0.5), 1)
    return place(image.reduce(factor), linear * factor, shift, size)


def _any_way_up(random: np.random.Generator, upright: float) -> np.ndarray:
    """A turn and perhaps a mirror, seen through a camera or a resize that may squash it."""
    degrees = random.normal(0, 3)
    if random.random() > upright:
        degrees += 90 * random.integers(4) + random.uniform(-45, 45) * (random.random() < 0.5)
    squash = np.exp(random.normal(0, 0.2 if random.random() < 0.3 else 0.04))
    return np.diag([squash, 1 / squash]) @ turn(degrees) @ np.diag([random.choice([-1, 1]), 1])


def _altered(source: Source, pinning: bool, random: np.random.Generator) -> Source:
    """The same butterfly pinned, halved, torn or repainted; or as it is, with its photo."""
    pieces = source.pieces
    if random.random() < 0.25:
        return source
    if pinning and (pair := intact_pair(pieces)) and random.random() < 0.3:
        pieces, source = [pin(pair, random)], Source([])
    if pieces[0].is_pinned and random.random() < 0.25:
        pieces = [one_side(pieces[0], random)]
    elif random.random() < 0.15:
        pieces = [
            pieces[place] for place in random.permutation(len(pieces))[: random.integers(1, 4)]
        ]
    for repaint, chance in (faded, 0.2), (blotched, 0.2), (recoloured, 0.35), (darkened, 0.15):
        if random.random() < chance:
            seed = random.integers(2**32)  # All its wings change alike.
            pieces = [
                replace(piece, cutout=repaint(piece.cutout, np.random.default_rng(seed)))
                for piece in pieces
            ]
    pieces = [torn(piece, random) if random.random() < 0.12 else piece for piece in pieces]
    return Source(pieces, None, source.aspects)


def _arranged(source: Source, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each piece's linear map and shift: as they lay, closer together, or each any way up."""
    unsquash = np.diag([random.choice(source.aspects), 1])
    if source.photo or source.pieces[0].is_pinned:
        return [(unsquash, unsquash @ piece.corner) for piece in source.pieces]
    is_jumbled, spacing = random.random() < 0.4, random.uniform(0.75, 1.2)
    arranged = []
    for piece in source.pieces:
        half = np.array(piece.cutout.size) / 2
        linear = _any_way_up(random, 0.3) @ unsquash if is_jumbled else unsquash
        middle = unsquash @ (piece.corner + half) * (spacing + 0.25 * is_jumbled)
        arranged.append((linear, middle - linear @ half))
    return arranged


def _add_butterfly(scene: Scene, source: Source, fill: float, random: np.random.Generator) -> float:
    """Anywhere, at this share of the largest size that fits. Returns its extent in pixels."""
    size, arranged = np.array(scene.picture.size), _arranged(source, random)
    points = np.concatenate([
        3 * np.argwhere(np.asarray(piece.parts)[::3, ::3].any(axis=2))[:, ::-1] @ linear.T + shift
        for piece, (linear, shift) in zip(source.pieces, arranged, strict=True)
    ])  # fmt: skip
    is_lying_so = (np.subtract(*np.ptp(points, axis=0)) * (size[0] - size[1])) >= 0
    view = _any_way_up(random, upright=0.65 if is_lying_so else 0.15)
    room = size / np.ptp(points @ view.T, axis=0).clip(1)
    # A tight crop is squashed a little, to the nearest size that the segmenter takes.
    view = fill * np.minimum(room, room.min() * (1 + 0.25 * (fill > 0.9)))[:, None] * view
    low, high = (points @ view.T).min(axis=0), (points @ view.T).max(axis=0)
    origin = random.random(2) * (size - (high - low)) - low
    span, middle = float((high - low).max()), origin + (low + high) / 2

    if source.photo:
        (linear, _), photo = arranged[0], source.photo.convert("RGBA")
        photo = _resample(photo, view @ linear, origin, scene.picture.size)
        scene.picture.paste(photo, mask=photo)
    else:
        for _ in range(random.choice(3, p=[0.65, 0.25, 0.1])):
            add_label(scene.picture, middle + random.normal(0, 0.22 * span, 2), span, random)
    for piece, (linear, shift) in zip(source.pieces, arranged, strict=True):
        scene.add(piece, view @ linear, view @ shift + origin, painted=not source.photo)
    if source.pieces[0].is_pinned and random.random() < 0.15:  # A pin that leans.
        ends = middle + random.normal(0, [[0.02], [0.12]], (2, 2)) * span
        ImageDraw.Draw(scene.picture).line(ends.ravel().tolist(), (int(random.integers(256)),) * 3)
    return span


def _add_wing_tip(scene: Scene, source: Source, span: float, random: np.random.Generator) -> None:
    """A neighbour reaches into the frame. It is clutter, since it is not the photo's butterfly."""
    piece, size = source.pieces[0], np.array(scene.picture.size)
    linear = _any_way_up(random, 0.7) * span / piece.cutout.width * (1 if piece.is_pinned else 0.4)
    wings = np.asarray(piece.parts)[::3, ::3].any(axis=2)
    points = 3 * np.argwhere(wings)[:, ::-1] @ linear.T
    axis, sign = random.integers(2), random.choice([-1, 1])
    shift = random.random(2) * size - points[(sign * points[:, axis]).argmax()]
    edge = np.quantile(sign * points[:, axis], 1 - random.uniform(0.02, 0.17))
    shift[axis] = size[axis] * (sign < 0) - sign * edge
    scene.add(piece, linear, shift, labelled=False)


def make_scene(
    sources: Sequence[Source], backdrop: Image.Image, pinning: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 pictures [(even light, lamps), H, W, 3] of the first source, and their maps [MAPS, H, W].

    The second source may be its neighbour. With `pinning`, detached wings may be set on a body.
    """
    scene, (subject, neighbour) = Scene(backdrop.copy()), sources
    fills = [(0.15, 0.45), (0.45, 0.95), (0.95, 1.05)][random.choice(3, p=[0.15, 0.65, 0.2])]
    fill = random.uniform(*fills)
    span = _add_butterfly(scene, _altered(subject, pinning, random), fill, random)
    if fill < 0.6 and random.random() < 0.3:
        neighbour = replace(_altered(neighbour, pinning, random), photo=None)
        _add_butterfly(scene, neighbour, fill * random.uniform(0.4, 1), random)
    elif random.random() < 0.2:
        _add_wing_tip(scene, _altered(neighbour, pinning, random), span, random)

    light = cast_shadows(scene.covered, span, random) * uneven_light(backdrop.size, random)
    pictures = [
        scene.picture,
        Image.fromarray((np.asarray(scene.picture) * light).astype(np.uint8)),
    ]
    if random.random() < 0.4:
        small = (np.array(backdrop.size) * random.uniform(0.35, 0.9)).astype(int).tolist()
        pictures = [picture.resize(small).resize(backdrop.size) for picture in pictures]
    return np.stack([np.asarray(picture) for picture in pictures]), scene.maps
