"""Joining a collection's own table to its photos, and checking its names against the wings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hybridwing.atlas import Atlas
from hybridwing.errors import HybridwingError
from hybridwing_collection import challenge_tables
from hybridwing_collection.labels import PARENT_COLUMNS
from hybridwing_collection.names import ALIASES, read_taxon, split_cross
from hybridwing_io.tables import TableError, clean_label, is_name, name_some, read_table, same_text

# A label is doubted if it and its look-alikes get less probability than this.
LEAST_SUPPORT = 0.1


@dataclass(frozen=True)
class Entry:
    """A row of the collection's table."""

    filename: str
    written: str  # The name as the table has it.
    epithets: tuple[str, ...]
    specimen: str


def read_entries(path: Path) -> list[Entry]:
    """Any name is accepted here: one that is not known is reported, photo by photo."""
    optional = ["subspecies", "specimen", *PARENT_COLUMNS, *challenge_tables.COLUMNS]
    table = read_table(path, ["filename"], optional, ALIASES)
    if not {"subspecies", "specimen"} & table.columns.keys():
        raise TableError(
            f"{path} needs a column named subspecies or specimen; it has {name_some(table.header)}"
        )
    columns = zip(*map(table.names, ("subspecies", *PARENT_COLUMNS)), strict=True)
    ancestries = [
        {name for cell in cells for name in split_cross(cell)} - {""} for cells in columns
    ]
    codes = challenge_tables.subspecies_codes(table, ancestries)
    cells = table.filenames(), table.optional("subspecies"), ancestries, table.optional("specimen")
    entries = []
    for filename, written, names, specimen in zip(*cells, strict=True):
        # "Heliconius melpomene" names a species, not its subspecies melpomene.
        epithets = tuple(
            sorted({read_taxon(codes.get(name, name)).subspecies for name in names} - {""})
        )
        shown = written if written and not codes else " x ".join(epithets)
        entries.append(
            Entry(filename, shown, epithets, specimen if is_name(clean_label(specimen)) else "")
        )
    return entries


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(same_text(name).replace("\\", "/").lower()).parts


def join(entries: Sequence[Entry], photos: Iterable[Path]) -> dict[Path, Entry]:
    """Each photo's row. A row may give the bare name, with or without its suffix, or a path to it."""
    by_name = defaultdict(list)
    for photo in photos:
        for name in {_parts(photo.name)[-1], _parts(photo.stem)[-1]}:
            by_name[name].append(photo)
    joined: dict[Path, Entry] = {}
    # The longest paths choose first, so that `a.jpg` is not also taken for `box/a.jpg`.
    for entry in sorted(entries, key=lambda entry: -len(_parts(entry.filename))):
        *folders, name = _parts(entry.filename) or ("",)
        namesakes = [photo for photo in by_name[name] if photo not in joined]
        if len(by_name[name]) > 1:
            namesakes = [
                photo
                for photo in namesakes
                if not folders
                or list(_parts(str(photo.absolute().parent))[-len(folders) :]) == folders
            ]
        if len(namesakes) > 1:
            raise HybridwingError(
                f"the table's {entry.filename} could be {namesakes[0]} or {namesakes[1]}; add its folder or suffix"
            )
        joined |= dict.fromkeys(namesakes, entry)
    return joined


def check_label(entry: Entry, probabilities: Mapping[str, float], atlas: Atlas) -> str:
    """ "agrees", "disagrees", or "unknown" if the model lacks the name or could not judge the photo."""
    known = [name for name in entry.epithets if name in probabilities]
    pattern = {alike for name in known for alike in (name, *atlas.look_alikes(name))}
    if sum(probabilities[name] for name in pattern) >= LEAST_SUPPORT:
        return "agrees"
    return "disagrees" if known and len(known) == len(entry.epithets) else "unknown"
