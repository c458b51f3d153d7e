"""The photo report: one page that opens offline."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from hybridwing.detector import Detector, Examination
from hybridwing.files import replacing
from hybridwing.judge import run_network, to_images, weigh
from hybridwing.photos import thumbnail_jpeg
from hybridwing.saved import SavedModel
from hybridwing.views import Sample
from hybridwing_cli.listing import Row
from hybridwing_score.pages import data_url, load_template

CARD_GREY = 236
PHOTO_SIDE, PLATE_SIDE = 208, 128


def heat_map(model: SavedModel, sample: Sample) -> np.ndarray:
    """[H, W] in 0..1: where a change would move the evidence most, dimmed if there is little of it."""
    images = to_images(sample.pixels[None], model.network.device).requires_grad_()
    evidence = weigh(model, run_network(model, images), sample.quality[None])[0].sum()
    if not evidence.requires_grad:  # A vote among neighbours has no slope.
        return np.zeros(sample.pixels.shape[1:3])
    slope = torch.autograd.grad(evidence, images)[0][0, :, :3].cpu().numpy()
    marks = sample.pixels[..., :3].max(axis=-1) / 255
    # The two sides' plates are aligned, so they add up.
    pull = ndimage.gaussian_filter(
        (np.abs(slope).sum(axis=1) * marks).sum(axis=0), model.view.size / 32
    )
    return (pull / max(pull.max(), 1e-12)) ** 2 * float((evidence.detach() + 1).sigmoid())


def _url(picture: Image.Image | np.ndarray, side: int) -> str:
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture.clip(0, 255).astype(np.uint8))
    return data_url(thumbnail_jpeg(picture, side), "image/jpeg")


def illustrate(model: SavedModel, examination: Examination) -> Row:
    """What the report shows of a photo, beyond its row in the CSV."""
    top = list(examination.verdict.probabilities.items())[:3]
    row: Row = {"probabilities": [[name, round(chance, 3)] for name, chance in top]}
    if examination.photo:
        row["photo"] = _url(examination.photo, PHOTO_SIDE)
    if sample := examination.sample:
        pixels = sample.pixels[0].astype(np.float32)
        alpha = pixels[..., 3:] / 255 if pixels.shape[-1] == 4 else np.ones(1)
        card = CARD_GREY * (1 - alpha)
        grey = 0.45 * pixels[..., :3].mean(axis=-1, keepdims=True)
        glow = (
            np.clip(heat_map(model, sample)[..., None] * [3, 2.2, 1.6] - [0, 1, 1.2], 0, 1) * alpha
        )
        row["seen"] = _url(pixels[..., :3] + card, PLATE_SIDE)
        row["heat"] = _url(grey + (255 - grey) * glow + card, PLATE_SIDE)
    return row


def write_report(path: Path, rows: Iterable[Row], detector: Detector) -> None:
    model = {
        "threshold": detector.threshold,
        "pure_scores": detector.model.calibration["pure_scores"],
        "seen": "Wings found" if detector.model.view.kind == "wings" else "Model's view",
    }
    template = load_template(Path(__file__).with_name("templates") / "report.html")
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(template.generate(model=model, rows=rows))
