"""Making any hybrid detector fit to be taught. What it lacks is borrowed from the built-in model."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from hybridwing.method import Method
from hybridwing.methods.plated_photo import PlatedPhoto, PlatedPhotoSettings, PlatedPhotoView
from hybridwing.methods.specimens import Specimens
from hybridwing.methods.taught import Taught
from hybridwing.methods.wrapper import describe_base
from hybridwing.networks.adapter import Eyes, EyeSettings
from hybridwing.saved.models import BUILT_IN, SavedModel, load_model
from hybridwing.scores.thresholds import FALSE_ALARM_RATE, conformal_threshold

EYES = 3
EYE_LAYERS = 3  # Later layers have dropped the detail that their own subspecies did not need.


class Pupil(NamedTuple):
    """A base that shows plates and has typical wings, and the eyes that the heads will see with."""

    base: SavedModel
    eyes: Eyes
    borrows: bool


def _eyes_of(method: Specimens) -> Eyes:
    own, members = method.settings, method.network.members[:EYES]
    spec = own.backbone
    if spec.family == "plain":
        spec = replace(spec, config={key: each[:EYE_LAYERS] for key, each in spec.config.items()})
    eyes = Eyes(EyeSettings(spec, len(members), own.view.size, own.exposure))
    for backbone, member in zip(eyes.backbones, members, strict=True):
        weights = member.backbone.state_dict()
        backbone.load_state_dict({name: weights[name] for name in backbone.state_dict()})
    return eyes.eval()


def _with_plates(method: Method, lender: Specimens) -> PlatedPhoto:
    size = method.settings.view.size
    shared = describe_base(method)
    shared["view"] = PlatedPhotoView(size=size)
    settings = PlatedPhotoSettings(
        **shared,
        plates=replace(lender.settings.view, size=size),
        finder=lender.settings.finder,
    )
    plated = PlatedPhoto(settings, method.classes)
    plated.base, plated.finder = method, lender.finder
    return plated.eval()


def _resized(plate: np.ndarray, size: int) -> np.ndarray:
    channels = Image.fromarray(plate).split()  # Together, Pillow would multiply by alpha again.
    return np.dstack([np.array(channel.resize((size, size))) for channel in channels])


def enrol(base: SavedModel) -> Pupil:
    """Small networks lend their own eyes. Others are slower, and see less of a new cross."""
    method = base.method
    if isinstance(method, Taught):
        return Pupil(base, copy.deepcopy(method.eyes), False)
    if isinstance(method, Specimens) and method.settings.backbone.family == "plain":
        return Pupil(base, _eyes_of(method), False)
    lender = load_model(BUILT_IN["collections"], "hybrid")
    assert isinstance(lender.method, Specimens)
    if method.settings.view.sides == 1:
        method = _with_plates(method, lender.method)
    size, typical = method.settings.view.size, lender.atlas.typical
    lent = {
        key: _resized(plate, size) for key, plate in typical.items() if key[0] in method.classes
    }
    atlas = replace(base.atlas, typical=base.atlas.typical or lent)
    return Pupil(replace(base, method=method, atlas=atlas), _eyes_of(lender.method), True)


def base_scale(base: SavedModel) -> tuple[float, float]:
    """The base's threshold as evidence, and how far its pure photos range above their median."""
    scores = base.calibration["pure_scores"] or [0.5]
    highest_usual = min(conformal_threshold(scores, FALSE_ALARM_RATE), max(scores))
    flags_above = max(highest_usual, base.calibration.get("least_threshold", 0))
    levels = np.clip([flags_above, highest_usual, np.median(scores)], 1e-3, 1 - 1e-3).tolist()
    threshold, highest, median = map(base.method.settings.scale.evidence, levels)
    return threshold, max(highest - median, 1.0)
