"""Making one threshold hold for every mount, view and subspecies, and setting what is unfamiliar."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hybridwing.scores.thresholds import FALSE_ALARM_RATE, conformal_threshold
from hybridwing_collection.labels import Label
from hybridwing_train.data.sampling import number_strata

FAMILIAR_WITHIN = 0.991  # The share of a model's own specimens that must count as familiar.
FAMILIAR_ACROSS = 0.9  # And of one collection's, when only the other collections are known.
FAMILIAR_ALONE = 0.999  # In place of the first, where all have one mount, and so vary too little.
# Held-out evidence is close to the true log-odds of a hybrid, so a photo below this looks pure. Out of
# fold, a lower threshold found hardly any more detached hybrids; pinned specimens' lies above it.
LEAST_EVIDENCE = -0.5
# Hybrids in a mount that training lacked stand out less. At this, 5% of the museum's pure upper sides are flagged.
LEAST_UNSEEN_EVIDENCE = -1.0
UNSEEN_MARGIN = 0.8  # Pure specimens of a mount or view that training lacked look this much odder.
UNSEEN_MOUNT_ALLOWANCE = 0.45  # And the log of their novelty is higher by about this.
MISREAD_MOUNTS = 0.02  # The finder gives fewer than this share of photos the wrong mount.
# A subspecies' own false alarms count as much as the common rate once it has this many photos.
OFFSET_PRIOR_PHOTOS = 40
TOLERATED_RATE = 2 * FALSE_ALARM_RATE


def mounts_held(pinned: np.ndarray) -> np.ndarray:
    """Whether the photos hold detached specimens, and pinned ones, past a few that were misread."""
    return np.bincount(pinned, minlength=2) > MISREAD_MOUNTS * len(pinned)


def mount_allowances(pinned: np.ndarray) -> tuple[float, float]:
    """For detached and for pinned specimens, given which of the training photos are pinned."""
    return tuple((UNSEEN_MOUNT_ALLOWANCE * ~mounts_held(pinned)).tolist())


def setting_offsets(evidence: np.ndarray, pinned: np.ndarray, ventral: np.ndarray) -> np.ndarray:
    """[pinned, ventral]: the threshold of each kind of photo, from its non-hybrids' evidence.

    A kind with too few photos gets the strictest of the others, and a margin.
    """
    offsets = np.full((2, 2), np.inf)
    for mount, view in np.ndindex(2, 2):
        own = evidence[(pinned == mount) & (ventral == view)]
        offsets[mount, view] = conformal_threshold(own.tolist(), FALSE_ALARM_RATE)
    known = np.isfinite(offsets)
    return np.where(known, offsets, offsets[known].max() + UNSEEN_MARGIN if known.any() else 0)


def least_offsets(pinned: np.ndarray) -> np.ndarray:
    """[pinned, ventral]: the rate is a ceiling, so no photo that looks pure is flagged just to use it up."""
    least = np.full((2, 2), LEAST_EVIDENCE)
    least[~mounts_held(pinned), 0] = LEAST_UNSEEN_EVIDENCE
    return least


def subspecies_offsets(evidence: np.ndarray, named: np.ndarray, classes: int) -> np.ndarray:
    """Extra evidence asked of subspecies whose pure specimens pass the threshold of 0 too often."""
    offsets = np.zeros(classes)
    for name in np.unique(named):
        own = evidence[named == name]
        # Squared, since the tail of a few photos is mostly a mislabelled hybrid or two.
        trust = len(own) ** 2 / (len(own) ** 2 + OFFSET_PRIOR_PHOTOS**2)
        offsets[name] = trust * max(np.quantile(own, 1 - TOLERATED_RATE), 0)
    return offsets


class Offsets(NamedTuple):
    """What is taken off a photo's evidence, so that the threshold is 0 for all."""

    by_setting: np.ndarray  # [pinned, ventral]
    by_name: np.ndarray  # [pinned, class]

    def of(self, pinned: np.ndarray, ventral: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Each photo's offset."""
        mount, view = pinned.astype(int), ventral.astype(int)
        return self.by_setting[mount, view] + (probabilities * self.by_name[mount]).sum(axis=1)


def fit_offsets(
    evidence: np.ndarray,
    pure: np.ndarray,
    pinned: np.ndarray,
    ventral: np.ndarray,
    probabilities: np.ndarray,
    least: np.ndarray | float,
) -> Offsets:
    """From out-of-fold photos. No mount and view gets an offset below `least`."""

    def by_setting(left: np.ndarray) -> np.ndarray:
        return setting_offsets(left[pure], pinned[pure], ventral[pure]).clip(min=least)

    mount, named, classes = pinned.astype(int), probabilities.argmax(axis=1), probabilities.shape[1]
    excess = evidence - by_setting(evidence)[mount, ventral.astype(int)]
    mounts = pure & ~pinned, pure & pinned
    by_name = np.stack([subspecies_offsets(excess[own], named[own], classes) for own in mounts])
    for unseen in np.flatnonzero(~mounts_held(pinned)):
        by_name[unseen] = by_name[1 - unseen]
    # Those offsets have spent fewer false alarms than each kind of photo may, so set these again.
    return Offsets(by_setting(evidence - (probabilities * by_name[mount]).sum(axis=1)), by_name)


def from_distances(
    measure: Callable[[Tensor], Tensor],
    patterns: np.ndarray,
    groups: np.ndarray,
    kept: np.ndarray,
) -> np.ndarray:
    """`measure` of each pattern's distances to the rows `kept`; infinite in its own group."""
    points, owners = torch.from_numpy(patterns), torch.from_numpy(groups)
    measured = []
    for some, their_owners in zip(points.split(512), owners.split(512), strict=True):
        is_own = their_owners[:, None] == owners[kept]
        measured.append(measure(torch.cdist(some, points[kept]).masked_fill(is_own, math.inf)))
    return torch.cat(measured).numpy()


def novelty_limit(
    patterns: np.ndarray,
    strangeness: np.ndarray,
    labels: Sequence[Label],
    pinned: np.ndarray,
    specimens: np.ndarray,
    kept: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The distance times strangeness past which a photo is unfamiliar, and which of these would be so if new.

    A limit from within collections alone would turn away other cameras, so the subspecies that
    several collections hold are also measured across them.
    """

    def novelty(groups: np.ndarray) -> np.ndarray:
        return strangeness * from_distances(lambda each: each.amin(dim=1), patterns, groups, kept)

    within = novelty(specimens)
    limit = np.quantile(within, FAMILIAR_WITHIN if mounts_held(pinned).all() else FAMILIAR_ALONE)
    collections = number_strata([label.collection for label in labels])
    kinds = number_strata([(label.name, label.view) for label in labels])
    holders = np.bincount(np.unique(np.c_[kinds, collections], axis=0)[:, 0])
    if (shared := holders[kinds] > 1).any():
        limit = max(limit, np.quantile(novelty(collections)[shared], FAMILIAR_ACROSS))
    return float(limit), within > limit
