"""Finding the pinned specimens in a picture of a drawer, whatever their size.

`predict` looks for a drawer in any doubtful photo, so this does without SciPy, which is slow to import.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from hybridwing.tensors import to_images
from hybridwing.wings.masks import bounds, connected_components
from hybridwing.wings.networks import STRIDE
from hybridwing_api.splitting.network import CENTRE, DOWN, SPANS, SPECIMEN, STEP, load_network

SEARCH_PIXELS = 3_000_000  # Room for over a thousand specimens at the least wingspan.
ZOOM = 1.5  # From one search to the next.
LEAST_CONFIDENCE, SURE = 0.4, 0.8
LEAST_SPAN = 0.5  # Of the sure finds' median, for a find that is not sure.
# These are in the pixels of a search.
PEAK_WINDOW = 15
VOTE_REACH = 16  # A pixel is a specimen's if it points this near to its centre.
SURROUND = 16  # How much of the maps is kept around a specimen.
LEAST_PART = 0.15  # A smaller piece of a specimen, beside its largest, is a stray.
MOST_SHARED = 0.4  # Two finds that have more of the smaller one in common are one specimen.


@dataclass(frozen=True, eq=False)
class Found:
    """A specimen, with masks of the part of the picture around it."""

    confidence: float
    corner: np.ndarray  # The masks' left and top, in the picture's pixels.
    scale: np.ndarray  # The width and height of a pixel of the masks, likewise.
    own: np.ndarray
    neighbours: np.ndarray

    @property
    def extent(self) -> np.ndarray:
        """Its least and greatest (x, y) in the picture."""
        rows, columns = bounds(self.own)
        ends = [[columns.start, rows.start], [columns.stop, rows.stop]]
        return self.corner + ends * self.scale

    @property
    def span(self) -> float:
        """The longer side of its extent."""
        return float(np.ptp(self.extent, axis=0).max())

    @property
    def points(self) -> np.ndarray:
        """The (x, y) in the picture of each pixel of its mask."""
        return self.corner + (np.argwhere(self.own)[:, ::-1] + 0.5) * self.scale

    def share_of(self, points: np.ndarray) -> float:
        """How many of some points in the picture lie on it."""
        places = (points - self.corner) / self.scale - 0.5
        within = ((places >= 0) & (places <= np.array(self.own.shape[::-1]) - 1)).all(axis=1)
        columns, rows = (places[within] + 0.5).astype(int).T
        return float(self.own[rows, columns].sum() / len(points))


@torch.inference_mode()
def _maps(picture: Image.Image) -> np.ndarray:
    width, height = picture.size
    padding = (0, -height % STRIDE), (0, -width % STRIDE), (0, 0)
    images = to_images(np.pad(np.asarray(picture), padding, "edge"))[None]
    return load_network()(images)[0, :, :height, :width].numpy()


def _peaks(heat: np.ndarray) -> np.ndarray:
    """The rows and columns [N, 2] of the confident pixels that are the highest around."""
    places = np.argwhere(heat > math.log(LEAST_CONFIDENCE / (1 - LEAST_CONFIDENCE)))
    windows = sliding_window_view(np.pad(heat, PEAK_WINDOW // 2, "edge"), (PEAK_WINDOW,) * 2)
    rows, columns = places.T
    return places[heat[rows, columns] == windows[rows, columns].max(axis=(1, 2))]


def _around(centre: np.ndarray) -> tuple[slice, ...]:
    """Room for the largest specimen that can have this centre."""
    return tuple(slice(max(middle - SPANS[-1], 0), middle + SPANS[-1]) for middle in centre)


def _share_out(maps: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each pixel's specimen, from 1: the one to whose centre it points most nearly."""
    numbers = np.zeros(maps.shape[1:], np.int32)
    least = (maps[SPECIMEN] > 0) * np.float32(VOTE_REACH**2)
    for number, centre in enumerate(centres, 1):
        window = rows, columns = _around(centre)
        down, across = STEP * maps[DOWN:, rows, columns]
        down += np.arange(len(down), dtype=np.float32)[:, None] + int(rows.start - centre[0])
        across += np.arange(len(across.T), dtype=np.float32) + int(columns.start - centre[1])
        misses = down**2 + across**2
        numbers[window][misses < least[window]] = number
        least[window] = np.minimum(least[window], misses)
    return numbers


