"""Naming the species in a photo, with a calibrated confidence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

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
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.model.network.prepare_for_inference(self.device)

    def read(self, path: Path) -> tuple[np.ndarray, str]:
        """The pixels that the network sees, and the photo's status. Raises PhotoError."""
        photo = read_photo(path, self.model.view.min_side)
        return render(self.model.view, photo, None).pixels, GREYSCALE if is_greyscale(
            photo
        ) else "ok"

    @torch.inference_mode()
    def logits(self, pixels: np.ndarray) -> np.ndarray:
        images = torch.from_numpy(pixels).to(self.device).movedim(-1, -3) / 255
        return self.model.network(images)[0].cpu().numpy()
