"""Looking things up by name, strictly."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from hybridwing.errors import HybridwingError

Kind = TypeVar("Kind")
Entry = TypeVar("Entry", bound=type[Any])


class Registry(Generic[Kind]):
    """The classes of one kind. Those in the modules of `package` need no import to be found."""

    def __init__(self, noun: str, package: str | None = None) -> None:
        self._noun, self._package = noun, package
        self._entries: dict[str, type[Kind]] = {}

    def register(self, name: str) -> Callable[[Entry], Entry]:
        """A class decorator, which also sets the class's `name`."""

        def add(entry: Entry) -> Entry:
            entry.name = name
            self._entries[name] = entry
            return entry

        return add

    def all(self) -> dict[str, type[Kind]]:
        """Every class, by name."""
        if self._package:
            for module in pkgutil.iter_modules(importlib.import_module(self._package).__path__):
                importlib.import_module(f"{self._package}.{module.name}")
        return dict(sorted(self._entries.items()))

    def __getitem__(self, name: str) -> type[Kind]:
        entries = self.all()
        if name not in entries:
            raise HybridwingError(
                f"unknown {self._noun} {name!r}; use one of: {', '.join(entries)}"
            )
        return entries[name]
