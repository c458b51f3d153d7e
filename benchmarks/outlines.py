"""How true `measure`'s outlines are: python -m benchmarks.outlines DATA

Each specimen of DATA/relatives comes with its own outline, and is set on cards of several colours.
The outlines were tuned on those whose names have an even checksum, which are left out.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.patterns import is_held_out
from hybridwing import Detector
from hybridwing_api.measuring.pictures import NO_WING, draw_mask
from hybridwing_api.measuring.readings import read

CARDS = {
    "white": (250, 250, 250),
    "pale grey": (214, 214, 210),
    "grey": (128, 128, 128),
    "green": (70, 140, 80),
    "blue": (70, 110, 190),
    "black": (18, 18, 18),
}
# Our two species, and two that have white bands and margins.
SPECIES = "erato", "melpomene", "cydno", "sapho"
BORDER, SHADOW, NOISE = 80, 0.5, 1.5
TEAR = 0.02  # The width of a tear, and the radius of a hole, as shares of the span.


def on_card(colours, alpha, card, shadow, random):
    """With a lamp to one side, and a camera's noise."""
    span = alpha.shape[1] - 2 * BORDER
    cast = ndimage.gaussian_filter(np.roll(alpha, (span // 20, span // 25), (0, 1)), span / 120)
    backdrop = (1 - shadow * cast)[..., None] * card
    scene = backdrop + alpha[..., None] * (colours - backdrop)
    return Image.fromarray(random.normal(scene, NOISE).clip(0, 255).astype(np.uint8))


def damage(alpha):
    """A hole in one forewing, and a tear into the other from its tip."""
    rows, columns = np.nonzero(alpha > 0.5)
    span, middle = np.ptp(columns), np.array([columns.mean(), rows.mean()])
    left, right = (np.array([columns[at], rows[at]]) for at in (columns.argmin(), columns.argmax()))
    missing = Image.new("1", alpha.shape[::-1])
    draw = ImageDraw.Draw(missing)
    draw.circle(tuple(left + 0.45 * (middle - left)), TEAR * span, 1)
    draw.line([*right, *(right + 0.25 * (middle - right))], 1, round(TEAR * span))
    return np.array(missing) & (alpha > 0.5)


def measured(detector, photo):
    """Each wing's area, and where the mask has wing; None if no wings were found."""
    reading = read(detector, detector.trace(photo), "dorsal")
    if not reading.wings:
        return None
    areas = {(wing["kind"], wing["side"]): wing["area_px"] for wing in reading.row["wings"]}
    return areas, np.array(draw_mask(photo.size, reading.wings)) != NO_WING


def main(data, wanted=is_held_out):
    detector, random = Detector.load(), np.random.default_rng(0)
    paths = [path for name in SPECIES for path in sorted(data.glob(f"relatives/*_{name}_*"))]
    paths = [path for path in paths if wanted(path.name)]
    print(f"{len(paths)} specimens")
    for name, card in CARDS.items():
        found = defaultdict(list)
        for path in paths:
            cut = np.array(Image.open(path).convert("RGBA"))
            cut = np.pad(cut, [(BORDER, BORDER), (BORDER, BORDER), (0, 0)])
            colours, alpha = cut[..., :3], cut[..., 3] / 255
            missing = damage(alpha)
            plain, shaded, torn = results = [
                measured(detector, on_card(colours, each, card, shadow, random))
                for each, shadow in ((alpha, 0), (alpha, SHADOW), (alpha * ~missing, 0))
            ]
            if not all(results):
                continue
            poses = plain[0].keys() & shaded[0].keys()
            found["moved"] += [abs(shaded[0][pose] / plain[0][pose] - 1) for pose in poses]
            found["spilt"].append((plain[1] & (alpha < 0.5)).sum() / plain[1].sum())
            found["open"].append(1 - torn[1][missing].mean())
            pale = ndimage.binary_opening((colours[..., 1] > 170) & (alpha > 0.9), iterations=2)
            found["pale"].append([(pale & ~plain[1]).sum(), pale.sum()])
        lost, pale = np.sum(found["pale"], axis=0)
        print(
            f"{name}, {len(found['open'])} found: a shadow moves an area by "
            f"{np.median(found['moved']):.1%} ({np.quantile(found['moved'], 0.9):.1%}); "
            f"card is {np.mean(found['spilt']):.1%} of the mask; {lost / pale:.1%} of pale marks are lost; "
            f"{np.mean(found['open']):.0%} of tears and holes are left out"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
