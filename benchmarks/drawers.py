"""How well `split` cuts up composed drawers: python -m benchmarks.drawers DATA OUT

The drawer finder learned from none of the specimens that are counted, and from other scenes.
Seeds below 1000 guided the design. The drawers, crops and overviews stay in OUT.
"""

import functools
import resource
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import typer
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from benchmarks.composed_drawers import LININGS, Box, Plan, compose, cut_out
from hybridwing import Detector
from hybridwing_api import split
from hybridwing_api.splitting.noticing import DRAWER, noticing_drawers
from hybridwing_collection.origins import find_crops

LEAST_OVERLAP = 0.5  # Of a box with the true one, as a share of their union.
CARD = (214, 214, 210)
cached_cut_out = functools.cache(cut_out)


def draw_plan(lining: str, random: np.random.Generator) -> Plan:
    return Plan(
        lining,
        span=int(random.integers(130, 320)),
        columns=int(random.integers(3, 9)),
        gap=random.choice([0.005, 0.02, 0.08, 0.3]),
        size_spread=random.choice([0.1, 0.2, 0.4]),
        tilt=random.choice([4, 8, 15]),
        shadow=random.uniform(0, 0.5),
        light_fall=random.uniform(0, 0.4),
        tray_columns=int(random.choice([0, 0, 1, 2])),
    )


def pair_up(true: list[Box], found: list[Box]) -> dict[int, int]:
    """The place of the box that was found for each true one."""
    first, second = np.array(true)[:, None], np.array(found)[None]
    sides = np.minimum(first, second)[..., 2:] - np.maximum(first, second)[..., :2]
    shared = sides.clip(0).prod(axis=-1)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (first, second))
    overlap = shared / (areas - shared)
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    return {one: other for one, other in pairs if overlap[one, other] >= LEAST_OVERLAP}


def on_card(cut: Image.Image) -> Image.Image:
    margin = cut.width // 4
    card = Image.new("RGB", (cut.width + 2 * margin, cut.height + 2 * margin), CARD)
    card.paste(cut, (margin, margin), cut)
    return card


def try_drawer(paths: list[Path], plan: Plan, seed: int, out: Path, detector: Detector) -> Counter:
    cuts = list(map(cached_cut_out, paths))
    drawer, true = compose(cuts, plan, seed)
    drawer.save(photo := out / f"{seed}.jpg", quality=90)
    crops = split(photo, out / str(seed), force=True).crops
    files, boxes = list(crops), [origin[2:] for origin in crops.values()]
    pairs = pair_up(true, boxes)
    counts = Counter(drawers=1, specimens=len(true), found=len(pairs), boxes=len(boxes))
    counts["spare"] = len(boxes) - len(pairs)
    counts["in order"] = int(list(pairs.values()) == sorted(pairs.values()))
    counts["noticed"] = int(noticing_drawers(detector.trace(photo)).verdict.status == DRAWER)
    for place, other in pairs.items():
        edges = np.subtract(true[place], boxes[other]) * [1, 1, -1, -1]
        counts["whole"] += int(edges.min() >= 0)
        alone, crop = detector.predict(on_card(cuts[place])), detector.predict(files[other])
        counts["scored"] += crop.score is not None
        counts["same flag"] += alone.flagged == crop.flagged
        if alone.status == "ok":
            counts["ours"] += 1
            counts["ours, same flag"] += alone.flagged == crop.flagged and crop.score is not None
            counts["flagged"] += alone.flagged
            counts["still flagged"] += alone.flagged and crop.flagged
    return counts


def share(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.1%} of {total} ({low:.1%} to {high:.1%})"


def show(title: str, counts: Counter) -> None:
    shares = [
        ("found", "specimens"), ("spare", "boxes"), ("whole", "found"), ("scored", "found"),
        ("same flag", "found"), ("ours, same flag", "ours"), ("still flagged", "flagged"),
        ("in order", "drawers"), ("noticed", "drawers"),
    ]  # fmt: skip
    print(title)
    for part, whole in shares:
        if counts[whole]:
            print(f"  {part}: {share(counts[part], counts[whole])}")


def try_large(data: Path, out: Path, seed: int) -> None:
    """200 camera originals, through the command. The finder learned from thumbnails of most."""
    cuts = list(map(cut_out, sorted(data.glob("originals/pinned/*/*"))))
    plan = Plan(span=810, columns=14, gap=0.05)
    drawer, true = compose([cuts[place % len(cuts)] for place in range(200)], plan, seed)
    drawer.save(out / "large.jpg", quality=90)
    megapixels = drawer.width * drawer.height / 1e6
    del drawer
    # A child's peak memory starts from its parent's, so a small process stands between the two.
    command = [
        sys.executable,
        "-m",
        "hybridwing_cli",
        "split",
        out / "large.jpg",
        "--out",
        out / "large",
        "--force",
    ]
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6, 'GB')"
    )
    subprocess.run([sys.executable, "-c", watcher, *command], check=True)
    usage, crops = (
        resource.getrusage(resource.RUSAGE_CHILDREN),
        find_crops(out.glob("large/crops/*")),
    )
    boxes = [crop.origin[2:] for crop in crops.values()]
    print(
        f"{megapixels:.0f} megapixels: {len(pair_up(true, boxes))} of 200 found, in {len(boxes)} boxes; "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of one core"
    )


def main(data: Path, out: Path, seed: int = 1000, drawers: int = 21, large: bool = True) -> None:
    relatives = sorted(data.glob("relatives/*"))
    sources = [
        sorted(data.glob("museum/*/*0_?_*.png")),
        [path for path in relatives if path.name.split("_")[1] in ("erato", "melpomene")],
        relatives,
    ]
    out.mkdir(parents=True, exist_ok=True)
    detector, totals = Detector.load(), defaultdict(Counter)
    for number in range(seed, seed + drawers):
        random = np.random.default_rng(number)
        plan = draw_plan(list(LININGS)[number % len(LININGS)], random)
        chosen = random.choice(len(sources), random.integers(6, 35), p=[0.4, 0.2, 0.4])
        paths = [random.choice(sources[source]) for source in chosen]
        counts = try_drawer(paths, plan, number, out, detector)
        totals["Dark linings" if plan.lining in ("slate", "black") else "Pale linings"] += counts
        if counts["found"] < counts["specimens"] or counts["spare"]:
            print(
                f"Drawer {number}: found {counts['found']} of {len(paths)}, {counts['spare']} spare"
            )
    for title, counts in totals.items():
        show(title, counts)
    show("All", sum(totals.values(), Counter()))
    if large:
        try_large(data, out, seed)


if __name__ == "__main__":
    typer.run(main)
