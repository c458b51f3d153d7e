"""The truth about photos: from a challenge's reference, or from any collection's labels.

A table with `ssp_indicator` is read just as the platform's scoring program reads it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing_collection.archives import is_archive
from hybridwing_collection.headers import ALIASES
from hybridwing_collection.matching import list_folder, locate, raw_twins
from hybridwing_collection.record import count_each, gather
from hybridwing_collection.rows import Row, Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.columns import Choices, Columns, read_choices
from hybridwing_io.outputs import require_existing
from hybridwing_io.tables import NoHeaderError, name_some, read_table, same_text
from hybridwing_score.inputs import REFERENCE_ROLES, Reference, read_reference
from hybridwing_score.metrics import Labels

Truth = Reference | Sheet
GROUPS = "ssp_indicator"


@dataclass(frozen=True)
class KnownPhoto:
    """A photo that its collection calls a hybrid, or pure."""

    path: Path
    row: Row  # The one in force.
    view: str
    specimen: int  # The number of its specimen's first row.


@dataclass(frozen=True)
class Known:
    """What a sheet says of some photos."""

    photos: list[KnownPhoto]
    missing: list[str]  # The labelled photos that are not among them.
    notes: list[str]


def split_choices(columns: Columns | None) -> tuple[Choices, Choices]:
    """What `--column` says of a collection's columns, and of a challenge's groups."""
    choices = read_choices(columns, [*ALIASES, GROUPS])
    return choices, {GROUPS: choices.pop(GROUPS)} if GROUPS in choices else {}


def has_columns(source: Path, roles: Sequence[str], choices: Choices | None = None) -> bool:
    """Whether it is a table with a column for each of these roles."""
    if source.is_dir() or is_archive(source):
        return False
    try:
        return bool(read_table(source, roles, whole=True, columns=choices))
    except NoHeaderError:
        return False


def read_truth(source: Path, columns: Columns | None = None) -> Truth:
    """Read a table, or a folder for each subspecies."""
    require_existing(source)
    choices, groups = split_choices(columns)
    if not (groups.get(GROUPS) or has_columns(source, [GROUPS], groups)):
        return read_sheet(source, columns=choices)
    others = {role: headers for role, headers in choices.items() if role not in REFERENCE_ROLES}
    if any(others.values()):  # They play no part in the score, but a wrong header is still a slip.
        read_table(source, [GROUPS], list(others), columns=others | groups)
    own = {role: headers for role, headers in choices.items() if role in REFERENCE_ROLES}
    return read_reference(source, own | groups)


def known_photos(sheet: Sheet, photos: Sequence[Path]) -> Known:
    """Those whose status is beyond doubt, in the order of their specimens' photos."""
    collection, twins = gather(sheet, photos), raw_twins(photos)
    known, doubts = [], defaultdict(list)
    for specimen in collection.specimens:
        for entry in (collection.entries[place] for place in specimen.photos):
            row = specimen.in_force(entry.row) if entry.row and entry.path not in twins else None
            if row and row.is_hybrid is None:
                doubts[f"Photos left out, as {row.doubt}"].append(entry.filename)
            elif row:
                first = min(each.number for each in specimen.rows)
                known.append(KnownPhoto(entry.path, row, entry.view, first))
    missing = [name for row, name in collection.missing if row.is_hybrid is not None]
    return Known(known, list(dict.fromkeys(missing)), sheet.notes + count_each(doubts))


def plain_reference(names: list[str], rows: Sequence[Row], notes: list[str]) -> Reference:
    """A reference with one group, from rows whose status is known."""
    hybrid = np.array([row.is_hybrid for row in rows], bool)
    subspecies = [str(row.name) if row.name.ancestry and not row.doubt else "" for row in rows]
    return Reference(names, Labels.plain(hybrid), subspecies, notes)


def reference_for(truth: Truth, names: Mapping[Path, str], lacking: str) -> Reference:
    """The reference for photos that predictions call by these names.

    No labelled photo may be missing. `lacking` begins the message that names those.
    """
    if isinstance(truth, Reference):
        return truth
    known = known_photos(truth, list(names))
    if known.missing:
        raise HybridwingError(f"{lacking} {name_some(known.missing)}")
    if not known.photos:
        heading = f"{truth.source} calls no photo a hybrid or a non-hybrid."
        raise HybridwingError(" ".join([heading, *known.notes]))
    own = [same_text(names[photo.path]) for photo in known.photos]
    return plain_reference(own, [photo.row for photo in known.photos], known.notes)


def locate_reference(
    source: Path, images: Path, columns: Columns | None = None
) -> tuple[Reference, list[Path]]:
    """A reference, and each of its photos, at any depth below `images`."""
    truth, lacking = read_truth(source, columns), f"{images} lacks"
    if isinstance(truth, Sheet):
        names = {path: path.relative_to(images).as_posix() for path in list_folder(images)}
        paths = {same_text(name): path for path, name in names.items()}
        reference = reference_for(truth, names, lacking)
        return reference, [paths[name] for name in reference.filenames]
    located = locate(truth.filenames, images)
    if missing := [name for name, path in zip(truth.filenames, located, strict=True) if not path]:
        raise HybridwingError(f"{lacking} {name_some(missing)}")
    return truth, list(filter(None, located))
