"""Reading tables as people save them: CSV with any common separator, or .xlsx."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hybridwing_io.cells import FORMULA_STARTS, Reading, Row, readings_of
from hybridwing_io.cells import TableError as TableError
from hybridwing_io.columns import (
    Aliases,
    Choices,
    Columns,
    choices_met,
    find_places,
    read_choices,
    require_met,
)
from hybridwing_io.columns import NoHeaderError as NoHeaderError
from hybridwing_io.columns import column_key as column_key

MAX_TITLE_ROWS = 30
_HYBRID_WORDS = {"hybrid": True, "1": True, "true": True, "yes": True}
_HYBRID_WORDS |= {"nonhybrid": False, "pure": False, "0": False, "false": False, "no": False}
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|name\?|[a-z/0]+!)")
_NOT_A_NAME = re.compile(
    r"[\W_]*|(un(known|identified|determined|det|sure|certain|named|labell?ed|sorted)|unk|indet(erminate)?"
    r"|not (known|identified|determined|recorded)|s?spp?|tbd|s\.? ?n|n\.?[ad])\.?"
)
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,4}")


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
    choices: Choices = field(default_factory=dict)  # The user's, as far as they fit the header.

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


def is_given(cell: str) -> bool:
    """The same, of a cell as it is written."""
    return is_name(clean_label(cell))


def same_text(text: str) -> str:
    """One spelling for accents, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", text)


def clean_label(cell: str) -> str:
    """One spelling for a label, whatever its case, spacing or way of writing a number."""
    label = " ".join(unicodedata.normalize("NFKC", cell).split()).lower()
    if re.fullmatch(r"\d{1,15}([.,]\d+)?(e[+-]\d\d)?", label):
        return f"{float(label.replace(',', '.')):.15g}"
    return "" if label in _BLANKS or _SPREADSHEET_ERROR.fullmatch(label) else label


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Aliases | None = None,
    *,
    whole: bool = False,
    columns: Columns | None = None,
) -> Table:
    """The named columns, from below the first row that holds all the required names.

    Each is the one that `columns` gives for it, or else the first that is there of its name and
    its `aliases`. With `whole`, every cell is kept too, and may run over several lines.
    """
    roles = [*required, *optional]
    choices = read_choices(columns, roles)
    table = find_table(path, readings_of(path), [required], roles, aliases or {}, choices, whole)
    require_met(choices, [table.choices], str(path), table.header)
    if len(table.choices.get("filename", ())) > 1:
        raise TableError(f"--column: filename is given twice, but {path} has one photo to a row")
    return table


def find_table(
    path: Path,
    readings: Sequence[Reading],
    headings: Sequence[Sequence[str]],
    roles: Sequence[str],
    aliases: Aliases,
    choices: Choices,
    whole: bool,
) -> Table:
    """The table whose header has all the roles of one of the `headings`, the first if it can be."""

    def places_in(row: Row) -> dict[str, list[int]]:
        header = [cell.strip() for cell in row[1]]
        return find_places(header, roles, aliases, choices_met(choices, header))

    tops = []
    for separator, reading in readings:
        rest = iter(reading)
        top = list(itertools.islice(rest, MAX_TITLE_ROWS))
        tops.append((separator, top, list(map(places_in, top)), rest))
    for required in headings:
        matches = []
        for separator, top, places, rest in tops:
            for at in [at for at, found in enumerate(places) if found.keys() >= {*required}][:1]:
                matches.append(
                    (top[at], places[at], separator, itertools.chain(top[at + 1 :], rest))
                )
        if len(matches) > 1 and not matches[0][2]:
            raise TableError(f"{path}: {len(matches)} sheets hold such a table; keep one")
        if matches:
            header, found, separator, rows = max(matches, key=lambda match: len(match[0][1]))
            table = _collect(path, separator, header, found, rows, whole)
            return replace(table, choices=choices_met(choices, table.header))
    nearest = max(
        (found for *_, places, _ in tops for found in places),
        key=lambda found: len(found.keys() & headings[0]),
        default={},
    )
    missing = (
        " and ".join(choices.get(role) or [role]) for role in headings[0] if role not in nearest
    )
    raise NoHeaderError(f"{path}: the header has no column named {', '.join(missing)}")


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
    found: dict[str, list[int]],
    rows: Iterable[Row],
    whole: bool,
) -> Table:
    for name, (_, *others) in found.items():
        if others:
            raise TableError(f"{path}: two columns are named {name}; keep one")
    places, width = {name: first for name, (first,) in found.items()}, len(header[1])

    def require_one_record(number: int, lines: list[str], own_records: int) -> None:
        """A note may run over several lines, but those lines must not be further records."""
        place = places.get("filename")
        if own_records and not _looks_like_a_record(lines[0], separator, width, place):
            place = None  # This table's names have no suffix to know a record by.
        records = [line for line in lines if _looks_like_a_record(line, separator, width, place)]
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
        if "".join(cells[width:]).strip():
            raise TableError(
                f"{path}, row {number}: more cells than the header; quote any separator in a cell"
            )
        table.rows.append(number)
        if whole:
            table.cells.append([_unguarded(cell) for cell in (cells + [""] * width)[:width]])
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


def count_each(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """A line for each group that has members, which names a few."""
    return [f"{what}: {len(some)} ({name_some(some, 3)})." for what, some in groups.items() if some]
