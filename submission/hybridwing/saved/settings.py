"""Typed settings to and from JSON. They are dataclasses, since the platform has no pydantic."""

import dataclasses
import typing
from typing import Any, ClassVar

from hybridwing.plugins.registry import Registry


class Named:
    """Settings that stand for one entry of a registry, and are stored under its name."""

    registry: ClassVar[Registry[Any]]
    name: ClassVar[str]


def added_later(default: Any, *, released: Any) -> Any:
    """A field that a saved model may lack. It then gets `released`, which behaves as it did before."""
    return dataclasses.field(default=default, metadata={"released": released})


def to_plain(settings: Any) -> Any:
    """Settings as dictionaries, lists and numbers."""
    if not dataclasses.is_dataclass(settings):
        return settings
    tag: dict[str, Any] = {"name": settings.name} if isinstance(settings, Named) else {}
    fields = dataclasses.fields(settings)
    return tag | {field.name: to_plain(getattr(settings, field.name)) for field in fields}


def from_plain(kind: Any, plain: Any) -> Any:
    """The reverse of `to_plain`. No default fills a gap: a later release may have changed it."""
    if plain is None:
        return None
    if type(None) in typing.get_args(kind):
        kind = typing.get_args(kind)[0]
    if not dataclasses.is_dataclass(kind):
        return plain
    values = dict(plain)
    if issubclass(kind, Named):  # type: ignore[arg-type]
        kind = kind.registry[values.pop("name")]  # type: ignore[union-attr]
    fields = dataclasses.fields(kind)
    released = {field.name: field.metadata["released"] for field in fields if field.metadata}
    if odd := (released | values).keys() ^ {field.name for field in fields}:
        raise ValueError(f"settings are missing or unknown: {', '.join(sorted(odd))}")
    hints = typing.get_type_hints(kind)
    stored = {name: from_plain(hints[name], value) for name, value in values.items()}
    return kind(**released | stored)  # type: ignore[operator]
