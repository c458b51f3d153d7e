"""The two collections in DATA, and how figures on them are printed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybridwing import Detector
from hybridwing_collection.labels import Source
from hybridwing_train.crossval.figures import Case, Figure, measure
from hybridwing_train.data.store import PhotoStore

MUSEUM = "specimens"  # A collection is named after its table.
COLUMNS = {
    "judged": "Judged",
    "hybrids_flagged": "Hybrids flagged",
    "pure_flagged": "Pure flagged",
    "named": "Subspecies named",
    "roc_auc": "ROC AUC",
}


def sources(data: Path) -> list[Source]:
    challenge, museum = data / "challenge", data / "museum"
    return [
        (challenge / "butterfly_anomaly_train.csv", challenge / "train"),
        (challenge / "ref_val.csv", challenge / "val"),
        (museum / "specimens.csv", museum),
    ]


def plates_of(paths: Sequence[Path], out: Path) -> PhotoStore:
    """As the built-in model sees these photos, from the cache that the runs in `out` share."""
    method = Detector.load().method
    store = PhotoStore(paths, method.settings.view, method.finder, out / "cache")
    store.prepare()
    return store


def relatives_of(data: Path) -> tuple[list[Path], np.ndarray]:
    """A third collection's photos, and which of them show erato or melpomene."""
    paths = sorted((data / "relatives").glob("*.webp"))
    return paths, np.array([path.stem.split("_")[1] in ("erato", "melpomene") for path in paths])


def cell(*seeds: Figure) -> str:
    """The mean over seeds, with the mean of their intervals over photos."""
    figures = [figure for figure in seeds if figure]
    if not figures:
        return ""
    value, low, high = np.mean([[each["value"], *each["interval"]] for each in figures], axis=0)
    if "count" not in figures[0]:
        return f"{value:.3f} ({low:.3f}–{high:.3f})"
    return f"{100 * value:.1f}% ({100 * low:.0f}–{100 * high:.0f})"


def show(name: str, *seeds: Figure) -> None:
    figures = [figure for figure in seeds if figure]
    counts = ", ".join(str(figure["count"]) for figure in figures)
    print(f"| {name} | {counts} of {figures[0]['of']} | {cell(*figures)} |", flush=True)


def show_table(rows: dict[str, list[list[Case]]]) -> None:
    """Each row has the cases of each seed."""
    print(f"| | Photos | {' | '.join(COLUMNS.values())} |\n{'|---' * (len(COLUMNS) + 2)}|")
    for name, seeds in rows.items():
        figures = [measure(cases) for cases in seeds]
        cells = (cell(*(each[key] for each in figures)) for key in COLUMNS)
        print(f"| {name} | {len(seeds[0]):,} | {' | '.join(cells)} |", flush=True)
