"""Which photos show one butterfly."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from hybridwing_collection.matching import raw_twins
from hybridwing_collection.rows import Row
from hybridwing_collection.views import Spelling, views_by_name
from hybridwing_io.tables import clean_label


def specimen_key(row: Row) -> tuple[str, str] | None:
    """A number holds only within its collection. It is text: 2019.1 is not 2019.10."""
    number = " ".join(unicodedata.normalize("NFKC", row.specimen).casefold().split())
    if re.fullmatch(r"\d+[.,]0|\d[.,]\d+e\+\d\d", number):  # As a program writes a whole number.
        number = clean_label(number)
    return (row.collection.casefold(), number) if number else None


def group_photos(
    paths: Sequence[Path],
    keys: Sequence[Hashable],
    rows: Sequence[Row | None],
    spelling: Spelling | None = None,
) -> list[int]:
    """For each photo, the first that shows the same specimen.

    A specimen's `key` decides. Without one, photos go together if they share a row, or if their
    names differ only by a view or by a RAW suffix.
    """
    twins = raw_twins(paths)
    by_name: dict[Hashable, list[int]] = defaultdict(list)
    views = views_by_name(paths, spelling)
    for place, (name, _) in enumerate(views):
        by_name[name].append(place)
    owners: list[Hashable] = [
        key or row or place for place, (key, row) in enumerate(zip(keys, rows, strict=True))
    ]
    merged: dict[Hashable, Hashable] = {}
    for places in by_name.values():
        numbered = {keys[place] for place in places} - {None}
        is_pair = len({views[place][1] for place in places}) > 1
        has_raw = len(places) == 2 and any(paths[place] in twins for place in places)
        if (is_pair or has_raw) and len(numbered) < 2:
            lead = numbered.pop() if numbered else merged.get(owners[places[0]], owners[places[0]])
            merged |= {owners[place]: lead for place in places}
    firsts: dict[Hashable, int] = {}
    return [
        firsts.setdefault(merged.get(owner, owner), place) for place, owner in enumerate(owners)
    ]
