"""The collections that are open. Each tab names its own, so that none works on another's."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_api.curating.jobs import Runner
from hybridwing_api.curating.places import folder_of_photos, remember
from hybridwing_api.curating.review import Review
from hybridwing_api.curating.workspace import Workspace, short_hash


@dataclass(frozen=True)
class Opened:
    """A collection, and what works on it."""

    name: str  # For addresses.
    workspace: Workspace
    runner: Runner
    review: Review

    def read_ahead(self) -> None:
        """While the browser starts. Whatever fails here fails again for the page, which says why."""
        with suppress(Exception):
            report = self.workspace.current_report()
            self.workspace.count_new(self.workspace.settings.model)
            report.served(self.review.exchange())


class Shelf:
    """As a context, it interrupts their jobs at the end."""

    def __init__(self) -> None:
        self._opened: dict[str, Opened] = {}
        self._lock = threading.Lock()
        self.latest = ""  # The name of the one that a new tab shows.

    def open(self, folder: Path) -> Opened:
        """A job that was cut short carries on."""
        photos = folder_of_photos(folder)
        name = short_hash(str(photos))
        with self._lock:
            if name not in self._opened:
                workspace = Workspace(photos)
                runner = Runner(workspace)
                if job := workspace.settings.job:
                    runner.start(job)
                self._opened[name] = Opened(name, workspace, runner, Review(workspace))
                threading.Thread(target=self._opened[name].read_ahead, daemon=True).start()
            remember(photos)
            self.latest = name
        return self._opened[name]

    def __getitem__(self, name: str) -> Opened:
        if name not in self._opened:
            raise HybridwingError("choose a folder of photos first")
        return self._opened[name]

    def __enter__(self) -> "Shelf":
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._opened.values():
            each.runner.interrupt()
