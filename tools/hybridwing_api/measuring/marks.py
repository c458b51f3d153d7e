"""Where aligned wings are red, and where they are pale.

Each colour is read against the wing's own ground, so a cast or an exposure changes little. These
maps are for people. They fit drawn masks better than the `Pigments` that a model must keep.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 96  # Of the plates that are read. A wing is half as high, with its base on the right.
FORE, HIND = RED, PALE = range(2)
ALONG = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE  # From beyond the tip to the base.
LEAST_ALPHA = 0.7
WHOLE_QUALITY = 0.6
LEAST_CONTRAST = 0.15  # Wings with no mark so much brighter than the ground are plain.
PALEST_RED, PINK_ALLOWANCE, SALMON = 0.64, 0.22, 0.25  # As hues; see `find_marks`.
RED_EDGE, PALE_EDGE = (0.18, 0.48), (0.25, 0.55)  # Of the way from the ground to a full mark.
FULL_MARK = 0.55, 0.75  # Likewise.


@dataclass(frozen=True)
class Marks:
    """Of each plate's two wings. What is neither red nor pale is ground."""

    colours: np.ndarray  # [plates, (fore, hind), (red, pale), H, W] in 0..1
    inside: np.ndarray  # [plates, (fore, hind), H, W]: where the wing itself was seen.
    depth: np.ndarray  # Likewise; from 0 at the wing's front edge to 1 at its rear one.
    # [plates]: whether the hindwing is too damaged for its rear edge to be read.
    is_torn: np.ndarray


def ramp(values: np.ndarray, start: float | np.ndarray, end: float | np.ndarray) -> np.ndarray:
    """0 up to `start`, 1 from `end`, and a straight line between."""
    return ((values - start) / (end - start)).clip(0, 1)


def _level(values: np.ndarray, where: np.ndarray, share: float) -> np.ndarray:
    """A quantile of each wing's values, from every other row and column; 0 if there are none."""
    some = np.where(where[..., ::2, ::2], values[..., ::2, ::2], np.inf)
    ordered = np.sort(some.reshape(*some.shape[:-2], -1))
    place = (share * np.isfinite(ordered).sum(axis=-1, keepdims=True)).astype(int)
    found = np.take_along_axis(ordered, place, axis=-1)[..., None]
    return np.where(np.isfinite(found), found, 0)


def blur(maps: np.ndarray, size: int) -> np.ndarray:
    """The mean of each square of this side."""
    return ndimage.uniform_filter(maps, size, axes=(-2, -1))


