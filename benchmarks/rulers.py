"""The figures on rulers in docs/results.md: python -m benchmarks.rulers ORIGINALS OUT [PART...]

ORIGINALS holds detached/ and pinned/. The parts are `real`, `drawn` and `timing`.
"""

import csv
import math
import sys
import time
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

import hybridwing_api as api
from benchmarks import drawn_rulers
from benchmarks.drawn_rulers import INCH
from benchmarks.measuring import FULL_SIZE
from hybridwing_api.measuring.rulers.reader import find_scale

# Model-labelled, from crops and without the reader: two ticks (x, y), and the millimetres between them.
TICKS = {
    "IMG_1960": ((130, 1278), (2160, 1238), 4 * INCH),
    "IMG_1974": ((104, 1326), (2134, 1318), 4 * INCH),
    "IMG_1980": ((126, 1348), (2154, 1330), 4 * INCH),
    "IMG_1987": ((128, 1346), (2158, 1332), 4 * INCH),
    "IMG_2125": ((320, 1250), (2084, 1250), 3 * INCH),
    "IMG_2141": ((370, 1230), (2134, 1230), 3 * INCH),
    "IMG_1857-D": ((42, 1330), (2008, 1304), 4 * INCH),
    "IMG_1861-D": ((38, 1346), (2004, 1338), 4 * INCH),
    "IMG_1869-D": ((34, 1338), (2000, 1324), 4 * INCH),
    "IMG_1877-D": ((34, 1340), (2000, 1326), 4 * INCH),
    "IMG_1885-D": ((396, 1332), (2360, 1338), 4 * INCH),
    "IMG_1993-D": ((128, 1348), (2154, 1332), 4 * INCH),
    "112_BOQ2_calibrated_D": ((241, 1790), (944, 1762), 50),
    "35_SAG_calibrated_D": ((309, 1885), (1030, 1878), 50),
    "52_SAG_calibrated_D": ((232, 1791), (964, 1790), 50),
    "85_IG_calibrated_D": ((265, 1831), (965, 1843), 50),
}
GUIDED_THE_DESIGN = list(TICKS)[::2]
SIZES = 1, 0.7, 0.5, 0.5  # Of the turned copies.
DRAWINGS_OF_A_KIND = 12


def report(title, pairs):
    """`pairs` are each photo's scale as read, or None, and its true one, or None if it has no ruler."""
    errors = [abs(read / true - 1) if true else math.inf for read, true in pairs if read]
    right = [error for error in errors if error <= 0.02]
    print(
        f"{title}: {len(pairs)} photos, {len(right)} within 2% (at worst {max(right, default=0):.1%}), "
        f"{len(errors) - len(right)} wrong",
        flush=True,
    )


def real(originals, out):
    """Through `measure`, so that the wings' size is the finder's."""
    random, cases = np.random.default_rng(0), {}
    (out / "photos").mkdir(parents=True, exist_ok=True)
    for path in sorted(originals.rglob("*.jpg")):
        photo, true, group = Image.open(path), None, "no ruler"
        copies = [("as taken", 1, 0)]
        if path.stem in TICKS:
            first, last, millimetres = TICKS[path.stem]
            true = math.dist(first, last) / millimetres
            group = "guided the design" if path.stem in GUIDED_THE_DESIGN else "unseen"
            copies += [("turned and shrunk", size, random.uniform(0, 360)) for size in SIZES]
        for number, (change, size, turn) in enumerate(copies):
            copy = photo.resize([round(size * side) for side in photo.size])
            copy = copy.rotate(
                turn, Image.Resampling.BICUBIC, True, fillcolor=copy.getpixel((copy.width - 9, 9))
            )
            copy.save(out / "photos" / (name := f"{path.stem}-{number}.jpg"), quality=85)
            cases[name] = f"{group}, {change}", true and true * size
    api.measure(out / "photos", out / "measured", ruler=True, pictures=False)
    with open(out / "measured/wings.csv", encoding="utf-8-sig") as file:
        scales = {row["filename"]: float(row["pixels_per_mm"] or 0) for row in csv.DictReader(file)}
    groups = defaultdict(list)
    for name, (group, true) in cases.items():
        groups[group].append((scales.get(name), true))
    for group, pairs in sorted(groups.items()):
        report(group, pairs)
    print("No wings were found, and so no ruler was sought, in:", sorted(cases.keys() - scales))


def drawn(originals, out):
    """At 6 to 20 pixels to a millimetre, as if beside a forewing of 27 to 42 mm."""
    for group in "READABLE", "UNREADABLE", "DECOYS":
        for title in group, f"UNSEEN_{group}":
            everything = []
            for kind, draw in getattr(drawn_rulers, title).items():
                random, pairs = np.random.default_rng(zlib.crc32(kind.encode())), []
                for _ in range(DRAWINGS_OF_A_KIND):
                    true = 6 * (20 / 6) ** random.random()
                    photo = drawn_rulers.photographed(draw(random), true, random)
                    read = find_scale(photo, true * random.uniform(27, 42)).pixels_per_mm
                    pairs.append((read, None if group == "DECOYS" else true))
                report(f"  {kind}", pairs)
                everything += pairs
            report(title, everything)


def timing(originals, out):
    """On the photos with rulers, enlarged to a camera's width."""
    (folder := out / "large").mkdir(parents=True, exist_ok=True)
    for path in (path for path in originals.rglob("*.jpg") if path.stem in TICKS):
        photo = Image.open(path)
        size = FULL_SIZE[0], photo.height * FULL_SIZE[0] // photo.width
        photo.resize(size).save(folder / path.name, quality=92)
    api.measure(next(folder.iterdir()), out / "warm", pictures=False)
    jobs = {
        "decoding in full": lambda: [Image.open(path).load() for path in folder.iterdir()],
        "measure": lambda: api.measure(folder, out / "timed"),
        "measure --ruler": lambda: api.measure(folder, out / "timed", ruler=True),
    }
    for name, job in jobs.items():
        start = time.process_time()
        job()
        print(f"{name}: {(time.process_time() - start) / len(TICKS):.2f} CPU seconds a photo")


if __name__ == "__main__":
    originals, out, *chosen = sys.argv[1:]
    for part in real, drawn, timing:
        if part.__name__ in chosen or not chosen:
            part(Path(originals), Path(out))
