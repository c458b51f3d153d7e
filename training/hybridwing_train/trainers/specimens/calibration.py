"""Making one threshold hold for every mount and view, and setting what is unfamiliar."""

import math
from collections.abc import Callable, Sequence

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
