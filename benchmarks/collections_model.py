"""The `collections` model's figures: python -m benchmarks.collections_model DATA --out DIR

DATA holds challenge/, museum/, originals/, relatives/ and species/. This trains five folds for each seed. Most
of the second table is of the first seed's. Run it again to carry on.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.alterations import (
    CRIMSON_ON_BLACK,
    ORANGE_ON_BROWN,
    half_turned_over,
    in_larger_frame,
    repainted,
)
from benchmarks.collection_tables import MUSEUM, cell, show, show_table, sources
from hybridwing import Detector, StatusKind
from hybridwing.photos.reading import read_photo
from hybridwing.runtime.parallel import map_photos
from hybridwing_api import crossval
from hybridwing_api.screening.label_check import DISAGREES, OTHER_SPECIES, check_label
from hybridwing_collection.labels import Label, list_photos
from hybridwing_collection.names import Name
from hybridwing_io.tables import read_table
from hybridwing_train.crossval.figures import TITLES, Case, measure, measure_by, share

PURE_OF_EACH, FRAMED_OF_EACH, TURNED = 20, 200, 300  # How many photos are altered.
# Subspecies of erato and melpomene that fly together and look alike.
MIMICS = [
    ("lativitta", "malleti"), ("notabilis", "plesseni"), ("hydara", "melpomene"),
    ("petiverana", "rosina"), ("demophoon", "rosina"), ("cyrbia", "cythera"),
    ("venus", "vulcanus"), ("emma", "aglaope"), ("favorinus", "amaryllis"),
    ("etylus", "ecuadorensis"), ("microclea", "xenoclea"), ("erato", "thelxiopeia"),
    ("luscombei", "schunkei"), ("phyllis", "nanna"), ("phyllis", "burchelli"),
]  # fmt: skip
DOUBTS = DISAGREES, OTHER_SPECIES
GROUPS: dict[str, Callable[[Label], bool]] = {
    "Museum, from above": lambda label: (label.collection, label.view) == (MUSEUM, "dorsal"),
    "Museum, from below": lambda label: (label.collection, label.view) == (MUSEUM, "ventral"),
    "Detached wings": lambda label: label.collection != MUSEUM,
}


def out_of_fold(data: Path, out: Path, seed: int) -> tuple[list[Case], list[Detector]]:
    """Each photo's label and verdict, and the detector that gave it."""
    tables, folders = zip(*sources(data), strict=True)
    folder = out / f"crossval-{seed}"
    result = crossval(tables, folders, folder, settings={"cache": str(out / "cache")}, seed=seed)
    runs = [folder / f"fold-{number}" for number in range(result["folds"])]
    folds = list(map(int, read_table(folder / "predictions.csv", ["fold"]).columns["fold"]))
    verdicts = [iter(json.loads((run / "verdicts.json").read_text())["verdicts"]) for run in runs]
    labels, detectors = list_photos(sources(data)).labels, list(map(Detector.load, runs))
    cases = [(label, next(verdicts[fold])) for label, fold in zip(labels, folds, strict=True)]
    return cases, [detectors[fold] for fold in folds]


def worst_and_views(cases: list[Case]) -> None:
    by_name = measure_by([case for case in cases if not case[0].hybrid], lambda label: label.name)
    rates = {name: own["pure_flagged"] for name, own in by_name.items() if own["photos"] >= 20}
    worst = max(rates, key=lambda name: rates[name]["value"])
    show(f"The most false alarms of a subspecies with 20 pure photos ({worst})", rates[worst])
    groups = GROUPS | {
        "Detached undersides": lambda label: label.collection != MUSEUM and label.view == "ventral"
    }
    for name, belongs in groups.items():
        own = [case for case in cases if belongs(case[0])]
        show(f"View told rightly: {name.lower()}", measure(own)["view_told"])


def label_checks(cases: list[Case], detectors: list[Detector]) -> None:
    """Each right label; in its place that of a random specimen with another pattern; and its mimic's."""
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    pure = [label.name for label, _ in cases if not label.hybrid]
    mimic_of = dict(MIMICS) | {melpomene: erato for erato, melpomene in MIMICS}
    for (label, verdict), detector in zip(cases, detectors, strict=True):
        atlas, own = detector.model.atlas, label.ancestry[0]
        other = random.choice([name for name in pure if name not in (own, *atlas.look_alikes(own))])
        right, swapped, mimic = (
            check_label(Name((name,)), verdict["probabilities"], atlas)
            for name in (own, other, mimic_of.get(own, ""))
        )
        outcomes["Right museum labels that `--labels` doubts"].append(right in DOUBTS)
        outcomes["Labels swapped for another pattern that it doubts"].append(swapped in DOUBTS)
        if own in mimic_of:
            found = mimic == OTHER_SPECIES
            outcomes["Labels swapped for the mimic that it calls `other species`"].append(found)
    for name, found in outcomes.items():
        show(name, share(found))


def joint_scores(cases: list[Case], detector: Detector) -> None:
    sides, scale = defaultdict(list), detector.method.settings.scale
    for label, verdict in cases:
        if verdict["score"] is not None:
            sides[label.specimen].append((label, scale.evidence(verdict["score"])))
    verdict = {"status": "ok", "flagged": False, "subspecies": "", "view": ""}
    joint = [
        (both[0][0], verdict | {"score": np.mean([e for _, e in both])}) for both in sides.values()
    ]
    print(
        f"| ROC AUC of a museum specimen's two sides together | {len(joint)} | {cell(measure(joint)['roc_auc'])} |"
    )


