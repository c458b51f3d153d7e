"""An HTTP session that keeps to a server's limits, and stops when the server wants it to."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from hybridwing import __version__

USER_AGENT = f"hybridwing/{__version__} (butterfly hybrid detection)"
# Zenodo allows a guest 60 requests a minute and 2,000 an hour; the second is the stricter.
ZENODO_SECONDS_PER_REQUEST = 3600 / 2000
LONGEST_WAIT = 3600.0  # For one photo, over all its attempts.
ATTEMPTS_WHEN_BUSY = 8
REFUSALS_IN_A_ROW = 5  # Photos answered 403, or 429 to the last, before a host is left alone.
NOTICEABLE_WAIT = 3.0


class StoppedError(requests.ConnectionError):
    """No request was sent, because the host has blocked us or the user has interrupted."""


def request_spacing(host: str) -> float:
    """The least time between two requests to a host."""
    return ZENODO_SECONDS_PER_REQUEST if f".{host}".endswith(".zenodo.org") else 0


def _seconds_to_reset(headers: Mapping[str, str]) -> float:
    """X-RateLimit-Reset is a Unix time on Zenodo, and a number of seconds on some other servers."""
    try:
        reset = float(headers.get("X-RateLimit-Reset", 0))
    except ValueError:
        return 0
    return max(reset - time.time() if reset > 1e9 else reset, 0)


class _PoliteAdapter(HTTPAdapter):
    """Spaces the requests of all threads, redirects included."""

    def __init__(self, workers: int) -> None:
        retries = Retry(
            3,
            backoff_factor=0.5,
            status_forcelist=(500, 502, 503, 504),
            respect_retry_after_header=False,
        )
        super().__init__(max_retries=retries, pool_maxsize=workers)
        self._stopping, self._turn = threading.Event(), threading.Lock()
        self._not_before: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._blocked: dict[str, str] = {}

    def close(self) -> None:
        self._stopping.set()
        super().close()

    def _hold(self, host: str, seconds: float) -> None:
        self._not_before[host] = max(self._not_before.get(host, 0), time.monotonic() + seconds)

    def _wait_for_turn(self, host: str) -> None:
        with self._turn:
            while host not in self._blocked and not self._stopping.is_set():
                wait = self._not_before.get(host, 0) - time.monotonic()
                if wait <= 0:
                    return self._hold(host, request_spacing(host))
                if wait >= NOTICEABLE_WAIT:
                    tqdm.write(f"Waiting {wait:.0f} s, as {host} asks (rate limit).", sys.stderr)
                self._stopping.wait(wait)
        raise StoppedError(self._blocked.get(host, "interrupted"))

    def _pause_asked(self, response: requests.Response, attempt: int) -> float:
        if response.status_code != 429:
            spent = response.headers.get("X-RateLimit-Remaining") == "0"
            return _seconds_to_reset(response.headers) if spent else 0
        try:
            asked = self.max_retries.get_retry_after(response.raw)
        except InvalidHeader:
            asked = None
        backoff = 0.25 * 2**attempt if asked is None else max(asked, 0.1)
        return max(backoff, _seconds_to_reset(response.headers))

    def send(self, request: Any, *args: Any, **options: Any) -> requests.Response:  # type: ignore[override]
        host, waited = urlsplit(request.url).hostname or "", 0.0
        for attempt in range(ATTEMPTS_WHEN_BUSY):
            self._wait_for_turn(host)
            response = super().send(request, *args, **options)
            pause = self._pause_asked(response, attempt)
            waited += pause
            if waited > LONGEST_WAIT:
                self._blocked[host] = f"{host} asks for a pause of over an hour"
                break
            if response.status_code == 429 and attempt == ATTEMPTS_WHEN_BUSY - 1:
                break
            self._hold(host, pause)
            if response.status_code != 429:
                break
            response.close()
        if response.status_code in (403, 429):
            self._refusals[host] += 1
        elif not response.is_redirect:
            self._refusals[host] = 0
        if self._refusals[host] >= REFUSALS_IN_A_ROW:
            self._blocked[host] = (
                f"{host} refused {REFUSALS_IN_A_ROW} photos in a row ({response.status_code}), "
                "so it has probably blocked this machine for a while"
            )
        return response


def polite_session(workers: int) -> requests.Session:
    """A session for `workers` threads. It sends nothing more once it is closed."""
    session, adapter = requests.Session(), _PoliteAdapter(workers)
    session.headers["User-Agent"] = USER_AGENT
    for scheme in ("https://", "http://"):
        session.mount(scheme, adapter)
    return session
