"""Specimens as benches show them: python -m benchmarks.benches DATA --out DIR

Each erato and melpomene of DATA/relatives is set on cards in several ways, and compared with itself
on the plain card. Neither the finder nor the model has learned from those specimens.
"""

import shutil
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.bench_photos import SETTINGS, Setting, plain, shadow
from benchmarks.collection_tables import cell
from benchmarks.composed_drawers import cut_out
from hybridwing import Detector
from hybridwing_api import measure
from hybridwing_io.tables import read_table
from hybridwing_train.crossval.figures import share

CARDS_EACH = 3


def photograph(specimens: list[Path], setting: Setting, out: Path) -> Path:
    """A specimen's nth photo has the same card in every setting."""
    folder = out / setting.__name__
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, path in enumerate(specimens * CARDS_EACH):
        photo = setting(cut_out(path), np.random.default_rng(number))
        photo.save(folder / f"{number:03}-{path.stem}.jpg", quality=92)
    return folder


def areas(folder: Path, model: str | None) -> dict[tuple[str, ...], float]:
    """Of each wing, by its photo, kind and side."""
    measured = folder.with_name(f"{folder.name}-measured")
    shutil.rmtree(measured, ignore_errors=True)
    measure(folder, measured, pictures=False, model=model)
    names = ["filename", "kind", "side", "area_px"]
    columns = read_table(measured / "wings.csv", names).columns
    rows = zip(*(columns[name] for name in names), strict=True)
    return {(Path(name).name, *wing): float(area) for name, *wing, area in rows if area}


def main(data: Path, out: Annotated[Path, typer.Option()], model: str | None = None) -> None:
    specimens = [
        path
        for path in sorted((data / "relatives").iterdir())
        if path.stem.split("_")[1] in ("erato", "melpomene")
    ]
    detector = Detector.load(model)

    def alike(name: str) -> list[str]:
        return [name, *detector.model.atlas.look_alikes(name)]

    wholes = list(detector.screen(photograph(specimens, plain, out)))
    print(
        "| | Scored | Of those, the same name | That name or a look-alike | The same flag |\n|---|---|---|---|---|"
    )
    for title, setting in SETTINGS.items():
        verdicts = list(detector.screen(photograph(specimens, setting, out)))
        pairs = [pair for pair in zip(verdicts, wholes, strict=True) if pair[0].score is not None]
        shares = (
            [verdict.score is not None for verdict in verdicts],
            [one.subspecies == other.subspecies for one, other in pairs],
            [one.subspecies in alike(other.subspecies) for one, other in pairs],
            [one.flagged == other.flagged for one, other in pairs],
        )
        print(f"| {title} | {' | '.join(cell(share(each)) for each in shares)} |", flush=True)

    without, shaded = (areas(out / setting.__name__, model) for setting in (plain, shadow))
    # A wing that the shadow hides has moved by all of its area.
    moved = [100 * abs(shaded.get(wing, 0) / area - 1) for wing, area in without.items()]
    half, most = np.quantile(moved, [0.5, 0.9])
    print(
        f"\nA shadow moves the area of {len(moved)} wings by {half:.1f}% (median), {most:.1f}% (90th percentile)"
    )


if __name__ == "__main__":
    typer.run(main)
