"""Augmentation that is particular to wing plates."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.photos.views import Batch
from hybridwing.wings.plates import split_wings
from hybridwing_train.data.augment import Augmentation, blur_some, jitter_colour, warp


def choose_side(batch: Batch, random: np.random.Generator) -> np.ndarray:
    """One of each photo's two plates, the better one the more often."""
    quality = batch.quality.min(axis=2)
    second = random.random(len(quality)) * quality.sum(axis=1) > quality[:, 0]
    return batch.pixels[np.arange(len(quality)), second.astype(int)]


def tear(wings: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Bite a piece out of the edge of some [N, C, H, W] wings."""
    angle = random.uniform(0, 2 * np.pi, len(wings))
    radius = random.uniform(0.2, 0.6, len(wings)) * (random.random(len(wings)) < chance)
    bites = torch.from_numpy(np.stack([0.9 * np.cos(angle), 0.9 * np.sin(angle), radius])).to(wings)
    bite_x, bite_y, reach = bites[..., None, None, None]
    y, x = (torch.linspace(-1, 1, side).to(wings) for side in wings.shape[-2:])
    return wings * ((x - bite_x) ** 2 + (y[:, None] - bite_y) ** 2 >= reach**2)


def move_and_tear(
    wings: Tensor, how: Augmentation, damage: float, random: np.random.Generator
) -> Tensor:
    """Forewing, hindwing, forewing ... [2N, C, H, W] -> plates [N, C, 2H, W]. Each wing has its own draw."""
    wings = tear(warp(wings, how, (wings.shape[2], wings.shape[3]), random), damage, random)
    return torch.cat([wings[0::2], wings[1::2]], dim=2)


# These two only shade a change of colour. `Pigments` finds marks better, but with it a stored run
# would not end as it would have.
def paleness(wings: Tensor) -> Tensor:
    """[N, C, H, W] -> [N, H, W] in 0..1."""
    red, green = wings[:, 0], wings[:, 1]
    ground = green.flatten(1).quantile(0.5, dim=1)[:, None, None]
    return ((green - ground) / 0.4).clamp(0, 1) * (green > 0.7 * red)


def redness(wings: Tensor) -> Tensor:
    """[N, C, H, W] -> [N, H, W] in 0..1."""
    red, green = wings[:, 0], wings[:, 1]
    return (5 * ((red - green) / (red + 0.05) - 0.2)).clamp(0, 1) * (6 * (red - 0.3)).clamp(0, 1)


def redden(forewings: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Turn part of a pale mark red, as a parent's red genes do. Also says which wings had such a mark."""
    pale = paleness(forewings)
    marked = (pale > 0.9).flatten(1)
    centres = (marked * torch.from_numpy(random.random(marked.shape)).to(pale)).argmax(dim=1)

    height, width = pale.shape[1:]
    y, x = torch.linspace(-0.4, 0.4, height).to(pale), torch.linspace(-1, 1, width).to(pale)
    distance = torch.hypot(
        x - x[centres % width, None, None], y[:, None] - y[centres // width, None, None]
    )
    draws = random.uniform([0.12, 0, 0.45, 0.7], [0.3, 0, 0.75, 0.9], (len(pale), 4))
    radius, loss = torch.from_numpy(draws).to(pale)[..., None, None].split([1, 3], dim=1)
    spot = ((radius - distance[:, None]) * 30).sigmoid() * pale[:, None]
    reddened = torch.cat([forewings[:, :3] * (1 - spot * loss), forewings[:, 3:]], dim=1)
    return reddened, marked.float().mean(dim=1) > 0.013


def repaint(
    colours: Tensor, from_above: Tensor, chance: float, random: np.random.Generator
) -> Tensor:
    """Show some [N, 3, H, W] wings as another camera or age would: crimson to orange, black to brown.

    An underside keeps its reds, whose paleness is what tells the view.
    """

    def draw(low: float, high: float) -> Tensor:
        return _uniform(low, high, colours, random)

    strength, orange, brown = (draw(0, 1) < chance) * draw(0.5, 1), draw(0, 1), draw(0, 1)
    red, is_red = colours[:, :1], redness(colours)[:, None]
    tint = torch.cat(
        [torch.ones_like(orange), 0.1 + 0.45 * orange, draw(0, 1) * (0.3 - 0.2 * orange)], 1
    )
    colours = colours.lerp(red * tint, strength * is_red * from_above.view(-1, 1, 1, 1))

    is_dark = (2 - 4 * colours.amax(dim=1, keepdim=True)).clamp(0, 1)
    ground = 0.03 + brown * torch.cat([draw(0.2, 0.28), draw(0.12, 0.19), draw(0.02, 0.12)], 1)
    darks = draw(0.4, 1) * (1 - brown / 2) * colours + draw(0.2, 1) * ground
    return colours.lerp(darks, strength * is_dark).clamp(0, 1)


def _uniform(low: float, high: float, like: Tensor, random: np.random.Generator) -> Tensor:
    """One draw for each of [N, C, H, W] images."""
    return torch.from_numpy(random.uniform(low, high, (len(like), 1, 1, 1))).to(like)


def cast_colour(colours: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Make some [N, 3, H, W] wings yellower or bluer. Old specimens turn yellow, most in the darks."""
    cast = _uniform(0, 1, colours, random) < chance
    red, green, blue = colours.split(1, dim=1)
    green = green * (1 + cast * _uniform(-0.12, 0.12, colours, random))
    blue = (blue.clamp(min=1e-4).log() * (cast * _uniform(-0.6, 0.6, colours, random)).exp()).exp()
    return torch.cat([red, green, blue], dim=1)


def _stretched(wings: Tensor, amounts: np.ndarray, about: float) -> Tensor:
    """[N, C, H, W] wings made taller, or shorter if negative. The row `about`, from -1 to 1, stays put."""
    frames = np.tile(np.eye(2, 3), (len(wings), 1, 1))
    frames[:, 1, 1:] += np.c_[-amounts, about * amounts]
    grid = functional.affine_grid(torch.from_numpy(frames).to(wings), [*wings.shape], False)
    return functional.grid_sample(wings, grid, align_corners=False)


def _cut_to(wings: Tensor, alpha: Tensor) -> Tensor:
    """[N, RGBA, H, W] wings, less what lies outside this outline."""
    return wings * (alpha / wings[:, 3:].clamp(min=0.05)).clamp(max=1)


def remount(plates: Tensor, pinned: np.ndarray, random: np.random.Generator) -> Tensor:
    """Show the upper sides [N, RGBA, H, W] as if in the other mount.

    A hindwing's front margin is pale grey. It shows on a detached wing, and a forewing hides it on
    a pinned one, whose pattern therefore lies higher on the plate.
    """
    forewings, hindwings = plates.chunk(2, dim=2)
    lift = random.uniform(0.15, 0.4, len(plates)) * np.where(pinned, -1, 1) / 2
    moved, alpha = _stretched(hindwings, lift, about=1), hindwings[:, 3:]

    brightest = forewings[:, :3].amax(dim=(1, 2, 3), keepdim=True)
    tint = torch.tensor([1, 0.88, 0.75]).to(plates)[:, None, None]
    margin = brightest * _uniform(0.4, 0.9, plates, random) * tint
    front = torch.linspace(1, -1, alpha.shape[2]).to(plates)[:, None] > 0
    bared = (alpha - moved[:, 3:]).clamp(min=0) * front
    bared *= torch.from_numpy(pinned).to(plates).view(-1, 1, 1, 1)
    moved += torch.cat([margin * bared, bared], dim=1)
    return torch.cat([forewings, _cut_to(moved, alpha)], dim=2)


def lose_rear_margin(plates: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Show some [N, RGBA, H, W] plates as they are when the finder takes a pale margin for the card.

    What is left of the hindwing then fills its place on the plate.
    """
    chosen = np.flatnonzero(random.random(len(plates)) < chance)
    if not len(chosen):
        return plates
    forewings, hindwings = plates[chosen].chunk(2, dim=2)
    rest = _stretched(hindwings, random.uniform(0.1, 0.26, len(chosen)), about=-0.7)
    plates = plates.clone()
    plates[chosen] = torch.cat([forewings, _cut_to(rest, hindwings[:, 3:])], dim=2)
    return plates


@dataclass(frozen=True)
class PlateVariation:
    """How other collections might show the same wings. The numbers are shares of the plates."""

    how: Augmentation
    repainted: float = 0.0
    remounted: float = 0.0
    torn: float = 0.0
    marginless: float = 0.0

    def apply(
        self, plates: Tensor, pinned: np.ndarray, ventral: np.ndarray, random: np.random.Generator
    ) -> Tensor:
        """[N, RGBA, H, W] -> the same. Each wing moves and tears by itself, but both share their light."""
        if self.marginless:  # Otherwise nothing is drawn, so a stored run ends as it would have.
            plates = lose_rear_margin(plates, self.marginless, random)
        chosen = np.flatnonzero(~ventral & (random.random(len(plates)) < self.remounted))
        if len(chosen):
            plates = plates.clone()
            plates[chosen] = remount(plates[chosen], pinned[chosen], random)
        wings = split_wings(plates).flatten(0, 1)
        colours, alpha = move_and_tear(wings, self.how, self.torn, random).split([3, 1], dim=1)
        from_above = torch.from_numpy(~ventral).to(plates.device)
        colours = repaint(colours / alpha.clamp(min=0.05), from_above, self.repainted, random)
        colours = jitter_colour(cast_colour(colours, self.repainted, random), self.how, random)
        return torch.cat([blur_some(colours, self.how, random) * alpha, alpha], dim=1)
