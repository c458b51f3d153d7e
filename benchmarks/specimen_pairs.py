"""How often `predict` parts a specimen's two sides, and how often it takes two butterflies for one.

python -m benchmarks.specimen_pairs DATA [SPECIMENS]

The built-in model has learned from these photos, so they are also tried blurred, tinted and compressed.
"""

import csv
import io
import itertools
import random
import sys
from pathlib import Path

from PIL import Image, ImageFilter

from hybridwing import Detector
from hybridwing_api.screening.same_specimen import are_at_odds, are_unlike, looks_of


def spoiled(path: Path, draw: random.Random) -> Image.Image:
    photo = Image.open(path).convert("RGB").filter(ImageFilter.GaussianBlur(0.6))
    gains = [draw.uniform(0.8, 1.2) for _ in "RGB"]
    tinted = photo.point([min(round(level * gain), 255) for gain in gains for level in range(256)])
    tinted.save(saved := io.BytesIO(), "JPEG", quality=60)
    return Image.open(saved)


def show(title: str, pairs: list, detector: Detector) -> None:
    pairs = [pair for pair in pairs if all(pair)]
    parted = sum(are_unlike(*pair, detector) for pair in pairs)
    named = sum(are_at_odds(*pair) and not are_unlike(*pair, detector) for pair in pairs)
    print(f"| {title} | {len(pairs)} | {parted} | {named} |", flush=True)


def main(data: Path, count: int) -> None:
    with (data / "museum/specimens.csv").open(encoding="utf-8") as file:
        rows = {(row["specimen"], row["view"]): row for row in csv.DictReader(file)}
    draw, detector = random.Random(0), Detector.load()
    numbers = draw.sample(sorted({number for number, _ in rows}), count)

    def look(number: str, view: str, is_spoiled: bool):
        path = data / "museum" / view / rows[number, view]["filename"]
        verdict = detector.predict(spoiled(path, draw) if is_spoiled else path)
        return looks_of(vars(verdict), view, detector)

    def kind(number: str) -> tuple[str, str]:
        return rows[number, "dorsal"]["subspecies"], rows[number, "dorsal"]["hybrid_stat"]

    clean, worse = (
        {key: look(*key, is_spoiled) for key in itertools.product(numbers, ("dorsal", "ventral"))}
        for is_spoiled in (False, True)
    )
    print("| Pair | Pairs | Parted | Kept with its flag, and named |\n|---|---|---|---|")
    show("One side, clean and spoiled", [(clean[key], worse[key]) for key in clean], detector)
    others = list(itertools.permutations(numbers, 2))
    strangers = [(a, b) for a, b in others if kind(a)[0] != kind(b)[0]]
    kin = [
        (a, b) for a, b in others if (kind(a), kind(b)[1]) == ((kind(b)[0], "hybrid"), "non-hybrid")
    ]
    cases = {
        "A specimen's two sides": ([(number, number) for number in numbers], "ventral"),
        "Two subspecies, upper sides": (draw.sample(strangers, count), "dorsal"),
        "Two subspecies, opposite sides": (draw.sample(strangers, count), "ventral"),
        "A hybrid and a pure one of its subspecies, upper sides": (
            draw.sample(kin, count),
            "dorsal",
        ),
        "A hybrid and a pure one of its subspecies, opposite sides": (
            draw.sample(kin, count),
            "ventral",
        ),
    }
    for title, (pairs, view) in cases.items():
        for looks, state in ((clean, ""), (worse, ", spoiled")):
            show(title + state, [(looks[a, "dorsal"], looks[b, view]) for a, b in pairs], detector)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
