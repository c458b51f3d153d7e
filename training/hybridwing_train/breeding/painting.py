"""A child's plate, made of its parents' own pixels. A network would learn to spot flat paint."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.wings.pigments import Pigments, ramp
from hybridwing_train.breeding.genes import BAND, BAR, BASE, FATHER, RAYS, Genes, inherit, regions

LEAST_SHARE = 0.003  # A pigment that covers less of a plate says too little of its colour.


class _Parent(NamedTuple):
    colours: Tensor  # [N, RGB, H, W], not multiplied by alpha.
    alpha: Tensor
    shares: Tensor  # [N, (red, pale, ground), H, W]
    palette: Tensor  # [N, (red, pale, ground), RGB]
    shown: Tensor  # [N, (red, pale, ground), 1]: whether there is enough of it to tell.

    @classmethod
    def of(cls, plates: Tensor) -> "_Parent":
        pigments, alpha = Pigments(), plates[:, 3:]
        colours, maps = (plates[:, :3] / alpha.clamp(min=0.1)).clamp_(max=1), pigments.maps(plates)
        shares = torch.cat([maps, 1 - maps.sum(dim=1, keepdim=True)], dim=1)
        patterned = regions(plates.shape[-1]).sum(dim=0).to(plates) * (alpha > pigments.inside)
        weights = (shares * patterned).square_().flatten(2)
        totals = weights.sum(dim=2, keepdim=True)
        palette = weights @ colours.flatten(2).mT / totals.clamp(min=1e-3)
        return cls(colours, alpha, shares, palette, totals > LEAST_SHARE * weights.shape[2])


def widen(masks: Tensor) -> Tensor:
    """By a pixel all round, to take in a mark's soft edge. `max_pool2d` is several times slower."""
    padded = functional.pad(masks, (1, 1, 1, 1))
    rows = padded[..., :-2, :].maximum(padded[..., 1:-1, :]).maximum(padded[..., 2:, :])
    return rows[..., :-2].maximum(rows[..., 1:-1]).maximum(rows[..., 2:])


def paint(mothers: Tensor, fathers: Tensor, genes: Genes) -> Tensor:
    """Plates [N, RGBA, H, W] with the mothers' outlines and colours, and the inherited patterns."""
    mother, father = _Parent.of(mothers), _Parent.of(fathers)
    hers, his = mother.shares[:, :2], father.shares[:, :2]
    inside = mother.alpha > Pigments().inside
    wanted = inherit(hers, his, genes) * inside

    # The father, as the mother's camera would have shown him.
    palette = torch.where(mother.shown, mother.palette, father.palette)
    change = ((palette - father.palette) * father.shown).mT @ father.shares.flatten(2)
    recoloured = (father.colours + change.view_as(father.colours)).clamp_(0, 1)

    # His traits are pasted whole even where they match hers, so that a seam is no sign of a hybrid.
    paternal = (genes.forms == FATHER).to(mothers)
    whole = torch.stack(
        [paternal[:, BASE], paternal[:, BAND], paternal[:, RAYS] * paternal[:, BAR]], 1
    )
    pasted = (whole @ regions(mothers.shape[-1]).to(mothers).flatten(1)).view_as(mother.alpha)
    her_error, his_error = ((wanted - maps).abs_().sum(dim=1, keepdim=True) for maps in (hers, his))
    closer = widen((her_error - his_error).clamp_(0, 1)) * (his_error < 0.5)
    pasted = pasted.maximum(closer) * ramp(father.alpha, (0.7, 1))
    colours, maps = mother.colours.lerp(recoloured, pasted), hers.lerp(his, pasted)

    # What neither parent has: a mark in the other pigment, which keeps its shading, or no mark.
    light = colours[:, :1]
    tints = (palette / palette[..., :1].clamp(min=0.05))[..., None, None]
    turned = widen((wanted - maps).clamp_(min=0).minimum(maps.flip(1))) * ramp(light, (0.2, 0.4))
    for pigment in range(2):
        colours = colours.lerp(light * tints[:, pigment], turned[:, pigment, None])
    lost = widen((maps - wanted).sum(dim=1, keepdim=True).clamp_(0, 1) * inside)
    colours = colours.lerp(palette[:, 2, :, None, None], functional.avg_pool2d(lost, 3, 1, 1))
    return torch.cat([colours.clamp_(0, 1) * mother.alpha, mother.alpha], dim=1)
