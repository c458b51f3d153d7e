"""The networks that `adapt` adds to a base: frozen eyes, and small heads on what they see."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.backbones import Backbone, BackboneSpec
from hybridwing.runtime.speedups import fold_batch_norm
from hybridwing.wings.plates import Exposure


@dataclass(frozen=True)
class EyeSettings:
    """Frozen backbones that were trained on plates, and how they were shown them."""

    backbone: BackboneSpec
    count: int
    size: int
    exposure: Exposure
    cells: int = 4  # Their maps are pooled to this many a side.


class Eyes(nn.Module):
    """Plates [N, sides, RGBA, H, W] -> features [N, sides, D]."""

    def __init__(self, settings: EyeSettings) -> None:
        super().__init__()
        self.settings = settings
        self.backbones: Any = nn.ModuleList(
            Backbone(settings.backbone) for _ in range(settings.count)
        )

    def make_fast(self) -> "Eyes":
        """They can't be saved afterwards."""
        fold_batch_norm(self.eval())
        return self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, plates: Tensor) -> Tensor:
        even, size = self.settings.exposure.even_out(plates[:, :, :3]), self.settings.size
        even = even.flatten(0, 1)
        if even.shape[-1] != size:
            even = functional.interpolate(even, size, mode="bilinear", antialias=True)
        maps = torch.cat([backbone.feature_map(even) for backbone in self.backbones], dim=1)
        pooled = functional.adaptive_avg_pool2d(maps, self.settings.cells)
        return pooled.flatten(1).unflatten(0, plates.shape[:2])


class Heads(nn.Module):
    """Two-layer heads side by side, on the features' main components. Each left out one fold."""

    centre: Tensor
    axes: Tensor

    def __init__(
        self, count: int, features: int, components: int, hidden: int, outputs: int
    ) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(features, components))
        self.first = nn.Parameter(torch.zeros(count, components, hidden))
        self.first_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.second = nn.Parameter(torch.zeros(count, hidden, outputs))
        self.second_bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def project(self, features: Tensor) -> Tensor:
        """[..., features] -> [..., components]"""
        return (features - self.centre) @ self.axes

    def forward(self, components: Tensor) -> Tensor:
        """[N, components], or some for each head -> logits [heads, N, outputs]."""
        return (components @ self.first + self.first_bias).relu() @ self.second + self.second_bias


def split_names(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The namers' output -> that for an Opinion's `chances`, and its `ours`."""
    return logits[..., 1:].unflatten(-1, (3, -1)), logits[..., 0]
