"""Naming the species in a photo, with a calibrated confidence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from hybridwing.judge import to_images
from hybridwing.photos import GREYSCALE, is_greyscale, read_photo
from hybridwing.saved import load_model
from hybridwing.views import render


@dataclass(frozen=True)
class Calibration:
    """How logits become probabilities, and from what confidence a photo is accepted."""

    offsets: list[float]  # Logit adjustment: zeros, or a lift for rare species.
    temperature: float
    threshold: float | None  # None if no confidence reached the target accuracy.
    caveat: str = ""

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax((logits.astype(float) + self.offsets) / self.temperature, axis=-1)

    def accepts(self, confidence: np.ndarray) -> np.ndarray:
        return confidence >= (np.inf if self.threshold is None else self.threshold)


class SpeciesClassifier:
    def __init__(self, folder: Path, *, adjust: bool = False) -> None:
        self.model = load_model(folder, "species")
        self.calibration = Calibration(**self.model.calibration["adjusted" if adjust else "plain"])
        self.device = self.model.prepare_for_inference()

    def read(self, path: Path) -> tuple[np.ndarray, str]:
        """The pixels that the network sees, and the photo's status. Raises PhotoError."""
        photo = read_photo(path, self.model.view.min_side)
        return render(self.model.view, photo, None).pixels, GREYSCALE if is_greyscale(
            photo
        ) else "ok"

    @torch.inference_mode()
    def logits(self, pixels: np.ndarray) -> np.ndarray:
        return self.model.network(to_images(pixels, self.device))[0].cpu().numpy()
