"""The folders of cut-outs and masks. Each file follows the rule on outputs."""

import hashlib
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import Image

from hybridwing.photo_files import walk_files
from hybridwing.photos import read_photo
from hybridwing.wings.finder import KINDS, SIDES
from hybridwing_api.measuring.outlines import cut_out, cutout_width, draw_mask
from hybridwing_api.measuring.readings import Reading
from hybridwing_api.screening.journal import Row
from hybridwing_io.outputs import Output, OutputError, require_apart, require_writable

FOLDERS = CUTOUTS, MASKS = "cutouts", "masks"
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
        return Output(path, "measure picture", self.force)

    def holds(self, path: Path) -> bool:
        """Whether a file is one of our pictures, which a search of a folder around `out` also finds."""
        return path.suffix == ".png" and self._output(path).is_ours()

    def require_free(self, filenames: Iterable[str], inputs: Iterable[Path]) -> None:
        """Stop before any work if a picture would replace something of the user's."""
        for folder in (self.out / name for name in FOLDERS):
            if folder.exists() and not folder.is_dir():
                raise OutputError(f"{folder} is a file; move it, or choose another --out")
            require_writable(folder)
        taken = [path for name in possible_names(filenames) if (path := self.out / name).exists()]
        require_apart(taken, inputs)
        for path in taken:
            self._output(path).require_free()

    def lacks(self, row: Row) -> bool:
        """Whether any picture of a photo's row is missing."""
        names = picture_names(row["filename"], row["wings"])
        return not all((self.out / name).exists() for name in names)

    def draw(self, path: Path, filename: str, reading: Reading) -> None:
        """Write a photo's pictures. Raises PhotoError if it can no longer be read."""
        if not (specimen := reading.specimen):
            return
        length = max(wing["length_px"] for wing in reading.row["wings"])
        width = cutout_width(length)
        photo = read_photo(path, math.ceil(min(specimen.photo_size) * 0.8 * width / length))
        pictures: list[Image.Image] = [
            *(cut_out(photo, specimen, wing, width) for wing, _ in reading.wings),
            draw_mask(specimen, reading.wings),
        ]
        names = picture_names(filename, reading.row["wings"])
        for name, picture in zip(names, pictures, strict=True):
            with self._output(self.out / name).replacing() as draft:
                picture.save(draft, "PNG", compress_level=1)

    def keep_only(self, names: Collection[str]) -> None:
        """Delete our unchanged pictures of an earlier run, which would pass for this one's."""
        for folder in filter(Path.is_dir, (self.out / name for name in FOLDERS)):
            for path in walk_files(folder):
                is_stale = path.relative_to(self.out).as_posix() not in names
                if is_stale and self.holds(path):
                    self._output(path).remove()
