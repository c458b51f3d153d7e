"""The two collections in DATA, and how figures on them are printed."""

from pathlib import Path

import numpy as np

from hybridwing_collection.labels import Source
from hybridwing_train.crossval.figures import Case, Figure, measure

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
