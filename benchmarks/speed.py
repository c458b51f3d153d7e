"""Each speed target beside its baseline: python -m benchmarks.speed [PHOTO_FOLDER]"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from hybridwing.judge import judge
from PIL import Image

import hybridwing_samples as samples
from benchmarks import baselines
from benchmarks.measuring import enlarge, link_many, run_module, seconds
from hybridwing import Model
from hybridwing.photo_files import find_photos
from hybridwing.saved import BUILT_IN, load_model
from hybridwing.views import View, render
from hybridwing_score import metrics
from hybridwing_train.augment import jitter_colour, warp
from hybridwing_train.recipe_files import load_recipe
from hybridwing_train.store import PhotoStore, to_images

PHOTOS = 20
FINAL_SET = 2350


def show(work: str, result: str, target: str) -> None:
    print(f"| {work} | {result} | {target} |", flush=True)


def ratio(baseline: float, ours: float) -> str:
    return f"{baseline / ours:.1f}× ({1000 * baseline:.4g} ms against {1000 * ours:.4g} ms)"


def one_photo(photos: list[Path]) -> None:
    model = Model()
    model.load()
    theirs, ours = (
        seconds(lambda predict=predict: [predict(Image.open(path)) for path in photos])
        / len(photos)
        for predict in (baselines.paper_predictor(), model.predict)
    )
    show("`Model.predict`, one 18-megapixel JPEG", ratio(theirs, ours), "≥ 4×")
    show(f"The same for {FINAL_SET:,} photos, extrapolated", f"{FINAL_SET * ours:.0f} s", "< 600 s")

    plain = load_model(BUILT_IN, "hybrid")
    gaps = []
    for path in photos:
        sample = render(plain.view, Image.open(path).convert("RGB"), plain.finder)
        score = judge(plain, sample.pixels[None], sample.quality[None]).scores[0]
        gaps.append(abs(score - model.predict(Image.open(path))))
    show("Score, fast path against full decode", f"differs by at most {max(gaps):.4f}", "≤ 0.01")


def many_photos(photos: list[Path], scratch: Path) -> None:
    few, many = (link_many(photos, count, scratch / str(count)) for count in (200, 2000))
    theirs, their_peak = run_module("benchmarks.baselines", few)
    (ours, peak), (longer, higher) = (
        run_module("hybridwing_cli", "predict", folder, "--out", scratch / "out.csv")
        for folder in (few, many)
    )
    result = f"{theirs / ours:.1f}× ({theirs:.1f} s and {their_peak:.0f} MB against {ours:.1f} s and {peak:.0f} MB)"
    show("`predict`, 200 such photos, with start-up", result, "≥ 4×")
    show(
        "`predict`, 10 times the photos",
        f"time {longer / ours:.1f}×, memory {higher / peak:.2f}×",
        "≤ 11×, ≤ 1.2×",
    )


def feeding(photos: list[Path], scratch: Path) -> None:
    recipe = load_recipe("hybrid", "paper")
    store = PhotoStore(photos, View(recipe.view, recipe.size, recipe.box), None, scratch / "cache")
    store.prepare()
    random = np.random.default_rng(0)

    def epoch() -> None:
        images = to_images(store.read(np.arange(len(photos)))[0][:, 0], torch.device("cpu"))
        jitter_colour(
            warp(images, recipe.augment, (recipe.size, recipe.size), random), recipe.augment, random
        )

    theirs = seconds(lambda: baselines.feed_an_epoch(photos))
    show(
        "Feeding `paper` a photo, after the first epoch",
        ratio(theirs / len(photos), seconds(epoch, 9) / len(photos)),
        "≥ 30×",
    )


def made_up_results(count: int) -> tuple[metrics.Labels, np.ndarray]:
    random = np.random.default_rng(0)
    labels = metrics.Labels(random.random(count) < 0.28, random.integers(3, size=count))
    return labels, (random.normal(size=count) + 2 * labels.hybrid).round(4)


def scoring(scratch: Path) -> None:
    labels, scores = made_up_results(FINAL_SET)
    assert np.allclose(
        baselines.leaderboard(labels, scores), list(metrics.leaderboard(labels, scores).values())
    )
    theirs, ours = (
        seconds(lambda way=way: way.leaderboard(labels, scores)) for way in (baselines, metrics)
    )
    show(f"The eight figures for {FINAL_SET:,} predictions", ratio(theirs, ours), "≥ 100×")

    labels, scores = made_up_results(10**6)
    rows = (
        f"{row}.jpg,{int(hybrid)},{metrics.GROUPS[group]}\n"
        for row, (hybrid, group) in enumerate(zip(labels.hybrid, labels.group, strict=True))
    )
    (scratch / "ref.csv").write_text("filename,hybrid_stat,ssp_indicator\n" + "".join(rows))
    (scratch / "predictions.txt").write_text(
        "".join(f"{row}.jpg,{score}\n" for row, score in enumerate(scores))
    )
    command = [
        "hybridwing_cli",
        "score",
        scratch / "ref.csv",
        scratch / "predictions.txt",
        "--out",
        scratch,
    ]
    show(
        "`score`, 1,000,000 rows, no intervals",
        "{:.1f} s, {:.0f} MB".format(*run_module(*command)),
        "< 10 s, < 1 GB",
    )

    for name, arguments in (("--help", ["hybridwing_cli", "--help"]), ("score", command)):
        log = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", *arguments], capture_output=True, text=True
        ).stderr
        show(
            f"`hybridwing {name}`",
            "imports torch" if " torch\n" in log else "no torch import",
            "no torch import",
        )


def main(source: Path, scratch: Path) -> None:
    photos = enlarge(find_photos([source])[:PHOTOS], scratch / "large")
    megabytes = np.mean([path.stat().st_size for path in photos]) / 1e6
    print(f"{len(photos)} photos of {megabytes:.1f} MB; {torch.get_num_threads()} threads\n")
    print("| Work | Measured | Target |\n|---|---|---|")
    one_photo(photos)
    feeding(photos, scratch)
    scoring(scratch)
    many_photos(photos, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="benchmark-") as temporary:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else samples.VAL, Path(temporary))
