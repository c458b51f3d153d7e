"""Whether a photo is more like a known cross than like its parents, by their mean embeddings."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.heads import Standardise

LEAST_SPREAD = 0.01  # So that a feature which never varied in training can't decide.


class CrossLikeness(nn.Module):
    """Embeddings [N, D] -> evidence [N]. It gives none until it is fitted."""

    means: Tensor
    scale: Tensor

    def __init__(self, width: int, parents: int, crosses: int) -> None:
        super().__init__()
        self.parents = parents
        self.standardise = Standardise(width)
        self.register_buffer("means", torch.zeros(parents + crosses, width))
        self.register_buffer("scale", torch.zeros(()))

    def _directions(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(self.standardise(embeddings.to(self.means)), dim=1)

    def _lead(self, embeddings: Tensor) -> Tensor:
        cosines = self._directions(embeddings) @ self.means.T
        return cosines[:, self.parents :].amax(dim=1) - cosines[:, : self.parents].amax(dim=1)

    def forward(self, embeddings: Tensor) -> Tensor:
        return (self.scale * self._lead(embeddings)).cpu()

    def fit(self, embeddings: Tensor, evidence: Tensor, groups: Tensor, weight: float) -> None:
        """`groups` [parents + crosses, N] marks the photos of each.

        At a `weight` of 1, its evidence varies as much among those photos as the network's does.
        """
        self.standardise.mean.copy_(embeddings.mean(dim=0))
        self.standardise.scale.copy_(embeddings.std(dim=0) + LEAST_SPREAD)
        sums = groups.to(self.means) @ self._directions(embeddings)
        self.means.copy_(functional.normalize(sums, dim=1))
        rows = groups.any(dim=0)
        spread = self._lead(embeddings[rows]).std().clamp(min=LEAST_SPREAD)
        self.scale.fill_(weight * float(evidence[rows].std()) / float(spread))
