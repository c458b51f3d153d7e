"""Downloading the photos that a table names."""

import hashlib
import os
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

import requests
from PIL import Image
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.util import Retry

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing.files import replacing
from hybridwing.photos import read_photo
from hybridwing_score.tables import read_table

ORGANISERS = "https://raw.githubusercontent.com/Imageomics/HDR-anomaly-challenge/main"
TABLES = {
    "train": "files/butterfly_anomaly_train.csv",
    "val": "reference_data/ref_val.csv",
    "test": "reference_data/ref_test.csv",
}
USER_AGENT = f"hybridwing/{__version__} (butterfly hybrid detection)"
# Zenodo allows a guest 60 requests a minute and 2,000 an hour; the second is the stricter.
ZENODO_SECONDS_PER_REQUEST = 3600 / 2000
MAX_FILE_BYTES = 2 * 10**9
BODY_ATTEMPTS = 3
LONGEST_WAIT = 3600.0


@dataclass(frozen=True)
class Wanted:
    filename: str
    url: str
    md5: str


def _seconds_to_reset(headers: Mapping[str, str]) -> float:
    """X-RateLimit-Reset is a Unix time on Zenodo, and a number of seconds on some other servers."""
    try:
        reset = float(headers.get("X-RateLimit-Reset", 0))
    except ValueError:
        return 0
    return min(max(reset - time.time() if reset > 1e9 else reset, 0), LONGEST_WAIT)


class _PoliteAdapter(HTTPAdapter):
    """Spaces the requests of all threads, redirects included, and waits out every 429."""

    def __init__(self, stopping: threading.Event, workers: int) -> None:
        retries = Retry(
            3,
            backoff_factor=0.5,
            status_forcelist=(500, 502, 503, 504),
            respect_retry_after_header=False,
        )
        super().__init__(max_retries=retries, pool_maxsize=workers)
        self._stopping, self._lock = stopping, threading.Lock()
        self._not_before: dict[str, float] = {}

    def _hold(self, host: str, seconds: float) -> None:
        self._not_before[host] = max(self._not_before.get(host, 0), time.monotonic() + seconds)

    def _wait_for_turn(self, host: str) -> None:
        with self._lock:
            while (wait := self._not_before.get(host, 0) - time.monotonic()) > 0:
                if self._stopping.wait(wait):
                    raise requests.ConnectionError("interrupted")
            self._hold(host, request_spacing(host))

    def send(self, request, *args, **options):  # type: ignore[no-untyped-def]
        host, backoff = urlsplit(request.url).hostname or "", 0.25
        while True:
            self._wait_for_turn(host)
            response = super().send(request, *args, **options)
            limited = response.status_code == 429
            if limited or response.headers.get("X-RateLimit-Remaining") == "0":
                self._hold(host, _seconds_to_reset(response.headers))
            if not limited:
                return response
            response.close()
            asked = self.max_retries.get_retry_after(response.raw)
            self._hold(host, backoff if asked is None else min(max(asked, 0.1), LONGEST_WAIT))
            backoff = min(2 * backoff, 60)


def request_spacing(host: str) -> float:
    return ZENODO_SECONDS_PER_REQUEST if f".{host}".endswith(".zenodo.org") else 0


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
    with Image.open(path) as original:
        if max(original.size) <= max_side:
            return
        original_format = original.format
    photo = read_photo(path, max_side)
    photo.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
    photo.save(path, Image.registered_extensions().get(suffix.lower(), original_format), quality=95)


def _is_complete(target: Path, wanted: Wanted, max_side: int | None) -> bool:
    if not target.is_file():
        return False
    if (
        wanted.md5
        and hashlib.md5(target.read_bytes(), usedforsecurity=False).hexdigest() == wanted.md5
    ):
        return True
    # The table's md5 describes the original, so it cannot vouch for a smaller copy.
    if wanted.md5 and max_side is None:
        return False
    try:
        read_photo(target, 64)
    except HybridwingError:
        return False
    return True


def _download_one(
    session: requests.Session, wanted: Wanted, out: Path, max_side: int | None
) -> None:
    name, target = PureWindowsPath(wanted.filename), out / wanted.filename
    if (
        name.anchor
        or ".." in name.parts
        or not Path(os.path.realpath(target)).is_relative_to(out.resolve())
    ):
        raise HybridwingError("the filename leaves the output folder")
    if _is_complete(target, wanted, max_side):
        return
    with replacing(target) as draft:
        md5 = _fetch(session, wanted.url, draft)
        if wanted.md5 and md5 != wanted.md5:
            raise HybridwingError(f"its md5 is {md5}, not the table's {wanted.md5}")
        if not wanted.md5 or max_side:
            read_photo(draft, 64)
        if max_side:
            _shrink(draft, target.suffix, max_side)


def download(
    labels: str,
    out: Path,
    *,
    max_side: int | None = None,
    workers: int = 4,
    organisers: str = ORGANISERS,
) -> list[str]:
    """Fetch what is not yet in `out`, and return a line for each photo that failed."""
    stopping = threading.Event()
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    adapter = _PoliteAdapter(stopping, workers)
    session.mount("https://", adapter)
    session.mount("http://", adapter)

    path = out / Path(TABLES[labels]).name if labels in TABLES else Path(labels)
    if labels in TABLES and not path.exists():
        with replacing(path) as draft:
            _fetch(session, f"{organisers}/{TABLES[labels]}", draft)
            read_table(draft, ["filename", "file_url"])
    table = read_table(path, ["filename", "file_url"], ["md5"])
    checksums = [
        cell.lower() if label else ""
        for cell, label in zip(table.optional("md5"), table.labels("md5"), strict=True)
    ]
    photos = list(map(Wanted, table.filenames(), table.columns["file_url"], checksums))

    def attempt(wanted: Wanted) -> str | None:
        try:
            _download_one(session, wanted, out, max_side)
        except (ValueError, OSError) as error:
            return f"{wanted.filename}: {error}"
        return None

    pool = ThreadPoolExecutor(workers)
    try:
        return list(
            filter(None, tqdm(pool.map(attempt, photos), "Downloading", len(photos), unit="photo"))
        )
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
        session.close()
