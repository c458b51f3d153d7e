"""Naming the species in a photo, with a calibrated confidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hybridwing.methods.species import SpeciesPrediction
from hybridwing.photos.colour import is_greyscale
from hybridwing.photos.reading import Photo, PhotoSource
from hybridwing.photos.views import Batch, Sample
from hybridwing.runtime.devices import Runner
from hybridwing.saved.models import ModelSource, load_model
from hybridwing.status import GREYSCALE, OK, Status, StatusKind

UNLIKE_ITS_SPECIES = Status(StatusKind.UNFAMILIAR, "unlike the training photos of that species")
NO_LIKENESS_LIMIT = (
    "This model may accept species that it was not trained on. "
    "To hold those back, train it again with the default target_unknown, 0.1."
)


class Evidence(NamedTuple):
    """What a classifier makes of photos before calibration, both [N, species]."""

    logits: np.ndarray
    likeness: np.ndarray


@dataclass(frozen=True)
class Calibration:
    """How logits become probabilities, and from what confidence and likeness a photo is accepted."""

    offsets: list[float]  # Logit adjustment: zeros, or a lift for rare species.
    temperature: float
    threshold: float | None  # None if no confidence reached the target accuracy.
    caveat: str = ""
    least_likeness: float | None = None  # None if confidence alone decides.

    @property
    def caveats(self) -> list[str]:
        """What a user should know before trusting an accepted photo."""
        unlimited = NO_LIKENESS_LIMIT if self.least_likeness is None else ""
        return list(filter(None, [self.caveat, unlimited]))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Calibrated, from [..., species] logits."""
        return softmax((logits.astype(float) + self.offsets) / self.temperature, axis=-1)

    def is_confident(self, confidence: np.ndarray) -> np.ndarray:
        """Whether each confidence reaches the threshold."""
        return confidence >= (np.inf if self.threshold is None else self.threshold)

    def is_familiar(self, likeness: np.ndarray) -> np.ndarray:
        """Whether each likeness reaches the limit."""
        return likeness >= (-np.inf if self.least_likeness is None else self.least_likeness)

    def checks(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Whether each photo is confident, and whether familiar. With both, it needs no review."""
        chances = self.probabilities(evidence.logits)
        named = np.arange(len(chances)), chances.argmax(axis=1)
        return self.is_confident(chances[named]), self.is_familiar(evidence.likeness[named])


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

    def evidence(self, sample: Sample) -> Evidence:
        """That of one photo, as a batch of one."""
        prediction = self.runner.predict(Batch.of([sample]))
        assert isinstance(prediction, SpeciesPrediction)
        return Evidence(prediction.evidence.numpy(), prediction.likeness.numpy())
