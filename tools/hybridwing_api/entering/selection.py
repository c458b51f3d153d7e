"""Which of a folder's files go into its zip: those that it needs, and those that the user names."""

import contextlib
import importlib.util
import logging
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hybridwing.photos.files import is_litter
from hybridwing_api.entering.file_watch import watching
from hybridwing_api.entering.label_tables import holds_labels
from hybridwing_api.entering.similar_files import nameable_files, similar_files
from hybridwing_api.entering.static_analysis import texts_of, with_imports
from hybridwing_api.entering.trial import Trial, libraries_within, run_trial
from hybridwing_api.entering.working_copy import working_copy
from hybridwing_ingest.requirements import read_requirements
from hybridwing_ingest.submission import SubmissionError
from hybridwing_io.bookkeeping import BOOKKEEPING
from hybridwing_io.outputs import PathLike
from hybridwing_io.tables import name_some

READ_BY_THE_PLATFORM = ("model.py", "requirements.txt", "metadata", "metadata.yaml")
MOST_ALIKE, MOST_ALIKE_BYTES = 1000, 10**9
log = logging.getLogger("hybridwing")


@dataclass(frozen=True)
class Needs:
    """What a trial run of an entry showed. Names are those in the zip."""

    trial: Trial
    names: set[str]
    unused: set[str]  # The user's other files, less the hidden ones.
    opened_natively: set[Path]
    alike: set[str]  # Those of `names` that were not read, but are like one that was.
    doubtful: set[str]  # Those of `unused` that only the user can decide on.
    labels: set[str]  # Tables of labels, which would else be among those two.


def _walk(
    folder: Path, above: tuple[Path, ...], skipped: Collection[Path]
) -> Iterator[tuple[Path, Path]]:
    """Each file, and what it links to. `above` starts with the tree that a linked folder must lie in."""
    real = Path(os.path.realpath(folder))
    if real in above[1:] or not real.is_relative_to(above[0]):
        return
    with contextlib.suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if real / entry.name in skipped:
                continue
            if os.path.isdir(entry):
                yield from _walk(Path(entry), (*above, real), skipped)
            elif os.path.isfile(entry):
                yield (
                    Path(entry),
                    Path(os.path.realpath(entry)) if entry.is_symlink() else real / entry.name,
                )


def _files(folder: Path, within: str = "") -> dict[str, Path]:
    """Where each file really is, by its name. The Python that runs us is no part of an entry."""
    start = folder / within
    found = _walk(start, (start.resolve(),), libraries_within(folder))
    return {path.relative_to(folder).as_posix(): real for path, real in found}


def is_hidden(name: str | PurePosixPath) -> bool:
    """Whether it is hidden or a cache, or lies in one."""
    return any(is_litter(part) or part == "__pycache__" for part in PurePosixPath(name).parts)


def _source(name: str) -> str:
    """Python reads a module's cache in its place."""
    with contextlib.suppress(ValueError):
        if name.endswith(".pyc"):
            return Path(importlib.util.source_from_cache(name)).as_posix()
    return name


def _states(files: Mapping[str, Path]) -> dict[str, tuple[int, int]]:
    stats = {name: real.stat() for name, real in files.items() if real.exists()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def run_in_copy(folder: Path) -> tuple[Trial, set[str]]:
    """A trial in a working copy of the folder, and the files that only compiled code opened."""
    files = _files(folder)
    before = _states(files)
    with (
        working_copy(folder) as copy,
        watching([*files.values(), *(copy / name for name in files)]) as opened,
    ):
        trial = run_trial(copy, read_requirements(folder), original=folder)
    after = _states(files)
    if changed := sorted(name for name in before if before[name] != after.get(name)):
        log.warning(
            "Warning: %s changed during the trial run. The entry ran in a copy of its folder, so it "
            "wrote there from compiled code or another program.", name_some(changed),
        )  # fmt: skip
    # Python's own account is the better one: it tells reading from writing, and a link from its target.
    opened -= {
        path for name in trial.own_files for path in (copy / name, (folder / name).resolve())
    }
    return trial, {name for name, real in files.items() if {real, copy / name} & opened}


def find_needs(folder: Path) -> Needs:
    """This runs the entry's code."""
    files = _files(folder)
    trial, natively = run_in_copy(folder)
    used = {_source(name) for name, is_read in trial.own_files.items() if is_read} | natively
    used = {name for name in (*used, *READ_BY_THE_PLATFORM) if (folder / name).is_file()}
    names = with_imports(folder, used, files)
    unused = {name for name in files.keys() - names if not is_hidden(name)}
    read, texts = used - set(READ_BY_THE_PLATFORM), texts_of(folder, names)
    alike = similar_files(read, unused, texts)
    doubtful = nameable_files(read, unused, texts) - alike
    if len(alike) > MOST_ALIKE or sum(files[n].stat().st_size for n in alike) > MOST_ALIKE_BYTES:
        alike, doubtful = set(), doubtful | alike  # Perhaps a dataset, or every epoch's weights.
    labels = {name for name in alike | doubtful if holds_labels(folder / name)}
    alike -= labels
    names = with_imports(folder, names | alike, files)
    reals = {files[name] for name in natively}
    return Needs(trial, names, unused - names, reals, alike, doubtful - labels, labels)


def name_in(folder: Path, wanted: PathLike, option: str) -> str:
    """A path may be given from the folder, or as the shell completes it."""
    for path in (folder / wanted, Path(wanted)):
        place = Path(os.path.abspath(path))
        if folder in place.parents and (place.is_file() or place.is_dir()):
            return place.relative_to(folder).as_posix()
    raise SubmissionError(f"{option} {wanted}: there is no such file or folder in {folder}")


def included(folder: Path, names: Sequence[str]) -> tuple[set[str], set[str]]:
    """The named files and those in the named folders; and the tables of labels that are withheld.

    A hidden file or a table of labels must be named itself.
    """
    named = {name for name in names if (folder / name).is_file()}
    found = {
        name
        for within in set(names) - named
        for name in _files(folder, within)
        if not is_hidden(PurePosixPath(name).relative_to(within))
    }
    labels = {name for name in found - named if holds_labels(folder / name)}
    return named | (found - labels), labels


def left_out(folder: Path, names: Collection[str]) -> list[str]:
    """All else. A folder of which nothing goes in has one entry."""
    parents = {parent for name in names for parent in PurePosixPath(name).parents}
    others = (parent / child for parent in parents for child in os.listdir(folder / parent))
    return sorted(
        f"{path}/" if os.path.isdir(folder / path) else str(path)
        for path in others
        if path not in parents and str(path) not in names and path.name != BOOKKEEPING
    )
