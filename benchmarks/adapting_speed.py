"""`adapt`, start-up included: python -m benchmarks.adapting_speed DATA

The references are the challenge's pure training photos, repeated as often as it takes.
"""

import csv
import shutil
import tempfile
from pathlib import Path

import typer

from benchmarks.collection_tables import sources
from benchmarks.measuring import enlarge, run_module, run_python
from hybridwing_collection.labels import list_photos

SMALL_PHOTOS, LARGE_PHOTOS = (200, 2000, 10000), 200
ENLARGED = 25  # The full-size photos are copies of so many.


def references(photos: list[tuple[Path, str]], count: int, folder: Path) -> tuple[Path, Path]:
    """A table and its folder, spread evenly over the photos and their names."""
    folder.mkdir()
    table = folder.with_suffix(".csv")
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["filename", "subspecies"])
        for number in range(count):
            photo, name = photos[number * len(photos) // count]
            writer.writerow([Path(shutil.copy(photo, folder / f"{number}.jpg")).name, name])
    return table, folder


def main(data: Path) -> None:
    listing = list_photos(sources(data)[:1])
    pairs = zip(listing.paths, listing.labels, strict=True)
    small = [(path, label.name) for path, label in pairs if not label.hybrid]
    with tempfile.TemporaryDirectory(prefix="benchmark-") as temporary:
        scratch, some = Path(temporary), small[:: len(small) // ENLARGED]
        names = {path.stem: name for path, name in some}
        enlarged = enlarge([path for path, _ in some], scratch / "enlarged")
        jobs = {f"{count:,} small": (small, count) for count in SMALL_PHOTOS}
        jobs[f"{LARGE_PHOTOS} full-size"] = [(p, names[p.stem]) for p in enlarged], LARGE_PHOTOS

        print("| Photos | Seconds | Times `import torch` | Peak memory, MB |\n|---|---|---|---|")
        for title, (photos, count) in jobs.items():
            given = references(photos, count, scratch / title)
            out = scratch / f"{title} model"
            seconds, peak = run_module("hybridwing_cli", "adapt", *given, "--out", out)
            ratio = seconds / run_python("-c", "import torch")[0]
            print(f"| {title} | {seconds:.0f} | {ratio:.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
