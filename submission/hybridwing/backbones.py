"""The families of image backbone, rebuilt from a description with no download."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from hybridwing.errors import HybridwingError
from hybridwing.plugins.registry import Registry
from hybridwing.wings.networks import convolution

BACKBONES: Registry["Tower"] = Registry("backbone", base="Tower")  # Those of plug-ins.
PLUGIN_FAMILY = "plugin"
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@dataclass(frozen=True)
class BackboneSpec:
    """Enough to rebuild a backbone, and to normalise its input."""

    family: str  # "plain", "open_clip", "timm", "dinov2" or "plugin"
    name: str
    mean: list[float]
    std: list[float]
    config: dict[str, Any] = field(default_factory=dict)


class Tower(nn.Module):
    """A plug-in's backbone: normalised images [N, 3, H, W] -> [N, D], or maps [N, D, h, w].

    It is built with no arguments, also in a zip, so `__init__` must download nothing.
    """

    name: ClassVar[str]
    mean: ClassVar[list[float]] = IMAGENET[0]
    std: ClassVar[list[float]] = IMAGENET[1]

    def load_pretrained(self) -> None:
        """Fetch published weights, if there are any. Only training calls it."""

    @classmethod
    def has_weights(cls) -> bool:
        """Whether it has published weights to fetch."""
        return cls.load_pretrained is not Tower.load_pretrained


class _PlainTower(nn.Sequential):
    """3 x 3 convolutions, each of a width and a stride."""

    def __init__(self, widths: list[int], strides: list[int]) -> None:
        super().__init__()
        for inputs, outputs, stride in zip([3, *widths], widths, strides, strict=False):
            self.append(convolution(inputs, outputs, stride))


def build_tower(spec: BackboneSpec) -> nn.Module:
    """The family's own module, without trained weights. Each library is imported only if needed."""
    if spec.family == "plain":
        return _PlainTower(**spec.config)
    if spec.family == PLUGIN_FAMILY:
        return BACKBONES[spec.name]()
    if spec.family == "timm":
        import timm

        return timm.create_model(**spec.config, pretrained=False, num_classes=0)
    if spec.family == "open_clip":
        import open_clip

        # CLIP insists on a text tower, which is never used, so it gets the least there can be.
        text = {"context_length": 1, "vocab_size": 1, "width": 1, "heads": 1, "layers": 1}
        return open_clip.CLIP(**spec.config, text_cfg=text).visual
    if spec.family == "dinov2":
        # timm's, because transformers names these weights differently from release to release.
        from timm.models.vision_transformer import VisionTransformer

        return VisionTransformer(**spec.config, init_values=1.0, num_classes=0)
    raise HybridwingError(f"unknown backbone family {spec.family!r}")


class Backbone(nn.Module):
    """Images [N, 3, H, W] in 0..1 -> embeddings [N, D]."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: BackboneSpec, tower: nn.Module | None = None) -> None:
        super().__init__()
        self.spec = spec
        self.tower = build_tower(spec) if tower is None else tower
        self.register_buffer("mean", torch.tensor(spec.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(spec.std).view(3, 1, 1), persistent=False)

    @torch.no_grad()
    def width(self, size: tuple[int, int]) -> int:
        """The length of an embedding."""
        return self.eval()(torch.zeros(1, 3, *size)).shape[1]

    def normalise(self, images: Tensor) -> Tensor:
        """Images as the published weights expect them."""
        return ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)

    def feature_map(self, images: Tensor) -> Tensor:
        """[N, D, h, w], from a backbone that gives maps. timm's do if built with `features_only`."""
        maps = self.tower(self.normalise(images))
        return maps if isinstance(maps, Tensor) else maps[-1]

    def forward(self, images: Tensor) -> Tensor:
        if self.spec.family == "dinov2":
            tokens = self.tower.forward_features(self.normalise(images))  # type: ignore[operator]
            return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
        features = self.feature_map(images)  # Or embeddings, from a tower that pools for itself.
        return features.mean(dim=(2, 3)) if features.ndim == 4 else features
