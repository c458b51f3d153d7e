"""Screening, start-up included: python -m benchmarks.screening_speed [PHOTO_FOLDER] [--against REVISION]

A revision of the project's git history is timed in turns with this checkout, each with its own model.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import hybridwing_samples as samples
from benchmarks.measuring import enlarge, run_python
from hybridwing.photos.files import find_photos

ROOT = Path(__file__).resolve().parent.parent
SMALL_PHOTOS, LARGE_PHOTOS = 600, 40
SCREEN = "import sys, hybridwing; list(hybridwing.Detector.load().screen(sys.argv[1]))"


def check_out(revision: str, folder: Path) -> list[Path]:
    """The folders to import that revision from."""
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "-o", archive, revision], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    return list(folder.iterdir())


def copies(photos: list[Path], count: int, folder: Path) -> Path:
    """Spread evenly over the photos, or repeating them if there are too few."""
    folder.mkdir()
    for number in range(count):
        photo = photos[number * len(photos) // count]
        shutil.copy(photo, folder / f"{number}{photo.suffix}")
    return folder


def main(
    folder: Annotated[Path, typer.Argument()] = samples.VAL, against: str = "", rounds: int = 3
) -> None:
    with tempfile.TemporaryDirectory(prefix="benchmark-") as temporary:
        scratch, photos = Path(temporary), find_photos([folder])
        small = copies(photos, SMALL_PHOTOS, scratch / "small")
        enlarged = enlarge(photos[:: -(-len(photos) // 10)], scratch / "enlarged")
        large, out = copies(enlarged, LARGE_PHOTOS, scratch / "large"), scratch / "out"
        versions = [[], check_out(against, scratch / "revision")] if against else [[]]

        def time(arguments: list[object], path: list[Path]) -> float:
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            return run_python(*arguments, path=path)[0]

        predict = ["-m", "hybridwing_cli", "predict", "--out", out / "scores.csv"]
        jobs = {"`predict`, one small photo": [*predict, photos[0]]}
        for name, many in (f"{SMALL_PHOTOS} small", small), (f"{LARGE_PHOTOS} full-size", large):
            jobs[f"`predict`, {name} photos"] = [*predict, many]
            jobs[f"`predict --report`, {name}"] = [*predict, many, "--report", out / "report.html"]
            jobs[f"`Detector.screen`, {name}"] = ["-c", SCREEN, many]

        for path in versions:  # The first run compiles the sources.
            time([*predict, photos[0]], path)
        print(
            "| Work | Seconds | Times `import torch` |"
            + f" Speed against {against} |" * bool(against)
        )
        print("|---" * (2 + len(versions)) + "|")
        for name, arguments in jobs.items():
            # In turns, since a machine's speed drifts by more than the differences.
            turns = [
                [time(["-c", "import torch"], []), *(time(arguments, path) for path in versions)]
                for _ in range(rounds)
            ]
            torch_alone, ours, *theirs = np.median(turns, axis=0)
            ratios = "".join(f" {other / ours:.1f}× |" for other in theirs)
            print(f"| {name} | {ours:.1f} | {ours / torch_alone:.2f} |{ratios}", flush=True)


if __name__ == "__main__":
    typer.run(main)
