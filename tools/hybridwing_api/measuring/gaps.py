"""Card that the finder took for wing: what shows through a tear or a hole, and cast shadow."""

from collections.abc import Callable

import numpy as np

from hybridwing.wings.masks import connected_components, dilate, erode, quantile

SHADES = 0.35, 1.2  # Of the card's brightness: in the deepest shadow, and with light from behind.
PALE = 0.75  # Of the wing's brightest red. No pale mark has less red or green.
GREYISH = 0.2  # On a card of a more saturated colour, no mark can pass for it.
LEAST_PIXELS = 4
# In grey levels:
NEAR = 16  # Colours that are closer than this can be mistaken.
STEP = 30  # A greater change within three pixels is an edge.
NOISE = 2.5  # What any card varies by.
Twin = Callable[[np.ndarray], np.ndarray]


def _neighbours(values: np.ndarray) -> list[np.ndarray]:
    padded = np.pad(values, 1, "edge")
    return [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]


def sample(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """[..., N]: enough of [..., H, W] values for a quantile."""
    return values.reshape(*values.shape[:-2], -1).take(np.flatnonzero(where)[::7], axis=-1)


def gaps_and_marks(
    pixels: np.ndarray, around: np.ndarray, inside: np.ndarray, deep: np.ndarray, twin: Twin
) -> tuple[np.ndarray, np.ndarray]:
    """Of the patches `inside` the wings that are about the card's colour: those that are card, and the rest.

    A gap has the very hue of the card, and is as smooth. A mark is a shade off, or has veins, or is
    on both wings: `twin` takes pixels' flat indexes to those of the other side's wing, or to -1.
    """
    colours = pixels.astype(np.float32)
    card, ground = (quantile(sample(colours, each), 0.5).clip(1) for each in (around, inside))
    light = np.einsum("c,cyx->yx", card / card.sum(), colours)
    shade = light * (card.sum() / (card @ card))
    tint = np.abs(colours - shade * card[:, None, None]).max(axis=0)
    lift = colours - ground[:, None, None]
    is_ground = np.abs(lift).max(axis=0) < 1.5 * NEAR
    near = inside & (tint < NEAR) & (SHADES[0] < shade) & (shade < SHADES[1]) & ~is_ground
    beside = _neighbours(light)
    grain = np.abs(sum(beside) / 4 - light)
    patches, sizes = connected_components(near & (np.ptp(beside, axis=0) < STEP))
    places = np.flatnonzero(patches)
    if not len(places):
        return patches > 0, patches > 0

    def share(found: np.ndarray) -> np.ndarray:
        return np.bincount(patches.take(places), found, len(sizes)) / sizes.clip(1)

    has_hue, is_smooth = (
        each.take(places) < NOISE + 2 * quantile(sample(each, around), 0.5)
        for each in (tint, grain)
    )
    # Beside an edge, a camera's sharpening looks like grain, so a narrow patch has none to judge by.
    is_clear = erode(patches > 0, 2).take(places)
    is_wide, is_grainy = share(is_clear) > 0.2, share(is_clear & ~is_smooth) > 0.3 * share(is_clear)
    twins = twin(places)
    is_paired = dilate(near, 5).take(twins) & (twins >= 0)
    # A wide and plain patch is card even on both wings, unless it lies where a white spot could.
    is_pale = colours[:2].min(axis=0) > PALE * quantile(sample(colours[0], inside), 0.97)
    is_spot = is_paired & (is_pale & deep).take(places)
    is_dark = lift.max(axis=0).take(places) < 1.5 * NEAR
    is_mark = np.where(is_wide, share(is_spot), share(is_paired | is_dark | (twins < 0))) > 0.3
    is_mark &= np.ptp(card) < NEAR + GREYISH * card.max()
    is_gap = (share(has_hue) > 0.6) & ~is_grainy & ~is_mark
    gaps, marks = ((each & (sizes >= LEAST_PIXELS)).take(patches) for each in (is_gap, ~is_gap))
    return gaps, marks
