"""From a file's bytes to rows of cells."""

import csv
import datetime
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode text" and "CSV".
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_PADDED = re.compile(r'((?:"[A-Za-z][^"]*"|\\[A-Za-z_-])*)(0+)(\.0+)?')  # Such as "CAM"000000.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# A row's number, its cells, and its lines if quotes made it run over several.
Row = tuple[int, list[str], list[str]]


class TableError(ValueError):
    """A table that cannot be read without guessing. The message names the file, row and cause."""


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise TableError(f"{path} is a folder; name the table in it")
    if not path.exists():
        raise TableError(f"{path}: no such file")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    """A text file's lines, with their endings."""
    # Tables are full of symbols, so none is to be turned down for looking unlike prose.
    matches = charset_normalizer.from_bytes(
        _read_bytes(path),
        cp_isolation=ENCODINGS,
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid Windows-1252, so it comes last.
    text = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if text is None:
        raise TableError(
            f"{path} is not UTF-8, UTF-16 or Windows-1252 text; save it as 'CSV UTF-8'"
        )
    return list(io.StringIO(str(text), newline=""))


def is_workbook(path: Path) -> bool:
    """Whether the name is that of an Excel workbook."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _as_shown(cell: Any) -> str:
    """A workbook's cell, with the zeros that its format adds, as in 000435; but never rounded."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    padded = type(value) in (int, float) and _PADDED.fullmatch(cell.number_format)
    if padded and value >= 0:
        prefix, digits, decimals = padded.groups("")
        shown = f"{value:0{len(digits + decimals)}.{len(decimals[1:])}f}"
        if float(shown) == value:
            return prefix.replace('"', "").replace("\\", "") + shown
    return "" if value is None else str(value)


def read_sheets(path: Path) -> list[list[Row]]:
    """Each sheet of a workbook."""
    import openpyxl  # Not on Codabench, where tables are always CSV.

    content = io.BytesIO(_read_bytes(path))
    try:
        return [
            [
                (number, list(map(_as_shown, row)), [])
                for number, row in enumerate(sheet.iter_rows(), 1)
            ]
            for sheet in openpyxl.load_workbook(content, data_only=True).worksheets
        ]
    except Exception as error:  # The zip, XML and workbook layers each raise their own kinds.
        raise TableError(f"{path} is not a readable .xlsx workbook: {error}") from None


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def split_rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    """The rows of a text table."""
    if (
        separator == "\t"
        and len({line.count("\t") for line in lines if line.strip()} - {0}) == 1
        and all("\t" in line or '"' not in line for line in lines)
    ):
        # Every line is a whole record, so a quote that is left open is only text, as in GBIF's files.
        for number, line in enumerate(lines, 1):
            cells = line.rstrip("\r\n").split("\t")
            yield number, [_unquoted(cell) for cell in cells], []
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    done = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells, lines[done : reader.line_num] if reader.line_num > done + 1 else []
            done = reader.line_num
    except csv.Error as error:
        raise TableError(f"{path}, line {done + 1}: {error}; look for an unclosed quote") from None
