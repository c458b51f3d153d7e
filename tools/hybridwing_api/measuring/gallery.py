"""The folders of cut-outs and masks. Each file follows the rule on outputs."""

import hashlib
import math
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import Image

from hybridwing.photos.files import sort_files
from hybridwing.photos.reading import read_photo
from hybridwing.wings.finder import KINDS, SIDES
from hybridwing_api.measuring.pictures import cut_out, cutout_scale, draw_mask
from hybridwing_api.measuring.readings import Reading
from hybridwing_api.screening.journal import Row
from hybridwing_collection.record import count_each
from hybridwing_io.files import checksum
from hybridwing_io.outputs import Output, OutputError, require_apart, require_writable
from hybridwing_io.tables import name_some

FOLDERS = CUTOUTS, MASKS = "cutouts", "masks"
_KIND = "measure picture"
LONGEST_NAME = 200  # In bytes, which leaves room for our endings.
_EVERY_WING = [{"kind": kind, "side": side} for kind in KINDS for side in SIDES] * 2


def _below(filename: str) -> str:
    """A photo's name as a path that stays within a folder: it may be absolute, or start with `..`."""
    *folders, name = (part.replace(":", "_") for part in PurePosixPath(filename).parts)
    if len(name.encode()) > LONGEST_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return "/".join([*("_" * len(part) if part in ("/", "..") else part for part in folders), name])


def picture_names(filename: str, wings: Sequence[Row]) -> list[str]:
    """Each wing's cut-out, and then the mask."""
    poses = [f"{wing['kind']}-{wing['side']}" for wing in wings]
    poses = [pose + "-2" * (pose in poses[:place]) for place, pose in enumerate(poses)]
    stem = _below(filename)
    cutouts = [f"{CUTOUTS}/{stem}.{pose}.png" for pose in poses]
    return [*cutouts, f"{MASKS}/{stem}.png"] if wings else []


def possible_names(filenames: Iterable[str]) -> Iterator[str]:
    """Every picture that these photos could give."""
    return (name for filename in filenames for name in picture_names(filename, _EVERY_WING))


@dataclass(frozen=True)
class Gallery:
    """The pictures below the folder `out`."""

    out: Path
    force: bool

    def _output(self, path: Path) -> Output:
        return Output(path, _KIND, self.force)

    def _pictures(self) -> list[Path]:
        """Those that this or an earlier run drew. A link may lead to another study's, which don't count."""
        return [
            path
            for folder in filter(Path.is_dir, (self.out / name for name in FOLDERS))
            for path in sort_files(folder)[1]
            if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
        ]

    def require_free(self, filenames: Sequence[str], inputs: Sequence[Path]) -> None:
        """Stop before any work if a picture would replace something of the user's, or another picture."""
        uses = Counter(map(_below, filenames))
        if clashing := [name for name in filenames if uses[_below(name)] > 1]:
            raise OutputError(
                f"the pictures of {name_some(clashing, 3)} would have one name; rename a photo"
            )
        for folder in (self.out / name for name in FOLDERS):
            if folder.exists() and not folder.is_dir():
                raise OutputError(f"{folder} is a file; move it, or choose another --out")
            require_writable(folder)
        taken = [path for name in possible_names(filenames) if (path := self.out / name).exists()]
        require_apart([*taken, *self._pictures()], inputs)
        for path in taken:
            self._output(path).require_free()

    def shows(self, filename: str, row: Row) -> bool:
        """Whether a photo's pictures are the very ones that were drawn with its row."""
        paths = [self.out / name for name in picture_names(filename, row["wings"])]
        return all(map(Path.is_file, paths)) and list(map(checksum, paths)) == row["checksums"]

    def draw(self, path: Path, filename: str, reading: Reading) -> list[str]:
        """Write a photo's pictures, and give their checksums. PhotoError if it can no longer be read."""
        if not (outlines := [outline for outline, _ in reading.wings]):
            return []
        size, (width, scale) = outlines[0].photo_size, cutout_scale(outlines)
        photo = read_photo(path, math.ceil(min(size) * 0.8 * scale))
        pictures: list[Image.Image] = [
            *(cut_out(photo, outline, width, scale) for outline in outlines),
            draw_mask(size, reading.wings),
        ]
        names = picture_names(filename, reading.row["wings"])
        for name, picture in zip(names, pictures, strict=True):
            with self._output(self.out / name).replacing() as draft:
                picture.save(draft, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
        return [checksum(self.out / name) for name in names]

    def _name(self, path: Path) -> str:
        return path.relative_to(self.out).as_posix()

    def keep_only(self, names: Collection[str]) -> list[str]:
        """Delete an earlier run's unchanged pictures, which would pass for this one's. Gives the notes."""
        deleted, kept = [], []
        for path in self._pictures():
            if (name := self._name(path)) not in names:
                try:
                    Output(path, _KIND).remove()  # `--force` replaces files, but deletes none.
                    deleted.append(name)
                except OutputError:
                    kept.append(name)
        return count_each(
            {
                "Pictures of an earlier run, deleted as they belong to none of these wings": deleted,
                "Pictures of an earlier run, kept as they were edited or are protected": kept,
            }
        )

    def leave_alone(self) -> list[str]:
        """The note for a run that draws nothing."""
        names = list(map(self._name, self._pictures()))
        return count_each({"Pictures of an earlier run, left as they were": names})
