"""Rewrites that make a trained network faster and leave its outputs as they are."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)
# Blocks in which a batch norm listed right after a convolution takes that output and nothing else.
_FOLDABLE = {
    "Sequential",
    "ConvBnAct",
    "DepthwiseSeparableConv",
    "InvertedResidual",
    "MobileNetV3",
    "MobileNetV3Features",
}


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch norm into the convolution before it. The network must be in eval mode."""
    for block in [module for module in network.modules() if type(module).__name__ in _FOLDABLE]:
        for (first, convolution), (second, norm) in itertools.pairwise(
            list(block.named_children())
        ):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(block, first, fuse_conv_bn_eval(convolution, norm))
                # timm's batch norm carries the activation that follows it.
                setattr(block, second, getattr(norm, "act", nn.Identity()))


class _OneKernel(nn.Module):
    """A convolution that always runs on oneDNN."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.steps: Any = layer.padding, layer.stride, layer.dilation, layer.groups

    def forward(self, maps: Tensor) -> Tensor:
        return torch.mkldnn_convolution(maps, self.weight, self.bias, *self.steps)


def round_alike_in_any_batch(network: nn.Module) -> None:
    """For a network on the CPU, where torch would choose each kernel by the size of the batch."""
    for name, layer in list(network.named_modules()):
        if type(layer) is nn.Conv2d and torch.backends.mkldnn.is_available():
            network.set_submodule(name, _OneKernel(layer))


class _Pointwise(nn.Module):
    """Several networks' 1 x 1 convolutions. On one photo's tiny maps, a plain product is quicker."""

    weight: Tensor
    bias: Tensor

    def __init__(self, layers: Sequence[nn.Conv2d]) -> None:
        super().__init__()
        self.register_buffer("weight", torch.stack([layer.weight.flatten(1).T for layer in layers]))
        self.register_buffer("bias", torch.stack([_bias(layer) for layer in layers])[:, None])

    def forward(self, maps: Tensor) -> Tensor:
        count, _, height, width = maps.shape
        pixels = maps.permute(0, 2, 3, 1).reshape(count * height * width, len(self.weight), -1)
        products = torch.baddbmm(self.bias, pixels.transpose(0, 1), self.weight)
        return products.transpose(0, 1).reshape(count, height, width, -1).permute(0, 3, 1, 2)


def _bias(layer: nn.Conv2d) -> Tensor:
    return layer.weight.new_zeros(layer.out_channels) if layer.bias is None else layer.bias


def _join(layers: Sequence[nn.Conv2d], shared_input: bool) -> nn.Module:
    first = layers[0]
    if (
        first.kernel_size == first.stride == (1, 1)
        and first.padding == (0, 0)
        and first.groups == 1
    ):
        return _Pointwise(layers)
    joined = copy.deepcopy(first)
    joined.weight = nn.Parameter(torch.cat([layer.weight for layer in layers]), False)
    joined.bias = nn.Parameter(torch.cat([_bias(layer) for layer in layers]), False)
    joined.groups *= 1 if shared_input else len(layers)
    return joined


def side_by_side(networks: Sequence[Network]) -> Network | None:
    """One network whose channels are those of several, which saves most of the cost of calling each.

    None unless they are plain towers or MobileNetV3s with their batch norms folded: other blocks may
    mix channels.
    """
    kinds = (type(module).__name__ for module in networks[0].modules())
    if not any(kind.startswith(("_PlainTower", "MobileNetV3")) for kind in kinds):
        return None
    weighted = {
        name: layer for name, layer in networks[0].named_modules() if list(layer.parameters(False))
    }
    if any(type(layer) is not nn.Conv2d for layer in weighted.values()):
        return None
    joined = copy.deepcopy(networks[0])
    for place, name in enumerate(weighted):
        layers: list[Any] = [network.get_submodule(name) for network in networks]
        joined.set_submodule(name, _join(layers, shared_input=place == 0))
    return joined
