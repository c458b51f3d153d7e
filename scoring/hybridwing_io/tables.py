"""Reading tables as people save them: CSV with any common separator, or .xlsx."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hybridwing_io.cells import (
    FORMULA_STARTS,
    SEPARATORS,
    Row,
    is_workbook,
    read_lines,
    read_sheets,
    split_rows,
)
from hybridwing_io.cells import TableError as TableError

MAX_TITLE_ROWS = 30
Aliases = Mapping[str, Sequence[str]]
_HYBRID_WORDS = {"hybrid": True, "1": True, "true": True, "yes": True}
_HYBRID_WORDS |= {"nonhybrid": False, "pure": False, "0": False, "false": False, "no": False}
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|[a-z/0]+!)")
_NOT_A_NAME = re.compile(
    r"[\W_]*|(un(known|identified|determined|det|sure|certain|named|labell?ed|sorted)|unk|indet(erminate)?"
    r"|not (known|identified|determined|recorded)|s?spp?|tbd|s\.? ?n|n\.?[ad])\.?"
)
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,4}")


class NoHeaderError(TableError):
    """No row holds the names of all the required columns."""


@dataclass(frozen=True)
class Table:
    """The columns that were asked for, by the names that they were asked for."""

    path: Path
    header: list[str]  # Every column's name, as the file has it.
    rows: list[int]  # Each record's row number, as a spreadsheet shows it.
    columns: dict[str, list[str]]
    places: dict[str, int]  # Where each of those is in the header.
    # Every cell of each record, if the table was read whole.
    cells: list[list[str]] = field(default_factory=list)

    def has(self, name: str) -> bool:
        """Whether a column has this very header, asked for or not."""
        return column_key(name) in map(column_key, self.header)

    def error(self, index: int, cause: str) -> TableError:
        """An error that names the file and the record's row."""
        return TableError(f"{self.path}, row {self.rows[index]}: {cause}")

    def optional(self, name: str) -> list[str]:
        """A column's cells; empty ones if the table lacks it."""
        return self.columns.get(name) or [""] * len(self.rows)

    def labels(self, name: str) -> list[str]:
        """A column in which `8` equals `8.0`, case does not count, and NA is empty."""
        cells = self.optional(name)
        cleaned = {cell: clean_label(cell) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def with_column(self, name: str, place: int) -> "Table":
        """A table that was read whole, as if the column at `place` had been asked for by this name."""
        cells = [row[place].strip() for row in self.cells]
        return replace(
            self, columns=self.columns | {name: cells}, places=self.places | {name: place}
        )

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
        """The `hybrid_stat` column, in any of its spellings."""
        # Only the word is squeezed: "-1" must not pass for "1".
        words = (re.sub(r"^non[\W_]+", "non", label) for label in self.labels("hybrid_stat"))
        flags = list(map(_HYBRID_WORDS.get, words))
        if None in flags:
            index = flags.index(None)
            cell = self.columns["hybrid_stat"][index]
            raise self.error(index, f"hybrid_stat is {cell!r}; write hybrid, non-hybrid, 1 or 0")
        return [bool(flag) for flag in flags]


def is_name(label: str) -> bool:
    """Whether a cleaned label names something, unlike `?` or `unknown`."""
    return not _NOT_A_NAME.fullmatch(label)


def same_text(text: str) -> str:
    """One spelling for accents, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", text)


def clean_label(cell: str) -> str:
    """One spelling for a label, whatever its case, spacing or way of writing a number."""
    label = " ".join(unicodedata.normalize("NFKC", cell).split()).lower()
    if re.fullmatch(r"\d{1,15}([.,]\d+)?(e[+-]\d\d)?", label):
        return f"{float(label.replace(',', '.')):.15g}"
    return "" if label in _BLANKS or _SPREADSHEET_ERROR.fullmatch(label) else label


def column_key(cell: str) -> str:
    """What is left of a header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cell.lower())


