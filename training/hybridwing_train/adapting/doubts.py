"""What becomes of references that their looks put in doubt. A reviewer's word stands, and she is told.

Each function gives a line for each doubt.
"""

import shlex
from collections.abc import Collection

import numpy as np

from hybridwing.methods.adapter import HeadOutputs
from hybridwing.saved.models import SavedModel
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.calibration import BULK, thresholds
from hybridwing_train.adapting.crosses import find_crosses
from hybridwing_train.adapting.misnamed import find_misnamed
from hybridwing_train.adapting.references import Reference, stack
from hybridwing_train.adapting.training import Training

SUSPECT_MARGIN = 0.4  # The head puts a hidden hybrid this far over the bulk of the references.


def _line(doubt: str, is_kept: bool) -> str:
    stands = ". You decided otherwise, so it is taught as you said."
    return doubt + (stands if is_kept else "; it is left out")


def without_crosses(
    base: SavedModel, references: list[Reference], insisted: Collection[str]
) -> tuple[list[Reference], list[str]]:
    """Less the groups that are hybrids under a name."""
    misnamed = find_misnamed(base, references)  # Pure strays must not hide the rest of a group.
    fitting = [each for row, each in enumerate(references) if row not in misnamed]
    crosses, lines = find_crosses(base, fitting, insisted), []
    for name, cause in crosses.items():
        decided = [each.label.is_reviewed for each in references if each.label.name == name]
        if not all(decided):
            lines.append(
                f"{name} looks like hybrids, not a pure subspecies: {cause}. Photos left out: "
                f"{decided.count(False)}. If they are hybrids, name them as a cross, `a x b`; "
                f"if they are pure, add --pure {shlex.quote(name)}"
            )
        if any(decided):
            lines.append(_line(f"{name} looks like hybrids: {cause}", is_kept=True))
    kept = [each for each in references if each.label.is_reviewed or each.label.name not in crosses]
    return kept, lines


def without_misnamed(
    base: SavedModel, references: list[Reference]
) -> tuple[list[Reference], list[str]]:
    """Less those that look like another subspecies. Only a typed name is a reviewer's word on that."""
    misnamed, kept, lines = find_misnamed(base, references), [], []
    for row, each in enumerate(references):
        label = each.label
        if is_kept := row not in misnamed or bool(label.row and label.row.decision.name):
            kept.append(each)
        if row in misnamed:
            doubt = f"{label.filename} looks like {misnamed[row]}, not {label.name}"
            lines.append(_line(doubt, is_kept))
    return kept, lines


def _look_like_hybrids(training: Training, outputs: HeadOutputs) -> np.ndarray:
    """The pure references that do, with their specimens' other photos."""
    hybrid = outputs.hybrid.numpy()
    over = hybrid > thresholds(training, outputs, training.pure)[outputs.ventral.long()].numpy()
    stands_out = hybrid > np.quantile(hybrid[training.pure], BULK) + SUSPECT_MARGIN
    base_flags = stack(training.references, "evidence").numpy() > base_scale(training.base)[0]
    # The base's flags say little of a new subspecies, so there the head must be surer.
    is_new = training.is_new[training.ancestry.argmax(axis=1)]
    suspects = over & np.where(is_new, stands_out, base_flags)
    suspects = suspects & training.has_peers | stack(training.references, "known_hybrid").numpy()
    return np.isin(training.specimens, training.specimens[suspects & training.pure]) & training.pure


def check_for_hybrids(
    training: Training, outputs: HeadOutputs, insisted: Collection[str]
) -> tuple[np.ndarray, list[str]]:
    """Which references to keep: not those that are given as pure, but look like hybrids."""
    labels = [each.label for each in training.references]
    suspects = _look_like_hybrids(training, outputs) & [
        label.name not in insisted for label in labels
    ]
    kept = ~suspects | [label.is_reviewed for label in labels]
    return kept, [
        _line(f"{labels[row].filename} looks like a hybrid, not pure {labels[row].name}", kept[row])
        for row in np.flatnonzero(suspects)
    ]
