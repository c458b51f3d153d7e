"""Training batches for the specimens method, with swapped hindwings and other cameras' colours."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.methods.specimens import split_logits
from hybridwing.tensors import to_images
from hybridwing_train.data.augment import Augmentation, blur_some, jitter_colour
from hybridwing_train.data.patterns import OTHER_PATTERN, SAME_PATTERN
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.data.wing_augment import choose_side, move_and_tear, repaint

DONORS_TRIED = 4
WING_LOSS, HYBRID_LOSS, VIEW_LOSS = 0.5, 2.0, 0.5  # Beside a weight of 1 for the subspecies.


def specimen_loss(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Each photo's loss. The targets are laid out as the logits are."""
    subspecies, hybrid, from_below = split_logits(logits.float())
    names, is_hybrid, is_ventral = split_logits(targets)
    naming = functional.cross_entropy(
        subspecies.mT, names.mT, reduction="none", label_smoothing=smoothing
    )
    binary = functional.binary_cross_entropy_with_logits
    return (
        WING_LOSS * (naming[:, :2] * names[:, :2].sum(dim=-1)).sum(dim=1)
        + naming[:, 2]
        + HYBRID_LOSS
        * binary(hybrid, is_hybrid * (1 - smoothing) + smoothing / 2, reduction="none")
        + VIEW_LOSS * binary(from_below, is_ventral, reduction="none")
    )


@dataclass(frozen=True)
class SpecimenBatches:
    """Every array has an entry for each of `rows`."""

    store: PhotoStore
    rows: np.ndarray
    parents: np.ndarray  # Soft targets.
    hybrid: np.ndarray
    ventral: np.ndarray
    chances: np.ndarray  # [members, rows]: how often each member draws each row; 0 in its own fold.
    gaps: np.ndarray  # See `pattern_gaps`.
    swaps: float
    repainted: float
    damage: float
    how: Augmentation
    device: torch.device

    def read(
        self, places: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A plate of each photo, and its targets. A member's share never holds a row of its fold."""
        members = np.sort(np.arange(len(places)) % len(self.chances))
        places = places.copy()
        for slot in np.flatnonzero(self.chances[members, places] == 0):
            places[slot] = self._draw(self.chances[members[slot]], 1, random)[0]
        plates = choose_side(self.store.read(self.rows[places]), random)
        hybrid, parents = self.hybrid[places], self.parents[places]
        # One wing of a hybrid may look like either parent, or like neither, so it teaches no name.
        names = np.stack([parents * ~hybrid[:, None]] * 2 + [parents], axis=1)

        for slot in np.flatnonzero((random.random(len(places)) < self.swaps) & ~hybrid):
            donor, is_cross = self._find_donor(places[slot], members[slot], random)
            if donor is not None:
                half = plates.shape[1] // 2
                plates[slot, half:] = self.store.read(self.rows[[donor]]).pixels[0, 0, half:]
                names[slot, 1], hybrid[slot] = self.parents[donor], is_cross
                if is_cross:
                    names[slot, 2] = names[slot, :2].mean(axis=0)
        targets = np.c_[names.reshape(len(places), -1), hybrid, self.ventral[places]]
        return plates, targets.astype(np.float32)

    def _draw(self, weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        return random.choice(len(weights), count, p=weights / weights.sum())

    def _find_donor(
        self, place: int, member: int, random: np.random.Generator
    ) -> tuple[int | None, bool]:
        """Another's hindwing, and whether it makes a hybrid.

        A look-alike's leaves the specimen pure, though its camera differs. One that no subspecies
        wears with this forewing makes a cross. Those in between teach nothing for sure.
        """
        weights = self.chances[member] * ~self.hybrid * (self.ventral == self.ventral[place])
        own, (fore, hind) = self.parents[place].argmax(), self.gaps
        for donor in self._draw(weights, DONORS_TRIED, random):
            other = self.parents[donor].argmax()
            if hind[own, other] < 0.8 * SAME_PATTERN:
                return donor, False
            if (
                hind[own, other] > OTHER_PATTERN
                and np.nanmin(np.maximum(fore[own], hind[other])) > OTHER_PATTERN
            ):
                return donor, True
        return None, False

    def augment(
        self, batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Each wing moves and tears by itself, but a plate's two wings share their light."""
        size, targets = batch[0].shape[1], torch.from_numpy(batch[1]).to(self.device)
        wings = to_images(batch[0].reshape(-1, size // 2, size, 4), self.device)
        plates = move_and_tear(wings, self.how, self.damage, random)
        alpha = plates[:, 3:]
        colours = repaint(
            plates[:, :3] / alpha.clamp(min=0.05), targets[:, -1] == 0, self.repainted, random
        )
        colours = blur_some(jitter_colour(colours, self.how, random), self.how, random)
        return (colours * alpha)[:, None], targets
