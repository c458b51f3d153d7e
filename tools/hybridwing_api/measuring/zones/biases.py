"""Signs that the scored specimens are not typical of a transect, which no held-out score can show.

A state that is scored only at a zone's ends is learned together with every other gene's, so the
recombinants between them are called wrongly, and surely.
"""

from dataclasses import dataclass

import numpy as np

from hybridwing_api.measuring.zones.genes import Gene

NEIGHBOURS = 10  # So many specimens in a row along a transect are taken as one population.
MOST_EXCESS, MOST_Z = 1.2, 3.1  # Of heterozygotes: the ratio, and a one-sided chance of 0.001.
MOST_IN_GAP = 0.5  # The share of the specimens that may lie in a stretch where none is scored.


@dataclass(frozen=True)
class Bias:
    """What is amiss."""

    suspects: np.ndarray  # [specimens]: whether its call is in doubt.
    sign: str
    cure: str


def has_excess_heterozygotes(counts: np.ndarray, along: np.ndarray) -> bool:
    """Far more than random mating gives. `counts` are each specimen's of one allele.

    Hybrid zones have too few, if anything, and pooling neighbours only lowers their share.
    """
    ordered = counts[np.argsort(along, kind="stable")][: (~np.isnan(along)).sum()]
    if len(ordered) < NEIGHBOURS:
        return False
    groups = np.array_split(ordered, len(ordered) // NEIGHBOURS)
    sizes, shares = np.array([(len(own), own.mean() / 2) for own in groups]).T
    expected = 2 * shares * (1 - shares) * sizes * 2 * sizes / (2 * sizes - 1)
    spread = (expected**2 / sizes).sum() ** 0.5
    return bool(
        (ordered == 1).sum() > max(MOST_EXCESS * expected.sum(), expected.sum() + MOST_Z * spread)
    )


def find_bias(
    states: np.ndarray, scored: np.ndarray, along: np.ndarray, gene: Gene | None
) -> Bias | None:
    """`states` are each specimen's, as scored or called. `along` is NaN where it is not known."""
    is_placed = ~np.isnan(along)
    if (scored & is_placed).any() and (
        elsewhere := is_placed & ~np.isin(along, along[scored])
    ).any():
        gaps = np.searchsorted(np.unique(along[scored & is_placed]), along)
        inside = elsewhere & (gaps == np.bincount(gaps[elsewhere]).argmax())
        if inside.sum() > MOST_IN_GAP * is_placed.sum():
            cure = f"score some from {along[inside].min():g} to {along[inside].max():g}"
            return Bias(inside, "most specimens lie in a stretch where none is scored", cure)
    if gene and not gene.is_dominant:
        counts = np.argsort(gene.states)[states]
        suspects = (counts == 1) & ~scored
        if suspects.any() and has_excess_heterozygotes(counts, along):
            cure = "score some of the unsure calls, and homozygotes from the middle of the zone"
            return Bias(
                suspects, "far more are called heterozygous than random mating allows", cure
            )
    return None
