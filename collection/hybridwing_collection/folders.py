"""A folder for each subspecies, read as a table of labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photos.files import find_photos
from hybridwing_collection.archives import is_archive
from hybridwing_collection.doubts import (
    HINTS,
    is_open_to_hints,
    subspecies_of,
)
from hybridwing_collection.names import VARIABLE_SPECIES, read_name
from hybridwing_collection.paths import printable
from hybridwing_collection.remarks import CROSS_WORDS, names_in, speaks_of_hybrid, words_of
from hybridwing_collection.rows import Sheet
from hybridwing_collection.views import read_view, split_view
from hybridwing_io.tables import Table, name_some

IN_DOUBT = f"a subfolder {HINTS}"


def is_folder(source: Path) -> bool:
    """Whether the labels are the names of folders."""
    return source.is_dir() and not is_archive(source)


def _is_view(folder: str) -> bool:
    """Such as `dorsal`, `V` or `ventral_2`; but not `form_d`."""
    is_sure = folder.isalpha() or split_view(folder, is_folder=True)[1]
    return bool(is_sure and read_view(folder)) and len(folder.split()) == 1


def _folder_name(folders: Sequence[str], is_view: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The first folder's name, and those below it while it names no subspecies: `erato/cyrbia`.

    Also the folders below those.
    """
    name, left = "", [folder for folder in folders if not is_view(folder)]
    while left:
        is_species = name.lower() in VARIABLE_SPECIES and left[0].isalpha()
        if read_name(name).ancestry and not is_species:
            break
        name = f"{name} {left.pop(0)}".strip()
    return name, left


def with_subfolders(sheet: Sheet) -> Sheet:
    """The folders below a name are no labels, but they may hint at a hybrid, as a column may."""
    subspecies, rows = subspecies_of(sheet.rows), []
    unread: dict[str, bool] = {}
    for row in sheet.rows:
        *folders, _ = row.cells[sheet.filename_column].split("/")
        below = " ".join(_folder_name(folders, _is_view)[1])
        others = words_of(below) & CROSS_WORDS or names_in(below, subspecies) - {*row.name.ancestry}
        is_hint = is_open_to_hints(row) and bool(others or speaks_of_hybrid(below, subspecies))
        if below:
            unread["/".join(folders)] = is_hint
        rows.append(replace(row, doubt=IN_DOUBT) if is_hint else row)
    notes = []
    if hinting := [folder for folder, is_hint in unread.items() if is_hint]:
        notes.append(
            f"Not taken as pure, as {IN_DOUBT}: {name_some(hinting, 20)}. "
            "Rename it if they are pure, or move them to a folder such as `a x b` if they are not."
        )
    if plain := [folder for folder, is_hint in unread.items() if not is_hint]:
        notes.append(
            f"Subfolders not read as labels: {name_some(plain, 20)}. "
            "Their photos have the name of the folder above."
        )
    if hinting:  # In a column too, so that a table made from this one keeps the doubt.
        rows = [
            replace(row, cells=[*row.cells, "unsure" * (row.doubt == IN_DOUBT)]) for row in rows
        ]
        sheet = replace(sheet, header=[*sheet.header, "hybrid_stat"])
    return replace(sheet, rows=rows, notes=sheet.notes + notes)


def list_folders(source: Path, is_view: Callable[[str], bool] = _is_view) -> Table:
    """The table that a folder for each subspecies stands for."""
    paths = (path.relative_to(source) for path in find_photos([source]))
    cells = [
        [printable(path.as_posix()), printable(_folder_name(path.parent.parts, is_view)[0])]
        for path in paths
        if path.parent.parts
    ]
    if not cells:
        raise HybridwingError(
            f"{source} needs a folder of photos for each subspecies, or name a table"
        )
    if {name.lower() for _, name in cells} == set(VARIABLE_SPECIES):  # A folder for each species.
        cells = [[filename, f"Heliconius {name}"] for filename, name in cells]
    places = {"filename": 0, "subspecies": 1}
    columns = {name: [row[place] for row in cells] for name, place in places.items()}
    return Table(source, list(places), list(range(1, len(cells) + 1)), columns, places, cells)
