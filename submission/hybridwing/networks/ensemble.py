"""Several networks that learn apart from plates of wings, and vote."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from torch import Tensor, nn

from hybridwing.backbones import PLUGIN_FAMILY, Backbone
from hybridwing.runtime.speedups import side_by_side
from hybridwing.wings.plates import Exposure


class Ensemble(nn.Module):
    """Each member has a `backbone`, and reads that one's features in its own way."""

    def __init__(self, members: Iterable[nn.Module], exposure: Exposure) -> None:
        super().__init__()
        self.exposure = exposure
        self.members: Any = nn.ModuleList(members)
        self.joined: Backbone | None = None

    def join(self) -> None:
        """From now on run all the backbones as one network, if they allow it, for speed."""
        backbones = [member.backbone for member in self.members]
        if backbones[0].spec.family != PLUGIN_FAMILY:  # Its own code may mix channels.
            self.joined = side_by_side(backbones)

    def share_out(self, images: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Each member with its share of a training batch."""
        return zip(self.members, images.tensor_split(len(self.members)), strict=True)

    def features(self, embed: Callable[[Backbone], Tensor]) -> Sequence[Tensor]:
        """Each member's [N, D, ...] features, as `embed` gets them from a backbone."""
        if self.joined:
            return embed(self.joined).chunk(len(self.members), dim=1)
        return [embed(member.backbone) for member in self.members]
