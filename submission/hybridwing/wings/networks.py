"""The wing finder's two small networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

FRAME = 224  # Every photo is squashed to this square before wings are looked for.
WIDTHS = 16, 24, 32, 48, 64  # A segmenter's channels, from its finest level to its coarsest.
STRIDE = 32  # A segmenter's input is a multiple of this.
POSE_CROP = 32
POSES = ("left forewing", "right forewing", "left hindwing", "right hindwing", "no wing")


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """3 x 3, with batch norm and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


def _unfold_pixels(maps: Tensor) -> Tensor:
    """As `pixel_shuffle` by 2, in far less time, and with each map in one block of memory."""
    count, _, height, width = maps.shape
    corners = maps.float().permute(0, 2, 3, 1).contiguous().unflatten(3, (-1, 2, 2))
    # As complex numbers, two pixels that lie side by side move as one.
    rows = torch.view_as_complex(corners).permute(0, 3, 1, 4, 2).contiguous()
    return torch.view_as_real(rows).view(count, -1, 2 * height, 2 * width)


class Segmenter(nn.Module):
    """A U-Net that marks wings, and their cores, which stay apart where two wings touch."""

    def __init__(self, maps: int = 2, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__()
        pairs = list(zip(widths, widths[1:], strict=False))
        self.stem = convolution(3, widths[0], 2)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 2), convolution(coarse, coarse))
            for fine, coarse in pairs
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.up = nn.ModuleList(convolution(fine, fine) for fine, _ in pairs)
        self.out = nn.Conv2d(widths[0], maps * 4, 1)

    def forward(self, photos: Tensor) -> Tensor:
        """[N, 3, H, W] in 0..1 -> logits [N, maps, H, W], wing and core first."""
        levels = [self.stem(photos * 2 - 1)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for level in reversed(range(len(levels))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](coarse.add_(levels[level]))
        return _unfold_pixels(self.out(features))


class Poser(nn.Module):
    """Says which wing a whitened crop shows, and by what angle it is turned."""

    outlines: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(4, 24, 2),
            convolution(24, 24),
            convolution(24, 48, 2),
            convolution(48, 48),
            convolution(48, 64, 2),
            nn.Flatten(),
            nn.Linear(64 * (POSE_CROP // 8) ** 2, 128),
            nn.ReLU(True),
        )
        self.pose = nn.Linear(128, len(POSES))
        self.direction = nn.Linear(128, 4 * 2)
        # The mean masks of an intact left forewing and hindwing: the yardstick of quality.
        self.register_buffer("outlines", torch.zeros(2, POSE_CROP, POSE_CROP))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """[N, RGB and mask, 32, 32] -> logits [N, 5], and each wing pose's x axis [N, 4, 2]."""
        features = self.body(crops * 2 - 1)
        return self.pose(features), self.direction(features).unflatten(1, (4, 2))
