"""Draws the sample set again: python -m hybridwing_samples.draw"""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing_samples import FOLDER
from hybridwing_samples.wings import CREAM, ORANGE, RED, WHITE, Pattern, draw_specimen

# The names are those of real subspecies whose patterns these loosely follow.
PATTERNS = {
    "lativitta": Pattern(outer_patch=CREAM, base_patch=ORANGE, rays=ORANGE),
    "notabilis": Pattern(outer_patch=WHITE, inner_patch=WHITE),
    "hydara": Pattern(band=ORANGE),
    "chestertonii": Pattern(ground=(24, 52, 88), bar=CREAM),
    "malleti": Pattern(ground=(24, 22, 20), outer_patch=CREAM, base_patch=RED, rays=RED),
    "plesseni": Pattern(ground=(24, 22, 20), outer_patch=WHITE, inner_patch=WHITE),
}
TRAIN = {
    "lativitta": 12,
    "notabilis": 10,
    "hydara": 10,
    "chestertonii": 8,
    "lativitta x notabilis": 8,
}
VAL = {
    "major": {"lativitta": 4, "notabilis": 4, "lativitta x notabilis": 4},
    "minor": {
        "hydara": 4,
        "chestertonii": 4,
        "hydara x lativitta": 2,
        "chestertonii x notabilis": 1,
    },
    "mimic": {"malleti": 4, "plesseni": 3, "malleti x plesseni": 3},
}


def pattern_of(name: str) -> Pattern:
    """That of a subspecies, or of a cross written `a x b`."""
    first, _, second = name.partition(" x ")
    return PATTERNS[first].crossed_with(PATTERNS[second or first])


def _save(name: str, path: Path, random: np.random.Generator) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draw_specimen(pattern_of(name), random).resize((336, 224), Image.Resampling.LANCZOS).save(
        path, quality=85
    )


def draw_set(folder: Path) -> None:
    """Write the sample photos and their two tables."""
    random = np.random.default_rng(0)
    train = [
        ["filename", "hybrid_stat", "subspecies", "parent_subspecies_1", "parent_subspecies_2"]
    ]
    for name in (name for name, count in TRAIN.items() for _ in range(count)):
        filename = f"drawn_train_{len(train):02}.jpg"
        row = ["hybrid", "", *name.split(" x ")] if " x " in name else ["non-hybrid", name, "", ""]
        _save(name, folder / "train" / row[0] / filename, random)
        train.append([filename, *row])

    reference = [["filename", "hybrid_stat", "subspecies_ref", "ssp_indicator"]]
    for group, counts in VAL.items():
        for name in (name for name, count in counts.items() for _ in range(count)):
            filename = f"drawn_val_{len(reference):02}.jpg"
            _save(name, folder / "val" / filename, random)
            reference.append([filename, str(int(" x " in name)), name, group])

    for filename, rows in (("train.csv", train), ("ref_val.csv", reference)):
        with (folder / filename).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    draw_set(FOLDER)
