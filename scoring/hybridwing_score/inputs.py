"""The reference table and the predictions, matched by file name."""

import csv
import math
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hybridwing_io.cells import SEPARATORS, is_workbook, read_lines, read_sheets
from hybridwing_io.columns import Columns
from hybridwing_io.tables import (
    NoHeaderError,
    TableError,
    clean_label,
    column_key,
    name_some,
    read_table,
    same_text,
)
from hybridwing_score.metrics import GROUPS, Labels

_SUBSPECIES_COLUMNS = ("subspecies_ref", "subspecies")
REFERENCE_ROLES = ("filename", "hybrid_stat", "ssp_indicator", *_SUBSPECIES_COLUMNS)
LARGE_TIE = 0.02  # The share of all photos.
Record = tuple[int, str, str | None]  # A row's number, name and score; None if it was not judged.


@dataclass(frozen=True)
class Reference:
    """The truth about each photo."""

    filenames: list[str]
    labels: Labels
    subspecies: list[str]  # Empty text where the table names none.
    notes: list[str] = field(default_factory=list)  # What a reader of the figures should know.


def read_reference(path: Path, columns: Columns | None = None) -> Reference:
    """Read a table of filename, hybrid_stat and, for the challenge's figures, ssp_indicator."""
    table = read_table(path, REFERENCE_ROLES[:2], REFERENCE_ROLES[2:], columns=columns)
    labels = Labels.plain(np.array(table.hybrid_flags()))
    if "ssp_indicator" in table.columns:
        groups = table.labels("ssp_indicator")
        for index, group in enumerate(groups):
            if group not in GROUPS:
                raise table.error(index, f"ssp_indicator is {group!r}; write {', '.join(GROUPS)}")
        labels = Labels(labels.hybrid, np.array([GROUPS.index(group) for group in groups]))
    named = next((name for name in _SUBSPECIES_COLUMNS if name in table.columns), "")
    return Reference(table.filenames(), labels, table.labels(named))


@dataclass(frozen=True)
class Predictions:
    """A score for each photo of a reference, and what a reader of the figures should know."""

    scores: np.ndarray
    notes: list[str]
    unjudged: frozenset[int] = frozenset()  # The places of the photos that were given no score.


def _known_name(cell: str, known: Container[str]) -> str | None:
    name = cell if cell in known else same_text(cell.strip())
    return name if name in known else None


def _split_line(line: str, known: Container[str], path: Path, row: int) -> list[str]:
    """A name and a score. The platform quotes nothing, so the reference tells where a name ends."""
    name, _, score = line.rpartition(",")
    if _known_name(name, known):
        return [name, score]
    for separator in SEPARATORS:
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


def read_number(cell: str) -> float:
    """With either decimal mark; NaN if it is no number."""
    try:
        return float(
            unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        )
    except ValueError:
        return math.nan


def _unclear_column(path: Path, columns: Sequence[str]) -> TableError:
    return TableError(
        f"{path}: it is not clear which column holds the scores, among {name_some(columns)}; "
        "give the table a header with filename and score"
    )


def _headed_records(path: Path) -> Iterable[Record]:
    table = read_table(path, ["filename"], ["score", "status"])
    scores = table.columns.get("score")
    if scores is None:
        others = [name for name in table.header if column_key(name) not in ("filename", "")]
        if len(others) != 1:
            raise _unclear_column(path, table.header)
        scores = read_table(path, ["filename", *others]).columns[others[0]]
    # `predict` leaves the score empty where its status says why.
    given = (
        None if status not in ("", "ok") and not clean_label(score) else score
        for score, status in zip(scores, table.optional("status"), strict=True)
    )
    return zip(table.rows, table.columns["filename"], given, strict=True)


def _bare_records(path: Path, known: Container[str]) -> Iterator[Record]:
    """From the platform's lines of a name and a score, or a table whose header is not ours."""
    rows: Iterable[list[str]]
    if is_workbook(path):
        rows = (cells for sheet in read_sheets(path) for _, cells, _ in sheet)
    else:
        lines = enumerate(read_lines(path), 1)
        rows = (_split_line(line.rstrip("\r\n"), known, path, row) for row, line in lines)
    above: list[str] = []
    for row, cells in enumerate(rows, 1):
        if len(cells) > 2 and sum(math.isfinite(read_number(cell)) for cell in cells[1:]) > 1:
            header = re.split(f"[{SEPARATORS}]", ",".join(above).strip(","))
            raise _unclear_column(path, header if above else cells)
        if len(cells) > 1:
            above = cells
            yield row, cells[0], cells[1]


def _records(path: Path, known: Container[str]) -> Iterable[Record]:
    try:
        return _headed_records(path)
    except NoHeaderError:
        return _bare_records(path, known)


def predicted_names(path: Path) -> list[str]:
    """The photos that a file of predictions names, each once."""
    return list(dict.fromkeys(same_text(name.strip()) for _, name, _ in _records(path, ())))


def _explain_ties(scores: np.ndarray) -> list[str]:
    _, counts = np.unique(scores, return_counts=True)
    # Among thousands of scores, small ties come by chance and change little.
    tied = counts[counts >= max(3, LARGE_TIE * len(scores))].sum()
    if 2 * tied <= len(scores):
        return []
    return [
        f"{tied} of {len(scores)} photos share their score with many others, so they are in no order. "
        "The platform rounds scores to four decimals; spread them out, such as by returning log-odds."
    ]


def rank_last(scores: np.ndarray) -> np.ndarray:
    """With a score below all the others in place of each that is missing, as minus infinity."""
    missing = np.isinf(scores)
    lowest = scores[~missing].min(initial=1)
    return np.where(missing, 0 if lowest > 0 else lowest - 1, scores)


def read_predictions(path: Path, reference: Reference) -> Predictions:
    """Match a file's scores to a reference. A photo that `predict` could not judge ranks last."""
    places = {name: place for place, name in enumerate(reference.filenames)}
    scores: list[float | None] = [None] * len(places)
    repeated, invalid, others = [], [], 0
    for row, cell, text in _records(path, places):
        name, score = _known_name(cell, places), -math.inf if text is None else read_number(text)
        if name is None:
            others += not math.isnan(score)
            continue
        if scores[places[name]] is not None:
            repeated.append(f"{name} (row {row})")
        if text is not None and not math.isfinite(score):
            invalid.append(f"{name} (row {row}: {text.strip()!r})")
        scores[places[name]] = score
    # Entrants can read this message, and the reference's own order may follow the labels.
    missing = sorted(name for name, score in zip(places, scores, strict=True) if score is None)
    faults = {
        "no prediction for": missing,
        "more than one prediction for": repeated,
        "no finite score for": invalid,
    }
    if causes := [f"{fault} {name_some(names)}" for fault, names in faults.items() if names]:
        raise TableError(f"{path}: {'; '.join(causes)}")

    values = np.array(scores)
    unjudged = np.isinf(values)
    notes = _explain_ties(values[~unjudged]) if not unjudged.all() else []
    if others:
        notes.append(
            f"{others} predictions are for photos outside the reference, and were ignored."
        )
    if unjudged.any():
        notes.append(
            f"{unjudged.sum()} of {len(values)} photos have no score, and are ranked last."
        )
    return Predictions(rank_last(values), notes, frozenset(np.flatnonzero(unjudged).tolist()))
