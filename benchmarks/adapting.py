"""`adapt` over many draws of references: python -m benchmarks.adapting DATA --out DIR

The second part trains a model without one of the museum's subspecies, and then adapts it to that one.
"""

import contextlib
import csv
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from hybridwing.errors import PhotoError
from hybridwing.method import Method, Prediction
from hybridwing.parallel import map_photos
from hybridwing.saved import SavedModel, load_model
from hybridwing.thresholds import FALSE_ALARM_RATE, conformal_threshold
from hybridwing_api import train
from hybridwing_collection.labels import Source, list_photos
from hybridwing_train.adapting.program import Reference, find_contradictions, fit, read_reference

DRAWS, REFERENCES = 20, 20
WITHHELD, MIMIC = "cyrbia", "cythera"


def read_all(model: SavedModel, source: Source, keep) -> list[Reference]:
    listing = list_photos([source])

    def attempt(row: int) -> Reference | None:
        with contextlib.suppress(PhotoError):
            return read_reference(model.method, listing.labels[row], listing.paths[row])

    return list(
        filter(
            None,
            map_photos(attempt, [row for row, label in enumerate(listing.labels) if keep(label)]),
        )
    )


def remember_answers(base: Method) -> None:
    """The base's answer for a photo is the same in every draw, so work it out once."""
    forward, answers = base.forward, {}

    def cached(images: torch.Tensor, *rest: torch.Tensor) -> Prediction:
        key = hash(images.numpy().tobytes())
        if key not in answers:
            answers[key] = forward(images, *rest)
        return answers[key]

    base.forward = cached


def judge(model: SavedModel, photos: list[Reference]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is flagged, and whether it is named rightly."""
    method, outcomes = model.method, []
    threshold = conformal_threshold(model.calibration["pure_scores"], FALSE_ALARM_RATE)
    for photo in photos:
        prediction = method.predict(photo.batch)
        flagged = bool(method.settings.scale.score(prediction.evidence) > threshold)
        identity = method.identify(prediction, flagged, model.atlas)
        outcomes.append(
            (flagged and not identity.refusal, identity.subspecies in photo.label.ancestry)
        )
    return tuple(np.array(outcomes).T)


def compare(base: SavedModel, photos: list[Reference], taught: tuple[str, ...]) -> None:
    names = np.array([photo.label.name for photo in photos])
    hybrid = np.array([photo.label.hybrid for photo in photos])
    own = np.array([bool(set(photo.label.ancestry) & set(taught)) for photo in photos])

    def figures(model: SavedModel, rest: np.ndarray) -> dict[str, float]:
        flagged, named = judge(model, photos)
        return {
            "Pure flagged": flagged[rest & own & ~hybrid].mean(),
            "Hybrids flagged": flagged[own & hybrid].mean(),
            "Pure named": named[rest & own & ~hybrid].mean(),
            "Other subspecies flagged": flagged[~own & ~hybrid].mean(),
            "Other subspecies named": named[~own & ~hybrid].mean(),
        }

    remember_answers(base.method)
    before, after = figures(base, np.ones(len(photos), bool)), defaultdict(list)
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        drawn = np.concatenate(
            [random.choice(np.flatnonzero(names == name), REFERENCES, False) for name in taught]
        )
        misnamed, _ = find_contradictions(base, [photos[row] for row in drawn])
        model = fit(base, [photos[row] for place, row in enumerate(drawn) if place not in misnamed])
        for name, value in figures(model, ~np.isin(range(len(photos)), drawn)).items():
            after[name].append(value)
    print(f"\n| {', '.join(taught)} | Before | After | Range of {DRAWS} draws |\n|---|---|---|---|")
    for name, values in after.items():
        print(
            f"| {name} | {before[name]:.1%} | {np.mean(values):.1%} | {min(values):.0%}–{max(values):.0%} |",
            flush=True,
        )


def withheld_from_museum(museum: Path, out: Path, epochs: int) -> None:
    """The base sees no photo of WITHHELD or its mimic, nor the fold that stands for other subspecies."""
    with (museum / "specimens.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    out.mkdir(parents=True, exist_ok=True)
    with (out / "training.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(
            row for row in rows if row["subspecies"] not in (WITHHELD, MIMIC) and row["fold"] != "0"
        )
    settings = {"epochs": epochs, "validate_every": epochs}
    base = load_model(
        train(
            out / "training.csv",
            museum,
            out / "base",
            recipe="collections",
            settings=settings,
            resume=True,
        ),
        "hybrid",
    )

    def is_tested(label) -> bool:
        is_other = label.fold == "0" and MIMIC not in label.ancestry
        return label.view == "dorsal" and (WITHHELD in label.ancestry or is_other)

    compare(base, read_all(base, (museum / "specimens.csv", museum), is_tested), (WITHHELD,))


def main(data: Path, out: Annotated[Path, typer.Option()], epochs: int = 24) -> None:
    base, challenge = load_model("challenge", "hybrid"), data / "challenge"
    photos = read_all(base, (challenge / "ref_val.csv", challenge / "val"), lambda label: True)
    compare(base, photos, ("malleti", "plesseni"))
    withheld_from_museum(data / "museum", out, epochs)


if __name__ == "__main__":
    typer.run(main)
