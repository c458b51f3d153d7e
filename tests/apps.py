"""Starting the app on loopback, and working it as its page does."""

import os
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import parse_qs, urlsplit

import requests

import hybridwing_samples as samples
from helpers import read_rows
from pages import save

PATIENCE = 180  # Seconds, for a job on a busy machine.


class App:
    """APP_PYTHON names another environment's Python to start it with."""

    def __init__(self, home, *arguments, **environment):
        own = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        home.mkdir(exist_ok=True)
        self.process = subprocess.Popen(
            [os.environ.get("APP_PYTHON", sys.executable), "-m", "hybridwing_cli", "app"]
            + [*map(str, arguments), *["--no-browser"] * ("BROWSER" not in environment)],
            stdout=subprocess.PIPE,
            text=True,
            cwd=home,
            env=own | {"HOME": str(home), "USERPROFILE": str(home)} | environment,
        )
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]
        parts = urlsplit(self.address)
        self.origin, self.port = f"http://{parts.netloc}", parts.port
        self.key, self.collection = parse_qs(parts.query)["key"][0], ""
        self.session = requests.Session()
        self.session.trust_env = False  # No proxy.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def ask(self, path, body=None, headers=None, **query):
        query = {"key": self.key, "collection": self.collection} | query
        method = "GET" if body is None else "POST"
        return self.session.request(
            method, f"{self.origin}/{path}", params=query, json=body, headers=headers
        )

    def do(self, action, *pairs, **fields):
        reply = self.ask(
            f"do/{action}", [*pairs, *((name, str(value)) for name, value in fields.items())]
        )
        assert reply.ok, reply.text
        return reply.json()

    def open(self, folder):
        self.collection = self.do("open", path=folder)["collection"]
        return f"{self.address}#{self.collection}"

    def finish(self):
        """Waits for the job, and gives its problem."""
        return wait_for(lambda: (now := self.ask("status").json())["progress"] is None and now)[
            "problem"
        ]

    def screen(self, job="screen"):
        self.do("start", job=job, among="")
        assert self.finish() == ""


def wait_for(condition):
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return value


def drawn_collection(folder, names=("a.jpg", "b.jpg", "c.jpg", "d.jpg")):
    """Pure drawn specimens, and `table.csv`. Gives its rows."""
    folder.mkdir(parents=True)
    pure = [row for row in read_rows(samples.TRAIN_TABLE) if row["subspecies"] == "lativitta"]
    rows = []
    for name, row in zip(names, pure, strict=False):
        shutil.copy(samples.TRAIN / "non-hybrid" / row["filename"], folder / name)
        rows.append({"filename": name, "subspecies": "lativitta", "site": "Napo"})
    save(folder / "table.csv", rows)
    return rows
