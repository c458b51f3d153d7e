"""Photos in, verdicts out."""

import logging
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from hybridwing.errors import HybridwingError, PhotoError, require_type
from hybridwing.method import Prediction
from hybridwing.photos.colour import is_greyscale
from hybridwing.photos.files import find_photos
from hybridwing.photos.reading import Photo, PhotoSource
from hybridwing.photos.views import Batch, Sample
from hybridwing.runtime.devices import Runner
from hybridwing.runtime.parallel import map_batches
from hybridwing.saved.models import BUILT_IN, ModelSource, SavedModel, load_model
from hybridwing.scores.thresholds import FALSE_ALARM_RATE, explain_no_threshold, model_threshold
from hybridwing.status import GREYSCALE, OK, UNFAMILIAR, Status
from hybridwing.wings.specimen import SEVERAL, TWIN_PAIRS

DEFAULT_MODEL = BUILT_IN["collections"]
# The fields of a verdict that tables show, in their order.
COLUMNS = (
    "score",
    "flagged",
    "subspecies",
    "second_subspecies",
    "status",
    "wing_quality",
    "species",
    "view",
    "mount",
)
# What settled a photo's flag. A rule is one that refuses it, or that keeps it from being flagged.
BY_BASE, BY_TAUGHT, BY_RULE = "base", "taught", "rule"
Source = str | os.PathLike[str]


@dataclass(frozen=True)
class Verdict:
    """What a detector says of one photo. docs/formats.md describes each field."""

    path: Path | None
    status: Status
    score: float | None = None
    flagged: bool = False
    subspecies: str = ""
    second_subspecies: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    wing_quality: float | None = None
    species: str = ""
    view: str = ""
    mount: str = ""
    decided_by: str = BY_RULE


@dataclass(frozen=True)
class Trace:
    """Each stage that a photo reached on its way to a verdict."""

    verdict: Verdict
    picture: Image.Image | None = None
    sample: Sample | None = None
    prediction: Prediction | None = None
    unlimited: Prediction | None = None  # The prediction before `among` limited its names.


def _listed(name: str, given: Any, kind: Any, wanted: str) -> list[Any]:
    """One of this kind, or several, as a list."""
    is_several = isinstance(given, Iterable) and not isinstance(given, kind | bytes)
    listed = list(given) if is_several else [given]
    for each in listed:
        require_type(name, each, kind, wanted)
    return listed


def _known_names(names: Iterable[str], classes: list[str]) -> list[str]:
    wanted = {name.strip().lower() for name in names}
    if unknown := sorted(wanted - set(classes)):
        known = f"it knows: {', '.join(classes)}" if classes else "it names no subspecies"
        raise HybridwingError(f"the model does not know {', '.join(map(repr, unknown))}; {known}")
    return sorted(wanted)


