"""Cut-outs as an old specimen, a fresh one or another species might look."""

import numpy as np
from PIL import Image
from scipy import ndimage

# White, yellow, orange, brown, black, blue and green.
WING_COLOURS = np.array([
    [238, 236, 222], [235, 215, 90], [225, 120, 35], [110, 80, 50], [22, 18, 20], [50, 110, 210],
    [150, 195, 130],
])  # fmt: skip
GROUNDS = np.array([[85, 62, 25], [105, 85, 40], [60, 35, 25], [20, 22, 35], [225, 115, 35]])


def faded(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """With a browner ground and paler marks, as an old specimen or an underside has."""
    ground = GROUNDS[random.choice(5, p=[0.27, 0.2, 0.25, 0.13, 0.15])] * random.uniform(0.6, 1.2)
    lift, paling = random.uniform(0.3, 1), random.uniform(-1, 0.7)
    pixels = np.array(cutout, np.float32)
    colours = pixels[..., :3]
    dark = np.clip(1.5 - colours.max(axis=-1, keepdims=True) / 110, 0, 1)
    colours += dark * np.float32(lift) * (ground.astype(np.float32) - 0.7 * colours)
    colours += (1 - dark) * max(paling, 0) * (np.array([215, 190, 140], np.float32) - colours)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def darkened(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """As a scanner shows it, with no detail left in the black."""
    lost = random.uniform(30, 130)
    levels = ((np.arange(256) - lost).clip(0) * 255 / (255 - lost) + random.uniform(0, 25)).clip(
        0, 255
    )
    return cutout.point(3 * levels.astype(int).tolist() + list(range(256)))


def blotched(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """With sharp marks of one colour anywhere, up to the very edge."""
    noise = Image.fromarray(random.random(random.integers(2, 22, 2), np.float32))
    marks = np.asarray(noise.resize(cutout.size, Image.Resampling.BICUBIC))
    marks = (20 * (marks - random.uniform(0.55, 0.85))).clip(0, 1)
    colour = tuple(WING_COLOURS[random.integers(5)].tolist())
    marked = cutout.copy()
    marked.paste(colour, mask=Image.fromarray((255 * marks).astype(np.uint8)))
    marked.putalpha(cutout.getchannel("A"))
    return marked


def recoloured(cutout: Image.Image, random: np.random.Generator) -> Image.Image:
    """As it was before it faded; or in two other colours, but for a pinned specimen's body."""
    pixels = np.array(cutout, np.float32)
    colours = pixels[..., :3]
    if random.random() < 0.55:
        colours[:] = (colours - random.uniform(0, 70)).clip(0) * random.uniform(1, 1.6)
        colours[..., 1] *= np.where(colours[..., 1] < 170, random.uniform(0.55, 1), 1)
    else:
        ground, marks = WING_COLOURS[random.integers(len(WING_COLOURS), size=2)]
        lightness = colours.max(axis=2, keepdims=True) / 255
        painted = ground + (marks - ground) * (2 * lightness - 0.7).clip(0, 1)
        painted = painted * (0.8 + 0.4 * lightness) + random.normal(0, 10, 3)
        from_body = np.abs(np.linspace(-1, 1, cutout.width))[:, None]
        colours += (painted - colours) * (from_body / random.uniform(0.03, 0.2)).clip(0, 1)
        if random.random() < 0.4:
            depth = ndimage.distance_transform_edt(pixels[..., 3] > 128)[..., None]
            colours *= (depth / random.uniform(1, 7)).clip(0.2, 1)  # A dark border.
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
