"""Taught subspecies that the base takes for another, which had no references."""

from dataclasses import replace

import numpy as np
import torch

from hybridwing.methods.adapter import HeadOutputs
from hybridwing.methods.specimens import Specimens
from hybridwing.methods.wrapper import innermost
from hybridwing.saved.atlas import Atlas, Neighbours
from hybridwing_train.adapting.bases import base_scale
from hybridwing_train.adapting.references import base_answers
from hybridwing_train.adapting.training import LEAST_SPECIMENS, Training

TAKEN_FOR = 0.4  # The base takes this share of a subspecies' references for its mimic.
LEAST_GIVEN = 10  # With fewer, many of their own subspecies would be left to the mimic.
# A photo is the mimic's where its two signs add up to so many of the references' standard deviations.
DEVIATIONS = 2.1


def untaught_mimics(training: Training, kept: np.ndarray, atlas: Atlas) -> Neighbours:
    """By taught subspecies: those that the base takes it for, and their look-alikes."""
    base, names = base_answers(training.references), np.array(training.classes)
    assert base.unfamiliar is not None
    # Only some bases can say that a pattern is new to them. The others flag it.
    can_tell = isinstance(innermost(training.base.method), Specimens)
    accepted = ~base.unfamiliar & ((base.evidence <= base_scale(training.base)[0]) | can_tell)
    given = training.method.widen(base.probabilities * accepted[:, None]).numpy()
    is_own = (training.ancestry == 1) & kept[:, None]
    mimics = {}
    for place in np.flatnonzero(is_own.any(axis=0)):
        name, shares = training.classes[place], given[is_own[:, place]].mean(axis=0)
        # The base tells a subspecies that it knows from its look-alikes, unless these photos show otherwise.
        taken_for = {*names[shares > TAKEN_FOR].tolist()} - {name}
        alike = {
            other
            for each in taken_for | ({name} if training.is_new[place] else set())
            for other in (each, *atlas.look_alikes(each))
        }
        if untaught := sorted(alike - {*names[is_own.any(axis=0)]}):
            mimics[name] = untaught
    return mimics


def with_mimics(atlas: Atlas, mimics: Neighbours) -> Atlas:
    """As look-alikes: the model can't surely tell them apart, so neither label is wrong."""
    pairs = [(name, mimic) for name, own in mimics.items() for mimic in own]
    fore, hind = dict(atlas.same_forewing), dict(atlas.same_hindwing)
    for alike in fore, hind:
        for one, other in pairs + [pair[::-1] for pair in pairs]:
            alike[one] = sorted({*alike.get(one, []), other})
    return replace(atlas, same_forewing=fore, same_hindwing=hind)


def calibrate_mimics(
    training: Training, outputs: HeadOutputs, kept: np.ndarray, atlas: Atlas, mimics: Neighbours
) -> None:
    """Fill in the adapter's numbers, from the two `mimic_signs` of the references."""
    method, base = training.method, base_answers(training.references)
    species = [atlas.species.get(name, "") for name in training.classes]
    for name, untaught in mimics.items():
        place = training.classes.index(name)
        given = training.ancestry[:, place] == 1
        if (
            training.count_specimens(given) < LEAST_GIVEN
            or (own := given & kept).sum() < LEAST_SPECIMENS
        ):
            continue
        theirs = {atlas.species.get(mimic, "") for mimic in untaught} - {"", species[place]}
        method.mimic_species[place] = torch.tensor([each in theirs for each in species])
        signs = method.mimic_signs(base, outputs, torch.full((len(own),), place))[own]
        method.mimic_medians[place], spreads = signs.median(dim=0).values, signs.std(dim=0)
        method.mimic_weights[place] = torch.where(spreads > 1e-3, 1 / (DEVIATIONS * spreads), 0)