class Detector:
    """Scores photos with a saved hybrid detector, and flags those above its threshold."""

    def __init__(
        self,
        model: SavedModel,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        device: str | None = None,
        among: Iterable[str] | str = (),
    ) -> None:
        require_type(
            "model", model, SavedModel, "a SavedModel; `Detector.load` takes a name or path"
        )
        self.model, self.method = model, model.method
        self.among = _known_names(_listed("among", among, str, "names"), self.method.classes)
        self.threshold = self.threshold_at(false_alarm_rate)
        held_out = len(model.calibration["pure_scores"])
        self.caveat = explain_no_threshold(held_out, false_alarm_rate)
        self.runner = Runner(self.method, device)

    @classmethod
    def load(
        cls,
        model: ModelSource | None = None,
        *,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        device: str | None = None,
        among: Iterable[str] | str = (),
    ) -> "Detector":
        """A built-in model by name, or the one in a run's or a saved model's folder.

        `among` limits the names and parents to those subspecies. It changes no score or flag.
        """
        require_type("model", model, str | os.PathLike | None, "a built-in model's name or a path")
        saved = load_model(model or DEFAULT_MODEL, "hybrid")
        detector = cls(saved, false_alarm_rate, device, among)
        if detector.caveat:
            logging.getLogger("hybridwing").warning(detector.caveat)
        return detector

    @property
    def device(self) -> torch.device:
        """Where the network runs."""
        return self.runner.device

    def threshold_at(self, false_alarm_rate: float) -> float:
        """The score above which to flag; infinite if too few photos were held out for this rate."""
        require_type("false_alarm_rate", false_alarm_rate, numbers.Real, "a share, such as 0.05")
        return model_threshold(self.model.calibration, false_alarm_rate)

    def predict(self, photo: PhotoSource) -> Verdict:
        """The verdict on a path or a PIL image. A bad photo gets a status, not an exception."""
        return self.trace(photo).verdict

    def screen(self, photos: Source | Iterable[Source]) -> Iterator[Verdict]:
        """A verdict for each named file, and for each photo below each named folder."""
        sources = _listed("photos", photos, str | os.PathLike, "paths of photos or folders")
        return map_batches(
            lambda batch: [trace.verdict for trace in self.trace_batch(batch)],
            find_photos(sources),
            may_fork=True,
        )

    def embed(self, photo: PhotoSource) -> np.ndarray:
        """The network's features of a photo, as one vector. Raises PhotoError if it has none."""
        sample = self.method.prepare(Photo(photo))
        return self.runner.predict(Batch.of([sample])).embedding[0].numpy()

    def trace(self, source: PhotoSource) -> Trace:
        """The verdict, with what it was made from."""
        return self.trace_batch([source])[0]

    def trace_batch(self, sources: Sequence[PhotoSource]) -> list[Trace]:
        """`trace` of a few photos, with one pass of the network for all that can be prepared."""
        kinds = str | os.PathLike | Image.Image
        photos = list(map(Photo, _listed("photo", sources, kinds, "a path or a PIL image")))
        samples, traces = {}, {}
        self.method.look_ahead(photos)
        for photo in photos:
            try:
                samples[photo] = self.method.prepare(photo)
            except PhotoError as error:
                traces[photo] = Trace(Verdict(photo.path, error.status), photo.overview)
        if samples:
            together = self.runner.predict(Batch.of(list(samples.values())))
            allowed = torch.tensor([name in self.among for name in self.method.classes])
            for place, (photo, sample) in enumerate(samples.items()):
                unlimited = together.of_photo(place)
                prediction = unlimited.among(allowed) if self.among else unlimited
                verdict = self._verdict(photo, sample, prediction)
                stages = () if verdict.score is None else (sample, prediction, unlimited)
                traces[photo] = Trace(verdict, photo.overview, *stages)
        return [traces[photo] for photo in photos]

    def _verdict(self, photo: Photo, sample: Sample, prediction: Prediction) -> Verdict:
        assert photo.overview is not None
        status = GREYSCALE if is_greyscale(photo.overview) else OK
        score = float(self.method.settings.scale.score(prediction.evidence[0]))
        flagged = status == OK and score > self.threshold
        identity = self.method.identify(prediction, flagged, self.model.atlas)
        if sample.has_neighbour:
            return Verdict(photo.path, PhotoError(*SEVERAL).status)
        if sample.has_twin_pairs and identity.view != "both":
            return Verdict(photo.path, PhotoError(*TWIN_PAIRS).status)
        quality = float(np.mean([wing.quality for wing in sample.wings])) if sample.wings else None
        seen = Verdict(
            photo.path, status, score, wing_quality=quality, view=identity.view, mount=sample.mount
        )
        if identity.unfamiliar:
            # Without colour, any pattern is unfamiliar; that is the cause to name.
            return replace(seen, status=UNFAMILIAR if status == OK else status)
        ranked, first, second = self.method.rank(prediction), *identity[:2]
        if self.among:
            ranked = {name: chance for name, chance in ranked.items() if name in self.among}
            first = first if first in ranked else next(iter(ranked))
            second = second if second in ranked and second != first else ""
        return replace(
            seen,
            flagged=flagged,
            subspecies=first,
            second_subspecies=second,
            species=self.model.atlas.species.get(first, ""),
            probabilities=ranked,
            decided_by=BY_RULE if status != OK else BY_TAUGHT if identity.is_taught else BY_BASE,
        )
