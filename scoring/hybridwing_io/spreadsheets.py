"""Writing CSV files that open safely, and with their accents, in a spreadsheet."""

import codecs
import csv
import tempfile
from collections.abc import Iterable, Sequence

from hybridwing_io.cells import FORMULA_STARTS
from hybridwing_io.outputs import Output


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6f}"
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return "" if value is None else str(value)


def write_csv(output: Output, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without."""
    is_ascii = True
    with tempfile.TemporaryFile(
        "w+", encoding="utf-8", errors="backslashreplace", newline=""
    ) as body:
        writer = csv.writer(body)
        writer.writerow(columns)
        for row in rows:
            cells = [_cell(value) for value in row]
            is_ascii = is_ascii and all(map(str.isascii, cells))
            writer.writerow(cells)
        body.seek(0)
        with output.replacing() as draft, draft.open("wb") as file:
            file.write(b"" if is_ascii else codecs.BOM_UTF8)
            file.writelines(line.encode() for line in body)
