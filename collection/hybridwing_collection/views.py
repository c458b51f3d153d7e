"""Which side of a butterfly a photo shows, as tables and file names say it."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from hybridwing_collection.paths import stem_of

Place = tuple[tuple[str, ...], str]  # A photo's folders and its name, both without a view.
Spelling = Callable[[Path], Path]  # How a path is to be written before its view is read.

_WORDS = dict.fromkeys(("dorsal", "d", "upper", "upperside", "above", "recto"), "dorsal")
_WORDS |= dict.fromkeys(("ventral", "v", "under", "underside", "below", "verso"), "ventral")
# In a file's name, short words mean too many other things, and a letter must follow something.
_WORD = r"(?<![a-z])(dorsal|ventral|upperside|underside|recto|verso)(?![a-z])"
_IN_NAME = re.compile(rf"{_WORD}|(?<=[\d ._-])[dv](?![a-z\d])", re.IGNORECASE)
# In a folder's name a letter is never a view: D and V are as likely to be drawers.
_IN_FOLDER = re.compile(_WORD, re.IGNORECASE)
# Collectors write the month in Roman numerals: 12.v.2019, 12-V-19, v.2019 or 2019-v-12.
_MAY = re.compile(
    r"(?<![a-z\d])(\d\d?([ ._-]?)v\2(19|20)\d\d|\d\d?\.v\.\d\d|v\.(19|20)\d\d|(19|20)\d\d([.-])v\6\d\d)(?!\d)",
    re.IGNORECASE,
)
# A letter amid words, or after what is lettered, goes with them: plate D fig 1, drawer_V_12.
_LETTERED = re.compile(
    r"^\D*[a-z] [dv] (?=[a-z]+\.? \d)"
    r"|(?<![a-z])(plate|fig|drawer|box|tray|case|cabinet|site|plot|row)[ ._-]+[dv][ ._-]",
    re.IGNORECASE,
)
_LAST_LETTER = re.compile(r"(?<=[\d ._-])[a-z](?![a-z\d])")


def read_view(text: str) -> str:
    """ "dorsal" or "ventral"; empty if the text says neither, or both."""
    views = {_WORDS[word] for word in re.findall("[a-z]+", text.lower()) if word in _WORDS}
    return views.pop() if len(views) == 1 else ""


def split_view(stem: str, *, is_folder: bool = False) -> tuple[str, str]:
    """A file's or a folder's name without its view, and that view."""
    masked = _MAY.sub(lambda date: "0" * len(date[0]), stem)
    if not is_folder:
        masked = _LETTERED.sub(lambda words: f"{words[0][:-2]}0{words[0][-1]}", masked)
    found = list((_IN_FOLDER if is_folder else _IN_NAME).finditer(masked))
    if not found:
        return stem, ""
    last = found[-1]
    rest = stem[: last.start()].rstrip(" ._-") + stem[last.end() :]
    return rest.strip(" ._-"), _WORDS[last[0].lower()]


def _lettered_series(stem: str) -> str:
    """For `x_c`, the name that `x_d` has without its view: there, `d` only counts on."""
    return split_view(_LAST_LETTER.sub("d", stem))[0] if _LAST_LETTER.search(stem) else ""


def views_by_name(
    paths: Sequence[Path], spelling: Spelling | None = None
) -> list[tuple[Place, str]]:
    """Each photo's path without its view, and that view: from its name, or from a folder's."""
    paths = list(map(spelling, paths)) if spelling else paths
    folders = {}
    for parent in {path.parent for path in paths}:
        parts = Path(os.path.abspath(parent)).parts
        rest, view = split_view(parts[-1], is_folder=True)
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
