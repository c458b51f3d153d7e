"""The photos as entrants' code meets them: under random names, in one format, with no metadata."""

import functools
import logging
import secrets
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing_api.hosting.bare_photos import JPEG_FORMATS, bare_exif, bare_jpeg, bare_png, opened
from hybridwing_api.hosting.profiles import bare_profile
from hybridwing_io.pages import figure
from hybridwing_score import metrics

TELLING = 0.8  # The ROC AUC from which the host is warned.
log = logging.getLogger("hybridwing")


def _make_up(image: Image.Image) -> int:
    """One number for all that can't be taken from a photo without changing its pixels."""
    coding = [getattr(image, name, None) for name in ("quantization", "layer")]
    colour = bare_profile(image.info.get("icc_profile"))
    return hash(
        (
            image.size,
            image.mode,
            bare_exif(image),
            colour,
            repr(coding),
            "progressive" in image.info,
        )
    )


def _warn_if_telling(make_ups: list[int], hybrid: np.ndarray) -> None:
    """Score each photo by the share of hybrids among the others that are made up like it."""
    photos = Counter(make_ups)
    hybrids = Counter(key for key, is_hybrid in zip(make_ups, hybrid, strict=True) if is_hybrid)
    shares = [
        (hybrids[key] - is_hybrid + hybrid.mean()) / photos[key]
        for key, is_hybrid in zip(make_ups, hybrid, strict=True)
    ]
    if metrics.has_both(hybrid) and (area := metrics.roc_auc(hybrid, np.array(shares))) >= TELLING:
        log.warning(
            "Warning: the photos' size, orientation, colour space or JPEG settings tell the hybrids from "
            "the rest (ROC AUC %s), and a bundle keeps those. Export all the photos alike.",
            figure(area, 2),
        )


def disguise(paths: list[Path], hybrid: np.ndarray) -> dict[str, Callable[[], bytes]]:
    """Each photo's new name, and what makes its content when the zip wants it, in the given order."""
    make_ups, others = [], []
    for path in paths:
        with opened(path) as image:
            make_ups.append(_make_up(image))
            if image.format not in JPEG_FORMATS:
                others.append(path)
    _warn_if_telling(make_ups, hybrid)
    if 0 < len(others) < len(paths):
        log.warning(
            "%s is no JPEG. A photo's format could give its label away, so all go in as PNG, which is larger.",
            others[0],
        )
    suffix, strip = (".png", bare_png) if others else (".jpg", bare_jpeg)
    # Ingestion goes by name, so random names shuffle the photos too.
    return {secrets.token_hex(12) + suffix: functools.partial(strip, path) for path in paths}
