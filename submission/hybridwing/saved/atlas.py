"""What a model knows of its subspecies, beyond telling them apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

Neighbours = dict[str, list[str]]
LEAST_SUPPORT = 0.1  # With less `support` than this, a label is in doubt.


@dataclass(frozen=True)
class Atlas:
    """It never changes a score. Models that see whole photos have an empty one."""

    species: dict[str, str] = field(default_factory=dict)
    # For each subspecies, the others whose forewing or hindwing has the same pattern.
    same_forewing: Neighbours = field(default_factory=dict)
    same_hindwing: Neighbours = field(default_factory=dict)
    # Averages of aligned plates, uint8 [size, size, RGBA], by subspecies and view.
    typical: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    def look_alikes(self, name: str) -> list[str]:
        """The other subspecies that share both of this one's wing patterns."""
        hindwing = self.same_hindwing.get(name, [])
        return [other for other in self.same_forewing.get(name, []) if other in hindwing]

    def support(self, names: Iterable[str], probabilities: Mapping[str, float]) -> float:
        """The probability that a photo shows these subspecies' patterns: theirs and their look-alikes'."""
        alike = {each for name in names for each in (name, *self.look_alikes(name))}
        return sum(chance for name, chance in probabilities.items() if name in alike)
