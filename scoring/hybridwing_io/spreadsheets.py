"""Writing tables that open safely, and with their accents, in a spreadsheet."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from hybridwing_io.cells import FORMULA_STARTS, MOST_ROWS
from hybridwing_io.outputs import Output, OutputError

SUFFIXES = (".csv", ".tsv", ".xlsx")
MOST_CHARACTERS = 2**15 - 1  # In a cell.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INSIDE_AN_ESCAPE = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")
_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")  # Such as a latitude, which must stay a number.
Rows = Iterable[Iterable[object]]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6f}"
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return value if _NUMBER.fullmatch(value) else f"'{value}"
    return "" if value is None else str(value)


def write_csv(output: Output, columns: Sequence[str], rows: Rows) -> None:
    """Write a table: as a workbook or with tabs if its name says so, and otherwise as CSV."""
    suffix, lines = output.path.suffix.lower(), itertools.chain([columns], rows)
    if suffix == ".xlsx":
        _write_workbook(output, lines)
    else:
        _write_text(output, lines, "\t" if suffix == ".tsv" else ",")


def _write_text(output: Output, rows: Rows, separator: str) -> None:
    """Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without."""
    with output.replacing() as draft:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(map(_cell, row) for row in rows)
        if not (content := draft.read_bytes()).isascii():
            draft.write_bytes(codecs.BOM_UTF8 + content)


def _write_workbook(output: Output, rows: Rows) -> None:
    import openpyxl  # Not on Codabench, where tables are always CSV.
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.rich_text import CellRichText

    def too_large(what: str) -> OutputError:
        return OutputError(f"{output.path}: a workbook can't hold {what}; write a .csv instead")

    def cell(value: object) -> Any:
        if value is None or isinstance(value, int | float):
            return round(value, 6) if isinstance(value, float) else value
        text = _NOT_IN_XML.sub(lambda odd: ascii(odd[0])[1:-1], str(value))
        if len(text) > MOST_CHARACTERS:
            raise too_large(f"over {MOST_CHARACTERS:,} characters in a cell")
        # Excel would take the _x1200_ of a file's name for one character, unless it is in two parts.
        parts = _INSIDE_AN_ESCAPE.split(text)
        typed = WriteOnlyCell(sheet, CellRichText(*parts) if len(parts) > 1 else text)
        typed.data_type = "s"  # Never a formula, nor an error such as #N/A.
        if text.startswith(FORMULA_STARTS):
            typed.quotePrefix = True  # Nor once it has been edited.
        return typed if text else None

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("hybridwing")
    sheet.freeze_panes = "A2"
    with output.replacing() as draft:
        try:
            for number, row in enumerate(rows, 1):
                if number > MOST_ROWS:
                    raise too_large(f"over {MOST_ROWS:,} rows")
                sheet.append([cell(value) for value in row])
        finally:
            book.save(draft)  # Which is also what deletes openpyxl's temporary file.
