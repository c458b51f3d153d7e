"""Whatever a command's bad input trips over, the caller gets a HybridwingError that names it."""

import errno
import functools
import inspect
import numbers
import reprlib
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing.plugins.loading import blame

# These say that a path is wrong. Others, such as a full disk, are no fault of the input.
_OF_A_PATH = {
    errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EACCES, errno.EROFS, errno.ENAMETOOLONG,
    errno.ELOOP,
}  # fmt: skip
_ALSO_FITS = {int: numbers.Integral, float: numbers.Real, bool: object, Any: object}


def _fits(value: Any, hint: Any) -> bool:
    kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (types.UnionType, typing.Union):
        return any(_fits(value, each) for each in inner)
    if kind in (Iterable, Sequence):
        return (
            isinstance(value, Iterable)
            and not isinstance(value, Mapping)
            and all(_fits(each, inner[0]) for each in value)
        )
    if kind is Mapping:
        items = value.items() if isinstance(value, Mapping) else None
        return items is not None and all(all(map(_fits, item, inner)) for item in items)
    if kind is tuple:
        return (
            isinstance(value, tuple | list)
            and len(value) == len(inner)
            and all(map(_fits, value, inner))
        )
    return isinstance(value, _ALSO_FITS.get(kind, kind))


def _cause(error: Exception, command: Callable[..., Any], given: Mapping[str, Any]) -> str | None:
    if isinstance(error, OSError):
        is_ours = error.errno in _OF_A_PATH and error.filename and not blame(error)
        return f"{error.filename}: {error.strerror}" if is_ours else None
    hints = typing.get_type_hints(command)
    for name, value in given.items():
        if not _fits(value, hints[name]):
            wanted = inspect.formatannotation(hints[name]).replace("collections.abc.", "")
            return f"{command.__name__}: {name} can't be {reprlib.repr(value)}; it takes {wanted}"
    return None


def describe_error(error: Exception) -> str | None:
    """Its cause, for a user; None if it is a fault of ours."""
    if isinstance(error, HybridwingError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, and try again"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return blame(error) or f"{place}{error.strerror or error}"
    return blame(error)


def naming_bad_input(command: Callable[..., Any]) -> Callable[..., Any]:
    """Types are looked at only after a failure, so whatever works in place of one is welcome."""

    @functools.wraps(command)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        try:
            return command(*arguments, **keywords)
        except HybridwingError:
            raise
        except Exception as error:
            try:
                given = inspect.signature(command).bind(*arguments, **keywords).arguments
            except TypeError:  # A call that misses or misspells an argument, as Python has said.
                raise error from None
            if cause := _cause(error, command, given):
                raise HybridwingError(cause) from error
            raise

    guarded.__module__ = "hybridwing_api"  # Where pickle finds it.
    return guarded
