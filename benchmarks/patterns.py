"""The figures of docs/results.md: python -m benchmarks.patterns DATA OUT [PART...]

DATA holds challenge/, museum/, marks/, originals/ and zone.csv. The maps and traits were tuned on
photos whose names have an even checksum, so every figure here comes from the others.
"""

import csv
import resource
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from scipy import ndimage
from scipy.stats import binomtest

from hybridwing import Detector
from hybridwing_api.measuring.known_traits import known_states
from hybridwing_api.measuring.pictures import RED_MARK, draw_mask
from hybridwing_api.measuring.readings import read
from hybridwing_api.measuring.traits import MARGIN, PRESENT, TRAITS, sure_states, trait_states
from hybridwing_collection.labels import list_photos

MOST_OF_A_SUBSPECIES = 40  # So that the commonest do not decide a figure.
CHANGES = {
    "four times the size": lambda photo: photo.resize((4 * photo.width, 4 * photo.height)),
    "a quarter turn": lambda photo: photo.transpose(Image.Transpose.ROTATE_90),
    "turned by 30 degrees": lambda photo: photo.rotate(
        30, Image.Resampling.BICUBIC, expand=True, fillcolor=photo.getpixel((photo.width // 3, 1))
    ),
    "0.6 of the brightness": lambda photo: ImageEnhance.Brightness(photo).enhance(0.6),
    "1.2 of the brightness": lambda photo: ImageEnhance.Brightness(photo).enhance(1.2),
}


def is_held_out(name):
    return zlib.crc32(name.encode()) % 2 == 1


def _key(path):
    """A museum specimen's two photos go together, and a photo of val goes with its mask."""
    return f"{path.name}.png" if path.parent.name == "val" else path.name.split("_")[0]


def pure_photos(data):
    """By collection and view: each held-out pure specimen's photo and subspecies."""
    tables = {
        "detached, train": (
            data / "challenge/butterfly_anomaly_train.csv",
            data / "challenge/train",
        ),
        "detached, val": (data / "challenge/ref_val.csv", data / "challenge/val"),
        "pinned": (data / "museum/specimens.csv", data / "museum"),
    }
    found, counts = defaultdict(list), Counter()
    for mount, source in tables.items():
        listing = list_photos([source])
        for label, path in zip(listing.labels, listing.paths, strict=True):
            if not label.hybrid and is_held_out(_key(path)):
                counts[mount, label.view, label.name] += 1
                if counts[mount, label.view, label.name] <= MOST_OF_A_SUBSPECIES:
                    found[mount, label.view].append((path, label.name))
    return {key: photos for key, photos in found.items() if len(photos) >= 50}


def marks(data, out, detector):
    """Intersection over union, where the nearest wing is a forewing. A photo with no wings scores 0."""
    overlaps = []
    for path in sorted((data / "marks").glob("*.png")):
        if not is_held_out(path.name):
            continue
        reading = read(detector, detector.trace(data / "challenge/val" / path.stem))
        if not reading.wings:
            overlaps.append(0)
            continue
        size = reading.wings[0][0].photo_size
        whole = np.array(draw_mask(size, reading.wings))
        forewings = [each for each in reading.wings if each[0].wing.kind == "forewing"]
        fore = np.array(draw_mask(size, forewings))
        nearest = ndimage.distance_transform_edt(whole == 0, None, False, True)
        drawn = (np.array(Image.open(path).convert("L")) > 127) & (fore[tuple(nearest)] > 0)
        overlaps.append(
            (drawn & (fore >= RED_MARK)).sum() / max((drawn | (fore >= RED_MARK)).sum(), 1)
        )
    error = 1.96 * np.std(overlaps) / len(overlaps) ** 0.5
    print(
        f"Marks, {len(overlaps)} photos: mean {np.mean(overlaps):.3f} ± {error:.3f}, "
        f"tenth percentile {np.quantile(overlaps, 0.1):.3f}"
    )


def gaps(first, second):
    """Between two wings: length and area in per cent, and red and pale in points."""
    sizes = [abs(np.log(first[key] / second[key])) for key in ("length_px", "area_px")]
    return 100 * np.array([*sizes, *(abs(first[key] - second[key]) for key in ("red", "pale"))])


def report_gaps(title, found):
    spans = zip(
        ("length", "area", "red", "pale"), *np.quantile(found, [0.5, 0.9], axis=0), strict=True
    )
    print(f"{title}: " + ", ".join(f"{name} {mid:.1f} ({high:.1f})" for name, mid, high in spans))


def by_pose(row):
    return {(wing["kind"], wing["side"]): wing for wing in row["wings"]}


def traits(data, out, detector):
    """The share of told states that are the pure specimen's subspecies'; and left against right."""
    for (mount, view), photos in pure_photos(data).items():
        wrong, counts, sides = defaultdict(Counter), Counter(), []
        told, sure_right = defaultdict(list), []
        for path, name in photos:
            row = read(detector, detector.trace(path), view).row
            if view not in row["sides"]:
                counts["unmeasured"] += 1
                continue
            states = trait_states(row["sides"][view]["values"], view)
            sure = sure_states(row["sides"][view]["values"], view)
            for trait, state in known_states(name, view).items():
                if trait == MARGIN:
                    told["All"].append(bool(states[trait]))
                    told["Those with one"] += [states[trait] == state] * (state == PRESENT)
                if states[trait]:
                    counts[trait] += 1
                    wrong[trait][name] += states[trait] != state
                if trait in sure and trait != MARGIN:
                    sure_right.append(sure[trait] == state)
            wings = by_pose(row)
            sides += [
                gaps(wing, wings[kind, "right"])
                for (kind, side), wing in wings.items()
                if side == "left" and (kind, "right") in wings
            ]
        print(f"{mount}, {view}: {len(photos)} photos, {counts['unmeasured']} unmeasured")
        for trait in filter(counts.get, TRAITS):
            test = binomtest(counts[trait] - wrong[trait].total(), counts[trait])
            low, high = test.proportion_ci(method="wilson")
            worst = (+wrong[trait]).most_common(4)
            print(f"  {trait}: {test.statistic:.1%} ({low:.1%} to {high:.1%}) of {test.n}; {worst}")
        for whose, found in told.items():
            print(f"  {whose}: margin told in {sum(found)} of {len(found)}")
        print(f"  Sure states: {sum(sure_right)} of {len(sure_right)} are the subspecies'")
        report_gaps("  Left against right, median (90th percentile)", sides)


def zone(data, out, detector):
    """In a hybrid zone, the band holds red if, and only if, there is a highland allele of optix."""
    paths = {path.name: path for path in (data / "challenge").rglob("*.*")}
    found = defaultdict(list)
    with (data / "zone.csv").open() as file:
        for specimen in csv.DictReader(file):
            if specimen["optix"] and is_held_out(_key(path := paths[specimen["filename"]])):
                sides = read(detector, detector.trace(path), "dorsal").row["sides"]
                if "dorsal" in sides:
                    colour = trait_states(sides["dorsal"]["values"], "dorsal")["band_colour"]
                    found[specimen["optix"]].append(colour in ("mixed", "red"))
    for state, has_red in sorted(found.items()):
        print(f"optix {state}: red in the band of {sum(has_red)} of {len(has_red)}")


def steadiness(data, out, detector):
    """How far a change of the photo moves each wing's measures, and how many states it keeps."""
    photos = [path for some in pure_photos(data).values() for path, _ in some[:: len(some) // 25]]
    before = {path: read(detector, detector.trace(path)).row for path in photos}
    for title, change in CHANGES.items():
        found, kept, lost = [], [], 0
        for path, first in before.items():
            second = read(detector, detector.trace(change(Image.open(path).convert("RGB")))).row
            lost += bool(first["wings"]) and not second["wings"]
            scale = 4 if "size" in title else 1
            for pose in by_pose(first).keys() & by_pose(second).keys():
                wing = by_pose(second)[pose]
                wing |= {
                    "length_px": wing["length_px"] / scale,
                    "area_px": wing["area_px"] / scale**2,
                }
                found.append(gaps(by_pose(first)[pose], wing))
            for view in first["sides"].keys() & second["sides"].keys():
                one, other = (
                    trait_states(row["sides"][view]["values"], view) for row in (first, second)
                )
                kept += [one[each] == other[each] for each in TRAITS if one[each] and other[each]]
        report_gaps(
            f"{title}; {lost} of {len(photos)} lost, {np.mean(kept):.1%} of states kept", found
        )


def alone(photo, reading, kept):
    """The photo, with all wings but one painted out."""
    others = np.array(draw_mask(photo.size, [each for each in reading.wings if each is not kept]))
    own = ndimage.binary_dilation(np.array(draw_mask(photo.size, [kept])), iterations=2)
    painted = ndimage.binary_dilation(others, iterations=5) & ~own
    nearest = ndimage.distance_transform_edt(painted | own, None, False, True)
    pixels = np.array(photo)
    return Image.fromarray(np.where(painted[..., None], pixels[tuple(nearest)], pixels))


def lone(data, out, detector):
    """A wing's measures when it lies alone, against those that it has beside the other three."""
    sets = [some for (mount, _), some in pure_photos(data).items() if mount != "pinned"]
    photos = [path for some in sets for path, _ in some[:: len(some) // 50]]
    found, kept, tried = defaultdict(list), defaultdict(list), Counter()
    out.mkdir(parents=True, exist_ok=True)
    for path in photos:
        whole = read(detector, detector.trace(path), "dorsal")
        if "dorsal" not in whole.row["sides"]:
            continue
        states = trait_states(whole.row["sides"]["dorsal"]["values"], "dorsal")
        kinds = {wing["kind"]: at for at, wing in enumerate(whole.row["wings"])}
        for kind, at in kinds.items():
            alone(Image.open(path).convert("RGB"), whole, whole.wings[at]).save(out / "lone.png")
            row = read(detector, detector.trace(out / "lone.png"), "dorsal").row
            tried[kind] += 1
            if [wing["kind"] for wing in row["wings"]] == [kind] and row["sides"]:
                found[kind].append(gaps(whole.row["wings"][at], row["wings"][0]))
                own = trait_states(row["sides"]["dorsal"]["values"], "dorsal")
                kept[kind] += [
                    own[each] == states[each] for each in TRAITS if own[each] and states[each]
                ]
    for kind, count in tried.items():
        report_gaps(
            f"A lone {kind}; {len(found[kind])} of {count} measured, {np.mean(kept[kind]):.1%} of states kept",
            found[kind],
        )


def cpu_seconds(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    command = [sys.executable, "-m", "hybridwing_cli", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return used() - start


def speed(data, out, detector):
    """CPU time of whole commands, start-up included."""
    sets = {
        "small": sorted((data / "challenge/val").iterdir())[::6],
        "originals": sorted((data / "originals").rglob("*.jpg")),
    }
    for name, photos in sets.items():
        seconds = {"predict": cpu_seconds("predict", *photos, "--out", out / f"{name}.csv")}
        for option in ["--no-pictures", "--pictures", *["--ruler"] * (name == "originals")]:
            folder = out / f"{name}{option}"
            seconds[f"measure {option}"] = cpu_seconds("measure", *photos, "--out", folder, option)
        print(f"{len(photos)} {name}:", *(f"{key} {took:.1f} s;" for key, took in seconds.items()))


if __name__ == "__main__":
    data, out, *parts = sys.argv[1:]
    for part in (marks, traits, zone, steadiness, lone, speed):
        if part.__name__ in parts or not parts:
            part(Path(data), Path(out), Detector.load())
