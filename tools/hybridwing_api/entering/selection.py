"""Which of a folder's files go into its zip."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hybridwing.photo_files import is_litter
from hybridwing_api.entering.private_files import why_private
from hybridwing_ingest.submission import SubmissionError
from hybridwing_io.bookkeeping import BOOKKEEPING
from hybridwing_io.outputs import Output, PathLike

ZIP_KIND = "submission"
_ENVIRONMENT = "an environment"
_ENVIRONMENT_MARKS = (
    "pyvenv.cfg",
    "conda-meta",
    "bin/activate",
    "Scripts/activate*",
    "lib*/python*/site-packages",
    "Lib/site-packages",
)
_PACKAGE_FOLDERS = ("site-packages", "dist-packages", "__pypackages__", "node_modules")
# What an environment puts beside model.py when it is made in the folder itself.
_ENVIRONMENT_PARTS = (
    "pyvenv.cfg",
    "conda-meta",
    "bin",
    "scripts",
    "include",
    "lib",
    "lib64",
    "share",
    "etc",
)


@dataclass
class Selection:
    """Both are keyed by the name in the zip. A folder that is left out has one entry."""

    files: dict[str, Path] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # The reasons.


def _is_environment(folder: Path) -> bool:
    return any(any(folder.glob(mark)) for mark in _ENVIRONMENT_MARKS)


def _why_not_needed(path: Path) -> str | None:
    if is_litter(path.name):
        return "hidden, or the system's"
    if path.name == "__pycache__":
        return "a cache"
    if path.name.lower() in _ENVIRONMENT_PARTS and _is_environment(path.parent):
        return _ENVIRONMENT
    if path.is_dir():
        return _ENVIRONMENT if path.name in _PACKAGE_FOLDERS or _is_environment(path) else None
    if not path.is_file():
        return "a broken link, or no ordinary file"
    if path.suffix == ".zip" and Output(path, ZIP_KIND).is_ours():
        return "an earlier submission"
    return why_private(path)


def _why_left_out(path: Path, root: Path) -> str | None:
    """A link is judged by its own name, and by each step from the root to where it leads."""
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        return "a link that leads out of the folder"
    above = Path(os.path.realpath(path.parent))
    if target == above / path.name:
        return _why_not_needed(path)
    if any(Path(os.path.realpath(parent)) == target for parent in path.parents):
        return "a link to a folder above it"
    steps = [step for step in (target, *target.parents) if root in step.parents]
    return next(filter(None, map(_why_not_needed, [path, *steps])), None)


def _add(path: Path, name: str, root: Path, selection: Selection) -> None:
    if path.is_file():
        selection.files[name] = path
        return
    for child in sorted(path.iterdir()):
        inner = f"{name}/{child.name}" if name else child.name
        if child.name == BOOKKEEPING:
            continue
        if reason := _why_left_out(child, root):
            selection.left_out[inner] = reason
        else:
            _add(child, inner, root, selection)


def _name_in(folder: Path, wanted: PathLike) -> str:
    """A path may be given from the folder, or as the shell completes it."""
    for path in (folder / wanted, Path(wanted)):
        place = Path(os.path.abspath(path))
        if folder in place.parents and (place.is_file() or place.is_dir()):
            return place.relative_to(folder).as_posix()
    raise SubmissionError(f"--include {wanted}: there is no such file or folder in {folder}")


def select(folder: Path, include: Sequence[PathLike] = ()) -> Selection:
    """What `include` names goes in regardless. Within a folder that it names, the rules still hold."""
    folder, selection = Path(os.path.abspath(folder)), Selection()
    for name in ("", *sorted(_name_in(folder, wanted) for wanted in include)):
        selection.left_out.pop(name, None)
        _add(folder / name, name, (folder / name).resolve(), selection)
    return selection
