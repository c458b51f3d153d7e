"""Where in which drawer a crop was cut, as `split` recorded it beside its crops."""

import contextlib
import functools
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hybridwing_io.tables import NoHeaderError, TableError, read_table, same_text

CROPS, OVERVIEWS, BOXES = "crops", "overviews", "boxes.csv"


class Origin(NamedTuple):
    """The box is in the pixels of the upright source, and its number is on the overview."""

    source: str
    box_number: int
    left: int
    top: int
    right: int
    bottom: int


class Crop(NamedTuple):
    """What a row of boxes.csv says."""

    origin: Origin
    overview: Path
    source_checksum: str


BOX_COLUMNS = ("filename", *Origin._fields, "overview", "source_checksum")


def read_boxes(path: Path) -> dict[str, Crop]:
    """By the crops' names."""
    table, crops = read_table(path, BOX_COLUMNS), {}
    rows = zip(*(table.columns[name] for name in BOX_COLUMNS), strict=True)
    for index, (filename, source, *numbers, overview, checksum) in enumerate(rows):
        if not all(map(str.isdecimal, numbers)):
            raise table.error(index, "a box's number and edges must be whole numbers")
        origin = Origin(source, *map(int, numbers))
        picture = path.parent / OVERVIEWS / Path(overview).name
        crops[same_text(filename)] = Crop(origin, picture, checksum)
    return crops


def find_crops(photos: Iterable[Path]) -> dict[Path, Crop]:
    """Those of the photos that `split` cut. They may have been sorted into folders below `crops`."""

    @functools.cache
    def listed(folder: Path) -> dict[str, Crop]:
        if folder.name == CROPS and (boxes := folder.with_name(BOXES)).is_file():
            try:
                with contextlib.suppress(NoHeaderError):  # Another program's file.
                    return read_boxes(boxes)
            except (TableError, OSError) as error:
                logging.getLogger("hybridwing").warning("The crops' boxes are left out: %s", error)
        above = Path(os.path.abspath(folder / os.pardir))
        return {} if above == folder else listed(above)

    found = ((path, listed(path.absolute().parent).get(same_text(path.name))) for path in photos)
    return {path: crop for path, crop in found if crop}
