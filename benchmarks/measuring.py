"""Timing a call or a command, and making full-size photos to time them on."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

FULL_SIZE = (5184, 3456)
# A child's peak memory starts at its parent's, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def run_module(*arguments: object) -> tuple[float, float]:
    """`run_python` with -m."""
    return run_python("-m", *arguments)


def run_python(*arguments: object, path: Sequence[Path] = ()) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process, start-up included. `path` is searched first."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    environment = os.environ | ({"PYTHONPATH": os.pathsep.join(map(str, path))} if path else {})
    start = time.perf_counter()
    peak = int(subprocess.run(command, env=environment, check=True, capture_output=True).stdout)
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)


def enlarge(sources: list[Path], folder: Path) -> list[Path]:
    """Camera-like JPEGs of about 5 MB: upscaled, with sensor noise."""
    folder.mkdir()
    noise = np.random.default_rng(0).normal(0, 4, (*FULL_SIZE[::-1], 1)).astype(np.float32)
    for source in sources:
        large = np.asarray(
            Image.open(source).convert("RGB").resize(FULL_SIZE, Image.Resampling.BICUBIC)
        )
        noisy = Image.fromarray((large + noise).round().clip(0, 255).astype(np.uint8))
        noisy.save(folder / f"{source.stem}.jpg", quality=92, subsampling="4:2:2")
    return sorted(folder.iterdir())


def link_many(photos: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir()
    for number in range(count):
        os.link(photos[number % len(photos)], folder / f"{number}.jpg")
    return folder
