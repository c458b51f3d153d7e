"""Ways in which a pure specimen can look odd, made up so that the networks see them as pure.

Wings are [N, RGBA, H, W] in 0..1. Each function returns all of them changed; the caller picks.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

RED_REACH = 0.1  # How far a subspecies' own red may spread, as a share of a plate's width.


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def _draw(like: Tensor, random: np.random.Generator, *ranges: tuple[float, float]) -> Tensor:
    """[N, ranges, 1, 1]: a number from each range, for each image."""
    low, high = np.transpose(ranges)
    return torch.from_numpy(random.uniform(low, high, (len(like), len(low)))).to(like)[
        ..., None, None
    ]


def _colour(like: Tensor, *levels: float) -> Tensor:
    return like.new_tensor(levels).view(3, 1, 1)


class Marks(NamedTuple):
    """What forewings show."""

    pale: Tensor  # [N, 1, H, W] in 0..1
    red: Tensor
    ground: Tensor  # Its colour, [N, 3, 1, 1].
    brightest: Tensor  # The marks' brightness, [N, 1, 1, 1].

    @classmethod
    def of(cls, forewings: Tensor) -> "Marks":
        """Tell the marks from the ground, and pale ones from red."""
        colours, inside = forewings[:, :3], forewings[:, 3:] > 0.8
        brightness = colours.amax(dim=1, keepdim=True)
        on_wing = torch.where(inside, brightness, torch.nan).flatten(1)
        dark = on_wing.nanquantile(0.25, dim=1).nan_to_num().view(-1, 1, 1, 1)
        brightest = brightness.flatten(1).quantile(0.97, dim=1).view(-1, 1, 1, 1).clamp(min=0.01)
        marked = _ramp((brightness - dark) / (brightest - dark).clamp(min=0.15), 0.25, 0.6)
        pale = _ramp(colours[:, 1:2] / colours[:, :1].clamp(min=0.05), 0.62, 0.84)
        bare = inside & (marked < 0.05)
        ground = (colours * bare).sum(dim=(2, 3)) / bare.sum(dim=(2, 3)).clamp(min=1)
        return cls(marked * pale, marked * (1 - pale), ground[..., None, None], brightest)


def extends_own_red(forewings: Tensor, reddened: Tensor) -> Tensor:
    """Whether most of each wing's new red lies beside red that it had already."""
    own = functional.avg_pool2d(Marks.of(forewings).red, 5, 1, 2) > 0.6
    reach = int(RED_REACH * forewings.shape[-1])
    beside = own.float()
    for window in (2 * reach + 1, 1), (1, 2 * reach + 1):
        beside = functional.max_pool2d(beside, window, 1, (window[0] // 2, window[1] // 2))
    added = (forewings - reddened)[:, 1:2]
    return (added * beside).sum(dim=(1, 2, 3)) > added.sum(dim=(1, 2, 3)) / 2


def wear(forewings: Tensor, random: np.random.Generator) -> Tensor:
    """Dull the pale marks evenly towards buff, as age does."""
    level, age, blue_loss = _draw(forewings, random, (0.65, 1), (0, 1), (0.25, 0.5)).split(1, dim=1)
    tint = level * torch.cat([torch.ones_like(age), 1 - 0.18 * age, 1 - age * blue_loss], dim=1)
    colours = forewings[:, :3]
    return torch.cat([colours.lerp(colours * tint, Marks.of(forewings).pale), forewings[:, 3:]], 1)


def turn_over(fore: Tensor, hind: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Undersides: a light brown ground, washed-out marks, and a whitish rear edge to the forewing."""
    _, _, ground, brightest = Marks.of(fore)
    brown = _draw(fore, random, (0.4, 0.7)) * _draw(fore, random, (1, 1), (0.65, 0.8), (0.4, 0.65))
    darkness = (1 - ground.amax(dim=1, keepdim=True) / brightest).clamp(min=0.3)
    lift = (brightest * brown - ground).clamp(min=0) / darkness

    def lighten(wings: Tensor) -> Tensor:
        colours = wings[:, :3]
        colours = colours + lift * (1 - colours.amax(dim=1, keepdim=True) / brightest).clamp(0, 1)
        washed = colours.amax(dim=1, keepdim=True) * _colour(wings, 1, 0.85, 0.75)
        return colours.lerp(washed, _draw(wings, random, (0, 0.5)))

    def masked(colours: Tensor, wings: Tensor) -> Tensor:
        return torch.cat([colours.clamp(0, 1) * wings[:, 3:], wings[:, 3:]], dim=1)

    y, x = (torch.linspace(0, 1, side).to(fore) for side in fore.shape[-2:])
    start, strength = _draw(fore, random, (0.55, 0.75), (0, 1)).split(1, dim=1)
    edge = strength * _ramp(y[:, None] + (x - 0.5) / 4 - start, 0, 0.1)
    whitened = lighten(fore).lerp(brightest * _colour(fore, 0.9, 0.8, 0.72), edge)
    return masked(whitened, fore), masked(lighten(hind), hind)


def underexpose(colours: Tensor, random: np.random.Generator) -> Tensor:
    """[N, 3, H, W] as in a dark photo with a green cast."""
    gamma, level, haze = _draw(colours, random, (1.2, 2), (0.4, 0.8), (0, 0.06)).split(1, dim=1)
    return colours**gamma * level * _draw(colours, random, (0.85, 1), (1, 1), (0.8, 1.05)) + haze
