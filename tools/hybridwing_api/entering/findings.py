"""What `check` found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hybridwing_ingest.submission import SubmissionError


def refusal(heading: str, lines: Sequence[str]) -> SubmissionError:
    """Why `pack` stopped."""
    return SubmissionError("\n  ".join([f"{heading}, so no zip was written:", *lines]))


@dataclass
class Findings:
    """Each entry names a cause and its remedy."""

    faults: list[str] = field(default_factory=list)  # The platform would fail.
    warnings: list[str] = field(default_factory=list)  # It would run.
    # What could not be tried on this machine.
    unchecked: list[str] = field(default_factory=list)
    seconds: float | None = None  # The final test's estimated time, on this machine.
    near_chance: bool = False  # Whether it is a model of ours whose run learned next to nothing.

    def add(self, other: "Findings") -> None:
        """Take in another's entries and estimate."""
        self.faults += other.faults
        self.warnings += other.warnings
        self.unchecked += other.unchecked
        self.seconds = other.seconds
