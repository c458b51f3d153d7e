"""Many photos are shared among processes. Each case is a program of its own, as pytest has threads."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch

import hybridwing_samples as samples
from helpers import read_rows
from hybridwing.runtime.parallel import WORTH_FORKING

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        sys.platform != "linux" or torch.cuda.is_available(),
        reason="only then are processes forked",
    ),
]
START = "import os, sys, time, torch; torch.set_num_threads(2); from hybridwing.runtime.parallel import *\n"


def start(code, *arguments):
    command = [sys.executable, "-c", START + code, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_processes_write_the_table_that_threads_do(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, photo in enumerate((3 * sorted(samples.VAL.iterdir()))[:WORTH_FORKING]):
        shutil.copy(photo, tmp_path / f"photos/{number}.jpg")
    (tmp_path / "photos/empty.jpg").touch()
    code = """
import threading, hybridwing
os.chdir(sys.argv[1])
os.register_at_fork(after_in_parent=lambda: print("forked"))
hybridwing.predict("photos", "processes.csv", report="processes.html")
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
hybridwing.predict("photos", "threads.csv")
"""
    assert start(code, tmp_path).communicate()[0].split() == ["forked"] * 2
    forked, threaded = (read_rows(tmp_path / f"{how}.csv") for how in ("processes", "threads"))
    assert forked == threaded and sum(bool(row["score"]) for row in forked) == WORTH_FORKING


def test_a_workers_error_or_death_is_reported():
    code = """
def refuse(batch): raise HybridwingError("bad photo")
for work in refuse, lambda batch: os._exit(9):
    try: list(map_batches(work, range(99), may_fork=True))
    except HybridwingError as error: print(error)
"""
    refused, died = start(code).communicate()[0].splitlines()
    assert refused == "bad photo" and "was stopped" in died


def test_workers_end_with_a_killed_parent():
    code = """
def work(batch):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(99)
list(map_batches(work, range(99), may_fork=True))
"""
    parent = start(code)
    workers = {int(parent.stdout.readline()) for _ in range(2)}
    assert len(workers - {parent.pid}) == 2
    os.kill(parent.pid, signal.SIGKILL)
    parent.communicate(timeout=50)  # The pipe closes once the last of them has ended.
