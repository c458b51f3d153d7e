"""Draws the sample hybrid zone again: python -m hybridwing_samples.draw_zone"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.special import expit

from hybridwing_samples import FOLDER
from hybridwing_samples.wings import CREAM, ORANGE, RED, WHITE, Pattern, draw_specimen

STATES = "HH", "HL", "LL"
CLINES = {"optix": (28, 24), "wnta": (52, 28)}  # Centre and width, in km.
KILOMETRES = 4, 14, 22, 29, 36, 44, 51, 58, 67, 78
AT_EACH_SITE = 6


def pattern_of(optix: str, wnta: str) -> Pattern:
    """One gene sets the colours, and the other the band's shape."""
    colour, rays = {"HH": (WHITE, None), "HL": (RED, ORANGE), "LL": (CREAM, ORANGE)}[optix]
    return Pattern(
        outer_patch=None if wnta == "LL" else colour,
        inner_patch=colour if wnta == "HH" else None,
        band=colour if wnta == "LL" else None,
        base_patch=rays,
        rays=rays,
    )


def true_states() -> Iterator[dict[str, str]]:
    """Each specimen's row, with nothing left unscored."""
    random = np.random.default_rng(0)
    for number, km in enumerate(np.repeat(KILOMETRES, AT_EACH_SITE), 1):
        row = {"filename": f"drawn_zone_{number:02}.jpg", "species": "erato", "km": str(km)}
        row["latitude"] = f"{-1.45 + km / 200 + 0.04 * np.sin(km):.3f}"
        row["longitude"] = f"{-78.2 + km / 135:.3f}"
        for gene, (centre, width) in CLINES.items():
            row[gene] = STATES[random.binomial(2, expit(4 * (km - centre) / width))]
        yield row


def draw_zone(folder: Path) -> None:
    """Write the photos, and a table in which every other specimen is scored."""
    random, rows = np.random.default_rng(1), list(true_states())
    (folder / "zone").mkdir(exist_ok=True)
    for row in rows:
        photo = draw_specimen(pattern_of(row["optix"], row["wnta"]), random)
        photo = photo.resize((336, 224), Image.Resampling.LANCZOS)
        photo.save(folder / "zone" / row["filename"], quality=75)
    for row in rows[1::2]:
        row |= dict.fromkeys(CLINES, "")
    with (folder / "zone.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    draw_zone(FOLDER)
