"""Which column of a table holds what: as the user says, or else as its header does."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from hybridwing_io.cells import TableError

Aliases = Mapping[str, Sequence[str]]  # For each role, the other headers that it goes by.
Columns = Mapping[str, str | Sequence[str]]  # What `--column ROLE=HEADER` says.
Choices = dict[str, list[str]]  # The same, checked. A role with no header is not to be read.
# An export has an empty column with such a header for each choice, so that it needs none itself.
_REMEMBERED = re.compile(r"hybridwing_column (\w+)=(.*)", re.DOTALL)


class NoHeaderError(TableError):
    """No row holds the names of all the columns that are required, or were chosen."""


@functools.lru_cache(maxsize=4096)
def column_key(cell: str) -> str:
    """What is left of a header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cell.lower())


def read_choices(columns: Columns | None, roles: Iterable[str]) -> Choices:
    """Refuses a role that the table does not have."""
    known, choices = {column_key(role): role for role in roles}, Choices()
    for written, given in (columns or {}).items():
        if not (role := known.get(column_key(written))):
            raise TableError(
                f"--column: {written!r} is not a role; write ROLE=HEADER, with one of {', '.join(known.values())}"
            )
        headers = map(str.strip, [given] if isinstance(given, str) else given)
        choices.setdefault(role, []).extend(filter(None, headers))
        if len(choices[role]) > 1 and role != "filename":
            raise TableError(f"--column: {role} is given twice; only filename can be")
    return choices


def remembering(choices: Choices) -> list[str]:
    """The headers by which an export keeps the choices that its table needed."""
    return [
        f"hybridwing_column {role}={each}" for role, own in choices.items() for each in own or [""]
    ]


def is_remembered(header: str) -> bool:
    """Whether it is one of `remembering`."""
    return bool(_REMEMBERED.fullmatch(header))


def places_of(name: str, header: Sequence[str]) -> list[int]:
    """The columns with this header. One of symbols alone, such as #, must be just that."""
    key = column_key(name)
    return [
        place
        for place, cell in enumerate(header)
        if (column_key(cell) == key if key else cell == name)
    ]


def choices_met(choices: Choices, header: Sequence[str]) -> Choices:
    """Those that fit a header, laid over those that it remembers."""
    kept: Choices = {}
    for found in filter(None, map(_REMEMBERED.fullmatch, header)):
        kept.setdefault(found[1], []).extend(filter(None, [found[2]]))
    return {
        role: names
        for role, names in (kept | choices).items()
        if all(places_of(name, header) for name in names)
    }


def find_places(
    header: Sequence[str], roles: Iterable[str], aliases: Aliases, choices: Choices
) -> dict[str, list[int]]:
    """The columns of each role that has any: several if their headers are the same."""
    # A chosen column holds nothing else, except that photos may be named after anything.
    chosen = (name for role, names in choices.items() if role != "filename" for name in names)
    free = set(map(column_key, header)) - set(map(column_key, chosen))
    places = {}
    for role in roles:
        usual = (name for name in (role, *aliases.get(role, ())) if column_key(name) in free)
        if name := next(iter(choices.get(role, usual)), ""):
            places[role] = places_of(name, header)
    return places


def require_met(
    choices: Choices, met: Iterable[Choices], tables: str, header: Iterable[str]
) -> None:
    """Each choice must fit one of the tables."""
    found = [choice for each in met for choice in each.items()]
    if unmet := [choice for choice in choices.items() if choice not in found]:
        role, names = unmet[0]
        raise NoHeaderError(
            f"--column {role}: {tables} has no column headed {' and '.join(names)}; "
            f"there are {', '.join(dict.fromkeys(filter(None, header)))}"
        )
