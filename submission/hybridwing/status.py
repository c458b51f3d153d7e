"""What became of a photo."""

import enum


class StatusKind(enum.Enum):
    """Each value is how a status of that kind starts."""

    OK = "ok"
    GREYSCALE = "greyscale"
    UNFAMILIAR = "unfamiliar"
    NO_WINGS = "no wings found"
    LONE_WING = "lone wing"
    SEVERAL_SPECIMENS = "several specimens"
    TOO_SMALL = "too small"
    TOO_LARGE = "too large"
    SEVERAL_PAGES = "several pages"
    EMPTY_FILE = "empty file"
    DAMAGED = "truncated or damaged"
    NOT_AN_IMAGE = "not an image"
    UNREADABLE = "unreadable"
    OUT_OF_MEMORY = "out of memory"


class Status(str):
    """A status's message, as the CSV shows it, with a `kind` for programs to test."""

    kind: StatusKind
    detail: str

    def __new__(cls, kind: StatusKind, detail: str = "") -> "Status":
        status = super().__new__(cls, f"{kind.value}: {detail}" if detail else kind.value)
        status.kind, status.detail = kind, detail
        return status

    def __getnewargs__(self) -> tuple[StatusKind, str]:  # type: ignore[override]
        return self.kind, self.detail


def may_pass(status: str) -> bool:
    """Whether the cause may lie with the machine, so that the same file is worth another try."""
    return status.startswith((StatusKind.UNREADABLE.value, StatusKind.OUT_OF_MEMORY.value))


OK = Status(StatusKind.OK)
GREYSCALE = Status(StatusKind.GREYSCALE, "colour is missing, so the result is unreliable")
UNFAMILIAR = Status(StatusKind.UNFAMILIAR, "another species or a rare cross")
