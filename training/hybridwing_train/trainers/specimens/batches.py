"""Training batches for the specimens method: real plates, bred ones, and made-up strangers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.methods.specimens import Logits
from hybridwing.tensors import to_images
from hybridwing_collection.labels import Label
from hybridwing_train.breeding.breeder import Breeder, Brood, Stock, coarse_maps
from hybridwing_train.breeding.genes import BAND, BAR, BASE, FATHER, MOTHER, RAYS
from hybridwing_train.breeding.parents import Parents, draw
from hybridwing_train.data.sampling import number_strata
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.data.targets import soft_targets
from hybridwing_train.data.wing_augment import choose_side
from hybridwing_train.trainers.specimens.calibration import mounts_held
from hybridwing_train.trainers.specimens.outliers import find_outliers
from hybridwing_train.trainers.specimens.recipe import SpecimensRecipe
from hybridwing_train.trainers.specimens.strangers import make_strangers

WING_LOSS, HYBRID_LOSS, VIEW_LOSS = 0.5, 3.0, 0.5  # Beside 1 for the subspecies and the strangers.
BRED_PARENTS_LOSS = 0.3  # Other parents could have had the same child.
UNDERSIDE_WEIGHT = 0.7  # Most photos that users screen are of upper sides.
STOCK_PHOTOS = 100  # Enough for a mean pattern.
# A cross looks pure if this share of its specimens lies within so many spreads of a parent. Half
# would not do: in a real hybrid zone, nearly half of the hybrids are that close.
LOOK_ALIKE_SHARE, LOOKS_PURE = 0.9, 2.2


class Drawn(NamedTuple):
    """The plates of one batch, as places among the rows and as pixels."""

    shown: np.ndarray  # The slots that the members get, one member after another.
    places: np.ndarray  # Of each slot.
    plates: np.ndarray
    bred: np.ndarray  # Slots.
    strange: np.ndarray  # Slots.
    partners: np.ndarray  # The places of the fathers of `bred`, then of the donors of `strange`.
    partner_plates: np.ndarray


class SpecimenBatches:
    """Every array has an entry for each of `rows`. Member n never sees a pixel of fold n."""

    def __init__(
        self,
        store: PhotoStore,
        rows: np.ndarray,
        labels: Sequence[Label],
        pinned: np.ndarray,
        folds: np.ndarray,
        classes: Sequence[str],
        recipe: SpecimensRecipe,
    ) -> None:
        self.store, self.rows, self.pinned, self.folds = store, rows, pinned, folds
        self.recipe, self.parents = recipe, soft_targets(labels, classes)
        self._poor_photos = 0.0
        self.hybrid = np.array([label.hybrid for label in labels])
        self.ventral = np.array([label.view == "ventral" for label in labels])
        self.names = number_strata([label.name for label in labels])
        species = number_strata([label.species for label in labels])
        self._parents = Parents(self.names, species, self.ventral, folds)

        pure = np.flatnonzero(~self.hybrid)
        self.stocks = np.full(len(rows), -1)
        self.stocks[pure] = number_strata(
            [(labels[place].name, labels[place].view, pinned[place]) for place in pure.tolist()]
        )
        groups = [np.flatnonzero(self.stocks == stock) for stock in np.unique(self.stocks[pure])]
        self.breeder = Breeder(
            Stock(labels[own[0]].name, labels[own[0]].view, self._some_plates(own))
            for own in groups
        )

        self.outliers = np.zeros(len(rows), bool)
        for own in groups if recipe.outliers else ():
            self.outliers[own[find_outliers(store, rows[own], recipe.outliers)]] = True

        # A subspecies or cross of a collection and view is drawn by the root of its number of photos.
        strata = number_strata([(label.collection, label.view, label.name) for label in labels])
        self._strata = strata
        self.weights = np.bincount(strata)[strata] ** -0.5 * ~(
            self._look_pure(labels) | self.outliers
        )
        self.weights[self.ventral] *= UNDERSIDE_WEIGHT

    def start_polishing(self) -> None:
        """From now on vary the plates less, and draw from each mount by its number of kinds.

        One mount alone may have come from one bench, so some of its plates now pass for poorer photos.
        """
        has_both_mounts = bool(mounts_held(self.pinned).all())
        self.recipe = self.recipe.for_polishing(has_both_mounts)
        self._poor_photos = 0.0 if has_both_mounts else self.recipe.poor_photos
        for own in (self.pinned, ~self.pinned) if has_both_mounts else ():
            if self.weights[own].any():
                self.weights[own] *= len(np.unique(self._strata[own])) / self.weights[own].sum()

    def _some_plates(self, places: np.ndarray) -> Tensor:
        spaced = places[:: -(-len(places) // STOCK_PHOTOS)]
        return to_images(self.store.read(self.rows[spaced]).pixels[:, 0])

    def _look_pure(self, labels: Sequence[Label]) -> np.ndarray:
        """The rows of crosses that look like a parent. Only their camera could tell them from it."""
        crosses = number_strata([(label.name, label.view) for label in labels])
        look_pure = np.zeros(len(labels), bool)
        for cross in np.unique(crosses[[len(label.ancestry) == 2 for label in labels]]):
            own = np.flatnonzero(crosses == cross)
            label, maps = labels[own[0]], coarse_maps(self._some_plates(own))
            gaps = self.breeder.gaps(maps, np.full(len(maps), label.view))
            to_parents = gaps.min(
                axis=1, where=np.isin(self.breeder.names, label.ancestry), initial=np.inf
            )
            look_pure[own] = np.mean(to_parents < LOOKS_PURE) >= LOOK_ALIKE_SHARE
        return look_pure

    def read(self, count: int, random: np.random.Generator) -> Drawn:
        """Plates for `count` places in a batch. Members share them, since breeding takes time."""
        members, recipe = self.recipe.members, self.recipe
        sizes = [len(share) for share in np.array_split(np.arange(count), members)]
        each = -(-sizes[0] // (members - 1))
        by_fold = [self.weights * (self.folds == fold) for fold in range(members)]
        places = np.concatenate([draw(own, each, random) for own in by_fold if own.any()])
        shown = [
            np.resize(random.permutation(np.flatnonzero(self.folds[places] != member)), size)
            for member, size in enumerate(sizes)
        ]

        is_strange = random.random(len(places)) < recipe.strangers
        is_bred = (random.random(len(places)) < recipe.breeding) & ~self.hybrid[places]
        bred, strange = np.flatnonzero(is_bred & ~is_strange), np.flatnonzero(is_strange)
        pure = self.weights * ~self.hybrid
        fathers = [self._parents.father(place, pure, random) for place in places[bred]]
        donors = [draw(by_fold[fold], 1, random)[0] for fold in self.folds[places[strange]]]
        partners = np.array(fathers + donors, int)
        pixels = choose_side(self.store.read(self.rows[np.r_[places, partners]]), random)
        plates, partner_plates = np.split(pixels, [len(places)])
        return Drawn(np.concatenate(shown), places, plates, bred, strange, partners, partner_plates)

    def augment(
        self, drawn: Drawn, random: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor]:
        """Plates [N, 1, 3, H, W], and targets that are laid out as the logits are."""
        shown, places, _, bred, strange, partners, _ = drawn
        plates = to_images(drawn.plates, device).contiguous()
        others = to_images(drawn.partner_plates, device).contiguous()
        hybrid, parents = self.hybrid[places], self.parents[places]
        # One wing of a hybrid may look like either parent, or like neither, so it teaches no name.
        names = np.stack([parents * ~hybrid[:, None]] * 2 + [parents], axis=1)
        stranger = np.zeros(len(places), bool)
        if len(bred):
            mothers, fathers = places[bred], partners[: len(bred)]
            stocks = self.stocks[mothers], self.stocks[fathers]
            brood = self.breeder.breed(plates[bred], others[: len(bred)], *stocks, random)
            plates[bred], hybrid[bred] = brood.plates, brood.hybrid
            names[bred] = self._names_of(brood, mothers, fathers)
        if len(strange):
            made = make_strangers(plates[strange], others[len(bred) :], random)
            plates[strange], stranger[strange] = made
            names[stranger] = 0

        ventral, variation = self.ventral[places], self.recipe.variation(self._poor_photos)
        plates = variation.apply(plates, self.pinned[places], ventral, random)
        targets = np.c_[names.reshape(len(places), -1), hybrid, ventral, stranger]
        return plates[shown, None, :3], torch.from_numpy(targets[shown]).to(plates)

    def _names_of(self, brood: Brood, mothers: np.ndarray, fathers: np.ndarray) -> np.ndarray:
        """[N, (forewing, hindwing, both), classes]. A wing of mixed descent teaches no name."""
        hers, his = self.parents[mothers], self.parents[fathers]
        unmixed = (self.names[mothers] == self.names[fathers]) | (brood.forms == MOTHER).all(axis=1)
        wings = [
            hers * (forms == MOTHER).all(axis=1)[:, None]
            + his * (forms == FATHER).all(axis=1)[:, None]
            for forms in (brood.forms[:, [BASE, BAND]], brood.forms[:, [RAYS, BAR]])
        ]
        both = BRED_PARENTS_LOSS * brood.hybrid[:, None] * (hers + his) / 2
        return np.where(unmixed[:, None, None], hers[:, None], np.stack([*wings, both], axis=1))

    def loss(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        """Each plate's loss."""
        classes = self.parents.shape[1]
        said, true = Logits.split(logits.float(), classes), Logits.split(targets, classes)
        names = true.subspecies.lerp(true.subspecies.mean(dim=2, keepdim=True), smoothing)
        naming = functional.cross_entropy(said.subspecies.mT, names.mT, reduction="none")

        def binary(logit: Tensor, target: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(logit, target, reduction="none")

        hybrid = binary(said.hybrid, true.hybrid * (1 - smoothing) + smoothing / 2)
        return (
            WING_LOSS * naming[:, :2].sum(dim=1)
            + naming[:, 2]
            + HYBRID_LOSS * hybrid * (1 - true.stranger)
            + VIEW_LOSS * binary(said.ventral, true.ventral)
            + binary(said.stranger, true.stranger) * bool(self.recipe.strangers)
        )
