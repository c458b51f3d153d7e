"""A plate's pattern: where it is red and where it is pale, whatever the camera made of those colours.

`measure` finds marks more exactly, but saved models hold patterns from these maps, so they must not change.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

FINE, CELLS = 48, 12  # The sides at which pigments are told apart, and at which they are compared.
PATTERN_WIDTH = CELLS * CELLS  # One wing's cells, for two pigments.
LEVEL_SAMPLES = 32  # At least this many pixels a side give the levels of the ground and the marks.


def ramp(values: Tensor, ends: tuple[float, float]) -> Tensor:
    """0 up to the first end, 1 from the second, and a straight line between."""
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

    def maps(self, plates: Tensor) -> Tensor:
        """[N, RGBA, H, W] -> [N, (red, pale), H, W] in 0..1. What is neither is ground."""
        colours, inside = plates[:, :3] / plates[:, 3:].clamp(min=0.1), plates[:, 3] > self.inside
        brightness = colours.amax(dim=1)
        step = max(plates.shape[-1] // LEVEL_SAMPLES, 1)
        on_wings = torch.where(inside, brightness, torch.nan)[:, ::step, ::step]
        ground = on_wings.flatten(1).nanquantile(self.ground_quantile, dim=1).nan_to_num()
        ground = ground.clamp(max=self.brightest_ground)[:, None, None]
        forewing = on_wings[:, : on_wings.shape[1] // 2].nan_to_num().flatten(1)
        brightest = forewing.quantile(self.mark_quantile, dim=1)[:, None, None]
        contrast = (brightest - ground).clamp(min=self.least_contrast)
        mark = ramp((brightness - ground) / contrast, self.mark_range) * inside
        pale = ramp(colours[:, 1] / colours[:, 0].clamp(min=0.05), self.pale_range)
        return torch.stack([mark * (1 - pale), mark * pale], 1)

    def of_plates(self, plates: Tensor) -> Tensor:
        """[N, RGBA, H, W] -> [N, (fore, hind), PATTERN_WIDTH], scaled so that distances are below 1."""
        fine = self.maps(functional.adaptive_avg_pool2d(plates, FINE))
        maps = functional.adaptive_avg_pool2d(fine, CELLS)
        # The root makes a thin mark count for more, against a slight shift of a broad one.
        fore, hind = (half.flatten(1).sqrt() for half in maps.chunk(2, dim=2))
        return torch.stack([fore, self.hindwing_weight * hind], dim=1) / (2 * PATTERN_WIDTH) ** 0.5

    def of_photos(self, images: Tensor, quality: Tensor) -> Tensor:
        """The pattern of both sides' plates [N, sides, RGBA, H, W]; a better wing counts for more."""
        patterns = (
            self.of_plates(images.detach().flatten(0, 1)).unflatten(0, images.shape[:2]).cpu()
        )
        return (patterns * (quality / quality.sum(dim=1, keepdim=True))[..., None]).sum(dim=1)
