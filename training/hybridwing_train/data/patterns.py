"""What the training plates show of each subspecies: its look-alikes, and its typical wings."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import ndimage

from hybridwing.photos.views import Batch
from hybridwing.runtime.parallel import batches
from hybridwing.saved.atlas import Atlas, Neighbours
from hybridwing.tensors import to_images
from hybridwing.wings.pigments import Pigments
from hybridwing_collection.labels import Label

Reader = Callable[[np.ndarray], Batch]  # The plates of some rows.
# Look-alikes' mean patterns lie this close, in units of the usual spread within a subspecies.
SAME_PATTERN = 1.5
SPREAD_PHOTOS = 5  # A smaller group says too little of the spread.
LEAST_SPREAD = 0.02  # Among near-identical specimens, any difference would otherwise count.
STAND_IN = 2  # As a mount, it keeps typical wings apart from real specimens.
TYPICAL_PHOTOS = 3, 200  # With fewer, the average is softened, so that it is no specimen's picture.


def read_patterns(read: Reader, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' patterns [N, (fore, hind), width], and which rows are pinned."""
    patterns, pinned = [], []
    for some in batches(rows, 128):
        batch = read(np.array(some))
        images = to_images(batch.pixels)
        patterns.append(Pigments().of_photos(images, torch.from_numpy(batch.quality)).numpy())
        pinned.append(batch.pinned)
    return np.concatenate(patterns), np.concatenate(pinned)


def pattern_gaps(
    labels: Sequence[Label], patterns: np.ndarray, pinned: np.ndarray, classes: Sequence[str]
) -> np.ndarray:
    """[(fore, hind), classes, classes]; NaN for a class with no pure specimen.

    A pinned hindwing's front edge is hidden, so each pair is compared in the mounts that bring it closest.
    Means can't tell whether a cross looks pure, since half of it may: that takes `Breeder.gaps`.
    """
    view = "dorsal" if any(label.view == "dorsal" for label in labels) else "ventral"
    groups = defaultdict(list)
    for row, label in enumerate(labels):
        if not label.hybrid and label.view == view:
            groups[classes.index(label.ancestry[0]), pinned[row]].append(row)
    gaps = np.full((2, len(classes), len(classes)), np.nan)
    if not groups:
        return gaps
    means = {key: patterns[rows].mean(axis=0) for key, rows in groups.items()}
    least = min(SPREAD_PHOTOS, max(map(len, groups.values())))
    spreads = [
        np.median(np.linalg.norm(patterns[rows] - means[key], axis=-1), axis=0)
        for key, rows in groups.items()
        if len(rows) >= least
    ]
    spread = np.maximum(np.median(spreads, axis=0), LEAST_SPREAD)
    for (one, _), first in means.items():
        for (other, _), second in means.items():
            gaps[:, one, other] = np.fmin(
                gaps[:, one, other], np.linalg.norm(first - second, axis=-1) / spread
            )
    return gaps


def _neighbours(gaps: np.ndarray, classes: Sequence[str], known: Neighbours) -> Neighbours:
    neighbours = {}
    for name, row in zip(classes, gaps, strict=True):
        close = {classes[other] for other in np.flatnonzero(row < SAME_PATTERN).tolist()} - {name}
        # Between two known subspecies, their own specimens have already decided.
        neighbours[name] = sorted(
            close - known.keys() | set(known[name]) if name in known else close
        )
    return neighbours


def typical_wings(
    read: Reader, labels: Sequence[Label], rows: np.ndarray
) -> dict[tuple[str, str], np.ndarray]:
    """The mean plate of each pure subspecies and view, from the collection that has most of it."""
    groups = defaultdict(list)
    for row, label in zip(rows, labels, strict=True):
        if not label.hybrid:
            groups[label.ancestry[0], label.view, label.collection].append(row)
    typical = {}
    for (name, view, _), members in sorted(groups.items(), key=lambda group: len(group[1])):
        batch = read(np.array(members[: TYPICAL_PHOTOS[1]]))
        plates, weights = np.concatenate(batch.pixels), batch.quality.prod(axis=2).ravel()
        mean = np.average(plates, axis=0, weights=weights)
        if len(members) < TYPICAL_PHOTOS[0]:
            mean = ndimage.gaussian_filter(mean, (len(mean) / 96, len(mean) / 96, 0))
        typical[name, view] = mean.round().astype(np.uint8)
    return dict(sorted(typical.items()))


def species_of(labels: Sequence[Label]) -> dict[str, str]:
    """Each pure subspecies' species, where the table gives it."""
    return dict(
        sorted(
            {
                label.name: label.species for label in labels if label.species and not label.hybrid
            }.items()
        )
    )


def make_atlas(
    read: Reader,
    labels: Sequence[Label],
    rows: np.ndarray,
    classes: Sequence[str],
    known: Atlas | None = None,
) -> Atlas:
    """The atlas of some rows, whose labels these are, added to what is `known` already."""
    known, (patterns, pinned) = known or Atlas(), read_patterns(read, rows)
    # A known subspecies' typical wings stand in for its specimens, to find the new ones' look-alikes.
    for (name, view), plate in known.typical.items():
        pattern = Pigments().of_plates(to_images(plate[None])).numpy()
        labels = [*labels, Label("", False, (name,), view=view)]
        patterns, pinned = np.r_[patterns, pattern], np.r_[pinned, STAND_IN]
    fore, hind = pattern_gaps(labels, patterns, pinned, classes)
    return Atlas(
        known.species | species_of(labels),
        _neighbours(fore, classes, known.same_forewing),
        _neighbours(hind, classes, known.same_hindwing),
        known.typical | typical_wings(read, labels[: len(rows)], rows),
    )
