"""The reference table and the predictions, matched by file name."""

import csv
import itertools
import math
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridwing_score import tables
from hybridwing_score.metrics import GROUPS, Labels
from hybridwing_score.tables import TableError, name_some, same_text

_SUBSPECIES_COLUMNS = ("subspecies_ref", "subspecies")


@dataclass(frozen=True)
class Reference:
    filenames: list[str]
    labels: Labels
    subspecies: list[str]  # Empty text where the table names none.


def read_reference(path: Path) -> Reference:
    table = tables.read_table(
        path, ["filename", "hybrid_stat", "ssp_indicator"], _SUBSPECIES_COLUMNS
    )
    groups = table.labels("ssp_indicator")
    for index, group in enumerate(groups):
        if group not in GROUPS:
            raise table.error(index, f"ssp_indicator is {group!r}; write {', '.join(GROUPS)}")
    labels = Labels(
        np.array(table.hybrid_flags()), np.array([GROUPS.index(group) for group in groups])
    )
    named = next((name for name in _SUBSPECIES_COLUMNS if name in table.columns), "")
    return Reference(table.filenames(), labels, table.labels(named))


def _known_name(cell: str, known: Container[str]) -> str | None:
    if cell in known:
        return cell
    name = same_text(cell.strip())
    # A leading apostrophe is how `predict` keeps a name such as =a.jpg from being a formula.
    return next((option for option in (name, name.removeprefix("'")) if option in known), None)


def _split_line(line: str, known: Container[str], path: Path, row: int) -> list[str]:
    """A name and a score. The platform quotes nothing, so the reference tells where a name ends."""
    name, _, score = line.rpartition(",")
    if _known_name(name, known):
        return [name, score]
    for separator in tables.SEPARATORS:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if len(cells) > 1 and _known_name(cells[0], known):
            if separator == "," and re.fullmatch(
                r"-?\d+ \d[\deE+-]*", " ".join(cells[1:3]).strip()
            ):
                raise TableError(
                    f"{path}, row {row}: a comma may be a decimal mark or a separator here; use a point"
                )
            return cells
    return [name, score]


def _records(path: Path, known: Container[str]) -> Iterator[tuple[int, str, str]]:
    """Row number, name and score, from a table with a header or from the platform's bare lines."""
    try:
        table = tables.read_table(path, ["filename", "score"])
    except tables.NoHeaderError:
        pass
    else:
        yield from zip(table.rows, table.columns["filename"], table.columns["score"], strict=True)
        return
    if tables.is_workbook(path):
        rows: Iterator[list[str]] = itertools.chain(*tables.read_sheets(path))
    else:
        lines = enumerate(tables.read_lines(path), 1)
        rows = (_split_line(line.rstrip("\r\n"), known, path, row) for row, line in lines)
    yield from ((row, cells[0], cells[1]) for row, cells in enumerate(rows, 1) if len(cells) > 1)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def read_predictions(path: Path, reference: Reference) -> tuple[np.ndarray, int]:
    """A score for each photo of the reference, and how many predictions are for other photos."""
    places = {name: place for place, name in enumerate(reference.filenames)}
    scores: list[float | None] = [None] * len(places)
    repeated, invalid, others = [], [], 0
    for row, cell, text in _records(path, places):
        name, score = _known_name(cell, places), _number(text)
        if name is None:
            others += math.isfinite(score)
            continue
        if scores[places[name]] is not None:
            repeated.append(f"{name} (row {row})")
        if not math.isfinite(score):
            invalid.append(f"{name} (row {row}: {text.strip()!r})")
        scores[places[name]] = score
    missing = [name for name, score in zip(places, scores, strict=True) if score is None]
    faults = {
        "no prediction for": missing,
        "more than one prediction for": repeated,
        "no finite score for": invalid,
    }
    if causes := [f"{fault} {name_some(names)}" for fault, names in faults.items() if names]:
        raise TableError(f"{path}: {'; '.join(causes)}")
    return np.array(scores), others
