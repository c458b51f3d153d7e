"""How many pure specimens `adapt` needs. It takes no torch to say so."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hybridwing_collection.labels import Label

LEAST_REFERENCES = 5  # In all.
ADVISED = 20  # Of each parent of a zone, as in the measured results.


@dataclass(frozen=True)
class Needs:
    """What some labels give, in specimens."""

    pure: dict[str, int]  # By subspecies, commonest first.
    hybrids: int

    @property
    def lacking(self) -> int:
        """How many more pure ones it takes to teach at all."""
        return max(LEAST_REFERENCES - sum(self.pure.values()), 0)

    @property
    def advised(self) -> dict[str, int]:
        """How many more would help, of each subspecies that has too few."""
        return {name: ADVISED - count for name, count in self.pure.items() if count < ADVISED}


def find_needs(labels: Sequence[Label]) -> Needs:
    """`adapt` may leave out more, once it has seen their wings."""
    specimens = {label.specimen: label for label in labels}.values()
    pure = Counter(label.name for label in specimens if not label.hybrid)
    return Needs(dict(pure.most_common()), len(specimens) - pure.total())
