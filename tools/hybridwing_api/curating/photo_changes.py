"""What has become of a collection's photos since its table was last taken in."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_collection.identities import identity_under, is_camera_name
from hybridwing_collection.matching import match
from hybridwing_collection.paths import path_parts, split_cell

Stats = Mapping[str, Sequence[int]]  # Each photo's size and time of change, by its name.


class Photos:
    """Those that are here now, and the `earlier` stats of those that have been."""

    def __init__(self, paths: Mapping[str, Path], stats: Stats, earlier: Stats) -> None:
        self.paths, self._stats, self._earlier = paths, stats, earlier
        self._former = {tuple(stat): name for name, stat in earlier.items()}
        self._alike: dict[object, list[str]] = defaultdict(list)
        for name, (size, changed) in stats.items():
            for key in (size, (size, changed), paths[name].name):
                self._alike[key].append(name)

    def are_unchanged(self, names: Sequence[str]) -> bool:
        """Whether there are some, and each is still the file that it was."""
        return bool(names) and all(
            self._stats.get(name) == self._earlier.get(name, ()) for name in names
        )

    def may_be_retouched(self, name: str) -> bool:
        """Not one that had another name; and a camera's name comes again in every box."""
        return not is_camera_name(name) and self._former.get(tuple(self._stats[name]), name) == name

    def renamed(self, names: Iterable[str]) -> list[str]:
        """The new names of some that have gone, by their stats alone."""
        alike = (self._alike[tuple(self._earlier.get(name, ()))] for name in names)
        return [each[0] for each in alike if len(each) == 1]

    def named_by(self, cells: Collection[str]) -> dict[str, list[str]]:
        """Those that each cell names."""
        written = [name for cell in cells for name in split_cell(cell)]
        found = {name: [path] for name, path in self.paths.items()}
        if not found.keys() >= {*written}:
            with suppress(HybridwingError):  # A name that fits two photos.
                found |= match(written, list(self.paths.values())).photos
        names = {path: name for name, path in self.paths.items()}
        return {
            cell: [names[path] for name in split_cell(cell) for path in found.get(name, ())]
            for cell in cells
        }

    def follow(self, name: str, identities: Sequence[str]) -> list[str]:
        """Where the photo is that had this name and one of these identities. Only likely files are read."""
        size, changed = self._earlier.get(name, (0, 0))
        basename = "".join(path_parts(name)[-1:])
        as_long = self._alike[size] if len(self._alike[size]) == 1 else self._alike[size, changed]
        for candidate in dict.fromkeys(
            [name] * (name in self.paths) + as_long + self._alike[basename]
        ):
            if identity_under(self.paths[candidate], basename) in identities:
                return [candidate]
        return []
