"""`split`: from photos of drawers to a crop of each specimen."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photos.pillow_setup import MAX_PIXELS
from hybridwing.photos.reading import read_photo
from hybridwing.status import StatusKind
from hybridwing_api.screening.listing import Sources, name_photos
from hybridwing_api.splitting.boxes import Boxes
from hybridwing_api.splitting.drawers import source_checksum
from hybridwing_api.splitting.finder import Found, find_specimens
from hybridwing_api.splitting.names import crop_name, stem_of_crop, stems_of
from hybridwing_api.splitting.order import reading_order
from hybridwing_api.splitting.pictures import box_around, crop_alone, draw_overview
from hybridwing_collection.origins import BOXES, CROPS, OVERVIEWS, Origin
from hybridwing_io.outputs import (
    Output,
    OutputError,
    PathLike,
    claim_folder,
    require_apart,
    require_writable,
)
from hybridwing_io.progress import progress
from hybridwing_io.tables import count_each

# A search for photos takes the first kind for a photo, and passes over the second.
KINDS = {CROPS: "photo of a specimen in a drawer", OVERVIEWS: "split overview"}


@dataclass(frozen=True)
class Split:
    """What `split` did."""

    photos: int
    crops: dict[Path, Origin]  # Those of this run, source by source, in reading order.
    skipped: dict[str, str]  # Why each of the other sources gave no crop.
    notes: list[str]


def _output(path: Path, force: bool = False) -> Output:
    return Output(path, KINDS[path.parent.name], force)


def _overview(out: Path, stem: str) -> Path:
    return out / OVERVIEWS / f"{stem}.png"


def _pictures_in(out: Path) -> list[Path]:
    return [path for folder in KINDS for path in sorted((out / folder).glob("[!.]*.*"))]


def _sources(photos: Sources, out: Path) -> dict[Path, str]:
    """`out` may lie in a folder that is searched, but its crops are no drawers."""
    named, crops = name_photos(photos), (out / CROPS).resolve()
    drawers = {path: name for path, name in named.items() if crops not in path.resolve().parents}
    if not drawers:
        raise OutputError(f"the photos are in {out / CROPS}, where crops go; choose another --out")
    return drawers


def _require_free(out: Path, stems: Collection[str], inputs: Collection[Path], force: bool) -> None:
    """Stop before any work if a picture could replace something of the user's."""
    for folder in (out / name for name in KINDS):
        if folder.exists() and not folder.is_dir():
            raise OutputError(f"{folder} is a file; move it, or choose another --out")
        require_writable(folder)
    pictures = _pictures_in(out)
    require_apart(pictures, inputs)
    for path in pictures:
        is_crop = path.parent.name == CROPS
        if (stem_of_crop(path.name) if is_crop else path.name.removesuffix(".png")) in stems:
            _output(path, force).require_free()


def _cut_up(
    drawer: Image.Image, finds: list[Found], name: str, stem: str, out: Path, force: bool
) -> Iterator[tuple[Path, Origin]]:
    """Write one drawer's crops and its overview."""
    finds = [finds[place] for place in reading_order([each.extent for each in finds])]
    boxes = [box_around(found, drawer.size) for found in finds]
    for number, (found, box) in enumerate(zip(finds, boxes, strict=True), 1):
        crop = out / CROPS / crop_name(stem, number)
        with _output(crop, force).replacing() as draft:
            crop_alone(drawer, found, box).save(draft, "JPEG", quality=95, subsampling=0)
        yield crop, Origin(name, number, *box)
    with _output(_overview(out, stem), force).replacing() as draft:
        draw_overview(drawer, boxes).save(draft, "PNG", compress_level=1)


def _search(path: Path) -> tuple[Image.Image, list[Found]]:
    drawer = read_photo(path, MAX_PIXELS)
    if not (finds := find_specimens(drawer)):
        raise PhotoError(StatusKind.NO_WINGS, "it shows no pinned specimen with its wings spread")
    return drawer, finds


def _clear_away(pictures: list[Path]) -> list[str]:
    """Delete those that an earlier run wrote, which would pass for this one's. Gives the notes."""
    for path in pictures:
        if _output(path).is_ours():
            with contextlib.suppress(OutputError):
                _output(path).remove()
    deleted = [path.name for path in pictures if not path.exists()]
    kept = [path.name for path in pictures if path.exists()]
    return count_each(
        {
            "Pictures of an earlier run, deleted": deleted,
            f"Other files among the pictures, kept but not listed in {BOXES}": kept,
        }
    )


def split(photos: Sources, out: PathLike, *, force: bool = False) -> Split:
    """Add each pinned specimen's crop to the folder `out`. docs/drawers.md describes each file."""
    folder = Path(out)
    named = _sources(photos, folder)
    stems = dict(zip(named, stems_of(list(named.values())), strict=True))
    crops: dict[Path, Origin] = {}
    skipped: dict[str, str] = {}
    with claim_folder(folder, [BOXES], named, force, "split") as outputs:
        boxes = Boxes(outputs[BOXES])
        marks = {path: source_checksum(path) for path in named}
        again = {path for path in named if force and boxes.has_drawer(stems[path])}
        done = {path for path in named if boxes.has_source(marks[path])} - again
        fresh = {path: name for path, name in named.items() if path not in done}
        for path, name in fresh.items():
            boxes.require_unclaimed(name, stems[path], force)
        _require_free(folder, {stems[path] for path in fresh}, named, force)
        for path, name in progress(fresh.items(), unit="photo"):
            try:
                drawer, finds = _search(path)
            except PhotoError as error:
                skipped[name] = error.status
                continue
            boxes.forget(stems[path])
            own = dict(_cut_up(drawer, finds, name, stems[path], folder, force))
            del drawer  # Before the next is read.
            boxes.add(own, _overview(folder, stems[path]), marks[path])
            crops |= own
        causes = [f"{name}: {status}" for name, status in skipped.items()]
        if not (crops or done):
            raise HybridwingError("\n".join(["no specimen was found", *causes[:10]]))
        names = defaultdict(list)
        for path in sorted(done):
            names[marks[path]].append(named[path])
        boxes.rename_sources(names)
        boxes.save()
        notes = count_each({"Drawers that were cut before": [named[path] for path in sorted(done)]})
        notes += _clear_away([path for path in _pictures_in(folder) if not boxes.lists(path)])
    return Split(len(named), crops, skipped, [*(f"Skipped {cause}" for cause in causes), *notes])
