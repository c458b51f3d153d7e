"""Training batches of wing plates, with made-up crosses and made-up damage."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hybridwing.backbones import Backbone
from hybridwing.errors import HybridwingError
from hybridwing.heads import HeadSpec
from hybridwing.judge import to_images
from hybridwing.network import WingNetwork
from hybridwing_train.augment import blur_some, jitter_colour, warp
from hybridwing_train.labels import with_hybrid_class
from hybridwing_train.recipe import HybridRecipe
from hybridwing_train.store import PhotoStore


def new_wing_network(backbone: Backbone, recipe: HybridRecipe, subspecies: int) -> WingNetwork:
    width = backbone.width((recipe.size // 2, recipe.size))
    head = HeadSpec("wings", width, subspecies + 1, dropout=recipe.dropout, members=recipe.members)
    return WingNetwork(backbone, head)


def tear(wings: Tensor, chance: float, random: np.random.Generator) -> Tensor:
    """Bite a piece out of the edge of some [N, C, H, W] wings."""
    angle = random.uniform(0, 2 * np.pi, len(wings))
    radius = random.uniform(0.2, 0.6, len(wings)) * (random.random(len(wings)) < chance)
    bites = torch.from_numpy(np.stack([0.9 * np.cos(angle), 0.9 * np.sin(angle), radius])).to(wings)
    bite_x, bite_y, reach = bites[..., None, None, None]
    y, x = (torch.linspace(-1, 1, side).to(wings) for side in wings.shape[-2:])
    return wings * ((x - bite_x) ** 2 + (y[:, None] - bite_y) ** 2 >= reach**2)


def redden(forewings: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Turn part of a pale mark red, as a parent's red genes do. Also says which wings had such a mark."""
    red, green = forewings[:, 0], forewings[:, 1]
    ground = green.flatten(1).quantile(0.5, dim=1)[:, None, None]
    pale = ((green - ground) / 0.4).clamp(0, 1) * (green > 0.7 * red)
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
    return torch.cat(
        [forewings[:, :3] * (1 - spot * loss), forewings[:, 3:]], dim=1
    ), marked.float().mean(dim=1) > 0.013


@dataclass(frozen=True)
class PlateFeed:
    store: PhotoStore
    recipe: HybridRecipe
    train: np.ndarray  # Rows of the store.
    parents: np.ndarray  # Soft targets for each row of `train`.
    device: torch.device

    def read(self, rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A plate of each photo, the better side the more often; and targets [N, (fore, hind), classes]."""
        if len(rows) < 2 * self.recipe.members:
            raise HybridwingError(
                f"batch_size leaves each of {self.recipe.members} members fewer than two photos"
            )
        pixels, quality = self.store.read(self.train[rows])
        worth = quality.min(axis=2)
        second = random.random(len(rows)) * worth.sum(axis=1) > worth[:, 0]
        # A hybrid's hindwing is usually like a parent's; calling it hybrid would teach the lighting.
        targets = [with_hybrid_class(self.parents[rows], share) for share in (1, 0)]
        return pixels[np.arange(len(rows)), second.astype(int)], np.stack(targets, axis=1)

    def augment(
        self, batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        how, size = self.recipe.augment, self.recipe.size
        wings = to_images(batch[0].reshape(-1, size // 2, size, 4), self.device)
        targets = torch.from_numpy(batch[1]).to(self.device)
        reddened, has_mark = redden(wings[0::2], random)
        crossed = torch.from_numpy(random.random(len(targets)) < self.recipe.crosses).to(
            self.device
        )
        crossed &= has_mark & (targets[:, 0, -1] == 0)
        wings[0::2][crossed] = reddened[crossed]
        # Only half hybrid, since some pure subspecies have such red too.
        targets[crossed, 0] /= 2
        targets[crossed, 0, -1] = 0.5

        # Each wing moves and tears by itself, but a plate's two wings share their light.
        wings = tear(warp(wings, how, (size // 2, size), random), self.recipe.damage, random)
        plates = torch.cat([wings[0::2], wings[1::2]], dim=2)
        colours = blur_some(jitter_colour(plates[:, :3], how, random), how, random)
        return (colours * (plates[:, 3:] > 0.02))[:, None], targets[:, None]
