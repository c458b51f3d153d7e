"""`download`: from a table of addresses to a folder of checked photos."""

import filecmp
import hashlib
import os
from collections import Counter
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path, PureWindowsPath

import requests
from PIL import Image

from hybridwing.errors import HybridwingError
from hybridwing.photos.reading import Photo, read_photo
from hybridwing_api.entering.polite import StoppedError, polite_session
from hybridwing_io.columns import Columns
from hybridwing_io.files import replacing
from hybridwing_io.outputs import Output, OutputError, PathLike, locked_folder, require_apart
from hybridwing_io.progress import progress
from hybridwing_io.tables import name_some, read_table

LEAST_SIDE = 32
ORGANISERS = "https://raw.githubusercontent.com/Imageomics/HDR-anomaly-challenge/main"
TABLES = {
    "train": "files/butterfly_anomaly_train.csv",
    "val": "reference_data/ref_val.csv",
    "test": "reference_data/ref_test.csv",
}
MAX_FILE_BYTES = 2 * 10**9
BODY_ATTEMPTS = 3


@dataclass(frozen=True)
class _Download:
    filename: str
    url: str
    md5: str
    out: Path
    max_side: int | None

    @property
    def path(self) -> Path:
        return self.out / self.filename

    @property
    def stays_inside(self) -> bool:
        name = PureWindowsPath(self.filename)
        inside = Path(os.path.realpath(self.path)).is_relative_to(self.out.resolve())
        return inside and not name.anchor and ".." not in name.parts

    def output(self, smaller: bool) -> Output:
        """Its receipt names the source, so that a namesake from another table is not taken for it."""
        source = self.md5 or hashlib.sha256(self.url.encode()).hexdigest()
        return Output(self.path, f"{'smaller copy' if smaller else 'photo'} of {source}")

    def is_complete(self) -> bool:
        if not self.path.is_file():
            return False
        if self.md5 == hashlib.md5(self.path.read_bytes(), usedforsecurity=False).hexdigest():
            return True
        return self.output(False).is_ours() or bool(self.max_side and self.output(True).is_ours())

    def is_blocked(self) -> bool:
        """Whether, short of being complete, the file there is surely another."""
        return bool(self.md5) and not self.max_side and not self.output(True).is_free()


def _fetch(session: requests.Session, url: str, path: Path) -> str:
    """Save a body and return its md5. urllib3's retries end with the headers, so a cut body is retried here."""
    for attempts_left in reversed(range(BODY_ATTEMPTS)):
        digest = hashlib.md5(usedforsecurity=False)
        with session.get(url, stream=True, timeout=60) as response, path.open("wb") as file:
            response.raise_for_status()
            try:
                for chunk in response.iter_content(1 << 16):
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > MAX_FILE_BYTES:
                        raise HybridwingError(f"larger than {MAX_FILE_BYTES // 10**9} GB")
                break
            except requests.RequestException as error:
                if not attempts_left:
                    raise HybridwingError("the body was cut short") from error
    return digest.hexdigest()


def _shrink(path: Path, suffix: str, max_side: int) -> None:
    original = Photo(path)
    photo = original.decode(max_side)
    if original.has_more_than(photo) or max(photo.size) > max_side:
        photo.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
        photo.save(path, Image.registered_extensions().get(suffix.lower(), "JPEG"), quality=95)


def _download_one(session: requests.Session, wanted: _Download, force: bool) -> None:
    if not wanted.stays_inside:
        raise HybridwingError("the filename leaves the output folder")
    replaceable = force or wanted.output(True).is_free()
    # Whether a file of unknown origin is this photo shows only once the photo is here.
    with replace(wanted.output(bool(wanted.max_side)), force=True).replacing() as draft:
        md5 = _fetch(session, wanted.url, draft)
        if wanted.md5 and md5 != wanted.md5:
            raise HybridwingError(f"its md5 is {md5}, not the table's {wanted.md5}")
        if wanted.max_side:
            _shrink(draft, wanted.path.suffix, wanted.max_side)
        elif not wanted.md5:
            read_photo(draft, 64)
        if not replaceable and not filecmp.cmp(draft, wanted.path, shallow=False):
            raise OutputError(f"{wanted.path} holds something else; move it, or pass --force")


def _read_wanted(
    table_path: Path, out: Path, max_side: int | None, columns: Columns | None
) -> list[_Download]:
    table = read_table(table_path, ["filename", "file_url"], ["md5"], columns=columns)
    checksums = zip(table.optional("md5"), table.labels("md5"), strict=True)
    md5s = [md5.lower() if given else "" for md5, given in checksums]
    rows = zip(table.filenames(), table.columns["file_url"], md5s, strict=True)
    return [_Download(*row, out, max_side) for row in rows]


def _download_all(
    session: requests.Session, photos: list[_Download], workers: int, force: bool
) -> list[str]:
    todo = [wanted for wanted in photos if not (wanted.stays_inside and wanted.is_complete())]
    blocked = [str(wanted.path) for wanted in todo if wanted.stays_inside and wanted.is_blocked()]
    if blocked and not force:
        raise OutputError(
            f"these files are not the table's photos: {name_some(blocked)}. "
            "Move them, choose another --out, or pass --force to replace them"
        )
    failures, untried = [], []

    def attempt(wanted: _Download) -> None:
        try:
            _download_one(session, wanted, force)
        except StoppedError as error:
            untried.append(str(error))
        except (ValueError, OSError) as error:
            failures.append(f"{wanted.filename}: {error}")

    # These threads are daemons, unlike an executor's, so Ctrl-C need not wait for a slow server.
    with ThreadPool(workers) as pool:
        attempts, done = pool.imap_unordered(attempt, todo), len(photos) - len(todo)
        list(progress(attempts, "Downloading", len(photos), initial=done, unit="photo"))
    stops = Counter(untried).items()
    return sorted(failures) + [f"{count} not fetched: {cause}" for cause, count in stops]


def download(
    labels: PathLike,
    out: PathLike,
    *,
    max_side: int | None = None,
    columns: Columns | None = None,
    force: bool = False,
    workers: int = 4,
    organisers: str = ORGANISERS,
) -> list[str]:
    """Fetch what is not yet in `out`, and return a line for each failure."""
    if workers < 1 or (max_side is not None and max_side < LEAST_SIDE):
        raise HybridwingError(f"workers must be at least 1, and max_side at least {LEAST_SIDE}")
    out, published = Path(out), TABLES.get(os.fspath(labels))
    table = out / Path(published).name if published else Path(labels)
    with locked_folder(out), polite_session(workers) as session:
        if published and not table.exists():
            with replacing(table) as draft:
                _fetch(session, f"{organisers}/{published}", draft)
                read_table(draft, ["filename", "file_url"])
        photos = _read_wanted(table, out, max_side, columns)
        require_apart([wanted.path for wanted in photos], [table])
        return _download_all(session, photos, workers, force)
