"""Finding the photos that a table names, by the longest ending that two paths share."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hybridwing.errors import HybridwingError
from hybridwing.photos.files import RAW_SUFFIXES, walk_files
from hybridwing_collection.paths import path_parts, printable, stem_of
from hybridwing_collection.views import Spelling, split_view, views_by_name

Parts = tuple[str, ...]


def _unpadded(name: str) -> str:
    """A spreadsheet turns 000435 into 435, and pandas into 435.0."""
    stem = stem_of(name)
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", stem)


def loosest_name(name: str) -> str:
    """What all the spellings of a file's name share."""
    return _unpadded(split_view(stem_of(name))[0])


# Ways to spell the file's name in a table and on disk, from the strictest.
_SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (str.lower, str.lower),
    (stem_of, stem_of),
    (_unpadded, _unpadded),
    (lambda name: _unpadded(name) if stem_of(name) == name.lower() else "/", loosest_name),
]


class Matches(NamedTuple):
    """The photos of each name that has any, and the names that could not be told from others."""

    photos: dict[str, list[Path]]
    unclear: list[str]


class _Matcher:
    """Pairs names and photos off, from the longest endings down. Each ending is one look-up."""

    def __init__(
        self, names: Iterable[str], photos: Iterable[Path], views: Spelling | None
    ) -> None:
        self.views = views
        self.spellings: dict[Parts, list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            if parts := path_parts(name):
                self.spellings[parts].append(name)
        self.parts = {photo: path_parts(printable(os.path.abspath(photo))) for photo in photos}
        self.open_names, self.open_photos = set(self.spellings), set(self.parts)
        self.folders = _folders([*self.spellings, *self.parts.values()])
        self.matches = Matches({}, [])

    def run(self) -> Matches:
        for length in range(max(map(len, self.spellings), default=0), 0, -1):
            for spell_name, spell_photo in _SPELLINGS:
                if not any(len(name) >= length for name in self.open_names):
                    break
                sharing: dict[Parts, tuple[list[Parts], list[Path]]] = defaultdict(lambda: ([], []))
                for name in self.spellings:
                    if len(name) >= length:
                        sharing[_ending(name, length, spell_name)][0].append(name)
                for photo, parts in self.parts.items():
                    if (ending := _ending(parts, length, spell_photo)) in sharing:
                        sharing[ending][1].append(photo)
                for names, photos in sharing.values():
                    self._settle(names, photos, length)
        return self.matches

    def _settle(self, namesakes: list[Parts], all_photos: list[Path], length: int) -> None:
        """These share an ending. Those that are still open share no longer one."""
        names = [name for name in namesakes if name in self.open_names]
        photos = [photo for photo in all_photos if photo in self.open_photos]
        if not (names and photos):
            return
        if whole := [name for name in names if len(name) == length]:
            names, photos = whole, self._in_one_place(self.spellings[whole[0]][0], photos, length)
        elif (
            len(namesakes) > 1
            or _stray(all_photos, self.views)
            or self._leads_elsewhere(names[0], photos[0], length)
        ):
            self.matches.unclear.extend(self.spellings[name][0] for name in names)
            photos = []
        for name in names if photos else ():
            self.matches.photos.update(dict.fromkeys(self.spellings[name], photos))
        self.open_names.difference_update(names)
        self.open_photos.difference_update(photos)

    def _in_one_place(self, name: str, photos: list[Path], length: int) -> list[Path]:
        # `photos/a.jpg` is also how the path of `a.jpg` ends, in a folder named photos.
        deepest = max(photos, key=lambda photo: len(self.parts[photo]))
        if length > 1:
            starts = {photo: Path(os.path.abspath(photo)).parents[length - 2] for photo in photos}
            photos = [photo for photo in photos if starts[photo] not in starts[deepest].parents]
        if other := _stray(photos, self.views):
            raise HybridwingError(
                f"{name} is in two places: {photos[0]} and {other}; add its folder in the table"
            )
        return photos

    def _leads_elsewhere(self, name: Parts, photo: Path, length: int) -> bool:
        """Whether the folders at which two paths part are neighbours, such as box1 and box2."""
        parts, fork = self.parts[photo], -length - 1
        if len(parts) <= length:
            return False
        neighbours = (*name[:fork], parts[fork]), (*parts[:fork], name[fork])
        first, second = name[fork].lower(), parts[fork].lower()
        if first != second and re.sub(r"\d+", "#", first) == re.sub(r"\d+", "#", second):
            return True
        if any(tuple(map(str.lower, folder)) in self.folders for folder in neighbours):
            return True
        # A copy is no other photo, and nor is a master with another suffix.
        named = Path(os.path.abspath(photo)).parents[length - 1].parent.joinpath(*name[fork:])
        return (
            name[-1] == photo.name
            and os.path.isfile(named)
            and not filecmp.cmp(named, photo, False)
        )


def _stray(photos: list[Path], spelling: Spelling | None) -> Path | None:
    """One that lies apart from the first. Folders that differ only by a view are one place."""
    if len(photos) < 2:
        return None
    (home, _), *others = views_by_name(photos, spelling)
    places = zip(photos[1:], others, strict=True)
    return next((photo for photo, (place, _) in places if place[0] != home[0]), None)


def _ending(parts: Parts, length: int, spell: Callable[[str], str]) -> Parts:
    return *map(str.lower, parts[-length:-1]), spell(parts[-1])


def _folders(paths: Iterable[Parts]) -> set[Parts]:
    parents = {tuple(map(str.lower, parts[:-1])) for parts in paths}
    return {parent[:depth] for parent in parents for depth in range(1, len(parent) + 1)}


def raw_twins(photos: Sequence[Path]) -> dict[Path, Path]:
    """For each RAW file, the photo that the camera wrote beside it."""
    raws = [photo for photo in photos if photo.suffix.lower() in RAW_SUFFIXES]
    others = (photo for photo in photos if raws and photo.suffix.lower() not in RAW_SUFFIXES)
    by_stem = {(photo.parent, stem_of(photo.name)): photo for photo in others}
    return {
        raw: by_stem[key] for raw in raws if (key := (raw.parent, stem_of(raw.name))) in by_stem
    }


def match(names: Sequence[str], photos: Sequence[Path], views: Spelling | None = None) -> Matches:
    """A RAW file beside its JPEG gets only a name that the JPEG has no use for."""
    twins = raw_twins(photos)
    found, unclear = _Matcher(names, (photo for photo in photos if photo not in twins), views).run()
    spare = _Matcher(names, twins, views).run().photos if twins else {}
    return Matches(spare | found, unclear)


def list_folder(folder: Path) -> list[Path]:
    """The files below a folder of photos. A table may name one that has no suffix."""
    if not folder.is_dir():
        raise HybridwingError(f"{folder}: no such folder")
    return list(walk_files(folder))


def locate(filenames: Sequence[str], folder: Path) -> list[Path | None]:
    """The one photo of each name, at any depth below the folder; None if it is missing."""
    found = match(filenames, list_folder(folder)).photos
    owners: dict[Path, str] = {}
    for name, (photo, *others) in found.items():
        if others:
            raise HybridwingError(f"{name} is in two places: {photo} and {others[0]}")
        if owners.setdefault(photo, name) != name:
            raise HybridwingError(f"{owners[photo]} and {name} are both {photo}")
    return [found[name][0] if name in found else None for name in filenames]
