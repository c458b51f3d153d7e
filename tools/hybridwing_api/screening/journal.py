"""Keeping each photo's row on disk, so that an interrupted run carries on."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing.parallel import map_batches
from hybridwing.saved import DESCRIPTION, ModelSource, model_folder

Row = dict[str, Any]


def model_identity(model: ModelSource) -> str:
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
    out: Path, photos: dict[Path, str], settings: str, work: Callable[[list[Path]], Iterable[Row]]
) -> Iterator[Callable[[], Iterator[Row]]]:
    """Run `work` on batches of photos, keeping the rows on disk beside `out` until the block succeeds.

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
                map_batches(work, todo),
                total=len(photos),
                initial=done,
                unit="photo",
                mininterval=1,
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
