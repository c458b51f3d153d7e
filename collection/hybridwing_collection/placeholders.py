"""Telling a specimen's number from what stands in for one, such as `no number`, `0` or `9999`.

No list of such words can be complete, so they are known by how the table uses them.
"""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from hybridwing_collection.matching import loosest_name
from hybridwing_collection.numbers import holds_number
from hybridwing_collection.paths import path_parts, stem_of
from hybridwing_collection.rows import Row
from hybridwing_collection.specimens import specimen_key
from hybridwing_collection.views import read_view, split_view
from hybridwing_io.tables import clean_label, is_given, name_some

# A real specimen is on no more rows than this, or than this many times the usual one.
MOST_ROWS, MOST_TIMES_USUAL = 8, 4
MOST_NAMES = 2  # Two are likelier a slip, or a hybrid filed under each parent.
_NEGATIVE = re.compile(r"[-−–]\d+([.,]0)?")
_NO_NUMBER = "it is no number"


def _count(rows: Sequence[Row]) -> int:
    """Rows whose photos differ only by a view or a suffix are one specimen anyway."""
    paths = (path_parts(name) for row in rows for name in row.filenames[:1])
    return len({(parts[:-1], loosest_name(parts[-1])) for parts in paths if parts})


def _is_numeral(number: str) -> bool:
    """Whether it counts anything, as `no number`, `0` and `-1` do not."""
    return bool(re.search(r"[^\D0]", number)) and not _NEGATIVE.fullmatch(number)


def _is_one_of_each_side(rows: list[Row]) -> bool:
    """So a real specimen is listed, such as the `Holotype`."""
    views = [
        read_view(row.view) or split_view(stem_of("".join(row.filenames[:1])))[1] for row in rows
    ]
    names = {row.labelled.ancestry for row in rows} - {()}
    return sorted(views) == ["dorsal", "ventral"] and len(names) < 2


def _cause(number: str, rows: list[Row], usual: float, are_others_numerals: bool) -> str:
    """Why it is no specimen's number; empty if it may be one. The others are on `usual` rows each."""
    count = _count(rows)
    is_word = not re.search(r"\d", number)
    if is_word and _is_one_of_each_side(rows):
        return ""
    if _NEGATIVE.fullmatch(number) or (is_word and are_others_numerals):
        return _NO_NUMBER
    # A series may begin at 0, or be lettered; but then this one is used as the others are.
    if not _is_numeral(number) and count > max(1, min(usual, MOST_ROWS / 2)):
        return _NO_NUMBER
    if all(holds_number(name, number) for row in rows for name in row.filenames):
        return ""
    if count > max(MOST_ROWS, MOST_TIMES_USUAL * usual):
        return "it is on too many rows"
    return "it has too many names" * (
        len({row.labelled.ancestry for row in rows} - {()}) > MOST_NAMES
    )


def without_placeholders(
    rows: list[Row], written: Sequence[str], spares: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """The rows, with their spare identifiers in place of any placeholder; and a note on each of those."""
    numbered = defaultdict(list)
    for row in rows:
        if key := specimen_key(row):
            numbered[key].append(row)
    numerals = [own for (_, number), own in numbered.items() if _is_numeral(number)]
    counts = sorted(map(_count, numerals or numbered.values()))
    # Without the largest, so that a placeholder is never its own measure.
    usual = statistics.median(counts[:-1] or [0])
    causes = {
        key: cause
        for key, own in numbered.items()
        if (cause := _cause(key[1], own, usual, bool(numerals)))
    }
    kept = [
        replace(row, specimen=spare if is_given(spare) and spare != row.specimen else "")
        if specimen_key(row) in causes
        else row
        for row, spare in zip(rows, spares, strict=True)
    ]
    shared = defaultdict(list)
    # Such words as `s.n.` and `unknown` never became a row's number.
    for word, count in Counter(filter(clean_label, written)).items():
        if count > 1 and not is_given(word):
            shared[_NO_NUMBER].append(f"{word!r} on {count} rows")
    for key, cause in causes.items():
        if _count(own := numbered[key]) > 1:
            shared[cause].append(f"{own[0].specimen!r} on {len(own)} rows")
    return kept, [
        f"Not taken for one specimen, as {cause}: {name_some(some, 3)}."
        for cause, some in shared.items()
    ]
