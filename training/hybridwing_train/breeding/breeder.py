"""Crosses bred from pure plates, and whether each looks like a hybrid."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.wings.pigments import Pigments
from hybridwing_train.breeding.genes import CELLS, Genes, describe, inherit
from hybridwing_train.breeding.painting import paint

# A child's gap to the nearest stock, in usual spreads of a trait. One in between teaches nothing sure.
PURE_GAP, HYBRID_GAP = 0.9, 1.6
TRIES = 3  # Draws of a child's genes, to get one that is not in between.
USUAL_SHARE = 0.8  # Of a stock's plates. The rest may be hybrids or misnamed.
SPREAD_PLATES = 5  # A smaller stock says too little of the spread.
USUAL_SPREADS = 0.5, 0.7, 0.5, 0.6  # Of each trait, where no stock is large enough to measure.
LEAST_SPREAD = 0.5  # As a share of those: among near-copies, any difference would count.


class Stock(NamedTuple):
    """Pure plates of one subspecies, mount and view. Its typical wings alone will do."""

    name: str
    view: str
    plates: Tensor  # [N, RGBA, H, W] in 0..1


class Brood(NamedTuple):
    """A child of each pair of parents."""

    plates: Tensor
    hybrid: np.ndarray  # Whether it looks like no stock.
    stock: np.ndarray  # The stock that it looks like; for a hybrid, its mother's.
    forms: np.ndarray  # [N, traits]: see `genes`.


def coarse_maps(plates: Tensor) -> Tensor:
    """Pigment maps on the CPU, just fine enough to cross."""
    return functional.adaptive_avg_pool2d(Pigments().maps(plates), 2 * CELLS).cpu()


def usual_pattern(maps: Tensor) -> Tensor:
    """The mean of those nearest to the median. One hybrid's marks in it would pass all their like as pure."""
    distances = (maps - maps.median(dim=0).values).flatten(1).norm(dim=1)
    return maps[distances.argsort()[: math.ceil(USUAL_SHARE * len(maps))]].mean(dim=0)


class Breeder:
    """Knows each stock's usual pattern. Stocks are numbered in the order given."""

    def __init__(self, stocks: Iterable[Stock]) -> None:
        names, views, means, spreads = [], [], [], []
        for stock in stocks:
            maps = coarse_maps(stock.plates)
            names.append(stock.name)
            views.append(stock.view)
            means.append(usual_pattern(maps))
            if len(maps) >= SPREAD_PLATES:
                departures = (describe(maps) - describe(means[-1][None])).norm(dim=2)
                spreads.append(departures.median(dim=1).values)
        self.names, self.views, self._means = np.array(names), np.array(views), torch.stack(means)
        usual = torch.tensor(USUAL_SPREADS)
        spread = torch.stack(spreads).quantile(0.7, dim=0) if spreads else usual
        self._spread = spread.maximum(LEAST_SPREAD * usual)[:, None, None]
        self._traits = describe(self._means)

    def gaps(self, maps: Tensor, views: np.ndarray) -> np.ndarray:
        """[N, stocks]: how far the furthest trait of `coarse_maps` lies from each stock's of that view."""
        gaps = (torch.cdist(describe(maps), self._traits) / self._spread).amax(dim=0).numpy()
        return np.where(views[:, None] == self.views, gaps, np.inf)

    def breed(
        self,
        mothers: Tensor,
        fathers: Tensor,
        her_stocks: np.ndarray,
        his_stocks: np.ndarray,
        random: np.random.Generator,
    ) -> Brood:
        """Cross plates [N, RGBA, H, W] pair by pair. Both of a pair must be of one view.

        Breed some within their own subspecies too, or a network learns that whatever is bred is hybrid.
        """
        count = len(mothers)
        hers, his = np.tile(her_stocks, TRIES), np.tile(his_stocks, TRIES)
        inbred = self.names[hers] == self.names[his]
        genes = Genes.draw(inbred, random)
        # The same cross of the stocks' means has no wear or noise, so it is what gets judged.
        gaps = self.gaps(inherit(self._means[hers], self._means[his], genes), self.views[hers])
        hybrid = ~inbred & (gaps.min(axis=1) > HYBRID_GAP)
        clear = hybrid | inbred | (gaps.min(axis=1) < PURE_GAP)
        like_mother = inbred | hybrid | ~clear | (gaps[range(len(hers)), hers] < PURE_GAP)
        stocks = np.where(like_mother, hers, gaps.argmin(axis=1))
        genes.forms[~clear] = 0  # Such a child is its mother again.

        chosen = clear.reshape(TRIES, count).argmax(axis=0) * count + np.arange(count)
        genes = genes.of(chosen)
        return Brood(
            paint(mothers, fathers, genes), hybrid[chosen], stocks[chosen], genes.forms.numpy()
        )
