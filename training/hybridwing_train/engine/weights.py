"""Freezing and rounding a network's weights."""

from torch import nn

from hybridwing.backbones import Backbone
from hybridwing.saved.models import matrices


def freeze_first(backbone: Backbone, share: float, as_listed: bool = False) -> None:
    """Leave this share of the weight tensors, counted from the input, as they are.

    `as_listed` counts them in torch's order instead.
    """
    weights = list(backbone.named_parameters())
    if not as_listed:  # torch lists open_clip's output projection before the layers that feed it.
        weights.sort(key=lambda named: named[0] == "tower.proj")
    for _, tensor in weights[: round(share * len(weights))]:
        tensor.requires_grad_(False)


def round_to_half(network: nn.Module) -> None:
    """Round as saving at half precision will, so that calibration sees the saved weights."""
    for weights in matrices(network).values():
        weights.data.copy_(weights.half())
