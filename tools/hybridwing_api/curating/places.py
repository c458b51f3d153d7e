"""Where a collection may be: among those opened before, in a folder to browse to, or in the sample."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

import hybridwing_samples as samples
from hybridwing.errors import HybridwingError
from hybridwing.photos.files import SUFFIXES, is_litter
from hybridwing_api.curating.workspace import RESULTS, own_folder
from hybridwing_io.files import replacing, write_text
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".zip")
MOST_RECENT = 8
SAMPLE_TABLE = "collection.csv"


def typed_path(text: str) -> Path:
    """A path as it is typed or pasted. Windows copies one with quotes."""
    return Path(os.path.abspath(os.path.expanduser(text.strip().strip('"'))))


def folder_of_photos(path: Path) -> Path:
    """The collection that a folder stands for."""
    if not path.is_dir():
        raise HybridwingError(f"{path} is {'not a folder' if path.exists() else 'not there'}")
    path = path.resolve()
    return path.parent if path.name == RESULTS else path


def _recent_file() -> Path:
    return platformdirs.user_data_path("hybridwing", appauthor=False) / "recent.json"


def recent() -> list[Path]:
    """The collections that were opened, latest first. One may be on a disk that is unplugged."""
    with suppress(OSError, ValueError):
        return list(map(Path, json.loads(_recent_file().read_bytes())))
    return []


def remember(photos: Path) -> None:
    """The list is only a convenience, so a home that can't be written to stops nothing."""
    latest = list(dict.fromkeys([photos, *recent()]))[:MOST_RECENT]
    with suppress(OSError):
        write_text(_recent_file(), json.dumps(list(map(str, latest))))


def browse(folder: Path) -> dict[str, Any]:
    """The names of its folders and tables, and how many photos lie directly in it."""
    with os.scandir(folder) as found:
        entries = [each for each in found if not is_litter(each.name) and each.name != RESULTS]
    entries.sort(key=lambda each: each.name.casefold())
    suffixes = [os.path.splitext(each.name)[1].lower() for each in entries]
    return {
        "folder": folder,
        "folders": [Path(each) for each in entries if each.is_dir()],
        "tables": [
            Path(each)
            for each, suffix in zip(entries, suffixes, strict=True)
            if suffix in TABLE_SUFFIXES and not each.name.startswith("~$")  # Excel's lock.
        ],
        "photos": sum(suffix in SUFFIXES for suffix in suffixes),
    }


def sample_folder() -> Path:
    """Where `copy_sample` puts it."""
    return own_folder() / "sample"


def copy_sample() -> Path:
    """A drawn hybrid zone, with named specimens of its two parents, in a folder of the user's."""
    folder = sample_folder()
    if not folder.exists():
        zone = read_table(samples.ZONE_TABLE, ["filename"], whole=True)
        named = read_table(samples.TRAIN_TABLE, ["filename", "subspecies"]).columns
        parents = {
            name: {"filename": name, "species": "erato", "subspecies": subspecies}
            for name, subspecies in zip(named["filename"], named["subspecies"], strict=True)
            if subspecies in ("lativitta", "notabilis")
        }
        header = [zone.header[0], "subspecies", *zone.header[1:]]
        rows = [
            *parents.values(),
            *(dict(zip(zone.header, row, strict=True)) for row in zone.cells),
        ]
        with replacing(folder) as draft:
            draft.mkdir()
            for photo in [
                *samples.ZONE.iterdir(),
                *(samples.TRAIN / "non-hybrid" / name for name in parents),
            ]:
                shutil.copyfile(photo, draft / photo.name)
        write_csv(
            Output(folder / SAMPLE_TABLE, "sample"), header, (map(row.get, header) for row in rows)
        )
    return folder