def altered(
    rows: list[int],
    paths: list[Path],
    detectors: list[Detector],
    change: Callable[[Image.Image, int], Image.Image],
) -> list[bool]:
    def flagged(row: int) -> bool:
        with Image.open(paths[row]) as photo:
            return detectors[row].predict(change(photo.convert("RGB"), row)).flagged

    return list(map_photos(flagged, rows))


def repaintings(runs: list[tuple[list[Case], list[Detector]]], paths: list[Path]) -> None:
    """A few photos decide these, so every seed's models judge them."""
    labels, by_name = [label for label, _ in runs[0][0]], defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(labels)).tolist():
        if labels[row].collection != MUSEUM and not labels[row].hybrid:
            by_name[labels[row].name].append(row)
    pure = [row for rows in by_name.values() for row in rows[:PURE_OF_EACH]]
    show(
        "Pure detached wings, as many of each subspecies, flagged",
        *(share([cases[row][1]["flagged"] for row in pure]) for cases, _ in runs),
    )
    for name, colours in (
        ("crimson on black", CRIMSON_ON_BLACK),
        ("orange on brown", ORANGE_ON_BROWN),
    ):
        flags = (
            altered(
                pure, paths, detectors, lambda photo, _, colours=colours: repainted(photo, colours)
            )
            for _, detectors in runs
        )
        show(f"The same, repainted {name}", *map(share, flags))


def reframings(cases: list[Case], paths: list[Path], detectors: list[Detector]) -> None:
    order = np.random.default_rng(0).permutation(len(cases)).tolist()
    for kind in (True, False):
        rows = [row for row in order if cases[row][1]["flagged"] == kind][:FRAMED_OF_EACH]
        flags = altered(rows, paths, detectors, in_larger_frame)
        name = f"{'Flagged' if kind else 'Unflagged'} photos that stay so in a frame three times as wide and high"
        show(name, share([flag == kind for flag in flags]))


def turned_over(cases: list[Case], paths: list[Path], detectors: list[Detector]) -> None:
    by_view = {(label.specimen, label.view): row for row, (label, _) in enumerate(cases)}
    above = [row for row, (label, _) in enumerate(cases) if GROUPS["Museum, from above"](label)]

    def judge(row: int) -> Case:
        label = cases[row][0]
        upper, under = (
            read_photo(paths[by_view[label.specimen, view]], 64) for view in ("dorsal", "ventral")
        )
        return replace(label, view="both"), asdict(
            detectors[row].predict(half_turned_over(upper, under))
        )

    figures = measure(list(map_photos(judge, np.random.default_rng(0).permutation(above)[:TURNED])))
    for key in ("view_told", "hybrids_flagged", "pure_flagged", "named"):
        show(f"Museum specimens with one half turned over: {TITLES[key].lower()}", figures[key])


def other_butterflies(data: Path, detector: Detector) -> None:
    verdicts = list(detector.screen(data / "relatives"))
    is_ours = [verdict.path.stem.split("_")[1] in ("erato", "melpomene") for verdict in verdicts]
    ours, others = (
        [v for v, own in zip(verdicts, is_ours, strict=True) if own == wanted]
        for wanted in (True, False)
    )
    show(
        "Other Heliconiini called unfamiliar",
        share([v.status.kind is StatusKind.UNFAMILIAR for v in others]),
    )
    named = [v for v in others if v.path.stem.split("_")[1] in ("sara", "numata")]
    show("Of those, sara and numata", share([v.status != "ok" for v in named]))
    show("A third collection's erato and melpomene judged", share([v.status == "ok" for v in ours]))
    show("The same, flagged", share([v.flagged for v in ours]))
    another_lab = detector.screen(data / "originals/detached")
    show("Another lab's pure specimens, flagged", share([v.flagged for v in another_lab]))
    field = detector.screen(sorted((data / "species").glob("*/*"))[1::3])
    show(
        "Field photos of other species that are judged",
        share([v.status == "ok" for v in field]),
    )


def main(data: Path, out: Annotated[Path, typer.Option()], seeds: int = 3) -> None:
    runs = [out_of_fold(data, out, seed) for seed in range(seeds)]
    show_table(
        {
            name: [[case for case in cases if belongs(case[0])] for cases, _ in runs]
            for name, belongs in GROUPS.items()
        }
    )
    (cases, detectors), paths = runs[0], list_photos(sources(data)).paths
    in_museum = [row for row, (label, _) in enumerate(cases) if label.collection == MUSEUM]
    print("\n| | Photos | Share |\n|---|---|---|")
    worst_and_views(cases)
    joint_scores([cases[row] for row in in_museum], detectors[0])
    label_checks([cases[row] for row in in_museum], [detectors[row] for row in in_museum])
    repaintings(runs, paths)
    reframings(cases, paths, detectors)
    turned_over(cases, paths, detectors)
    other_butterflies(data, Detector.load())


if __name__ == "__main__":
    typer.run(main)
