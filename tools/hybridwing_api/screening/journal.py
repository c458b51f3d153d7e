"""Keeping each photo's row on disk, so that an interrupted run carries on, or a later one reads less."""

import hashlib
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from hybridwing import __version__
from hybridwing.plugins.loading import loaded_plugins
from hybridwing.runtime.parallel import map_batches
from hybridwing.saved.models import DESCRIPTION, ModelSource, model_folder
from hybridwing.status import may_pass
from hybridwing_io.files import file_identity, remove, replacing
from hybridwing_io.progress import progress

Row = dict[str, Any]


def model_identity(model: ModelSource) -> str:
    """The description holds the weights' checksum, so this changes with any part of the model."""
    description = (model_folder(model) / DESCRIPTION).read_bytes()
    plugins = "".join(plugin.sha256 for plugin in loaded_plugins()).encode()
    return f"{__version__} {hashlib.sha256(description + plugins).hexdigest()}"


def _line(key: bytes, row: Row) -> bytes:
    """The line feed comes first, to end any line that a kill cut short."""
    content = b"%s %d %s" % (key, not may_pass(row.get("status", "")), json.dumps(row).encode())
    return b"\n%08x %s" % (zlib.crc32(content), content)


def _lasting_rows(file: BinaryIO) -> dict[bytes, int]:
    """Where each row starts that is worth keeping. Damage costs only the lines that it touched."""
    places, place = {}, file.seek(0)
    for line in file:
        check, _, content = line.rstrip(b"\n").partition(b" ")
        if check == b"%08x" % zlib.crc32(content) and content:
            key, is_lasting, _ = content.split(b" ", 2)
            if int(is_lasting):
                places[key] = place
        place += len(line)
    return places


def _open(journal: Path) -> BinaryIO:
    """It holds the results, which may be private, so only its owner can read it."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    if journal.is_symlink() or not (journal.is_file() and os.access(journal, os.R_OK | os.W_OK)):
        remove(journal)
        journal.touch(0o600)
    return journal.open("a+b")


def _keep_only(journal: Path, places: Iterable[int]) -> None:
    """Drop the rows of other settings, and of photos that have changed or gone."""
    with replacing(journal) as draft, draft.open("wb") as kept, journal.open("rb") as file:
        for place in places:
            file.seek(place)
            kept.write(b"\n" + file.readline().rstrip(b"\n"))


@contextmanager
def journalled(
    out: Path,
    photos: dict[Path, str],
    settings: str,
    work: Callable[[list[Path]], Iterable[Row]],
    still_holds: Callable[[Path, Row], bool] | None = None,
    keep: bool = False,
) -> Iterator[Callable[[], Iterator[Row]]]:
    """Run `work` on batches of photos, keeping the rows on disk beside `out` until the block succeeds.

    A row is used again only for the same file under the same `settings`, and if it `still_holds`.
    `work` may run in other processes. With `keep`, the rows stay for the next run.
    Yields a function that reads the rows in order, so memory holds one at a time.
    """
    journal = out.with_name(f".{out.name}.progress")
    identities = {path: os.fsencode(f"{settings} {file_identity(path)}") for path in photos}
    keys = {path: hashlib.sha256(text).hexdigest().encode() for path, text in identities.items()}
    with _open(journal) as file:
        places = _lasting_rows(file)

        def stored(path: Path) -> Row:
            file.seek(places[keys[path]])
            return json.loads(file.readline().split(b" ", 3)[3])

        def is_done(path: Path) -> bool:
            return keys[path] in places and (not still_holds or still_holds(path, stored(path)))

        todo = [path for path in photos if not is_done(path)]
        file.seek(0, os.SEEK_END)
        done = len(photos) - len(todo)
        if earlier := sum(key in places for key in keys.values()):
            again = f", but {earlier - done} must be done again" * (earlier > done)
            print(
                f"Carrying on: {earlier} of {len(photos)} photos are done{again}.", file=sys.stderr
            )
        rows = progress(
            map_batches(work, todo, may_fork=True), total=len(photos), initial=done, unit="photo"
        )
        for row, path in zip(rows, todo, strict=True):
            places[keys[path]] = file.tell() + 1
            file.write(_line(keys[path], row))
            file.flush()
        yield lambda: (stored(path) | {"filename": name} for path, name in photos.items())
    if not keep:
        journal.unlink()
    elif len(places) > len(keys) or len(photos) - len(todo) < earlier:
        _keep_only(journal, (places[key] for key in keys.values()))