def _neighbours(rest: np.ndarray, is_others: np.ndarray) -> np.ndarray:
    """Those shapes that another specimen claims or that come from outside. The others are this one's body."""
    shapes, _ = connected_components(rest)
    outermost = np.ones_like(rest)
    outermost[1:-1, 1:-1] = False
    return rest & np.isin(shapes, shapes[is_others | outermost])


def _search(picture: Image.Image, scale: np.ndarray) -> Iterator[Found]:
    """The specimens whose size suits the network."""
    maps = _maps(picture)
    centres = _peaks(maps[CENTRE])
    numbers = _share_out(maps, centres)
    for number, centre in enumerate(centres, 1):
        room = _around(centre)
        if not (claimed := numbers[room] == number).any():
            continue
        window = tuple(
            slice(max(wide.start + side.start - SURROUND, 0), wide.start + side.stop + SURROUND)
            for wide, side in zip(room, bounds(claimed), strict=True)
        )
        parts, sizes = connected_components(numbers[window] == number)
        own = (sizes >= LEAST_PART * sizes.max())[parts]
        corner = np.array([window[1].start, window[0].start]) * scale
        confidence = 1 / (1 + math.exp(-maps[CENTRE][tuple(centre)]))
        is_others = (numbers[window] > 0) & (numbers[window] != number)
        neighbours = _neighbours((maps[SPECIMEN][window] > 0) & ~own, is_others)
        yield Found(confidence, corner, scale, own, neighbours)


def _merit(found: Found) -> float:
    """Of two searches that are as sure of a specimen, the closer one has the better outline."""
    span = found.span / found.scale.mean()
    return found.confidence * float(np.interp(span, [SPANS[0], SPANS[2], SPANS[3]], [0.5, 1, 0.5]))


def _distinct(finds: list[Found]) -> list[Found]:
    """The best find of each specimen."""
    finds = sorted(finds, key=_merit, reverse=True)
    extents = np.array([each.extent for each in finds])
    kept: list[int] = []
    for place, found in enumerate(finds):
        low, high = extents[place]
        is_near = ((extents[kept, 0] < high) & (extents[kept, 1] > low)).all(axis=1)
        near = (finds[other] for other in np.compress(is_near, kept))
        shares = (max(found.share_of(each.points), each.share_of(found.points)) for each in near)
        if max(shares, default=0) <= MOST_SHARED:
            kept.append(place)
    return [finds[place] for place in kept]


def _credible(finds: list[Found]) -> list[Found]:
    """Seen close up, the grain of cork or a chart's squares can pass for a tiny butterfly."""
    sure = [each.span for each in finds if each.confidence >= SURE]
    least = LEAST_SPAN * np.median(sure) if sure else math.inf
    return [each for each in finds if each.confidence >= SURE or each.span >= least]


def find_specimens(picture: Image.Image, search_pixels: int = SEARCH_PIXELS) -> list[Found]:
    """It searches ever smaller copies, of which the first has at most `search_pixels`."""
    finds: list[Found] = []
    size = np.array(picture.size)
    shrink, smaller = max(math.sqrt(size.prod() / search_pixels), 1), picture
    while size.max() / shrink >= SPANS[1] and size.min() / shrink >= SPANS[0]:
        smaller = smaller.resize((size / shrink).round().astype(int).tolist(), reducing_gap=2)
        finds += _search(smaller, size / smaller.size)
        shrink *= ZOOM
    return _distinct(_credible(finds))
