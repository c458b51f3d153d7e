"""The app with a large collection: python -m benchmarks.app_speed [PHOTOS] --out DIR

It first screens 10,000 links to those photos, or to the drawn samples. That takes some minutes, once.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from playwright.sync_api import Browser, Page, expect, sync_playwright

import hybridwing_samples as samples
from benchmarks.measuring import link_many

SIZES = 100, 10_000
SCROLL = """async (body) => {
  const times = [performance.now()];
  for (let frame = 0; frame < 600; frame++) {
    scrollBy(0, 60);
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times;
}"""
DECIDE = """async (button) => {
  const start = performance.now();
  button.click();
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const shown = performance.now();
  await window.saveDecisions();
  return [shown - start, performance.now() - start];
}"""


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "hybridwing_cli", "app", str(folder), "--no-browser"]
    environment = os.environ | {"XDG_DATA_HOME": str(folder.parent)}  # Not among the user's own.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def prepare(browser: Browser, photos: list[Path], count: int, folder: Path) -> None:
    if (folder / "hybridwing-results/built-in/report.html").exists():
        return
    if not folder.exists():
        names = sorted(path.name for path in link_many(photos, count, folder).iterdir())
        with (folder / "table.csv").open("w", newline="") as file:
            rows = ([name, f"S{n}", "lativitta", n % 80, "Napo"] for n, name in enumerate(names))
            csv.writer(file).writerows(
                [["filename", "specimen", "subspecies", "km", "site"], *rows]
            )
    with serving(folder) as address, browser.new_page() as page:
        page.goto(address)
        page.click("[data-step=choose]")
        page.get_by_role("button", name="table.csv").click()
        expect(page.locator("#matched")).to_be_visible(timeout=60_000)
        page.click("#next")
        page.click("#start", timeout=0)
        expect(page.locator("#tally")).to_be_visible(timeout=0)
        page.click("#next")
        page.frame_locator("#report").locator("article").first.wait_for()


def time_opening(page: Page, address: str) -> float:
    """Until the first card shows its picture."""
    start = time.perf_counter()
    page.goto(address)
    picture = page.frame_locator("#report").locator("article img").first
    picture.wait_for()
    picture.evaluate("(picture) => picture.decode()")
    return time.perf_counter() - start


def time_once(browser: Browser, folder: Path) -> dict[str, float]:
    times, start = {}, time.perf_counter()
    with serving(folder) as address, browser.new_page() as page:
        times["Starting the program"] = time.perf_counter() - start
        times["Opening the review, after a start"] = time_opening(page, address)
        page.goto("about:blank")
        times["Opening it again"] = time_opening(page, address)
        report = page.frame_locator("#report")
        frames = np.diff(report.locator("body").evaluate(SCROLL)) / 1000
        times["A frame while scrolling: median"] = np.median(frames)
        times["The same: 95th percentile"] = np.quantile(frames, 0.95)
        choice = report.locator("article [value=hybrid]").last
        shown, saved = np.median([choice.evaluate(DECIDE) for _ in range(6)], axis=0) / 1000
        times["A decision shows"], times["It is on disk"] = shown, saved
        report.locator("#many summary").click()
        times["Deciding all at once, until on disk"] = (
            report.locator("#many [value=pure]").evaluate(DECIDE)[1] / 1000
        )
        report.locator("#controls .undo").evaluate(DECIDE)
    return times


def main(
    out: Annotated[Path, typer.Option()],
    photos: Annotated[Path, typer.Argument()] = samples.VAL,
    rounds: int = 3,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    times = defaultdict(lambda: defaultdict(list))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in SIZES:
            prepare(browser, sorted(photos.iterdir()), count, out.absolute() / str(count))
        for count in SIZES * rounds:
            for what, seconds in time_once(browser, out.absolute() / str(count)).items():
                times[what][count].append(seconds)
    print(f"| Seconds | {SIZES[0]} photos | {SIZES[1]:,} | Ratio |\n|---|---|---|---|")
    for what, by_size in times.items():
        few, many = (np.median(by_size[count]) for count in SIZES)
        print(f"| {what} | {few:.3f} | {many:.3f} | {many / few:.1f} |")


if __name__ == "__main__":
    typer.run(main)
