"""The whole record as a table: the user's own rows unchanged, and a row for each photo that lacks one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from hybridwing_collection.decisions import DECISION_COLUMNS, WORDS, Decision
from hybridwing_collection.headers import beside
from hybridwing_collection.paths import printable
from hybridwing_collection.record import Collection, Specimen
from hybridwing_collection.rows import Row
from hybridwing_io.columns import remembering


def record_for_review(collection: Collection, names: Sequence[str]) -> dict[str, Any]:
    """What a report needs to write the table again with new decisions. `names` are the photos'."""
    sheet, photos_of, added = collection.sheet, defaultdict(list), []
    for place, entry in enumerate(collection.entries):
        if not entry.rows:
            cells = [
                names[place] * (column == sheet.filename_column)
                for column in range(len(sheet.header))
            ]
            added.append(Row(0, cells, [names[place]]))
        for row in entry.rows or added[-1:]:
            photos_of[row].append(place)
    choices = remembering(sheet.choices)  # So that it is read as this table was, with no --column.
    return {
        "header": sheet.header + choices,
        "filename_column": sheet.filename_column,
        "specimen_column": sheet.places.get("specimen"),
        "columns": {name: beside(sheet.header, name) for name in DECISION_COLUMNS},
        "words": WORDS,
        "name": sheet.source and printable(sheet.source.name),
        # When the table's decisions were saved, in the milliseconds that a browser counts.
        "saved": sheet.source and sheet.has_decisions and 1000 * sheet.source.stat().st_mtime,
        "rows": [
            {
                "number": row.number,
                "cells": row.cells + [""] * len(choices),
                "photos": photos_of[row],
                "photo_id": row.photo_id,
                "decided": row.decision._asdict() if sheet.has_decisions and row.number else None,
            }
            for row in (*sheet.rows, *added)
        ],
    }


def with_decisions(row: dict[str, Any]) -> list[str]:
    """The cells of a row of such a record, followed by those of DECISION_COLUMNS."""
    return [*row["cells"], *Decision(**row["decided"] or {}), row["photo_id"]]


def _distinct(values: Sequence[str]) -> str:
    return " | ".join(dict.fromkeys(filter(str.strip, values)))


def _merged(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    return [_distinct([row[column] for row in rows]) for column in range(width)]


def own_cells(collection: Collection, specimen: Specimen, names: Sequence[str]) -> list[str]:
    """A specimen's cell in each of the user's columns, with the values of all its rows."""
    sheet = collection.sheet
    cells = _merged([row.cells for row in specimen.rows], len(sheet.header))
    unlisted = [names[place] for place in specimen.photos if not collection.entries[place].rows]
    cells[sheet.filename_column] = _distinct([cells[sheet.filename_column], *unlisted])
    return cells


def decision_cells(specimen: Specimen) -> list[str]:
    """Its decision, names and note."""
    decisions = list(dict.fromkeys(row.decision for row in specimen.rows))
    return _merged([each.completed(decisions) for each in decisions], len(Decision._fields))
