"""Groups of references that are hybrids under a name, such as `F1 female` or `to check`.

Taught as a pure subspecies, such a group would switch off the flags of all hybrids like it.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hybridwing.methods.adapter import AdapterSettings
from hybridwing.saved.models import SavedModel
from hybridwing.tensors import to_images
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.references import PLAINLY, Reference, stack
from hybridwing_train.adapting.training import LEAST_SPECIMENS
from hybridwing_train.breeding.breeder import USUAL_SPREADS, coarse_maps, usual_pattern
from hybridwing_train.breeding.genes import Genes, describe, inherit

CHILDREN = 48  # Of two parents, each way round: enough to show every form of every trait.
CANDIDATES = 6  # Only the nearest groups are tried as parents, which keeps a long table quick.
NEARER = 0.85  # Nearer means this share of a gap, at most. A mimic is a little nearer by chance.
CLOSE_GAP = 2.8  # Real first-generation hybrids lie this near to the bred ones.
MIDWAY = 0.9  # Of the gap between the parents.
Groups = dict[str, list[Reference]]


def _gap(traits: Tensor, forms: Tensor) -> float:
    """How far photos lie, on average, from the nearest of some forms of each trait, in usual spreads."""
    nearest = torch.cdist(traits, forms).amin(dim=2)
    return float((nearest / torch.tensor(USUAL_SPREADS)[:, None]).norm(dim=0).mean())


def _children(first: Tensor, second: Tensor) -> Tensor:
    """The traits of crosses of two patterns."""
    genes = Genes.draw(np.zeros(CHILDREN, bool), np.random.default_rng(0))
    hers, his = (each.expand(CHILDREN, -1, -1, -1) for each in (first, second))
    return describe(torch.cat([inherit(hers, his, genes), inherit(his, hers, genes)]))


class _Cross(NamedTuple):
    misfit: float  # A group's gap to the crosses of these parents, over its gap to its own middle.
    parents: list[str]


def _as_cross(maps: Tensor, others: dict[str, Tensor], typical: list[Tensor]) -> _Cross | None:
    """The two of the other groups' patterns whose crosses explain these photos, if two do."""
    if len(maps) < LEAST_SPECIMENS or len(others) < 2:
        return None
    traits, middle = describe(maps), describe(maps.mean(dim=0, keepdim=True))
    singly = {name: _gap(traits, describe(pattern)) for name, pattern in others.items()}
    candidates = sorted(singly, key=singly.__getitem__)[:CANDIDATES]
    gap, parents = min(
        (_gap(traits, _children(others[first], others[second])), sorted([first, second]))
        for first, second in itertools.combinations(candidates, 2)
    )
    if gap > NEARER * min([*singly.values(), *(_gap(traits, each) for each in typical)]):
        return None
    # A pure subspecies may combine two others' traits too. But later generations of hybrids vary,
    # and the first, which does not, is nearer to each parent than they are to each other.
    spread = _gap(traits, middle) / (1 - 1 / len(maps)) ** 0.5
    first, second = (describe(others[name]) for name in parents)
    is_midway = max(_gap(middle, first), _gap(middle, second)) < MIDWAY * _gap(first, second)
    is_cross = gap < spread or (is_midway and gap < CLOSE_GAP)
    return _Cross(gap / max(spread, 1e-6), parents) if is_cross else None


def _may_be_parent(groups: Groups, parent: str, name: str) -> bool:
    """Not if the table says that the two groups are of different species."""
    return (
        parent != name
        and len({groups[each][0].label.species for each in (parent, name)} - {""}) < 2
    )


def _between_others(
    base: SavedModel, groups: Groups, names: Sequence[str], view: str
) -> dict[str, str]:
    shown = {
        name: [e.plates[0] for e in own if e.plates is not None and e.seen_label.view == view]
        for name, own in groups.items()
    }
    maps = {name: coarse_maps(to_images(np.stack(own))) for name, own in shown.items() if own}
    usual = {name: usual_pattern(own)[None] for name, own in maps.items()}
    typical = [
        describe(coarse_maps(to_images(plate[None])))
        for (_, its_view), plate in base.atlas.typical.items()
        if its_view == view
    ]

    def as_cross(name: str) -> _Cross | None:
        others = {
            other: each for other, each in usual.items() if _may_be_parent(groups, other, name)
        }
        return _as_cross(maps[name], others, typical)

    # A parent can be bred back from its own hybrids, so the plainest of those go first.
    found = sorted((cross, name) for name in names if name in maps and (cross := as_cross(name)))
    causes = {}
    for _, name in found:
        if cross := as_cross(name):
            causes[name] = f"its wings lie between those of {' and '.join(cross.parents)}"
            del usual[name]
    return causes


def _flagged_by_base(base: SavedModel, groups: Groups, names: Sequence[str]) -> dict[str, str]:
    """The base flags most of a new subspecies too, so its flags alone say little."""
    classes, threshold = base.method.classes, base_scale(base)[0]
    chances = {name: stack(own, "probabilities").mean(dim=0) for name, own in groups.items()}

    def is_mostly_flagged(name: str, margin: float) -> bool:
        flags = [
            each.evidence > threshold + margin and not each.unfamiliar for each in groups[name]
        ]
        return 2 * sum(flags) >= len(flags)

    # The group that shows each of the base's subspecies, under whatever name.
    shown_by: dict[str, str] = {}
    for name in groups if classes else ():
        if name in classes or not is_mostly_flagged(name, 0):
            likeliest = name if name in classes else classes[int(chances[name].argmax())]
            shown_by |= dict.fromkeys([*base.atlas.look_alikes(likeliest), likeliest], name)
    causes = {}
    for name in (name for name in names if is_mostly_flagged(name, PLAINLY)):
        likeliest_two = chances[name].argsort(descending=True)[:2].tolist()
        supported = [
            classes[place]
            for place in likeliest_two
            if chances[name][place] > AdapterSettings.least_parent_chance
        ]
        shown = {shown_by[each] for each in supported if each in shown_by}
        parents = sorted(each for each in shown if _may_be_parent(groups, each, name))
        if len(parents) == 2:
            causes[name] = f"the base flags most of it as {' x '.join(parents)}"
        elif np.mean([each.known_hybrid for each in groups[name]]) >= 0.5:
            causes[name] = "the base flags most of it, and has learned hybrids just like it"
    return causes


def find_crosses(
    base: SavedModel, references: Sequence[Reference], insisted: Collection[str]
) -> dict[str, str]:
    """The new names whose references look like hybrids, each with the reason."""
    groups = defaultdict(list)
    for each in references:
        if not each.label.hybrid:
            groups[each.label.name].append(each)
    names = [name for name in groups if name not in (*base.method.classes, *insisted)]
    causes = _flagged_by_base(base, groups, names)
    for view in sorted({each.seen_label.view for name in names for each in groups[name]}):
        rest = {name: own for name, own in groups.items() if name not in causes}
        causes |= _between_others(base, rest, names, view)
    return causes
