"""How like each species' training photos a photo is."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Likeness(nn.Module):
    """Embeddings [N, D] -> [N, species] cosines to the species' means.

    They are taken after a projection that plays down whatever varies within a species, such as the
    pose and the backdrop.
    """

    centre: Tensor
    projection: Tensor
    means: Tensor

    def __init__(self, width: int, species: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("projection", torch.zeros(width, width))
        self.register_buffer("means", torch.zeros(species, width))

    def directions(self, embeddings: Tensor) -> Tensor:
        """Projected, and of unit length."""
        return functional.normalize((embeddings - self.centre) @ self.projection, dim=1)

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.directions(embeddings) @ self.means.T
