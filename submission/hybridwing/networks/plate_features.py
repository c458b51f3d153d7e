"""The frozen feature extractor that `adapt` trains its heads on."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.backbones import Backbone, BackboneSpec
from hybridwing.runtime.speedups import fold_batch_norm
from hybridwing.saved.settings import added_later
from hybridwing.wings.pigments import Pigments
from hybridwing.wings.plates import Exposure


@dataclass(frozen=True)
class FeatureSettings:
    """Frozen backbones that were trained on plates, and how they were shown them."""

    backbone: BackboneSpec
    count: int
    size: int
    exposure: Exposure
    cells: int = 4  # Their maps are pooled to this many a side.
    pigments: Pigments | None = added_later(Pigments(), released=None)


class PlateFeatures(nn.Module):
    """Plates [N, sides, RGBA, H, W] -> [N, sides, D]: the networks' features, and then the pattern."""

    def __init__(self, settings: FeatureSettings) -> None:
        super().__init__()
        self.settings = settings
        self.backbones: Any = nn.ModuleList(
            Backbone(settings.backbone) for _ in range(settings.count)
        )

    def make_fast(self) -> "PlateFeatures":
        """They can't be saved afterwards."""
        fold_batch_norm(self.eval())
        return self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, plates: Tensor) -> Tensor:
        even, size = self.settings.exposure.even_out(plates[:, :, :3]), self.settings.size
        even = even.flatten(0, 1)
        if even.shape[-1] != size:
            even = functional.interpolate(even, size, mode="bilinear", antialias=True)
        maps = torch.cat([backbone.feature_map(even) for backbone in self.backbones], dim=1)
        features = functional.adaptive_avg_pool2d(maps, self.settings.cells).flatten(1)
        if pigments := self.settings.pigments:
            patterns = pigments.of_plates(plates.detach().flatten(0, 1))
            features = torch.cat([features, patterns.flatten(1)], dim=1)
        return features.unflatten(0, plates.shape[:2])
