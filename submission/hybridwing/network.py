"""A backbone and a head."""

import torch
from torch import Tensor, nn

from hybridwing.backbones import Backbone
from hybridwing.heads import HeadSpec, build_head


class Network(nn.Module):
    """Images [N, 3, H, W] in 0..1 -> logits [N, classes]."""

    def __init__(self, backbone: Backbone, head: HeadSpec) -> None:
        super().__init__()
        self.backbone = backbone
        self.head_spec = head
        self.head = build_head(head)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))

    def prepare_for_inference(self, device: torch.device) -> None:
        self.eval().requires_grad_(False)
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
