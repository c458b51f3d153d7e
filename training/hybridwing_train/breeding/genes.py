"""How wing patterns are inherited: four traits, each passed on by itself.

A plate has its wings' bases at the right. Maps are [N, (red, pale), H, W] in 0..1.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.wings.pigments import ramp

TRAITS = BASE, BAND, RAYS, BAR = range(4)
# Any trait may be one parent's. The band and the bar also have forms between the two.
MOTHER, FATHER = 0, 1
RECOLOURED, NARROWED, BOTH_REDS, PART_RED = range(2, 6)
SHADOW = 2
FORM_CHANCES = (0.55, 0.45), (0.35, 0.15, *[0.125] * 4), (0.6, 0.4), (0.55, 0.25, 0.2)
WHOLE_HINDWING = 0.5  # The chance that the bar comes from the parent that gave the rays.
RED_BAND = 0.6  # A band with this share of red counts as red.
CELLS = 12  # The side at which traits are compared.


class Genes(NamedTuple):
    """What some children inherit."""

    forms: Tensor  # [N, traits]
    patches: Tensor  # [N, 1, 7, 7] noise: where a partial trait shows.

    @classmethod
    def draw(cls, inbred: np.ndarray, random: np.random.Generator) -> "Genes":
        """Parents of one subspecies, which `inbred` marks, give no form between theirs."""
        count = len(inbred)
        forms = np.stack([random.choice(len(p), count, p=p) for p in FORM_CHANCES], axis=1)
        forms[:, BAR] = np.where(
            random.random(count) < WHOLE_HINDWING, forms[:, RAYS], forms[:, BAR]
        )
        forms[inbred] = forms[inbred].clip(max=FATHER)
        noise = random.standard_normal((count, 1, 7, 7), np.float32)
        return cls(torch.from_numpy(forms), torch.from_numpy(noise))

    def of(self, children: np.ndarray) -> "Genes":
        """Those of some of the children."""
        return Genes(self.forms[children], self.patches[children])


@functools.cache
def regions(side: int) -> Tensor:
    """[(forewing's base, its band, hindwing), side, side] in 0..1."""
    with torch.inference_mode(False):
        x = (torch.arange(side) + 0.5) / side
        y = x[:, None].expand(side, side)
        base = (y < 0.5) * ramp(x, (0.57, 0.63))
        # A hindwing's front margin is grey when detached and hidden when pinned, so it is no trait.
        return torch.stack([base, (y < 0.5).float() - base, ramp(y, (0.615, 0.65))])


def _band(hers: Tensor, his: Tensor, forms: Tensor, patches: Tensor) -> Tensor:
    """Black is dominant over a mark, and red over pale."""
    place = regions(hers.shape[-1])[1].to(hers)

    def is_red(maps: Tensor) -> Tensor:
        amounts = (maps * place).sum(dim=(2, 3), keepdim=True)
        return (amounts[:, :1] > RED_BAND * amounts.sum(dim=1, keepdim=True)).float()

    band = torch.where((forms == FATHER)[:, None, None, None], his, hers)
    for form in forms[forms > FATHER].unique().tolist():
        some = forms == form
        mother, father = hers[some], his[some]
        shape = mother.sum(dim=1, keepdim=True)
        redness = mother[:, :1] / shape.clamp(min=0.05)
        if form == RECOLOURED:
            redness = is_red(father)
        elif form == NARROWED:
            shape = shape.minimum(father.sum(dim=1, keepdim=True))
            redness = redness.maximum(is_red(mother).maximum(is_red(father)))
        elif form == BOTH_REDS:
            shape = shape.maximum(father[:, :1])
            redness = mother[:, :1].maximum(father[:, :1]) / shape.clamp(min=0.05)
        else:
            redness = redness.maximum(patches[some] * is_red(father))
        band[some] = torch.cat([shape * redness, shape * (1 - redness)], dim=1)
    return band


def inherit(hers: Tensor, his: Tensor, genes: Genes) -> Tensor:
    """The children's maps, from their mothers' and fathers'."""
    side, forms = hers.shape[-1], genes.forms.to(hers.device)
    patches = functional.interpolate(4 * genes.patches.to(hers), side, mode="bilinear").sigmoid()
    paternal = (forms == FATHER)[..., None, None, None]

    bar = torch.where(paternal[:, BAR], his[:, 1:], hers[:, 1:])
    shadow = 0.8 * patches * hers[:, 1:].maximum(his[:, 1:])
    bar = torch.where((forms[:, BAR] == SHADOW)[:, None, None, None], shadow, bar)
    rays = torch.where(paternal[:, RAYS], his[:, :1], hers[:, :1]) * (1 - bar)

    base, band, hindwing = regions(side).to(hers)
    return (
        hers
        + (his - hers) * (base * paternal[:, BASE])
        + (_band(hers, his, forms[:, BAND], patches) - hers) * band
        + (torch.cat([rays, bar], dim=1) - hers) * hindwing
    )


def describe(maps: Tensor) -> Tensor:
    """[traits, N, width]: each trait as a vector, for measuring how far apart two are."""
    base, band, hindwing = regions(maps.shape[-1]).to(maps)
    red, pale = torch.eye(2).to(maps)[..., None, None]
    parts = [maps * place for place in (base, band, hindwing * red, hindwing * pale)]
    cells = functional.adaptive_avg_pool2d(torch.cat(parts), CELLS)
    # The root makes a thin mark count for more, against a slight shift of a broad one.
    return cells.clamp(min=0).sqrt().view(len(TRAITS), len(maps), -1)
