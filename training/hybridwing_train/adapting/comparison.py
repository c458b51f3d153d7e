"""How the base and the new model do on references that each had not seen, and the card that says so."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.adapter import HeadOutputs
from hybridwing_train.adapting.references import base_answers, stack
from hybridwing_train.adapting.training import Training

LEAST_GAIN = 0.03  # Mistakes fewer by less than this share of the references may be luck.


class Tally(NamedTuple):
    """Of `photos` references, how many each model gave one outcome."""

    photos: int
    base: int
    adapted: int


@dataclass(frozen=True)
class Comparison:
    """Each reference is judged by a head that did not learn from its specimen."""

    named: Tally  # Pure references that got their own name.
    false_alarms: Tally  # Pure references that were flagged, or called unfamiliar.
    found: Tally  # Confirmed hybrids that were flagged.
    learned_by_base: int  # Photos that are not counted, since the base had learned from them.
    threshold: float

    @property
    def is_better(self) -> bool:
        """Whether the adapted model makes clearly fewer mistakes."""
        gains = [tally.adapted - tally.base for tally in (self.named, self.found)]
        gain = sum(gains) + self.false_alarms.base - self.false_alarms.adapted
        return gain > max(LEAST_GAIN * (self.named.photos + self.found.photos), 1)

    def __str__(self) -> str:
        rows = {
            "Pure, named rightly": self.named,
            "Pure, flagged or unfamiliar": self.false_alarms,
            "Confirmed hybrids, flagged": self.found,
        }
        table = [
            f"| {title:<28} | {tally.photos:>6} | {tally.base:>6} | {tally.adapted:>7} |"
            for title, tally in rows.items()
            if tally.photos
        ]
        header = [
            f"| {'References, each unseen':<28} | Photos |   Base | Adapted |",
            f"|{'-' * 30}|-------:|-------:|--------:|",
        ]
        lines = [*header, *table, ""] if table else []
        if self.learned_by_base:
            lines.append(
                f"Not counted, as the base learned from them: {self.learned_by_base} photos."
            )
        if not table:
            lines.append("No reference is new to the base, so the two models can't be compared.")
        elif not self.is_better:
            lines.append("The adapted model is no better than its base on these references.")
        if np.isfinite(self.threshold):
            lines.append(f"It flags scores above {self.threshold:.3f}.")
        return "\n".join(lines)


def compare(training: Training, outputs: HeadOutputs, threshold: float) -> Comparison:
    """Single references that looked like hybrids count too: leaving them out would flatter the head."""
    method, before = training.method, base_answers(training.references)
    after = method.decide(before, outputs)
    unseen = ~stack(training.references, "learned")
    pure, truth = torch.from_numpy(training.pure), torch.from_numpy(training.ancestry).argmax(dim=1)
    named, alarmed, flagged = [], [], []
    for answers, chances in (
        (before, method.widen(before.probabilities)),
        (after, after.probabilities),
    ):
        assert answers.unfamiliar is not None
        over = method.settings.scale.score(answers.evidence) > threshold
        named.append((chances.argmax(dim=1) == truth) & chances.any(dim=1) & ~answers.unfamiliar)
        alarmed.append(over | answers.unfamiliar)
        flagged.append(over & ~answers.unfamiliar)

    def tally(outcomes: list[Tensor], rows: Tensor) -> Tally:
        return Tally(int(rows.sum()), *(int(each[rows].sum()) for each in outcomes))

    return Comparison(
        tally(named, pure & unseen),
        tally(alarmed, pure & unseen),
        tally(flagged, ~pure & unseen),
        int((~unseen).sum()),
        threshold,
    )


def adapted_card(
    references: dict[str, int], comparison: Comparison, borrows: bool, base_card: str
) -> str:
    """An adapted model's README.md. It keeps the base's, whose credits still apply."""
    taught = ", ".join(f"{name} ({count})" for name, count in references.items())
    borrowed = " It holds parts of the built-in `collections` model, whose credits apply too."
    return (
        "# Adapted hybrid detector\n\n"
        f"It adds these pure reference specimens to the model below: {taught}.\n\n{comparison}\n\n"
        "The references also helped to set the threshold, and are no random sample of a collection."
        f"{borrowed * borrows}\n\n---\n\n{base_card}"
    )
