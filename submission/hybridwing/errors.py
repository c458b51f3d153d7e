"""Errors whose message is meant for the user."""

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
