"""The wing finder beside the rules that taught it: python -m benchmarks.finder PHOTOS... --out DIR

It also writes contact sheets: each backdrop and number of wings, and the lowest quality.
"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image, ImageDraw

from hybridwing.errors import PhotoError
from hybridwing.methods.wings import WingsView
from hybridwing.photos.files import find_photos
from hybridwing.photos.reading import Photo, read_photo
from hybridwing.photos.views import Sample
from hybridwing.wings.finder import WingFinder
from hybridwing_api.entering.retouch import backdrop_colour, colour_name, overlay
from hybridwing_train.finder.colour_rules import candidate_masks

VIEW = WingsView(size=96)
COMPARED = 150


def other_lab(photo: Image.Image, wings: np.ndarray) -> Image.Image:
    """Blue backdrop, wooden ruler, 4:3 frame, upside down."""
    canvas = Image.new("RGB", (400, 300), (70, 120, 215))
    canvas.paste(overlay(photo, (70, 120, 215), ~wings).resize((336, 224)), (32, 8))
    draw = ImageDraw.Draw(canvas)
    draw.polygon([(90, 246), (230, 238), (233, 280), (93, 288)], (150, 100, 55))
    for tick in range(96, 226, 6):
        draw.line([tick, 248, tick, 258], (40, 25, 15))
    return canvas.rotate(180)


def contact_sheet(entries: list[tuple[Image.Image, Sample]], path: Path) -> None:
    side = VIEW.size
    sheet = Image.new("RGB", (18 * side, side * -(-len(entries) // 6)), (90, 90, 140))
    for place, (photo, sample) in enumerate(entries):
        pictures = [
            photo.resize((side, side)).convert("RGBA"),
            *map(Image.fromarray, sample.pixels),
        ]
        for offset, picture in enumerate(pictures):
            sheet.paste(picture, (side * (3 * (place % 6) + offset), side * (place // 6)), picture)
    sheet.save(path)


def main(photos: list[Path], out: Annotated[Path, typer.Option()]) -> None:
    finder, paths = WingFinder.load(), find_photos(photos)

    def attempt(photo: Image.Image) -> Sample | None:
        try:
            return VIEW.render(Photo(photo), finder)
        except PhotoError:
            return None

    read = (read_photo(path, 336) for path in paths)
    found = [(photo, sample) for photo in read if (sample := attempt(photo))]
    print(f"Wings found in {len(found)} of {len(paths)} photos")
    masks = [np.any([wing.mask for wing in sample.wings], axis=0) for _, sample in found]

    kinds = defaultdict(list)
    for (photo, sample), mask in zip(found, masks, strict=True):
        kinds[colour_name(backdrop_colour(photo, mask)), len(sample.wings)].append((photo, sample))
    out.mkdir(parents=True, exist_ok=True)
    contact_sheet(
        [entry for kind in sorted(kinds) for entry in kinds[kind][:6]], out / "layouts.png"
    )
    contact_sheet(
        sorted(found, key=lambda entry: entry[1].quality.mean())[:60], out / "lowest_quality.png"
    )

    agree = defaultdict(list)
    for row in np.unique(np.linspace(0, len(found) - 1, COMPARED).astype(int)):
        photo, sample = found[row]
        moved = other_lab(photo, masks[row])
        again, large = attempt(moved), attempt(photo.resize((1296, 864), Image.Resampling.BICUBIC))
        agree["Another lab: network finds the same number of wings"].append(
            bool(again) and len(again.wings) == len(sample.wings)
        )
        agree["Another lab: rules find the same number"].append(
            len(candidate_masks(np.array(moved.resize((224, 224))))) == len(sample.wings)
        )
        if large:
            gap = large.pixels.mean(axis=0) - sample.pixels.mean(axis=0)
            agree["Unsquashed and enlarged: mean change of a plate's pixel, of 255"].append(
                np.abs(gap[..., :3]).mean()
            )
    for name, values in agree.items():
        print(f"{name}: {np.mean(values):.3f} (n = {len(values)})")


if __name__ == "__main__":
    typer.run(main)
