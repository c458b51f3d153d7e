"""Making any hybrid detector fit to be taught. What it lacks is borrowed from the built-in model."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from hybridwing.method import Method
from hybridwing.methods.plated_photo import PlatedPhoto, PlatedPhotoSettings, PlatedPhotoView
from hybridwing.methods.specimens import Specimens
from hybridwing.methods.wrapper import describe_base
from hybridwing.networks.plate_features import FeatureSettings, PlateFeatures
from hybridwing.saved.models import BUILT_IN, SavedModel, load_model
from hybridwing.scores.thresholds import FALSE_ALARM_RATE, conformal_threshold
from hybridwing.wings.pigments import Pigments

EXTRACTOR_NETWORKS = 3
EXTRACTOR_LAYERS = 3  # Later layers have dropped the detail that their own subspecies did not need.


class PreparedBase(NamedTuple):
    """A base that shows plates, and the feature extractor for the new heads."""

    base: SavedModel
    extractor: PlateFeatures
    borrows: bool


def _extractor_of(method: Specimens) -> PlateFeatures:
    own, members = method.settings, method.network.members[:EXTRACTOR_NETWORKS]
    spec = own.backbone
    if spec.family == "plain":
        spec = replace(
            spec, config={key: each[:EXTRACTOR_LAYERS] for key, each in spec.config.items()}
        )
    extractor = PlateFeatures(FeatureSettings(spec, len(members), own.view.size, own.exposure))
    for backbone, member in zip(extractor.backbones, members, strict=True):
        weights = member.backbone.state_dict()
        backbone.load_state_dict({name: weights[name] for name in backbone.state_dict()})
    return extractor.eval()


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


def prepare_base(base: SavedModel) -> PreparedBase:
    """Small networks lend their own first layers. Others are slower, and see less of a new cross."""
    method = base.method
    own = next((each for each in method.modules() if isinstance(each, PlateFeatures)), None)
    if own:  # It was adapted before.
        extractor = copy.deepcopy(own)
        extractor.settings = replace(own.settings, pigments=Pigments())
        return PreparedBase(base, extractor, False)
    if isinstance(method, Specimens) and method.settings.backbone.family == "plain":
        return PreparedBase(base, _extractor_of(method), False)
    lender = load_model(BUILT_IN["collections"], "hybrid")
    assert isinstance(lender.method, Specimens)
    if method.settings.view.sides == 1:
        method = _with_plates(method, lender.method)
    size, typical = method.settings.view.size, lender.atlas.typical
    lent = {
        key: _resized(plate, size) for key, plate in typical.items() if key[0] in method.classes
    }
    atlas = replace(base.atlas, typical=base.atlas.typical or lent)
    return PreparedBase(
        replace(base, method=method, atlas=atlas), _extractor_of(lender.method), True
    )


def base_scale(base: SavedModel) -> tuple[float, float]:
    """The base's threshold as evidence, and how far its pure photos range above their median."""
    scores = base.calibration["pure_scores"] or [0.5]
    highest_usual = min(conformal_threshold(scores, FALSE_ALARM_RATE), max(scores))
    flags_above = max(highest_usual, base.calibration.get("least_threshold", 0))
    levels = np.clip([flags_above, highest_usual, np.median(scores)], 1e-3, 1 - 1e-3).tolist()
    threshold, highest, median = map(base.method.settings.scale.evidence, levels)
    return threshold, max(highest - median, 1.0)
