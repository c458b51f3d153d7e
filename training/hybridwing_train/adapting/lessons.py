"""What the new heads learn from: the references, the base's typical wings, and crosses of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hybridwing.tensors import to_images
from hybridwing_train.breeding.breeder import HYBRID_GAP, Breeder, Stock, coarse_maps, usual_pattern
from hybridwing_train.breeding.genes import BAND, FATHER, RAYS, Genes
from hybridwing_train.breeding.painting import paint
from hybridwing_train.data.augment import Augmentation
from hybridwing_train.data.sampling import number_strata
from hybridwing_train.data.wing_augment import PlateVariation

TYPICAL = -1  # In place of a reference and a fold, for the base's typical wings.
AT_ONCE = 32
MOTHER_SHARES = 0.72, 0.18, 0.1  # Pure references, typical wings, and confirmed hybrids.
# With fewer plates, the hybrids get less: many copies of one would bend the features' axes to it.
FULL_SHARE_PLATES = 20
# Of a pure mother's partners: none, her own subspecies, another that is taught, and typical wings.
PARTNER_SHARES = 0.25, 0.13, 0.52, 0.1
TYPICAL_PARTNER_SHARES = 0.65, 0.0, 0.1, 0.25
OTHER_FOLD = 0.02  # A child of two folds is lost to two heads, so such a father is a last resort.
OTHER_SPECIES = 0.2
# Typical wings are averages. Some references are averaged too, or smoothness would tell them apart.
AVERAGED_SHARE, AVERAGED_PLATES = 0.15, 4
# And some typical wings are painted on a reference's, or the user's camera would.
LOCAL_SHARE = 0.5
VARIATION = PlateVariation(
    Augmentation(
        min_area=0.85,
        aspect=0.08,
        degrees=7,
        shift=0.03,
        brightness=0.3,
        contrast=0.2,
        saturation=0.25,
        hue=0.03,
        gamma=0.2,
        blur=0.3,
    ),
    repainted=0.6,
    torn=0.1,
)


class Parents(NamedTuple):
    """Every array has an entry for each plate."""

    plates: np.ndarray  # uint8 [N, H, W, RGBA]
    ancestry: np.ndarray  # [N, classes]: its subspecies, or a half for each known parent.
    hybrid: np.ndarray
    species: np.ndarray
    ventral: np.ndarray
    pinned: np.ndarray
    quality: np.ndarray
    reference: np.ndarray
    fold: np.ndarray


class Lessons(NamedTuple):
    """What some plates teach."""

    names: np.ndarray  # [N, (forewing, hindwing, both), classes]
    hybrid: np.ndarray
    ours: np.ndarray  # Whether it is of a taught subspecies, or a hybrid of one.
    references: np.ndarray  # [N, (mother, father)]
    ventral: np.ndarray


def _pick(weights: np.ndarray, random: np.random.Generator) -> int:
    return int(random.choice(len(weights), p=weights / weights.sum()))


class Nursery:
    """Draws parents, and breeds them."""

    def __init__(self, parents: Parents) -> None:
        self.parents = parents
        self.subspecies = np.where(parents.hybrid, -1, parents.ancestry.argmax(axis=1))
        self.typical = parents.reference == TYPICAL
        self.pure = ~self.typical & ~parents.hybrid
        self.taught = parents.hybrid | np.isin(self.subspecies, self.subspecies[self.pure])
        kinds = np.c_[self.subspecies, parents.ventral, parents.pinned, self.typical]
        self.stocks = np.full(len(kinds), -1)
        self.stocks[~parents.hybrid] = number_strata(list(map(tuple, kinds[~parents.hybrid])))
        members = [np.flatnonzero(self.stocks == stock) for stock in range(self.stocks.max() + 1)]
        self.stock_subspecies = self.subspecies[[own[0] for own in members]]
        self.breeder = Breeder(
            Stock(str(name), str(parents.ventral[own[0]]), to_images(parents.plates[own]))
            for name, own in zip(self.stock_subspecies, members, strict=True)
        )
        self.weights = parents.quality * np.bincount(self.stocks + 1)[self.stocks + 1] ** -0.5

    def mimics(self) -> np.ndarray:
        """[class, class]: whether the first's references have the traits of the second's typical wings."""
        parents, classes = self.parents, self.parents.ancestry.shape[1]
        alike = np.zeros((classes, classes), bool)
        typical = np.unique(self.stocks[self.typical])
        for stock in np.unique(self.stocks[self.pure]):
            own = np.flatnonzero(self.stocks == stock)
            mean = usual_pattern(coarse_maps(to_images(parents.plates[own])))[None]
            gaps = self.breeder.gaps(mean, self.breeder.views[[stock]])[0, typical]
            alike[
                self.stock_subspecies[stock], self.stock_subspecies[typical[gaps < HYBRID_GAP]]
            ] = True
        return alike

    def _one_of(
        self, kinds: list[np.ndarray], shares: tuple[float, ...], random: np.random.Generator
    ) -> int:
        """A kind by its share, if it has any weight, and then a plate by that kind's weights."""
        present = np.array([weights.any() for weights in kinds])
        return _pick(kinds[_pick(present * np.array(shares), random)], random)

    def _father(self, mother: int, random: np.random.Generator) -> int:
        """The mother herself, if she is to be shown as she is."""
        parents = self.parents
        if parents.hybrid[mother]:
            return mother
        weights = self.weights * (parents.ventral == parents.ventral[mother])
        weights[parents.species != parents.species[mother]] *= OTHER_SPECIES
        if not self.typical[mother]:
            weights[self.pure & (parents.fold != parents.fold[mother])] *= OTHER_FOLD
        kin = self.subspecies == self.subspecies[mother]
        others, typical = weights * (self.pure & ~kin), weights * (self.typical & ~kin)
        herself = np.arange(len(weights)) == mother
        kinds = [herself * 1.0, weights * kin, others if others.any() else typical, typical]
        shares = TYPICAL_PARTNER_SHARES if self.typical[mother] else PARTNER_SHARES
        return self._one_of(kinds, shares, random)

    def lessons(self, random: np.random.Generator) -> tuple[Tensor, Lessons]:
        """A few plates [N, RGBA, H, W], with what they teach."""
        parents = self.parents
        kinds = [self.weights * kind for kind in (self.pure, self.typical, parents.hybrid)]
        pure, typical, hybrid = MOTHER_SHARES
        shares = pure, typical, hybrid * min(parents.hybrid.sum() / FULL_SHARE_PLATES, 1)
        mothers = np.array([self._one_of(kinds, shares, random) for _ in range(AT_ONCE)])
        fathers = np.array([self._father(mother, random) for mother in mothers])
        plates, lessons = self._cross(mothers, fathers, random)
        return VARIATION.apply(plates, parents.pinned[mothers], lessons.ventral, random), lessons

    def _averaged(self, mother: int, random: np.random.Generator) -> np.ndarray:
        parents = self.parents
        if not self.pure[mother] or random.random() > AVERAGED_SHARE:
            return parents.plates[mother]
        sisters = (self.stocks == self.stocks[mother]) & (parents.fold == parents.fold[mother])
        chosen = [mother, *random.choice(np.flatnonzero(sisters), AVERAGED_PLATES - 1)]
        return parents.plates[chosen].mean(axis=0).astype(np.uint8)

    def _on_references(
        self, typical: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, np.ndarray]:
        """Those patterns in the outlines and colours of some references, and which references."""
        parents, weights = self.parents, self.weights * ~self.typical
        hosts = [
            _pick(weights * (parents.ventral == view), random) for view in parents.ventral[typical]
        ]
        genes = Genes.draw(np.ones(len(hosts), bool), random)
        genes = genes._replace(forms=torch.full_like(genes.forms, FATHER))
        mothers, fathers = (
            to_images(parents.plates[rows]).contiguous() for rows in (hosts, typical)
        )
        return paint(mothers, fathers, genes), parents.reference[hosts]

    def _cross(
        self, mothers: np.ndarray, fathers: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, Lessons]:
        parents, bred = self.parents, np.flatnonzero(mothers != fathers)
        plates = to_images(
            np.stack([self._averaged(each, random) for each in mothers])
        ).contiguous()
        hybrid, ours = parents.hybrid[mothers], self.taught[mothers]
        names = np.repeat(parents.ancestry[mothers, None], 3, axis=1)
        if len(bred):
            her, him = mothers[bred], fathers[bred]
            his_plates = to_images(parents.plates[him]).contiguous()
            brood = self.breeder.breed(
                plates[bred], his_plates, self.stocks[her], self.stocks[him], random
            )
            plates[bred], hybrid[bred] = brood.plates, brood.hybrid
            hers, his = parents.ancestry[her], parents.ancestry[him]
            wings = np.where(
                brood.forms[:, [BAND, RAYS], None] == FATHER, his[:, None], hers[:, None]
            )
            crossed = np.concatenate([wings, (hers + his)[:, None] / 2], axis=1)
            # A child that looks pure is of the subspecies that it looks like.
            like = self.stock_subspecies[brood.stock]
            pure = like[:, None, None] == np.arange(names.shape[2])
            names[bred] = np.where(brood.hybrid[:, None, None], crossed, pure)
            ours[bred] = np.where(
                brood.hybrid,
                self.taught[her] | self.taught[him],
                np.isin(like, self.subspecies[self.pure]),
            )
        references = parents.reference[np.c_[mothers, fathers]]
        unbred = self.typical[mothers] & (mothers == fathers)
        local = np.flatnonzero(unbred & (random.random(len(mothers)) < LOCAL_SHARE))
        if len(local):
            plates[local], references[local, 1] = self._on_references(mothers[local], random)
        return plates, Lessons(names, hybrid, ours, references, parents.ventral[mothers])
