import csv
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
CHALLENGE = SHARED / "data" / "challenge"
COMMAND = [sys.executable, "-m", "hybridwing_cli"]
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real data is not beside the checkout"
)
needs_posix = pytest.mark.skipif(
    os.name != "posix", reason="it needs Unix's signals, permissions or file names"
)


def cli(*arguments, disk_bytes=None, **environment):
    """Run the command in its own process. Past `disk_bytes` in a file, writing fails as on a full disk."""
    resource = disk_bytes and pytest.importorskip("resource", reason="file sizes can't be limited")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (disk_bytes, disk_bytes))

    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        preexec_fn=limit if disk_bytes else None,
    )


def kill_when(condition, *arguments):
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL)
    try:
        while not condition():
            assert process.poll() is None, "the command ended before it could be killed"
            time.sleep(0.002)
    finally:
        process.kill()
        process.wait()


def set_options(settings):
    return [part for setting in settings for part in ("--set", setting)]


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def visible(folder):
    """The names in a folder, less our hidden receipts and locks."""
    return sorted(path.name for path in folder.iterdir() if path.name != ".hybridwing")


def make_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def find_chromium():
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
