"""The challenge's interface: `Model()`, `load()`, then `predict(image)` for each photo."""

import logging
from pathlib import Path

from PIL import Image

from hybridwing.detector import Detector
from hybridwing.saved.models import BUILT_IN

# Below every real score, so that a photo we cannot judge never spends one of the false alarms.
FALLBACK_SCORE = 0.0
log = logging.getLogger("hybridwing")


class Model:
    """A detector as the platform calls it."""

    folder: Path = BUILT_IN["challenge"]

    def load(self) -> None:
        """Open the model in `folder`."""
        self.detector = Detector.load(self.folder)
        self.detector.method.score_every_photo()
        self.device = str(self.detector.device)

    def predict(self, image: Image.Image) -> float:
        """A score in 0..1. It never raises over a photo, which would end the platform's whole run."""
        detector = self.detector
        try:
            verdict = detector.predict(image)
            score, cause = verdict.score, str(verdict.status)
        except Exception as error:
            score, cause = None, repr(error)
        if score is None:
            log.warning(
                "%s: %s; scored %s", getattr(image, "filename", "photo"), cause, FALLBACK_SCORE
            )
            return FALLBACK_SCORE
        return score
