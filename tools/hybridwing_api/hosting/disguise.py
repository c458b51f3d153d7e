"""The photos as entrants' code meets them: under random names, in one format, with no metadata."""

import functools
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing_api.hosting.bare_photos import (
    JPEG_FORMATS,
    bare_exif,
    bare_jpeg,
    bare_png,
    jpeg_coding,
    opened,
)
from hybridwing_api.hosting.profiles import bare_profile
from hybridwing_io.pages import figure
from hybridwing_score import metrics

TELLING = 0.7  # The ROC AUC from which something is taken to give the labels away.
log = logging.getLogger("hybridwing")


def _make_up(image: Image.Image) -> int:
    """One number for all that can't be taken from a photo without changing its pixels."""
    colour = bare_profile(image.info.get("icc_profile"))
    curve = tuple(
        None if "srgb" in image.info else image.info.get(key) for key in ("gamma", "chromaticity")
    )
    return hash((image.size, image.mode, bare_exif(image), colour, curve))


def _how_telling(kinds: Sequence[Hashable], hybrid: np.ndarray) -> float:
    """The ROC AUC of scoring each photo by the share of hybrids among the others of its kind."""
    photos = Counter(kinds)
    # To have tables of one's own, as an optimised JPEG does, is a kind too.
    kinds = [kind if photos[kind] > 1 else None for kind in kinds]
    photos = Counter(kinds)
    hybrids = Counter(kind for kind, is_hybrid in zip(kinds, hybrid, strict=True) if is_hybrid)
    shares = [
        (hybrids[kind] - is_hybrid + hybrid.mean()) / photos[kind]
        for kind, is_hybrid in zip(kinds, hybrid, strict=True)
    ]
    return metrics.roc_auc(hybrid, np.array(shares)) if metrics.has_both(hybrid) else 0.5


def _why_png(paths: list[Path], others: list[Path], hybrid: np.ndarray) -> str:
    if others:
        return f"{others[0]} is no JPEG, and a photo's format could give its label away"
    aspects = zip(*map(jpeg_coding, paths), strict=True)
    is_telling = any(_how_telling(kinds, hybrid) >= TELLING for kinds in aspects)
    return "The way in which the JPEGs were saved gives their labels away" * is_telling


def disguise(paths: list[Path], hybrid: np.ndarray) -> dict[str, Callable[[], bytes]]:
    """Each photo's new name, and what makes its content when the zip wants it, in the given order."""
    make_ups, others = [], []
    for path in paths:
        with opened(path) as image:
            make_ups.append(_make_up(image))
            if image.format not in JPEG_FORMATS:
                others.append(path)
    if (area := _how_telling(make_ups, hybrid)) >= TELLING:
        log.warning(
            "Warning: the photos' size, orientation or colour space tell the hybrids from the rest "
            "(ROC AUC %s), and a bundle keeps those. Export all the photos alike.",
            figure(area, 2),
        )
    cause = _why_png(paths, others, hybrid)
    if cause and len(others) < len(paths):
        log.warning("%s, so all go in as PNG, with the same pixels. That is larger.", cause)
    suffix, strip = (".png", bare_png) if cause else (".jpg", bare_jpeg)
    # Ingestion goes by name, so random names shuffle the photos too.
    return {secrets.token_hex(12) + suffix: functools.partial(strip, path) for path in paths}
