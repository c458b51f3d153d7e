"""Heads that turn embeddings [N, D] into class logits [N, C]. All of them are plain arrays."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.plugins.registry import Registry
from hybridwing.saved.settings import Named, added_later

HEADS: Registry["Head"] = Registry("head")


@dataclass(frozen=True)
class Head(Named):
    """A head's shape."""

    registry = HEADS
    inputs: int

    def build(self, classes: int) -> nn.Sequential:
        """The head, untrained."""
        raise NotImplementedError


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


@HEADS.register("linear")
@dataclass(frozen=True)
class LinearHead(Head):
    """One layer, on embeddings that may be standardised."""

    dropout: float = 0.0

    def build(self, classes: int) -> nn.Sequential:
        linear = nn.Linear(self.inputs, classes)
        return nn.Sequential(Standardise(self.inputs), nn.Dropout(self.dropout), linear)


@HEADS.register("batch_norm_linear")
@dataclass(frozen=True)
class BatchNormLinearHead(Head):
    """One layer, on the embeddings of a backbone that is still learning."""

    dropout: float

    def build(self, classes: int) -> nn.Sequential:
        return nn.Sequential(
            nn.BatchNorm1d(self.inputs), nn.Dropout(self.dropout), nn.Linear(self.inputs, classes)
        )


@HEADS.register("mlp")
@dataclass(frozen=True)
class MlpHead(Head):
    """Hidden layers, on embeddings of unit length."""

    hidden: list[int]
    dropout: float
    # The first so many; None for all.
    dropout_layers: int | None = added_later(None, released=None)
    input_dropout: float = added_later(0.0, released=0.0)

    def build(self, classes: int) -> nn.Sequential:
        layers: list[nn.Module] = [_UnitLength()]
        if self.input_dropout:  # A further layer renumbers the weights of a saved model.
            layers.append(nn.Dropout(self.input_dropout))
        widths = [self.inputs, *self.hidden]
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            drops = self.dropout_layers is None or number < self.dropout_layers
            layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs)]
            layers += [nn.ReLU(), nn.Dropout(self.dropout if drops else 0.0)]
        return nn.Sequential(*layers, nn.Linear(widths[-1], classes))


class _StoredPoints(nn.Module):
    """Compares an embedding with stored ones. The logits are 0 and the log-odds of class 1."""

    points: Tensor
    weights: Tensor

    def __init__(self, stored: int, width: int) -> None:
        super().__init__()
        self.register_buffer("points", torch.zeros(stored, width))
        self.register_buffer("weights", torch.zeros(stored))

    def log_odds(self, distances: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, embeddings: Tensor) -> Tensor:
        odds = self.log_odds(torch.cdist(embeddings, self.points))
        return torch.stack([torch.zeros_like(odds), odds], dim=1)


class _SupportVectors(_StoredPoints):
    bias: Tensor
    gamma: Tensor

    def __init__(self, head: "SvmHead") -> None:
        super().__init__(head.stored, head.inputs)
        self.register_buffer("bias", torch.zeros(()))
        self.register_buffer("gamma", torch.zeros(()))

    def log_odds(self, distances: Tensor) -> Tensor:
        return torch.exp(-self.gamma * distances**2) @ self.weights + self.bias


@HEADS.register("svm")
@dataclass(frozen=True)
class SvmHead(Head):
    """A support vector machine with a Gaussian kernel, for two classes."""

    stored: int

    def build(self, classes: int) -> nn.Sequential:
        return nn.Sequential(Standardise(self.inputs), _SupportVectors(self))


class _Neighbours(_StoredPoints):
    def __init__(self, head: "NeighboursHead") -> None:
        super().__init__(head.stored, head.inputs)
        self.head = head

    def log_odds(self, distances: Tensor) -> Tensor:
        nearest = distances.topk(self.head.neighbours, largest=False).indices
        return self.weights[nearest].mean(dim=1).logit(eps=self.head.least_share)


@HEADS.register("knn")
@dataclass(frozen=True)
class NeighboursHead(Head):
    """The share of class 1 among the nearest training embeddings."""

    stored: int
    neighbours: int
    least_share: float = 1e-3  # Keeps a unanimous vote finite.

    def build(self, classes: int) -> nn.Sequential:
        return nn.Sequential(Standardise(self.inputs), _Neighbours(self))