def _wings(plates: np.ndarray) -> np.ndarray:
    """uint8 [plates, size, size, RGBA] -> [RGBA, plates, (fore, hind), H, W] in 0..1."""
    if plates.shape[1] != SIDE:
        # As CMYK, since Pillow would multiply RGBA by its alpha a second time.
        pictures = (Image.frombytes("CMYK", plate.shape[:2], plate.tobytes()) for plate in plates)
        plates = np.stack(
            [np.asarray(each.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for each in pictures]
        )
    channels = np.ascontiguousarray(np.moveaxis(plates, -1, 0), np.float32) / 255
    return channels.reshape(4, -1, 2, SIDE // 2, SIDE)


def _each_kind(fore: float, hind: float) -> np.ndarray:
    return np.array([fore, hind], np.float32)[:, None, None]


def find_marks(
    plates: np.ndarray, ventral: Sequence[bool], quality: np.ndarray | None = None
) -> Marks:
    """The marks of one butterfly's uint8 plates [plates, size, size, RGBA], given which are undersides.

    `quality` is [plates, (fore, hind)]. Without it, the wings are taken to be whole.
    """
    wings = _wings(plates)
    inside, colours = wings[3] > LEAST_ALPHA, wings[:3] / wings[3].clip(0.1)
    passed = inside.cumsum(axis=-2, dtype=np.float32)
    depth = (passed - 0.5) / passed[..., -1:, :].clip(1)

    # Blue sheen is dark in the red channel, where every mark is bright.
    dark = inside & (colours[0] <= _level(colours[0], inside, 0.5))
    ground = _level(colours, dark, 0.5)
    lift, green, blue = colours - np.minimum(ground, ground[0])
    # These ratios hold where a mark blends into the ground. Hue is 0.5 or less if red, 1 if pale.
    hue, blueness = green / lift.clip(0.02), blue / lift.clip(0.02)
    # From below, a red band is pink.
    palest_red = PALEST_RED + np.multiply.outer(ventral, _each_kind(PINK_ALLOWANCE, 0)).astype("f")
    # Red scales among white ones make salmon, which is told by how far it falls short of that white.
    brightest = max(_level(lift, inside, 0.97).max(), LEAST_CONTRAST)
    solid = ramp(lift / brightest, 0.4, 0.6)  # A mark's blurred edge takes the ground's tinge.
    own_pale = _level(hue, inside & (solid == 1) & (hue > PALEST_RED), 0.75).clip(0, 1)
    palest_red = palest_red + solid * (own_pale - SALMON - palest_red).clip(0)
    paleness = ramp(hue, palest_red, palest_red + 0.15)
    redness = 1 - paleness
    # On a hindwing, what lies between the two is only a browner ground, unless it is a bright orange.
    orange = ramp(hue[:, HIND], 0.85, 0.75) * ramp(blueness[:, HIND], 0.48, 0.33)
    orange *= ramp(lift[:, HIND] / ground[0, :, HIND].clip(0.02), 0.5, 0.9)
    redness[:, HIND] = np.maximum(ramp(hue[:, HIND], 0.66, 0.54), orange)
    paleness[:, HIND] = ramp(hue[:, HIND], 0.75, 0.87) * (1 - orange)
    # A worn margin is light too, but it stays brown.
    brown = ramp(colours[1, :, HIND] / colours[0, :, HIND].clip(0.02), 0.9, 0.82)
    paleness[:, HIND] *= 1 - brown * ramp(depth[:, HIND], 0.55, 0.7)
    redness *= ramp(colours[0] / ground[2].clip(0.02), 1.1, 1.5)  # A blue wing's edge is brown.
    _discount_grey_strips(redness, paleness, depth, colours, lift, hue, blueness, ventral)

    least = np.maximum(0.6 * ground[0], brightest * _each_kind(0.65, 0.5))
    # Rays are fainter than a band, so each wing's red is judged against its own best.
    full_red = np.maximum(_level(lift, inside & (redness > 0.5) & (lift > least / 2), 0.9), least)
    # Light comes through a hindwing's edge as reddish brown, so only a strong red counts there.
    edge = np.maximum(ramp(depth, 0.7, 0.85), ramp(ALONG, 0.3, 0.2)) * _each_kind(0, 1)
    full_red = np.maximum(full_red, 1.2 * brightest * edge)
    full_pale = np.maximum(brightest * _each_kind(1, 0.7), 0.9 * ground[0])
    red = ramp(lift / full_red, *RED_EDGE) * redness
    pale = ramp(lift / full_pale, *PALE_EDGE) * paleness
    core = blur(inside[:, FORE].astype(np.float32), 7) > 0.97
    pale[:, FORE] *= _clear_of_rim(pale[:, FORE], core)
    # The outer half wears to a reddish brown, so faint red counts there only beside a full mark.
    peaks = ndimage.maximum_filter(blur(lift[:, FORE], 2) * core, 7, axes=(-2, -1))
    red[:, FORE] *= np.maximum(ramp(peaks / full_red[:, FORE], *FULL_MARK), ALONG > 0.55)
    # In a tattered hindwing's finest tears, backdrop cannot be told from a pale margin.
    is_torn = np.zeros(len(plates), bool) if quality is None else quality[:, HIND] < WHOLE_QUALITY
    pale[is_torn, HIND] *= ramp(depth[is_torn, HIND], 0.72, 0.62)
    maps = _fill_rim(np.stack([red, pale], axis=2), inside[:, :, None])
    return Marks(maps, inside, depth, is_torn)


def _discount_grey_strips(
    redness: np.ndarray,
    paleness: np.ndarray,
    depth: np.ndarray,
    colours: np.ndarray,
    lift: np.ndarray,
    hue: np.ndarray,
    blueness: np.ndarray,
    ventral: Sequence[bool],
) -> None:
    """The wings are grey where they rub: along the forewing's rear edge and the hindwing's front."""
    fore, hind = depth[:, FORE], depth[:, HIND]
    below = np.array(ventral, np.float32)[:, None, None] * ramp(
        ALONG, 0.48, 0.54
    )  # It is wider there.
    rear = ramp(fore + 0.9 * ALONG + 0.12 * below, 1.15, 1.22) * ramp(
        fore + 0.06 * below, 0.55, 0.62
    )
    # The strip runs out to the hindwing's tip. A yellow bar may lie close behind it.
    width = 0.4 + 0.5 * ramp(ALONG, 0.4, 0.1)
    front = ramp(hind, width, width - 0.07)
    red, green, blue = colours[:, :, HIND].clip(0.02)
    yellow = ramp(green / red, 0.86, 0.92) * ramp(blue / green, 0.9, 0.82)
    # A cream bar is hardly yellower than the strip, but dark ground parts it from the front edge.
    darkest = np.minimum.accumulate(np.where(hind > 0.1, lift[:, HIND], 1), axis=-2)
    parted = ramp(darkest / lift[:, HIND].clip(0.02), 0.45, 0.3)
    cream = ramp(green / red, 0.92, 0.97) * parted
    yellow *= np.maximum(parted, ramp(green / red, 0.92, 0.96))
    bar = np.maximum(yellow, cream) * ramp(hind, 0.14, 0.2) * ramp(ALONG, 0.15, 0.25)
    strip = np.maximum(front, (1 - parted) * ramp(hind, 0.65, 0.6))  # More of a torn wing is strip.
    paleness *= 1 - np.stack([rear, strip * (1 - bar)], axis=1)
    redness[:, FORE] *= 1 - rear * ramp(hue[:, FORE], 0.65, 0.75)
    dullest_red = 0.55 + 0.35 * ramp(hind, 0.22, 0.32)
    dull = ramp(hue[:, HIND] + blueness[:, HIND], dullest_red, dullest_red + 0.2)
    redness[:, HIND] *= 1 - front * dull
    # In warm light a bar is buff, between the two hues. Rays are as bright, but have less blue.
    buff = parted * ramp(blueness[:, HIND], 0.33, 0.42) * ramp(hue[:, HIND], 0.62, 0.68)
    buff *= ramp(lift[:, HIND] / red, 0.62, 0.7) * ramp(blue / green, 0.9, 0.82)
    buff *= ramp(hind, 0.14, 0.2) * ramp(hind, 0.65, 0.6) * ramp(ALONG, 0.15, 0.25)
    paleness[:, HIND] = np.maximum(paleness[:, HIND], buff)
    redness[:, HIND] *= 1 - buff


def _clear_of_rim(pale: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Backdrop shows through a worn or torn edge, so pale counts there only if it runs on inwards."""
    return np.maximum(core, ramp(blur(pale * core, 7), 0.04, 0.12))


def _fill_rim(maps: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A wing's outermost pixels are part backdrop, so they take the marks just inside them."""
    near = blur(maps * inside, 5) / blur(inside.astype(np.float32), 5).clip(1e-3)
    return np.where(inside, maps, near.clip(0, 1))
