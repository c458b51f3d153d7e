"""A plate's pattern: where it is red and where it is pale, whatever the camera made of those colours."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

FINE, CELLS = 48, 12  # The sides at which pigments are told apart, and at which they are compared.
PATTERN_WIDTH = CELLS * CELLS  # One wing's cells, for two pigments.


def _ramp(values: Tensor, ends: tuple[float, float]) -> Tensor:
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)


@dataclass(frozen=True)
class Pigments:
    """The numbers that tell marks from ground, and red from pale."""

    inside: float = 0.8  # The least alpha of a pixel that counts.
    ground_quantile: float = 0.25
    brightest_ground: float = 0.35
    mark_quantile: float = 0.97
    least_contrast: float = 0.15
    # Of the way from the ground to the brightest marks.
    mark_range: tuple[float, float] = (0.25, 0.7)
    pale_range: tuple[float, float] = (0.62, 0.84)  # Of green over red.
    hindwing_weight: float = 0.7  # Its faint rays and its front edge vary with the mount.

    def of_plates(self, plates: Tensor) -> Tensor:
        """[N, RGBA, H, W] -> [N, (fore, hind), PATTERN_WIDTH], scaled so that distances are below 1."""
        small = functional.adaptive_avg_pool2d(plates, FINE)
        colours, inside = small[:, :3] / small[:, 3:].clamp(min=0.1), small[:, 3] > self.inside
        brightness = colours.amax(dim=1)
        on_wings = torch.where(inside, brightness, torch.nan).flatten(1)
        ground = on_wings.nanquantile(self.ground_quantile, dim=1).nan_to_num()
        ground = ground.clamp(max=self.brightest_ground)[:, None, None]
        forewing = (brightness * inside)[:, : FINE // 2].flatten(1)
        brightest = forewing.quantile(self.mark_quantile, dim=1)[:, None, None]
        contrast = (brightest - ground).clamp(min=self.least_contrast)
        mark = _ramp((brightness - ground) / contrast, self.mark_range) * inside
        pale = _ramp(colours[:, 1] / colours[:, 0].clamp(min=0.05), self.pale_range)
        maps = functional.adaptive_avg_pool2d(
            torch.stack([mark * (1 - pale), mark * pale], 1), CELLS
        )
        # The root makes a thin mark count for more, against a slight shift of a broad one.
        fore, hind = (half.flatten(1).sqrt() for half in maps.chunk(2, dim=2))
        return torch.stack([fore, self.hindwing_weight * hind], dim=1) / (2 * PATTERN_WIDTH) ** 0.5

    def of_photos(self, images: Tensor, quality: Tensor) -> Tensor:
        """The pattern of both sides' plates [N, sides, RGBA, H, W]; a better wing counts for more."""
        patterns = (
            self.of_plates(images.detach().flatten(0, 1)).unflatten(0, images.shape[:2]).cpu()
        )
        return (patterns * (quality / quality.sum(dim=1, keepdim=True))[..., None]).sum(dim=1)
