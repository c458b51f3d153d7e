"""References whose pattern is plainly another subspecies'."""

from collections import defaultdict

from torch import Tensor

from hybridwing.saved.atlas import LEAST_SUPPORT
from hybridwing.saved.models import SavedModel
from hybridwing_train.adapting.references import Reference, stack, typical_patterns

TIMES_NEARER = (
    1.5  # Such a reference is this many times nearer to another subspecies than to its own,
)
LEAST_DISTANCE = 0.1  # and at least this far from its own.
LEAST_GROUP = 3  # Fewer references have no middle that could show one of them up.


def _rival(pattern: Tensor, name: str, own: Tensor, centres: list[tuple[str, Tensor]]) -> str:
    distance = float((pattern - own).norm())
    if distance < LEAST_DISTANCE:
        return ""
    nearest, rival = min((float((pattern - centre).norm()), other) for other, centre in centres)
    return rival if rival != name and TIMES_NEARER * nearest < distance else ""


def find_misnamed(base: SavedModel, references: list[Reference]) -> dict[int, str]:
    """The subspecies that each looks like, by its place among the references."""
    groups = defaultdict(list)
    for row, each in enumerate(references):
        if not each.label.hybrid:
            groups[each.label.name, each.seen_label.view].append(row)
    typical = typical_patterns(base.atlas)
    middles = {
        key: stack([references[row] for row in rows], "pattern").median(dim=0).values
        for key, rows in groups.items()
        if len(rows) >= LEAST_GROUP
    }
    misnamed = {}
    for (name, view), rows in groups.items():
        centres = [
            (other, centre)
            for (other, its_view), centre in (*middles.items(), *typical.items())
            if its_view == view
        ]
        for row in rows:
            each, own, rivals = references[row], middles.get((name, view)), centres
            if (name, view) in typical:
                chances = dict(zip(base.method.classes, each.probabilities.tolist(), strict=True))
                if base.atlas.support([name], chances) >= LEAST_SUPPORT:
                    continue
                # A whole group may be misnamed, so its own middle is no witness.
                own = typical[name, view]
                rivals = [(other, centre) for other, centre in centres if other != name]
            if own is not None and rivals and (rival := _rival(each.pattern, name, own, rivals)):
                misnamed[row] = rival
    return misnamed
