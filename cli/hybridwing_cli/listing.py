"""What `predict` and `species predict` share: naming photos, and resuming."""

import hashlib
import json
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing.parallel import map_photos
from hybridwing.photos import SUFFIXES, find_photos
from hybridwing.saved import DESCRIPTION, model_folder

Row = dict[str, Any]


def name_photos(sources: Sequence[Path]) -> dict[Path, str]:
    """Each photo's name below the folder that was given; its whole path where names would clash."""
    found: dict[str, tuple[Path, str]] = {}
    for source in sources:
        for path in find_photos([source]):
            name = path.relative_to(source).as_posix() if source.is_dir() else path.name
            found.setdefault(os.path.abspath(path), (path, name))
    if not found:
        raise HybridwingError(f"no photos in {', '.join(map(str, sources))}")
    uses = Counter(name for _, name in found.values())
    return {
        path: printable(name if uses[name] == 1 else path.as_posix())
        for path, name in found.values()
    }


def printable(name: str) -> str:
    """Old archives hold names that are not UTF-8; their odd bytes are shown as escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def require_output_file(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        raise HybridwingError(f"{path} is a folder or a photo's name; name the file to write")


def model_identity(model: Path) -> str:
    """The description holds the weights' checksum, so this changes with any part of the model."""
    description = (model_folder(model) / DESCRIPTION).read_bytes()
    return f"{__version__} {hashlib.sha256(description).hexdigest()}"


def _identity(path: Path, settings: str) -> str:
    status = path.stat() if path.exists() else None
    return json.dumps(
        [settings, os.path.abspath(path), status and (status.st_size, status.st_mtime_ns)]
    )


@contextmanager
def journalled(
    out: Path, photos: dict[Path, str], settings: str, work: Callable[[Path], Row]
) -> Iterator[Callable[[], Iterator[Row]]]:
    """Run `work` on each photo, keeping the rows on disk beside `out` until the block succeeds.

    A row is used again only for the same file under the same `settings`. Yields a function that
    reads the rows in order, so memory holds one at a time.
    """
    journal = out.with_name(f".{out.name}.progress")
    journal.parent.mkdir(parents=True, exist_ok=True)
    keys = {path: _identity(path, settings) for path in photos}
    try:
        with closing(sqlite3.connect(journal, isolation_level=None)) as database:
            database.execute("pragma synchronous = off")
            database.execute("create table if not exists rows (key text primary key, row text)")

            def stored(path: Path) -> str | None:
                found = database.execute("select row from rows where key = ?", [keys[path]])
                return next((row for (row,) in found), None)

            todo = [path for path in photos if not stored(path)]
            if done := len(photos) - len(todo):
                print(f"Carrying on: {done} of {len(photos)} photos are done.", file=sys.stderr)
            rows = tqdm(
                map_photos(work, todo), total=len(photos), initial=done, unit="photo", mininterval=1
            )
            for row, path in zip(rows, todo, strict=True):
                database.execute(
                    "insert or replace into rows values (?, ?)", [keys[path], json.dumps(row)]
                )
            yield lambda: (
                json.loads(stored(path) or "{}") | {"filename": name}
                for path, name in photos.items()
            )
    except sqlite3.Error as error:
        raise HybridwingError(f"cannot keep progress in {journal}: {error}") from error
    journal.unlink()