def _header_keys(cells: list[str], aliases: Aliases) -> list[str]:
    keys = [column_key(cell) for cell in cells]
    for name, others in aliases.items():
        found = next((key for key in map(column_key, (name, *others)) if key in keys), None)
        keys = [column_key(name) if key == found else key for key in keys]
    return keys


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
    *,
    whole: bool = False,
) -> Table:
    """The named columns, from below the first row that holds all the required names.

    A column that is absent is taken from the first of its `aliases` that is there. With `whole`,
    every cell is kept too, and may run over several lines.
    """
    readings: list[tuple[str, Iterable[Row]]]
    if is_workbook(path):
        readings = [("", sheet) for sheet in read_sheets(path)]
    else:
        lines = read_lines(path)
        readings = [(separator, split_rows(path, lines, separator)) for separator in SEPARATORS]
    fewest_missing, matches = list(required), []
    for separator, reading in readings:
        rows = iter(reading)
        for row in itertools.islice(rows, MAX_TITLE_ROWS):
            keys = _header_keys(row[1], aliases or {})
            missing = [name for name in required if column_key(name) not in keys]
            fewest_missing = min(fewest_missing, missing, key=len)
            if not missing:
                matches.append((keys, separator, row, rows))
                break
    if not matches:
        raise NoHeaderError(f"{path}: the header has no column named {', '.join(fewest_missing)}")
    if len(matches) > 1 and is_workbook(path):
        raise TableError(f"{path}: {len(matches)} sheets hold such a table; keep one")
    keys, separator, header, rows = max(matches, key=lambda match: len(match[0]))
    return _collect(path, separator, header, keys, rows, [*required, *optional], whole)


def _looks_like_a_record(line: str, separator: str, width: int, place: int | None) -> bool:
    cells = [cell.strip(' \t\r\n"') for cell in line.split(separator)]
    if place is None:
        return len(cells) >= width
    # A separator inside a quoted cell before the file name moves it along.
    names = cells[place : place + 1 + max(len(cells) - width, 0)]
    return len(cells) > 1 and any(map(_FILE_NAME.fullmatch, names))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that our own CSVs put before text that looks like a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip(" ").startswith(FORMULA_STARTS) else cell


def _collect(
    path: Path,
    separator: str,
    header: Row,
    keys: list[str],
    rows: Iterable[Row],
    names: Sequence[str],
    whole: bool,
) -> Table:
    places = {name: keys.index(column_key(name)) for name in names if column_key(name) in keys}
    for name in places:
        if keys.count(column_key(name)) > 1:
            raise TableError(f"{path}: two columns are named {name}; keep one")

    def require_one_record(number: int, lines: list[str], own_records: int) -> None:
        """A note may run over several lines, but those lines must not be further records."""
        place = places.get("filename")
        if own_records and not _looks_like_a_record(lines[0], separator, len(keys), place):
            place = None  # This table's names have no suffix to know a record by.
        records = [
            line for line in lines if _looks_like_a_record(line, separator, len(keys), place)
        ]
        if len(records) > own_records:
            raise TableError(
                f'{path}, row {number}: an unclosed quote (") or a ditto mark swallows the rows '
                f"that follow, such as {records[own_records].strip()[:60]!r}; remove it"
            )

    require_one_record(header[0], header[2][1:], 0)
    table = Table(
        path, [cell.strip() for cell in header[1]], [], {name: [] for name in places}, places
    )
    for number, cells, lines in rows:
        if lines:
            require_one_record(number, lines, 1)
        if not "".join(cells).strip():
            continue
        if "".join(cells[len(keys) :]).strip():
            raise TableError(
                f"{path}, row {number}: more cells than the header; quote any separator in a cell"
            )
        table.rows.append(number)
        if whole:
            table.cells.append(
                [_unguarded(cell) for cell in (cells + [""] * len(keys))[: len(keys)]]
            )
        for name, place in places.items():
            cell = cells[place].replace("\0", "").strip() if place < len(cells) else ""
            if "\n" in cell and not whole:
                raise table.error(-1, f"{name} runs over several lines; look for an unclosed quote")
            table.columns[name].append(_unguarded(cell))
    if not table.rows:
        raise TableError(f"{path}: no rows below the header")
    return table


def name_some(names: Sequence[str], most: int = 10) -> str:
    """A list for a message, cut short if it is long."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
