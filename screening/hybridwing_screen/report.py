"""The photo report: one page that opens offline."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing.detector import Detector, Trace
from hybridwing.photos import thumbnail_jpeg
from hybridwing_io.outputs import Output
from hybridwing_io.pages import data_url, load_template
from hybridwing_screen.heat_maps import heat_map
from hybridwing_screen.journal import Row

CARD_GREY = 236
PHOTO_SIDE, PLATE_SIDE = 208, 128


def _url(picture: Image.Image | np.ndarray, side: int) -> str:
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture.clip(0, 255).astype(np.uint8))
    return data_url(thumbnail_jpeg(picture, side), "image/jpeg")


def illustrate(detector: Detector, trace: Trace) -> Row:
    """What the report shows of a photo, beyond its row in the CSV."""
    top = list(trace.verdict.probabilities.items())[:3]
    row: Row = {"probabilities": [[name, round(chance, 3)] for name, chance in top]}
    if trace.picture:
        row["photo"] = _url(trace.picture, PHOTO_SIDE)
    if sample := trace.sample:
        pixels = sample.pixels[0].astype(np.float32)
        alpha = pixels[..., 3:] / 255 if pixels.shape[-1] == 4 else np.ones(1)
        card = CARD_GREY * (1 - alpha)
        grey = 0.45 * pixels[..., :3].mean(axis=-1, keepdims=True)
        glow = (
            np.clip(
                heat_map(detector.method, sample, min(detector.threshold, 0.5))[..., None]
                * [3, 2.2, 1.6]
                - [0, 1, 1.2],
                0,
                1,
            )
            * alpha
        )
        row["seen"] = _url(pixels[..., :3] + card, PLATE_SIDE)
        row["heat"] = _url(grey + (255 - grey) * glow + card, PLATE_SIDE)
    return row


def write_report(page: Output, rows: Iterable[Row], detector: Detector) -> None:
    model = {
        "threshold": min(detector.threshold, 1),
        "pure_scores": detector.model.calibration["pure_scores"],
        "seen": "Wings found" if detector.method.settings.view.sides == 2 else "Model's view",
    }
    template = load_template(Path(__file__).with_name("templates") / "report.html")
    with page.replacing() as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(template.generate(model=model, rows=rows))
