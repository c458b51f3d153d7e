"""What the head learns from: the references as they are, and crosses bred from them and from typical wings."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from hybridwing.networks.plate_features import PlateFeatures
from hybridwing.runtime.parallel import map_photos
from hybridwing.saved.atlas import Atlas
from hybridwing.tensors import to_images
from hybridwing_collection.labels import Label
from hybridwing_train.adapting.references import Reference, stack
from hybridwing_train.breeding.breeder import Breeder, Stock
from hybridwing_train.breeding.genes import BAND, FATHER, RAYS
from hybridwing_train.breeding.parents import Parents, draw
from hybridwing_train.data.augment import Augmentation
from hybridwing_train.data.sampling import number_strata
from hybridwing_train.data.wing_augment import PlateVariation

TYPICAL = -1  # In place of a reference, for the base's typical wings.
BRED_EACH, BRED_RANGE = 60, (1200, 4000)  # For each reference that is bred; and in all.
AT_ONCE = 32
MOST_PLAIN = 1000  # References that are also shown just as they are.
TYPICAL_SHARE = 0.25  # Of the parents. Those of untaught subspecies show what is out of scope.
OTHER_MATES = 0.25  # The weight of a reference's own subspecies, and of typical wings, as her mate.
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


class Examples(NamedTuple):
    """Every array has an entry for each plate."""

    features: np.ndarray
    names: np.ndarray  # [N, (forewing, hindwing, both), classes]
    hybrid: np.ndarray
    in_scope: np.ndarray  # Whether it is of a taught subspecies, or a hybrid of one.
    parents: np.ndarray  # [N, (mother, father)] as places among the references, or TYPICAL.


class _Plate(NamedTuple):
    """A pure parent."""

    pixels: np.ndarray
    name: str
    species: str
    ventral: bool
    pinned: bool
    quality: float
    reference: int
    fold: int


def ancestry(labels: Sequence[Label], classes: list[str]) -> np.ndarray:
    """[N, classes]: 1 for a subspecies, and a half for each known parent."""
    shares = np.zeros((len(labels), len(classes)), np.float32)
    for row, label in enumerate(labels):
        known = [classes.index(name) for name in label.ancestry if name in classes]
        shares[row, known] = 0.5 if label.hybrid else 1
    return shares


def _pure_plates(references: list[Reference], folds: np.ndarray, atlas: Atlas) -> list[_Plate]:
    """The references' sides; and, in each of their folds and views, all the typical wings."""
    plates = []
    for row, each in enumerate(references):
        if each.plates is not None and not each.label.hybrid:
            name = each.label.name
            species = each.label.species or atlas.species.get(name, "")
            for pixels, ventral, quality in zip(
                each.plates, each.from_below, each.quality, strict=True
            ):
                plates.append(
                    _Plate(
                        pixels,
                        name,
                        species,
                        ventral,
                        each.pinned,
                        float(quality.min()),
                        row,
                        folds[row],
                    )
                )
    return plates + [
        _Plate(pixels, name, atlas.species.get(name, ""), ventral, False, 1, TYPICAL, fold)
        for fold, ventral in sorted({(plate.fold, plate.ventral) for plate in plates})
        for (name, view), pixels in atlas.typical.items()
        if ventral == (view == "ventral")
    ]


class _Crosses:
    """Draws parents, and breeds them."""

    def __init__(self, plates: list[_Plate], classes: list[str], extractor: PlateFeatures) -> None:
        self.pixels, self.extractor = [plate.pixels for plate in plates], extractor
        names, species, self.ventral, self.pinned, quality, self.references, folds = map(
            np.array, zip(*(plate[1:] for plate in plates), strict=True)
        )
        self.typical, self.classes = self.references == TYPICAL, np.array(classes)
        self.names, self.taught = names, names[~self.typical]
        self.parents = Parents(names, species, self.ventral, folds)
        self.stocks = number_strata(
            list(zip(names, self.ventral, self.pinned, self.typical, strict=True))
        )
        members = [np.flatnonzero(self.stocks == stock) for stock in np.unique(self.stocks)]
        # The folds' copies of typical wings would pass for a stock that does not vary.
        members = [own[:1] if self.typical[own[0]] else own for own in members]
        self.breeder = Breeder(
            Stock(names[own[0]], str(self.ventral[own[0]]), self._images(own)) for own in members
        )
        self.weights = quality * np.bincount(self.stocks)[self.stocks] ** -0.5
        for kind, share in (self.typical, TYPICAL_SHARE), (~self.typical, 1 - TYPICAL_SHARE):
            self.weights[kind] *= share / max(self.weights[kind].sum(), 1e-9)

    def _images(self, places: np.ndarray) -> torch.Tensor:
        return to_images(np.stack([self.pixels[place] for place in places])).contiguous()

    def _mates(self, mother: int) -> np.ndarray:
        """A reference mostly gets another taught subspecies. Typical wings are crossed among themselves."""
        if self.typical[mother]:
            return self.weights * self.typical
        return self.weights * np.where(
            self.typical | (self.names == self.names[mother]), OTHER_MATES, 1
        )

    @torch.no_grad()
    def breed(self, random: np.random.Generator) -> Examples:
        """A few children."""
        mothers = draw(self.weights, AT_ONCE, random)
        fathers = np.array([self.parents.father(her, self._mates(her), random) for her in mothers])
        brood = self.breeder.breed(
            self._images(mothers),
            self._images(fathers),
            self.stocks[mothers],
            self.stocks[fathers],
            random,
        )
        plates = VARIATION.apply(brood.plates, self.pinned[mothers], self.ventral[mothers], random)

        # A child that looks pure is of the subspecies that it looks like.
        like = self.breeder.names[brood.stock]
        her_names, his_names = (
            np.where(brood.hybrid, self.names[each], like) for each in (mothers, fathers)
        )
        hers, his = (each[:, None, None] == self.classes for each in (her_names, his_names))
        wings = np.where(brood.forms[:, [BAND, RAYS], None] == FATHER, his, hers)
        return Examples(
            self.extractor(plates[:, None])[:, 0].numpy(),
            np.concatenate([wings, (hers * 1 + his) / 2], axis=1, dtype=np.float32),
            brood.hybrid,
            np.isin(her_names, self.taught) | np.isin(his_names, self.taught),
            self.references[np.c_[mothers, fathers]],
        )


def make_examples(
    references: list[Reference],
    folds: np.ndarray,
    classes: list[str],
    atlas: Atlas,
    extractor: PlateFeatures,
    seed: int,
) -> Examples:
    """The bred ones, and then one side of each reference."""
    crosses = _Crosses(
        _pure_plates(references, folds, atlas), classes, copy.deepcopy(extractor).make_fast()
    )
    count = np.clip(BRED_EACH * len(set(crosses.references) - {TYPICAL}), *BRED_RANGE)
    bred = map_photos(
        lambda number: crosses.breed(np.random.default_rng([seed, number])), range(count // AT_ONCE)
    )

    rows = np.random.default_rng(seed).permutation(len(references))[:MOST_PLAIN]
    chosen = [references[row] for row in rows]
    labels = [each.label for each in chosen]
    plain = Examples(
        stack(chosen, "features")[:, 0].float().numpy(),
        np.repeat(ancestry(labels, classes)[:, None], 3, axis=1),
        np.array([label.hybrid for label in labels]),
        np.ones(len(rows), bool),
        np.c_[rows, rows],
    )
    return Examples(*map(np.concatenate, zip(*bred, plain, strict=True)))
