"""Speed, beside a baseline where there is one: python -m benchmarks.speed [PHOTO_FOLDER]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import hybridwing_samples as samples
from benchmarks import baselines
from benchmarks.measuring import enlarge, link_many, run_module, seconds
from hybridwing import Detector, Model
from hybridwing.photos.files import find_photos
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch
from hybridwing.saved.models import load_model
from hybridwing.tensors import to_images
from hybridwing_score import metrics
from hybridwing_train.data.augment import jitter_colour, warp
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.recipes.files import load_recipe

PHOTOS = 20


def show(work: str, baseline: str, result: str) -> None:
    print(f"| {work} | {baseline} | {result} |", flush=True)


def ratio(baseline: float, ours: float) -> str:
    return f"{baseline / ours:.1f}× ({1000 * baseline:.3g} ms against {1000 * ours:.3g} ms)"


def one_photo(photos: list[Path]) -> None:
    model = Model()
    model.load()
    theirs, ours = (
        seconds(lambda predict=predict: [predict(Image.open(path)) for path in photos])
        / len(photos)
        for predict in (baselines.paper_predictor(), model.predict)
    )
    show("`Model.predict`, one 18-megapixel JPEG", "Ruan et al.", ratio(theirs, ours))

    # In turns, since a machine's speed drifts by more than the difference.
    rounds = [
        [
            seconds(lambda work=work: [work(Image.open(path)) for path in photos], 1) / len(photos)
            for work in (model.predict, baselines.scaled_decode)
        ]
        for _ in range(7)
    ]
    whole, decode = np.median(rounds, axis=0)
    result = (
        f"{whole / decode:.2f}× the time ({1000 * whole:.0f} ms against {1000 * decode:.0f} ms)"
    )
    show("The same", "The scaled decode alone", result)

    plain, gaps = load_model("challenge", "hybrid").method, []
    for path in photos:
        evidence = plain.predict(Batch.of([plain.prepare(Photo(Image.open(path).copy()))])).evidence
        gaps.append(
            abs(float(plain.settings.scale.score(evidence)) - model.predict(Image.open(path)))
        )
    show("Its score", "Full decode, unfolded networks", f"differs by at most {max(gaps):.4f}")


def built_in_models(name: str, photos: list[Path]) -> None:
    challenge, collections = (
        seconds(lambda detector=detector: list(map(detector.predict, photos)), 5) / len(photos)
        for detector in map(Detector.load, ("challenge", "collections"))
    )
    show(f"`collections`, one {name}", "`challenge`", ratio(challenge, collections))


def many_photos(photos: list[Path], scratch: Path) -> None:
    few, many = (link_many(photos, count, scratch / str(count)) for count in (100, 1000))
    theirs, their_peak = run_module("benchmarks.baselines", few)
    (ours, peak), (longer, higher) = (
        run_module("hybridwing_cli", "predict", folder, "--out", scratch / "out.csv")
        for folder in (few, many)
    )
    result = f"{theirs / ours:.1f}× ({theirs:.0f} s and {their_peak:.0f} MB against {ours:.0f} s and {peak:.0f} MB)"
    show("`predict`, 100 such photos, with start-up", "Ruan et al., in a loop", result)
    show(
        "`predict`, 1,000 such photos",
        "100 photos",
        f"{longer / ours:.1f}× the time, {higher / peak:.2f}× the memory",
    )


def feeding(photos: list[Path], scratch: Path) -> None:
    recipe = load_recipe("hybrid", "paper")
    store = PhotoStore(photos, recipe.crop_view(), None, scratch / "cache")
    store.prepare()
    random = np.random.default_rng(0)

    def epoch() -> None:
        images = to_images(store.read(np.arange(len(photos))).pixels[:, 0], torch.device("cpu"))
        jitter_colour(
            warp(images, recipe.augment, (recipe.size, recipe.size), random), recipe.augment, random
        )

    theirs = seconds(lambda: baselines.feed_an_epoch(photos), 1)
    result = ratio(theirs / len(photos), seconds(epoch, 9) / len(photos))
    show("Feeding `paper` a photo, after the first epoch", "Decode, crop and augment", result)


def scoring(scratch: Path, count: int = 10**6) -> None:
    random = np.random.default_rng(0)
    hybrid, groups = random.random(count) < 0.28, random.choice(metrics.GROUPS, count)
    scores = (random.normal(size=count) + 2 * hybrid).round(4)
    reference, predictions = scratch / "ref.csv", scratch / "predictions.txt"
    rows = (f"{row}.jpg,{int(hybrid[row])},{groups[row]}\n" for row in range(count))
    reference.write_text("filename,hybrid_stat,ssp_indicator\n" + "".join(rows))
    predictions.write_text("".join(f"{row}.jpg,{score}\n" for row, score in enumerate(scores)))
    elapsed, peak = run_module("hybridwing_cli", "score", reference, predictions, "--out", scratch)
    show(f"`score`, {count:,} rows, no intervals", "", f"{elapsed:.1f} s, {peak:.0f} MB")


def main(source: Path, scratch: Path) -> None:
    small = find_photos([source])[:PHOTOS]
    photos = enlarge(small, scratch / "large")
    megabytes = np.mean([path.stat().st_size for path in photos]) / 1e6
    print(f"{len(photos)} photos of {megabytes:.1f} MB; {torch.get_num_threads()} threads\n")
    print("| Work | Baseline | Measured |\n|---|---|---|")
    one_photo(photos)
    built_in_models("18-megapixel JPEG", photos)
    built_in_models("small photo", small)
    many_photos(photos, scratch)
    feeding(photos, scratch)
    scoring(scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="benchmark-") as temporary:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else samples.VAL, Path(temporary))
