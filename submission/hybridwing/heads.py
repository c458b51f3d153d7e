"""Heads that turn embeddings [N, D] into class logits [N, C]. All of them are plain arrays."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class HeadSpec:
    kind: str  # "wings", "mlp", "linear", "svm" or "knn"
    inputs: int
    classes: int
    hidden: list[int] = field(default_factory=list)
    dropout: float = 0.0
    stored: int = 0  # How many training embeddings an "svm" or "knn" head keeps.
    neighbours: int = 0
    members: int = 1  # How many networks a "wings" head averages.


class _UnitLength(nn.Module):
    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(embeddings, dim=1)


class Standardise(nn.Module):
    """Centres and scales embeddings. It changes nothing until it is fitted."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def forward(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.mean) / self.scale


class _Stored(nn.Module):
    """Compares an embedding with stored ones. The logits are 0 and the evidence for class 1."""

    points: Tensor
    weights: Tensor
    bias: Tensor
    gamma: Tensor

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("points", torch.zeros(spec.stored, spec.inputs))
        self.register_buffer("weights", torch.zeros(spec.stored))
        self.register_buffer("bias", torch.zeros(()))
        self.register_buffer("gamma", torch.zeros(()))

    def forward(self, embeddings: Tensor) -> Tensor:
        distances = torch.cdist(embeddings, self.points)
        if self.spec.kind == "svm":
            evidence = torch.exp(-self.gamma * distances**2) @ self.weights + self.bias
        else:
            nearest = distances.topk(self.spec.neighbours, largest=False).indices
            evidence = self.weights[nearest].mean(dim=1).logit(eps=1e-3)
        return torch.stack([torch.zeros_like(evidence), evidence], dim=1)


def build_head(spec: HeadSpec) -> nn.Sequential:
    if spec.kind in ("svm", "knn"):
        return nn.Sequential(Standardise(spec.inputs), _Stored(spec))
    if spec.kind == "wings":
        return nn.Sequential(
            nn.BatchNorm1d(spec.inputs),
            nn.Dropout(spec.dropout),
            nn.Linear(spec.inputs, spec.classes),
        )
    if spec.kind == "linear":
        linear = nn.Linear(spec.inputs, spec.classes)
        return nn.Sequential(Standardise(spec.inputs), nn.Dropout(spec.dropout), linear)
    layers: list[nn.Module] = [_UnitLength()]
    widths = [spec.inputs, *spec.hidden]
    for inputs, outputs in zip(widths, spec.hidden, strict=False):
        layers += [
            nn.Linear(inputs, outputs),
            nn.BatchNorm1d(outputs),
            nn.ReLU(),
            nn.Dropout(spec.dropout),
        ]
    return nn.Sequential(*layers, nn.Linear(widths[-1], spec.classes))
