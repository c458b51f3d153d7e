"""Reading tables as people save them: CSV with any common separator, or .xlsx."""

import csv
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
_HYBRID_WORDS = {"hybrid": True, "1": True, "true": True, "yes": True}
_HYBRID_WORDS |= {"nonhybrid": False, "0": False, "false": False, "no": False}
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|[a-z/0]+!)")


class TableError(ValueError):
    """A table that cannot be read without guessing. The message names the file, row and cause."""


class NoHeaderError(TableError):
    """No row holds the names of all the required columns."""


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[int]  # Each record's row number, as a spreadsheet shows it.
    columns: dict[str, list[str]]

    def error(self, index: int, cause: str) -> TableError:
        return TableError(f"{self.path}, row {self.rows[index]}: {cause}")

    def optional(self, name: str) -> list[str]:
        return self.columns.get(name) or [""] * len(self.rows)

    def labels(self, name: str) -> list[str]:
        """A column in which `8` equals `8.0`, case does not count, and NA is empty."""
        cells = self.optional(name)
        cleaned = {cell: clean_label(cell) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def filenames(self) -> list[str]:
        """The `filename` column, in which every name must stand once."""
        names = [same_text(name) for name in self.columns["filename"]]
        first: dict[str, int] = {}
        for index, name in enumerate(names):
            if not name:
                raise self.error(index, "the filename is empty")
            if first.setdefault(name, index) != index:
                raise self.error(index, f"{name} is already in row {self.rows[first[name]]}")
        return names

    def hybrid_flags(self) -> list[bool]:
        labels = self.labels("hybrid_stat")
        # Only the word is squeezed: "-1" must not pass for "1".
        flags = {
            label: _HYBRID_WORDS.get(re.sub(r"^non[\W_]+", "non", label)) for label in set(labels)
        }
        for index, label in enumerate(labels):
            if flags[label] is None:
                cell = self.columns["hybrid_stat"][index]
                raise self.error(
                    index, f"hybrid_stat is {cell!r}; write hybrid, non-hybrid, 1 or 0"
                )
        return [bool(flags[label]) for label in labels]


def same_text(text: str) -> str:
    """One spelling for accents, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", text)


def clean_label(cell: str) -> str:
    label = " ".join(unicodedata.normalize("NFKC", cell).split()).lower()
    if re.fullmatch(r"\d{1,15}([.,]\d+)?(e[+-]\d\d)?", label):
        return f"{float(label.replace(',', '.')):.15g}"
    return "" if label in _BLANKS or _SPREADSHEET_ERROR.fullmatch(label) else label


def column_key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.lower())


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise TableError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx") from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_sheets(path: Path) -> list[list[list[str]]]:
    import openpyxl  # Not on Codabench, where tables are always CSV.

    try:
        with path.open("rb") as file:
            return [
                [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
                for sheet in openpyxl.load_workbook(file, data_only=True).worksheets
            ]
    except (zipfile.BadZipFile, KeyError) as error:
        raise TableError(f"{path} is not a readable .xlsx workbook: {error}") from None


def split_cells(path: Path, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(read_lines(path), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        yield from reader
    except csv.Error as error:
        raise TableError(f"{path}, row {reader.line_num}: {error}") from None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns, from below the first row that holds all the required names."""
    readings: Iterable[Iterable[list[str]]]
    readings = (
        read_sheets(path) if is_workbook(path) else [split_cells(path, s) for s in SEPARATORS]
    )
    fewest_missing, matches = list(required), []
    for reading in readings:
        rows = enumerate(reading, 1)
        for _, cells in itertools.islice(rows, MAX_TITLE_ROWS):
            header = [column_key(cell) for cell in cells]
            missing = [name for name in required if column_key(name) not in header]
            fewest_missing = min(fewest_missing, missing, key=len)
            if not missing:
                matches.append((header, rows))
                break
    if not matches:
        raise NoHeaderError(f"{path}: the header has no column named {', '.join(fewest_missing)}")
    if len(matches) > 1 and is_workbook(path):
        raise TableError(f"{path}: {len(matches)} sheets hold such a table; keep one")
    return _collect(path, *matches[0], [*required, *optional])


def _collect(
    path: Path, header: list[str], rows: Iterable[tuple[int, list[str]]], names: Sequence[str]
) -> Table:
    places = {name: header.index(column_key(name)) for name in names if column_key(name) in header}
    for name in places:
        if header.count(column_key(name)) > 1:
            raise TableError(f"{path}: two columns are named {name}; keep one")
    table = Table(path, [], {name: [] for name in places})
    for number, cells in rows:
        if not "".join(cells).strip():
            continue
        if "".join(cells[len(header) :]).strip():
            raise TableError(
                f"{path}, row {number}: more cells than the header; quote any separator in a cell"
            )
        table.rows.append(number)
        for name, place in places.items():
            cell = cells[place].strip() if place < len(cells) else ""
            if "\n" in cell:
                raise table.error(-1, f"{name} runs over several lines; look for an unclosed quote")
            table.columns[name].append(cell)
    if not table.rows:
        raise TableError(f"{path}: no rows below the header")
    return table


def name_some(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
