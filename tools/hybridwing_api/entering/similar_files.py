"""The files that an entry may read on other photos or another machine, though its trial did not."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_WORD = re.compile(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
# What is left of "{name}.json", "%s.json" or name + ".json" among the code's texts.
_BUILT_SUFFIX = re.compile(r"(?:^|\}|%\w+)(\.\w+)$")


def _patterns(name: str, texts: Collection[str]) -> set[tuple[str, ...]]:
    """Two files are alike if they share one of these."""
    path = PurePosixPath(name)
    stem = name.removesuffix(path.suffix)
    patterns: set[tuple[str, ...]] = {("numbered", re.sub(r"\d+", "0", stem), path.suffix)}
    if path.suffix == ".py":  # Its neighbours are scripts; imports tell more.
        return patterns
    # The root also holds notes and results, so there a suffix alone says too little.
    if path.parent.name or path.name in texts or path.stem in texts:
        patterns.add(("beside", str(path.parent), path.suffix))
    if len(words := list(_WORD.finditer(stem))) > 1:
        patterns |= {("worded", stem[: w.start()], stem[w.end() :], path.suffix) for w in words}
    return patterns


def similar_files(
    read: Collection[str], unused: Collection[str], texts: Collection[str]
) -> set[str]:
    """Those of `unused` that are like a file that was read. `texts` are those in the code."""
    known = {pattern for name in read for pattern in _patterns(name, {PurePosixPath(name).name})}
    return {name for name in unused if _patterns(name, texts) & known}


def nameable_files(
    read: Collection[str], unused: Collection[str], texts: Collection[str]
) -> set[str]:
    """Those of `unused` whose name the code could put together.

    They lie in a folder that it names, or in the root if it read such a file there without naming it.
    """
    built = {found[1] for text in texts if (found := _BUILT_SUFFIX.search(text))} - {".py"}
    in_root = {PurePosixPath(name).suffix for name in read if "/" not in name and name not in texts}
    return {
        str(path)
        for path in map(PurePosixPath, unused)
        if path.suffix in built
        and (path.parent.name in texts if path.parent.name else path.suffix in in_root)
    }
