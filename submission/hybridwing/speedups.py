"""Rewrites that make a trained network faster and leave its outputs as they are."""

import itertools
from typing import TypeGuard

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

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


class _Pointwise(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(convolution.weight.flatten(1).contiguous(), requires_grad=False)
        self.bias = convolution.bias

    def forward(self, maps: Tensor) -> Tensor:
        return functional.linear(maps.movedim(1, -1), self.weight, self.bias).movedim(-1, 1)


def _is_pointwise(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    if type(layer) is not nn.Conv2d:
        return False
    return (
        layer.kernel_size == layer.stride == (1, 1)
        and layer.padding == (0, 0)
        and layer.groups == 1
    )


def linearise_pointwise(network: nn.Module) -> None:
    """On one photo's tiny maps, setting up a 1 x 1 convolution costs more than the product itself."""
    for block in list(network.modules()):
        for name, child in list(block.named_children()):
            if _is_pointwise(child):
                setattr(block, name, _Pointwise(child))
