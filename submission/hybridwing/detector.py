"""The Python API: photos in, verdicts out."""

import bisect
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.judge import judge
from hybridwing.parallel import map_photos
from hybridwing.photos import GREYSCALE, find_photos, is_greyscale, read_photo, upright_rgb
from hybridwing.saved import BUILT_IN, SavedModel, load_model
from hybridwing.views import Sample, render

FALSE_ALARM_RATE = 0.05
Source = str | os.PathLike[str]


@dataclass(frozen=True)
class Verdict:
    path: Path | None
    status: str  # "ok", or what is wrong.
    score: float | None = (
        None  # 0..1, higher for a likelier hybrid; None if the photo can't be judged.
    )
    flagged: bool = False
    subspecies: str = ""
    second_subspecies: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    wing_quality: float | None = None


@dataclass(frozen=True)
class Examination:
    """A verdict, with what it was made from."""

    verdict: Verdict
    photo: Image.Image | None = None
    sample: Sample | None = None


class Detector:
    def __init__(self, model: SavedModel, false_alarm_rate: float = FALSE_ALARM_RATE) -> None:
        self.model = model
        self.threshold = self.threshold_at(false_alarm_rate)
        self.device = model.prepare_for_inference()

    @classmethod
    def load(
        cls, model: Source | None = None, *, false_alarm_rate: float = FALSE_ALARM_RATE
    ) -> "Detector":
        """The built-in model, or the one in a run's or a saved model's folder."""
        return cls(
            load_model(BUILT_IN if model is None else Path(model), "hybrid"), false_alarm_rate
        )

    def threshold_at(self, false_alarm_rate: float) -> float:
        """The score that this share of the held-out non-hybrids passed."""
        if not 0 <= false_alarm_rate < 1:
            raise HybridwingError(
                f"the false-alarm rate is a share below 1, such as 0.05, not {false_alarm_rate}"
            )
        scores = self.model.calibration["pure_scores"]
        shares = [(rank + 1) / len(scores) for rank in range(len(scores))]
        return float(scores[bisect.bisect_left(shares, round(1 - false_alarm_rate, 12))])

    def predict(self, photo: Source | Image.Image) -> Verdict:
        return self.examine(photo).verdict

    def screen(self, photos: Source | Iterable[Source]) -> Iterator[Verdict]:
        """A verdict for each named file, and for each photo below each named folder."""
        sources = [photos] if isinstance(photos, str | os.PathLike) else photos
        return map_photos(self.predict, find_photos(sources))

    def examine(self, source: Source | Image.Image) -> Examination:
        view = self.model.view
        path = None if isinstance(source, Image.Image) else Path(source)
        photo = None
        try:
            if isinstance(source, Image.Image):
                photo = upright_rgb(source, view.min_side)
            else:
                photo = read_photo(Path(source), view.min_side)
            sample = render(view, photo, self.model.finder)
            if (
                self.model.finder and not sample.wings
            ):  # A whole-photo model, too, refuses nonsense.
                sample = Sample(sample.pixels, sample.quality, self.model.finder.find(photo))
        except PhotoError as error:
            return Examination(Verdict(path, str(error)), photo)

        judgement = judge(self.model, sample.pixels[None], sample.quality[None])
        score, chances = float(judgement.scores[0]), judgement.probabilities[0]
        probabilities = {
            self.model.classes[index]: float(chances[index]) for index in np.argsort(-chances)
        }
        first, second = [*probabilities, "", ""][:2]
        verdict = Verdict(
            path,
            GREYSCALE if is_greyscale(photo) else "ok",
            score,
            score > self.threshold,
            first,
            second,
            probabilities,
            float(np.mean([wing.quality for wing in sample.wings])) if sample.wings else None,
        )
        return Examination(verdict, photo, sample)
