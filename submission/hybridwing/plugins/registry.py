"""Looking things up by name, strictly."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from hybridwing.errors import HybridwingError

Kind = TypeVar("Kind")
Entry = TypeVar("Entry", bound=type[Any])
REGISTRIES: dict[str, "Registry[Any]"] = {}  # By their nouns.


class Part(NamedTuple):
    """An entry of a registry, such as the rule "margin"."""

    kind: str
    name: str


def is_ours(entry: type) -> bool:
    """Whether this project defines the class."""
    return entry.__module__.startswith(("hybridwing.", "hybridwing_train."))


def foreign_parts() -> dict[Part, type]:
    """The entries of all registries that a user added."""
    return {
        Part(noun, name): entry
        for noun, registry in REGISTRIES.items()
        for name, entry in registry._entries.items()
        if not is_ours(entry)
    }


class Registry(Generic[Kind]):
    """The classes of one kind. Those in the modules of `package` need no import to be found.

    Each extends the class called `base`, which is by default the noun.
    """

    def __init__(self, noun: str, package: str | None = None, base: str = "") -> None:
        self._noun, self._package, self._base = noun, package, base or noun.title()
        self._entries: dict[str, type[Kind]] = {}
        REGISTRIES[noun] = self

    def register(self, name: str) -> Callable[[Entry], Entry]:
        """A class decorator, which also sets the class's `name`."""

        def add(entry: Entry) -> Entry:
            if not is_ours(entry):
                self._require_fit(name, entry)
            if entry in self._entries.values() and entry.name != name:
                raise HybridwingError(
                    f"{entry.__name__} is the {self._noun} {entry.name!r} already; register a subclass"
                )
            entry.name = name
            self._entries[name] = entry
            return entry

        return add

    def _require_fit(self, name: str, entry: type) -> None:
        if (taken := self.all().get(name)) and is_ours(taken):
            raise HybridwingError(
                f"hybridwing has a {self._noun} called {name!r} already; choose another name"
            )
        if not any(each.__name__ == self._base and is_ours(each) for each in entry.__mro__):
            raise HybridwingError(
                f"the {self._noun} {name!r} must extend hybridwing's {self._base}"
            )

    def remove(self, name: str) -> None:
        """Free a name."""
        self._entries.pop(name, None)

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
                f"unknown {self._noun} {name!r}; use one of: {', '.join(entries)}. "
                "For one of your own, add --plugin FILE"
            )
        return entries[name]
