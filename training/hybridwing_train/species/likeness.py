"""Learning what each species' photos are like, and how unlike them a photo may be."""

from typing import NamedTuple

import numpy as np
import torch

from hybridwing.networks.species_likeness import Likeness

MOST_PHOTOS = 200  # Of one species. More would cost memory, and hardly move its mean.
SHRINKAGE = 0.4  # Towards uncorrelated features, since there may be fewer photos than features.
LEAST_SPREAD = 1e-3
# The weight of the directions in which no species differ. With few species, only those show a new one.
OTHER_DIRECTIONS = 0.1
TURNS = 5
LEAST_UNFAMILIAR = 0.05  # Of the known species' photos.


class Embedded(NamedTuple):
    """Photos' embeddings [N, D], and their species' numbers."""

    embeddings: np.ndarray
    labels: np.ndarray


def sample_rows(rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Up to MOST_PHOTOS of each species' rows."""
    rows = np.random.default_rng(seed).permutation(rows)
    kept = [rows[labels[rows] == label][:MOST_PHOTOS] for label in np.unique(labels[rows])]
    return np.sort(np.concatenate(kept))


def _whitening(departures: torch.Tensor) -> torch.Tensor:
    """The matrix that makes departures from a species' mean about equal in every direction."""
    spread = departures.square().mean(dim=0).sqrt() + LEAST_SPREAD
    scaled = departures / spread
    correlations = (scaled.T @ scaled / len(scaled)).lerp(torch.eye(len(spread)), SHRINKAGE)
    root = torch.linalg.cholesky(correlations, upper=True)
    return torch.linalg.solve_triangular(root, torch.diag(1 / spread), upper=True, left=False)


def fit_likeness(training: Embedded, species: int) -> Likeness:
    """Shrinkage linear discriminant analysis. A species with no photo has a likeness of 0."""
    embeddings, labels = map(torch.from_numpy, training)
    present, places = labels.unique(return_inverse=True)
    means = torch.stack([embeddings[labels == label].mean(dim=0) for label in present])
    whitening = _whitening(embeddings - means[places])
    discriminants = torch.linalg.qr(((means[1:] - means[0]) @ whitening).T).Q

    likeness = Likeness(len(whitening), species)
    likeness.centre = means.mean(dim=0)
    likeness.projection = (whitening @ discriminants @ discriminants.T).lerp(
        whitening, OTHER_DIRECTIONS
    )
    likeness.means[present] = likeness.directions(means)
    return likeness


def likeness_as_unknown(training: Embedded, photos: Embedded, species: int) -> np.ndarray | None:
    """Each photo's greatest likeness when its species is left out, a share of the species a turn.

    None for two species, since a likeness needs two to tell apart.
    """
    present = np.unique(training.labels)
    if len(present) < 3:
        return None
    greatest = np.zeros(len(photos.labels))
    # Neighbours in the alphabet go to different turns, so that a species' genus stays in.
    for turn in range(min(TURNS, len(present))):
        left_out = present[turn::TURNS]
        kept, asked = ~np.isin(training.labels, left_out), np.isin(photos.labels, left_out)
        likeness = fit_likeness(Embedded(training.embeddings[kept], training.labels[kept]), species)
        greatest[asked] = likeness(torch.from_numpy(photos.embeddings[asked])).amax(dim=1).numpy()
    return greatest


def least_likeness(as_known: np.ndarray, as_unknown: np.ndarray | None, target: float) -> float:
    """The likeness that only the share `target` of photos reach when their species is unknown.

    A few species that are all unlike each other would let nearly anything pass, so the limit is
    never below what nearly all photos reach when their species is known.
    """
    floor = np.quantile(as_known, LEAST_UNFAMILIAR, method="lower")
    return float(floor if as_unknown is None else max(floor, np.quantile(as_unknown, 1 - target)))
