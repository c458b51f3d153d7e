"""Which side of a butterfly a photo shows, as tables and file names say it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from hybridwing_collection.paths import stem_of

Place = tuple[tuple[str, ...], str]  # A photo's folders and its name, both without a view.

_WORDS = dict.fromkeys(("dorsal", "d", "upper", "upperside", "above", "recto"), "dorsal")
_WORDS |= dict.fromkeys(("ventral", "v", "under", "underside", "below", "verso"), "ventral")
# In a file's name, short words mean too many other things, and a letter must follow something.
_IN_NAME = re.compile(
    r"(?<![a-z])(dorsal|ventral|upperside|underside|recto|verso)(?![a-z])"
    r"|(?<=[\d ._-])[dv](?![a-z\d])",
    re.IGNORECASE,
)
_LAST_LETTER = re.compile(r"(?<=[\d ._-])[a-z](?![a-z\d])")


def read_view(text: str) -> str:
    """ "dorsal" or "ventral"; empty if the text says neither, or both."""
    views = {_WORDS[word] for word in re.findall("[a-z]+", text.lower()) if word in _WORDS}
    return views.pop() if len(views) == 1 else ""


def split_view(stem: str) -> tuple[str, str]:
    """A name without its view, and that view."""
    found = list(_IN_NAME.finditer(stem))
    if not found:
        return stem, ""
    last = found[-1]
    rest = stem[: last.start()].rstrip(" ._-") + stem[last.end() :]
    return rest.strip(" ._-"), _WORDS[last[0].lower()]


def _lettered_series(stem: str) -> str:
    """For `x_c`, the name that `x_d` has without its view: there, `d` only counts on."""
    return split_view(_LAST_LETTER.sub("d", stem))[0] if _LAST_LETTER.search(stem) else ""


def views_by_name(paths: Sequence[Path]) -> list[tuple[Place, str]]:
    """Each photo's path without its view, and that view: from its name, or from a folder's."""
    folders = {}
    for parent in {path.parent for path in paths}:
        parts = Path(os.path.abspath(parent)).parts
        rest, view = split_view(parts[-1])
        folders[parent] = (
            ((*parts[:-1], rest) if rest else parts[:-1], view) if view else (parts, "")
        )
    stems = [stem_of(path.name) for path in paths]
    named = [split_view(stem) for stem in stems]
    series = {
        (folders[path.parent][0], _lettered_series(stem))
        for path, stem, (_, view) in zip(paths, stems, named, strict=True)
        if not view and _lettered_series(stem)
    }
    found: list[tuple[Place, str]] = []
    for path, stem, (rest, view) in zip(paths, stems, named, strict=True):
        folder, folder_view = folders[path.parent]
        if (folder, rest) in series:
            rest, view = stem, ""
        found.append(((folder, rest), view or folder_view))
    return found
