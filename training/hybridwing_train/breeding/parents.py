"""Which plates are crossed."""

from typing import NamedTuple

import numpy as np

# The shares of fathers that are sought in the mother's subspecies, in her species, and anywhere.
KINSHIP_CHANCES = 0.2, 0.45, 0.35


def draw(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Places, each as often as its weight says."""
    return random.choice(len(weights), count, p=weights / weights.sum())


class Parents(NamedTuple):
    """Every array has an entry for each plate."""

    subspecies: np.ndarray
    species: np.ndarray
    ventral: np.ndarray
    folds: np.ndarray

    def father(self, mother: int, weights: np.ndarray, random: np.random.Generator) -> int:
        """One of her view and her fold, so that a network that leaves out the fold sees neither."""
        kin = [[self.subspecies], [self.species], []][random.choice(3, p=KINSHIP_CHANCES)]
        alike = [column == column[mother] for column in (self.folds, self.ventral, *kin)]
        return draw(weights * np.all(alike, axis=0), 1, random)[0]
