"""Naming the species in a photo, with a calibrated confidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hybridwing.colour import is_greyscale
from hybridwing.devices import Runner
from hybridwing.photos import Photo, PhotoSource
from hybridwing.saved import ModelSource, load_model
from hybridwing.status import GREYSCALE, OK, Status
from hybridwing.views import Batch, Sample


@dataclass(frozen=True)
class Calibration:
    """How logits become probabilities, and from what confidence a photo is accepted."""

    offsets: list[float]  # Logit adjustment: zeros, or a lift for rare species.
    temperature: float
    threshold: float | None  # None if no confidence reached the target accuracy.
    caveat: str = ""

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Calibrated, from [..., species] logits."""
        return softmax((logits.astype(float) + self.offsets) / self.temperature, axis=-1)

    def accepts(self, confidence: np.ndarray) -> np.ndarray:
        """Whether each confidence is high enough to need no review."""
        return confidence >= (np.inf if self.threshold is None else self.threshold)


class SpeciesClassifier:
    """A saved species classifier. With `adjust`, it favours rare species."""

    def __init__(
        self, model: ModelSource, *, adjust: bool = False, device: str | None = None
    ) -> None:
        self.model = load_model(model, "species")
        self.calibration = Calibration(**self.model.calibration["adjusted" if adjust else "plain"])
        self.runner = Runner(self.model.method, device)

    def read(self, source: PhotoSource) -> tuple[Sample, Status]:
        """What the network sees, and the photo's status. Raises PhotoError."""
        photo = Photo(source)
        sample = self.model.method.prepare(photo)
        return sample, GREYSCALE if photo.overview and is_greyscale(photo.overview) else OK

    def logits(self, sample: Sample) -> np.ndarray:
        """One for each species, before calibration."""
        prediction = self.runner.predict(Batch.of([sample]))
        return prediction.evidence[0].numpy()
