"""Trained on one collection, judged on the other: python -m benchmarks.new_collection DATA --out DIR

Run it again to carry on. With another DIR, `--set poor_photos=0` shows what that key of the recipe buys.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.collection_tables import MUSEUM, show_table, sources
from hybridwing import Detector
from hybridwing.runtime.parallel import map_batches
from hybridwing_collection.labels import list_photos
from hybridwing_train.crossval.figures import Case
from hybridwing_train.engine.run import RunOptions
from hybridwing_train.hybrid import train_hybrid
from hybridwing_train.recipes.files import load_recipe

TITLES = {
    True: "Trained on detached wings; the museum's upper sides of those subspecies",
    False: "Trained on the museum; all detached wings",
}


def train_without(
    data: Path, out: Path, rows: list[int], name: str, seed: int, keys: Sequence[str] = ()
) -> Path:
    """The `collections` recipe on all but some rows of the tables. Such runs share their plates."""
    recipe = load_recipe("hybrid", "collections", [f"cache={out / 'cache'}", *keys])
    options = RunOptions(seed, resume=True)
    return train_hybrid(sources(data), out / f"without-{name}-{seed}", recipe, options, rows)


def judge_unseen(
    data: Path, out: Path, on_museum: bool, seed: int, keys: Sequence[str]
) -> list[Case]:
    listing = list_photos(sources(data))
    labels = listing.labels
    rows = [row for row, label in enumerate(labels) if (label.collection == MUSEUM) == on_museum]
    name = "museum" if on_museum else "detached"
    detector = Detector.load(train_without(data, out, rows, name, seed, keys))
    if on_museum:
        known = detector.method.classes
        rows = [r for r in rows if labels[r].view == "dorsal" and labels[r].ancestry[0] in known]
    traces = map_batches(detector.trace_batch, [listing.paths[row] for row in rows])
    return [(labels[row], asdict(trace.verdict)) for row, trace in zip(rows, traces, strict=True)]


def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    seeds: int = 3,
    keys: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
) -> None:
    rows = {}
    for on_museum, title in TITLES.items():
        rows[title] = [
            judge_unseen(data, out, on_museum, seed, keys or ()) for seed in range(seeds)
        ]
        for seed, cases in enumerate(rows[title]):
            rows[f"On {'the museum' if on_museum else 'detached wings'}, seed {seed}"] = [cases]
    show_table(rows)


if __name__ == "__main__":
    typer.run(main)
