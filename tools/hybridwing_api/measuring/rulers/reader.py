"""Reading a photo's ruler, and drawing what was read."""

import itertools
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from hybridwing.photos.reading import Photo, thumbnail_jpeg
from hybridwing_api.measuring.rulers.ticks import ALONG, Edge, Strip, search
from hybridwing_api.measuring.rulers.units import INCH, Graduation, Scale, choose_scale
from hybridwing_api.measuring.sizes import best_forewings
from hybridwing_api.screening.journal import Row
from hybridwing_io.pages import data_url

LEAST_SIDE = 1200  # A photo is decoded at this, up to twice this.
MOST_TRIES = 14
FURTHER_TRIES = 3  # Once there is a scale: for the other edge, or a second ruler that disagrees.
SHOWN_STEPS, SHOWN_ROWS = 56, 160
MARK = (230, 0, 160)


def find_scale(photo: Image.Image, forewing: float) -> Scale:
    """`forewing` is its length in this picture's pixels."""
    edges, further = list[Edge](), 0
    scale = choose_scale(edges, forewing)
    for found in itertools.islice(search(photo), MOST_TRIES):
        if found:
            scale = choose_scale(edges := edges + found, forewing)
        further += bool(scale.pixels_per_mm)
        if further > FURTHER_TRIES:
            break
    return scale


def _picture(photo: Image.Image, read: Graduation) -> str:
    """The middle of an edge, with a dot on each tick, and a bar to hold against the numerals."""
    edge, step = read.edge, read.edge.step
    middle = edge.points[len(edge.points) // 2]
    strip = Strip(middle, step if step.real > 0 else -step, SHOWN_STEPS / 2)
    shrunk = max(1, int(abs(step) / ALONG))
    picture = strip.cut(photo.reduce(shrunk), SHOWN_ROWS, ALONG, shrunk)
    draw, row = ImageDraw.Draw(picture), SHOWN_ROWS / 2
    columns = ((edge.points - middle) / strip.step).real * ALONG + picture.width / 2
    for column in columns:
        draw.circle((column - 0.5, row), 2, MARK)
    name, millimetres = ("10 mm", 10) if read.is_metric else ("1 inch", INCH)
    span = round(millimetres / read.millimetres)
    starts = np.arange(read.first_long % span, edge.numbers[-1] + 1, span)
    bars = np.interp([starts, starts + span], edge.numbers, columns, right=np.inf).T
    if len(bars := bars[np.isfinite(bars[:, 1])]):
        left, right = sorted(min(bars, key=lambda bar: abs(bar.sum() - picture.width)))
        draw.rectangle((left, 0, right, 18), MARK)
        draw.text(((left + right) / 2, 9), name, "white", anchor="mm", font_size=14)
    return data_url(thumbnail_jpeg(picture, picture.width), "image/jpeg")


def read_ruler(path: Path, wings: list[Row]) -> Row:
    """The scale in the original's pixels, a note, and a picture of each edge. Raises PhotoError."""
    photo = Photo(path)
    picture = photo.decode(LEAST_SIDE)
    shrunk = max(photo.size) / max(picture.size)
    forewing = max(wing["length_px"] for wing in best_forewings(wings) or wings)
    scale = find_scale(picture, forewing / shrunk)
    return {
        "pixels_per_mm": scale.pixels_per_mm and scale.pixels_per_mm * shrunk,
        "note": scale.note,
        "pictures": [_picture(picture, each) for each in scale.read],
    }
