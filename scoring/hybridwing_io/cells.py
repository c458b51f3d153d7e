"""From a file's bytes to rows of cells."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from hybridwing_io.errors import HybridwingError

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode text" and "CSV".
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_PADDED = re.compile(r'((?:"[A-Za-z][^"]*"|\\[A-Za-z_-])*)(0+)(\.0+)?')  # Such as "CAM"000000.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# A row's number, its cells, and its lines if quotes made it run over several.
Row = tuple[int, list[str], list[str]]
Reading = tuple[str, Iterable[Row]]  # A separator and the rows that it gives; or "" and a sheet.
MOST_UNPACKED = 250 * 10**6  # Bytes in a workbook or an archive.
MOST_ROWS = 2**20  # Excel's own limit.
MOST_CELLS = 50 * 10**6  # In the rows and columns of a sheet that hold anything.


class TableError(HybridwingError):
    """A table that cannot be read without guessing. The message names the file, row and cause."""


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise TableError(f"{path} is a folder; name the table in it")
    if not path.exists():
        raise TableError(f"{path}: no such file")
    return path.read_bytes()


def require_small(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a zip by the sizes that it declares, past which zipfile never reads."""
    if (size := sum(member.file_size for member in archive.infolist())) > MOST_UNPACKED:
        raise TableError(
            f"{path} unpacks to {size / 1e6:,.0f} MB, and the limit is {MOST_UNPACKED / 1e6:.0f} MB; "
            "save the rows that you need as a .csv"
        )


def read_lines(path: Path, content: bytes | None = None) -> list[str]:
    """The lines of a text file, or of the `content` that was unpacked from it, with their endings."""
    # Tables are full of symbols, so none is to be turned down for looking unlike prose.
    matches = charset_normalizer.from_bytes(
        _read_bytes(path) if content is None else content,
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


def _sheet_rows(path: Path, sheet: Any) -> list[Row]:
    """Only cells that hold something count, however far away others were formatted."""
    sheet.reset_dimensions()
    filled = {}
    for number, row in enumerate(sheet.iter_rows(max_row=MOST_ROWS), 1):
        if row and (
            cells := {cell.column: _as_shown(cell) for cell in row if cell.value is not None}
        ):
            filled[number] = cells
    used = sorted({column for cells in filled.values() for column in cells})
    if len(filled) * len(used) > MOST_CELLS:
        raise TableError(f"{path}: the sheet {sheet.title} spans over {MOST_CELLS:,} cells")
    return [
        (
            number,
            [filled[number].get(column, "") for column in used] if number in filled else [],
            [],
        )
        for number in range(1, max(filled, default=0) + 1)
    ]


def read_sheets(path: Path) -> list[list[Row]]:
    """Each sheet of a workbook, without its empty columns."""
    import openpyxl  # Not on Codabench, where tables are always CSV.

    content = io.BytesIO(_read_bytes(path))
    try:
        require_small(path, zipfile.ZipFile(content))
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        return [_sheet_rows(path, sheet) for sheet in book.worksheets]
    except TableError:
        raise
    except Exception as error:  # The zip, XML and workbook layers each raise their own kinds.
        raise TableError(f"{path} is not a readable .xlsx workbook: {error}") from None


def readings_of(path: Path, content: bytes | None = None) -> list[Reading]:
    """Each sheet of a workbook; or a text file's rows, by each separator."""
    if is_workbook(path):
        return [("", sheet) for sheet in read_sheets(path)]
    lines = read_lines(path, content)
    return [(separator, split_rows(path, lines, separator)) for separator in SEPARATORS]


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
