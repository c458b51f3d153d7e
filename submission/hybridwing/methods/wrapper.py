"""What the methods that `adapt` makes have in common: another method inside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hybridwing.method import METHODS, DetectionSettings, Method
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Sample
from hybridwing.saved.settings import from_plain, to_plain


@dataclass(frozen=True, kw_only=True)
class WrapperSettings(DetectionSettings):
    """With the base as its own description has it."""

    base_method: str
    base_settings: dict[str, Any]
    base_classes: list[str]


def describe_base(base: Method) -> dict[str, Any]:
    """The fields of WrapperSettings."""
    shared = {name: getattr(base.settings, name) for name in ("backbone", "head", "view", "scale")}
    own = {"base_settings": to_plain(base.settings), "base_classes": base.classes}
    return shared | own | {"base_method": base.name}


class Wrapper(Method):
    """It builds an untrained base from its settings, unless it is given one."""

    def __init__(
        self, settings: WrapperSettings, classes: list[str], base: Method | None = None
    ) -> None:
        super().__init__(settings, classes)
        kind = METHODS[settings.base_method]
        self.base = base or kind(
            from_plain(kind.settings_type, settings.base_settings), settings.base_classes
        )

    @property
    def network(self) -> nn.Module:  # type: ignore[override]
        return self.base.network

    def prepare(self, photo: Photo) -> Sample:
        return self.base.prepare(photo)

    def look_ahead(self, photos: Sequence[Photo]) -> None:
        self.base.look_ahead(photos)

    def score_every_photo(self) -> None:
        self.base.score_every_photo()

    def optimise_for_inference(self) -> None:
        self.base.optimise_for_inference()


def innermost(method: Method) -> Method:
    """The method that was trained, before any was adapted from it."""
    return innermost(method.base) if isinstance(method, Wrapper) else method


def distance_to_learned(method: Method, patterns: Tensor) -> Tensor:
    """From each of [N, width] patterns to the nearest that a method stores; infinite if it has none."""
    distances = torch.full((len(patterns),), torch.inf)
    if novelty := getattr(method, "novelty", None):
        distances = novelty(patterns)
    if isinstance(method, Wrapper):
        distances = distances.minimum(distance_to_learned(method.base, patterns))
    return distances
