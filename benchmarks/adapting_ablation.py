"""What each part of `adapt` buys: python -m benchmarks.adapting_ablation DATA --out DIR

Each part is taken out in turn, and some cases of `benchmarks.adapting` are run again on the same
draws of references. A cell is the figure without the part, less that with it, and its standard error.
"""

import contextlib
import functools
from pathlib import Path
from typing import Annotated, NamedTuple
from unittest import mock

import numpy as np
import torch
import typer

from benchmarks.adapting import CASES, Shelf, measure
from hybridwing.methods.adapter import Adapter, AdapterSettings
from hybridwing_train.adapting import (
    calibration,
    crosses,
    doubts,
    examples,
    head,
    program,
    training,
)
from hybridwing_train.data.augment import Augmentation
from hybridwing_train.data.wing_augment import PlateVariation

FLAGS = "Hybrids flagged", "Pure flagged"
ZONES = "erato", "melpomene"


class Part(NamedTuple):
    removal: contextlib.AbstractContextManager
    cases: tuple[str, ...]
    figures: tuple[str, ...] = FLAGS
    breeds_again: bool = False


def with_settings(**settings):
    return mock.patch.object(
        training, "AdapterSettings", functools.partial(AdapterSettings, **settings)
    )


def without_features(are_patterns: bool):
    find = head._principal_axes

    def axes(features, seed):
        return find(features, seed) * (
            (features.shape[1] == 2 * head.PATTERN_WIDTH) != are_patterns
        )

    return mock.patch.object(head, "_principal_axes", axes)


def with_one_side():
    run = Adapter.run_head
    return mock.patch.object(
        Adapter, "run_head", lambda self, features, *rest: run(self, features[:, [0, 0]], *rest)
    )


def without_mimic_sign(sign: int):
    signs = Adapter.mimic_signs
    return mock.patch.object(
        Adapter, "mimic_signs", lambda *given: signs(*given) * (torch.arange(2) != sign)
    )


def without_limits():
    def calibrate(run, *rest):
        calibration.calibrate(run, *rest)
        run.method.limits[:, run.ancestry.any(axis=0)] = torch.inf

    return mock.patch.object(program, "calibrate", calibrate)


def without_hybrid_check():
    return mock.patch.object(
        doubts, "_look_like_hybrids", lambda run, outputs: np.zeros_like(run.pure)
    )


MIMICS = ("mimics", "mimics-new-lab"), ("Names kept", "Taught named")
PARTS = {
    "varied plates": Part(
        mock.patch.object(examples, "VARIATION", PlateVariation(Augmentation())),
        ZONES,
        breeds_again=True,
    ),
    "typical wings": Part(
        mock.patch.object(examples, "TYPICAL_SHARE", 1e-6),
        ("erato",),
        ("Untaught names kept",),
        True,
    ),
    "network features": Part(without_features(are_patterns=False), (*ZONES, "undersides")),
    "pattern features": Part(without_features(are_patterns=True), (*ZONES, "undersides")),
    "both sides": Part(with_one_side(), ZONES),
    "wing quality": Part(with_settings(quality_weight=0.0), ZONES),
    "usual threshold": Part(
        mock.patch.object(calibration, "USUAL_THRESHOLD_WEIGHT", 1e-6), (*ZONES, "few", "museum")
    ),
    "scope": Part(
        with_settings(least_scope=-np.inf),
        ("erato", "museum", "mimics"),
        ("Untaught names kept", "Untaught flagged", "Other species unfamiliar", "Hybrids flagged"),
    ),
    "familiar distances": Part(
        with_settings(familiar_distances=(np.inf, np.inf)),
        ("erato", "museum"),
        ("Other species unfamiliar",),
    ),
    "limits": Part(without_limits(), ("top", "new-lab")),
    "mimics: distance": Part(without_mimic_sign(0), *MIMICS),
    "mimics: species": Part(without_mimic_sign(1), *MIMICS),
    "hidden hybrids": Part(without_hybrid_check(), ("new-hidden",)),
    "names between others": Part(
        mock.patch.object(crosses, "_between_others", lambda *_: {}), ("new-named",)
    ),
}


def remembering(make_examples):
    """Breeding takes most of the time, and few parts change it."""
    made = {}

    def remembered(references, folds, classes, *rest):
        key = *classes, *((each.digest, each.label.name) for each in references)
        if key not in made:
            made[key] = make_examples(references, folds, classes, *rest)
        return made[key]

    return remembered


def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    part: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None,
    draws: int = 5,
) -> None:
    shelf, remembered = Shelf(data, out), remembering(training.make_examples)

    def figures(name: str, breeds_again: bool = False) -> list[dict]:
        case, make = CASES[name], examples.make_examples if breeds_again else remembered
        with mock.patch.object(training, "make_examples", make):
            return [measure(case, shelf.world(case.base, case.view), draw) for draw in range(draws)]

    whole = functools.cache(figures)
    print("| Without | Case | Change, in points |\n|---|---|---|")
    for title in part or PARTS:
        removal, cases, columns, breeds_again = PARTS[title]
        for name in cases:
            before = whole(name)
            with removal:
                after = figures(name, breeds_again)
            cells = []
            for column in columns:
                changes = [
                    100 * (new[column][-1] - old[column][-1])
                    for old, new in zip(before, after, strict=True)
                ]
                error = np.std(changes, ddof=1) / draws**0.5
                cells.append(f"{column} {np.mean(changes):+.1f} ± {error:.1f}")
            print(f"| {title} | {name} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
