"""The two kinds of network: one for whole photos, one for wings."""

import copy

import torch
from torch import Tensor, nn

from hybridwing.backbones import Backbone
from hybridwing.heads import HeadSpec, build_head


class Network(nn.Module):
    def __init__(self, backbone: Backbone, head: HeadSpec) -> None:
        super().__init__()
        self.backbone_spec, self.head_spec = backbone.spec, head

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class PhotoNetwork(Network):
    """Images [N, 3, H, W] in 0..1 -> logits [N, classes]."""

    def __init__(self, backbone: Backbone, head: HeadSpec) -> None:
        super().__init__(backbone, head)
        self.backbone = backbone
        self.head = build_head(head)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))


def even_exposure(plates: Tensor) -> Tensor:
    """Scale [N, sides, 3, H, W] plates so that the forewings' brightest marks are equally bright.

    Each backdrop came with its own lighting, which would otherwise give the label away.
    """
    forewings = plates[..., : plates.shape[-2] // 2, :].amax(dim=2).flatten(1)
    marks = forewings.topk(forewings.shape[1] // 25).values.mean(dim=1).detach()
    return (plates * (0.85 / marks.clamp(min=0.2)).view(-1, 1, 1, 1, 1)).clamp(max=1)


class _Member(nn.Module):
    def __init__(self, backbone: Backbone, head: HeadSpec) -> None:
        super().__init__()
        self.backbone = backbone
        self.fore, self.hind = build_head(head), build_head(head)

    def forward(self, plates: Tensor) -> Tensor:
        # Each wing passes alone, so that a forewing's evidence owes nothing to the hindwing.
        wings = torch.stack(plates.chunk(2, dim=-2), dim=2)
        embeddings = self.backbone(wings.flatten(0, 2))
        logits = torch.stack([self.fore(embeddings[0::2]), self.hind(embeddings[1::2])], dim=1)
        return logits.unflatten(0, plates.shape[:2])


class WingNetwork(Network):
    """Plates [N, sides, 3, H, W] -> logits [N, sides, (fore, hind), classes].

    Several members learn apart and vote.
    """

    def __init__(self, backbone: Backbone, head: HeadSpec) -> None:
        super().__init__(backbone, head)
        self.members = nn.ModuleList(
            _Member(copy.deepcopy(backbone), head) for _ in range(head.members)
        )

    def forward(self, plates: Tensor) -> Tensor:
        plates = even_exposure(plates)
        if self.training:  # Each member learns from its own share of the batch.
            shares = plates.tensor_split(len(self.members))
            return torch.cat(
                [member(share) for member, share in zip(self.members, shares, strict=True)]
            )
        return torch.stack([member(plates).log_softmax(dim=-1) for member in self.members]).mean(
            dim=0
        )


def build_network(backbone: Backbone, head: HeadSpec) -> Network:
    return (WingNetwork if head.kind == "wings" else PhotoNetwork)(backbone, head)
