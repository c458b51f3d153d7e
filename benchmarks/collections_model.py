"""The `collections` model's figures: python -m benchmarks.collections_model DATA --out DIR

DATA holds challenge/, museum/, relatives/ and species/. This trains five folds, the model itself, and
one without the museum. Run it again to carry on.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.alterations import CRIMSON_ON_BLACK, ORANGE_ON_BROWN, in_larger_frame, repainted
from hybridwing import Detector, StatusKind
from hybridwing.parallel import map_photos
from hybridwing_api import crossval, train
from hybridwing_api.screening.label_check import check_label
from hybridwing_collection.labels import list_photos
from hybridwing_collection.names import Name
from hybridwing_io.tables import read_table
from hybridwing_train.crossval.figures import TITLES, Case, Figure, measure, measure_by, share

MUSEUM = "specimens"  # A collection is named after its table.
PURE_OF_EACH, FRAMED_OF_EACH = 20, 200  # How many photos are altered.


def cell(figure: Figure, digits: int = 1) -> str:
    if figure is None:
        return ""
    if "count" not in figure:
        return "{:.3f} ({:.3f}–{:.3f})".format(figure["value"], *figure["interval"])
    low, high = (100 * end for end in figure["interval"])
    return f"{100 * figure['value']:.{digits}f}% ({low:.0f}–{high:.0f})"


def show(name: str, figure: Figure) -> None:
    print(f"| {name} | {figure['count']} of {figure['of']} | {cell(figure)} |", flush=True)


def main_table(cases: list[Case], transferred: list[Case]) -> None:
    rows = {
        "Museum, from above": [
            c for c in cases if (c[0].collection, c[0].view) == (MUSEUM, "dorsal")
        ],
        "Museum, from below": [
            c for c in cases if (c[0].collection, c[0].view) == (MUSEUM, "ventral")
        ],
        "Detached wings": [c for c in cases if c[0].collection != MUSEUM],
        "Museum, from above, trained without it": transferred,
    }
    print(f"| | Photos | {' | '.join(TITLES.values())} |\n{'|---' * (len(TITLES) + 2)}|")
    for name, some in rows.items():
        figures = measure(some)
        print(f"| {name} | {len(some)} | {' | '.join(cell(figures[key]) for key in TITLES)} |")
    print("\n| | Photos | Share |\n|---|---|---|")
    for name, some in ({"All photos": cases} | dict(list(rows.items())[:3])).items():
        rates = {
            subspecies: figures["pure_flagged"]
            for subspecies, figures in measure_by(
                [c for c in some if not c[0].hybrid], lambda label: label.name
            ).items()
            if figures["photos"] >= 20
        }
        for worst in sorted(rates, key=lambda subspecies: -rates[subspecies]["value"])[:2]:
            show(f"{name}: pure {worst} flagged", rates[worst])


def label_checks(cases: list[Case], detectors: list[Detector]) -> None:
    """Each right label, and in its place that of a random pure specimen with another pattern."""
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    pure = [label.name for label, _ in cases if not label.hybrid]
    for (label, verdict), detector in zip(cases, detectors, strict=True):
        atlas, own = detector.model.atlas, label.ancestry[0]
        other = random.choice([name for name in pure if name not in (own, *atlas.look_alikes(own))])
        for kind, name in (("Right", own), ("Swapped", other)):
            entry = Name((name,))
            doubted = check_label(entry, verdict["probabilities"], atlas) == "disagrees"
            outcomes[f"{kind} labels doubted, {'hybrids' if label.hybrid else 'pure'}"].append(
                doubted
            )
            outcomes[f"{kind} labels doubted, all"].append(doubted)
    for name in sorted(outcomes):
        show(name, share(outcomes[name]))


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


def alterations(cases: list[Case], paths: list[Path], detectors: list[Detector]) -> None:
    order = np.random.default_rng(0).permutation(len(cases)).tolist()
    by_name = defaultdict(list)
    for row in order:
        if cases[row][0].collection != MUSEUM and not cases[row][0].hybrid:
            by_name[cases[row][0].name].append(row)
    pure = [row for rows in by_name.values() for row in rows[:PURE_OF_EACH]]
    show(
        "Pure detached wings, as many of each subspecies, flagged",
        share([cases[row][1]["flagged"] for row in pure]),
    )
    for name, colours in (
        ("crimson on black", CRIMSON_ON_BLACK),
        ("orange on brown", ORANGE_ON_BROWN),
    ):
        flags = altered(
            pure, paths, detectors, lambda photo, _, colours=colours: repainted(photo, colours)
        )
        show(f"The same, repainted {name}", share(flags))
    for kind in (True, False):
        rows = [row for row in order if cases[row][1]["flagged"] == kind][:FRAMED_OF_EACH]
        flags = altered(rows, paths, detectors, in_larger_frame)
        name = f"{'Flagged' if kind else 'Unflagged'} photos that stay so in a frame three times as wide and high"
        show(name, share([flag == kind for flag in flags]))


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
    show("A third collection's erato and melpomene judged", share([v.status == "ok" for v in ours]))
    show("The same, flagged", share([v.flagged for v in ours]))
    field = detector.screen(sorted((data / "species").glob("*/*"))[1::3])
    show(
        "Field photos of other species that get a score",
        share([v.score is not None for v in field]),
    )


def main(data: Path, out: Annotated[Path, typer.Option()]) -> None:
    challenge, museum = data / "challenge", data / "museum"
    tables = [
        challenge / "butterfly_anomaly_train.csv",
        challenge / "ref_val.csv",
        museum / "specimens.csv",
    ]
    folders = [challenge / "train", challenge / "val", museum]
    options = {"recipe": "collections", "settings": {"cache": str(out / "cache")}}
    folds = crossval(tables, folders, out / "crossval", **options)["folds"]
    whole = Detector.load(train(tables, folders, out / "model", resume=True, **options))
    without = Detector.load(
        train(tables[:2], folders[:2], out / "without-museum", resume=True, **options)
    )

    listing, runs = (
        list_photos(list(zip(tables, folders, strict=True))),
        [out / f"crossval/fold-{n}" for n in range(folds)],
    )
    fold_of = [
        int(fold) for fold in read_table(out / "crossval/predictions.csv", ["fold"]).columns["fold"]
    ]
    verdicts = [iter(json.loads((run / "verdicts.json").read_text())["verdicts"]) for run in runs]
    cases = [
        (label, next(verdicts[fold])) for label, fold in zip(listing.labels, fold_of, strict=True)
    ]
    by_fold = [Detector.load(run) for run in runs]
    detectors = [by_fold[fold] for fold in fold_of]

    in_museum = [row for row, label in enumerate(listing.labels) if label.collection == MUSEUM]
    known = [
        row for row in in_museum
        if listing.labels[row].view == "dorsal" and listing.labels[row].ancestry[0] in without.method.classes
    ]  # fmt: skip
    judged = map_photos(without.predict, [listing.paths[row] for row in known])
    main_table(
        cases,
        [
            (listing.labels[row], asdict(verdict))
            for row, verdict in zip(known, judged, strict=True)
        ],
    )
    joint_scores([cases[row] for row in in_museum], whole)
    label_checks([cases[row] for row in in_museum], [detectors[row] for row in in_museum])
    alterations(cases, listing.paths, detectors)
    other_butterflies(data, whole)


if __name__ == "__main__":
    typer.run(main)
