"""Errors whose message is meant for the user."""

import reprlib
from types import UnionType

from hybridwing.status import Status, StatusKind


class HybridwingError(ValueError):
    """Bad input, with its cause."""


class PhotoError(HybridwingError):
    """A photo that cannot be read or judged."""

    def __init__(self, kind: StatusKind, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.status = Status(kind, detail)

    def __str__(self) -> str:
        return str(self.status)


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """Refuse an argument that is not of this kind, which `wanted` puts in words."""
    if not isinstance(value, kind):
        raise HybridwingError(f"{name} can't be {reprlib.repr(value)}; it takes {wanted}")
