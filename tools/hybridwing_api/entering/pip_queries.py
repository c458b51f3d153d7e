"""Asking pip what it would find on the platform, whatever machine this is. Nothing is installed."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from hybridwing_ingest.platform_facts import GLIBC, PYTHON

TIMEOUT = 30  # Seconds for one question.
_TARGET = [
    "--python-version={}.{}".format(*PYTHON),
    "--implementation=cp",
    "--abi=cp{}{}".format(*PYTHON),
    "--platform=linux_x86_64",
    "--platform=manylinux2014_x86_64",
    *(f"--platform=manylinux_2_{minor}_x86_64" for minor in range(5, GLIBC[1] + 1)),
]
_WHEELS_ONLY = "--only-binary=:all:"  # Also keeps pip from running a package's setup.py.
# A user's own settings for installing do not hold on the platform. Those for the index are kept.
_SETTINGS = {
    "PIP_CONSTRAINT": os.devnull,
    "PIP_USER": "0",
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_QUIET": "0",
    "COLUMNS": "9999",
}
_FOUND = re.compile(r"Found link (\S+).*, version: ([^\s+]+)")
# A folder of wheels alone does not tell what else there is.
_UNREACHED = re.compile(r"Could not fetch URL \S+ (?!404)|Ignoring indexes")
_FOR_OTHERS = re.compile("none of the wheel's tags|requires a different Python")


@dataclass(frozen=True)
class Releases:
    """A package's versions for the platform. A build's suffix, such as +cpu, is left off."""

    wheels: set[Version]
    sources: set[Version]
    is_whole: bool  # Whether some index knows the package, and every index answered.

    def newest(self) -> Version:
        """The wheel that pip would choose."""
        return max(self.wheels, key=lambda version: (not version.is_prerelease, version))


class NoAnswerError(Exception):
    """pip could not tell. Its own words are not passed on, as an index's address may hold a password."""


def _pip(*arguments: str) -> subprocess.CompletedProcess[str]:
    options = ["--retries=0", "--timeout=10", "--no-input", "--disable-pip-version-check"]
    try:
        return subprocess.run(
            [sys.executable, "-m", "pip", *arguments, *_TARGET, *options],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | _SETTINGS,
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise NoAnswerError(f"pip had no answer after {TIMEOUT} s") from None


def list_releases(name: str) -> Releases:
    """This fetches no package. Only pip's full log tells wheels from source, and silence from a no."""
    log = _pip("index", "versions", name, "--pre", "-vv").stdout
    found = _FOUND.findall(log)
    return Releases(
        wheels={Version(version) for link, version in found if ".whl" in link},
        sources={Version(version) for link, version in found if ".whl" not in link},
        is_whole=bool(found or _FOR_OTHERS.search(log)) and not _UNREACHED.search(log),
    )


def wheel_metadata(pin: str) -> dict[str, Any] | None:
    """What a wheel says of itself; None if pip gets none. This may fetch that wheel, but no other."""
    with tempfile.TemporaryDirectory(prefix="pins-") as scratch:
        report = Path(scratch, "report.json")
        # Older pips would compare the wheel with this machine's Python, so the caller compares.
        answer = _pip(
            "install", pin, "--dry-run", "--no-deps", "--ignore-installed", "--ignore-requires-python",
            _WHEELS_ONLY, f"--target={scratch}", f"--report={report}",
        )  # fmt: skip
        if answer.returncode:
            return None
        return json.loads(report.read_bytes())["install"][0]["metadata"]
