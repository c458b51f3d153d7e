"""Following a ruler's edge from a patch of stripes, tick by tick."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Legendre
from PIL import Image
from scipy import ndimage
from scipy.signal import find_peaks

from hybridwing_api.measuring.rulers.stripes import Stripes, find_stripes, pyramid_of

ALONG, ACROSS = 8, 6  # A strip's samples to one step, along the edge and across it.
HALF_WIDTH = 12  # Of a strip, in steps. No tick is longer.
# A strip is aimed anew at each of these half lengths, in steps, since the first aim is rough.
HALF_LENGTHS = 16, 90
FEWEST_TICKS = 11  # One centimetre.
# Of the finest kind, in steps. The jags of a slanting border are shorter, and graph paper's lines longer.
SHORTEST_TICK, LONGEST_TICK = 0.45, 10
MOST_MISSING = 3  # In a row, as under a scratch or a pin.
MOST_ALIKE = 5  # Tries at one spacing, so that a weave or a jagged border does not take them all.
MOST_SCATTER = 0.07  # Of the ticks about their even places, in steps.


@dataclass(frozen=True)
class Strip:
    """A straightened part of the photo, in which the ticks stand upright."""

    centre: complex
    step: complex
    half_length: float

    def cut(self, picture: Image.Image, rows: int, down: int, shrunk: int = 1) -> Image.Image:
        """`rows` high, with `down` rows and ALONG columns to a step."""
        size = round(2 * self.half_length * ALONG), rows
        right, below = self.step / ALONG / shrunk, 1j * self.step / down / shrunk
        corner = self.centre / shrunk - right * size[0] / 2 - below * size[1] / 2
        matrix = right.real, below.real, corner.real, right.imag, below.imag, corner.imag
        return picture.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)

    def greys(self, pyramid: list[Image.Image]) -> np.ndarray:
        """[rows, columns], from the smallest level that is sharp enough."""
        depth = min(len(pyramid) - 1, max(0, math.floor(math.log2(abs(self.step) / ALONG))))
        strip = self.cut(pyramid[depth], 2 * HALF_WIDTH * ACROSS + 1, ACROSS, 2**depth)
        return np.asarray(strip, np.float32)

    def point(self, column: np.ndarray | float, row: float) -> np.ndarray:
        """In the photo."""
        along = (np.asarray(column) + 0.5) / ALONG - self.half_length
        return self.centre + self.step * (along + 1j * (row / ACROSS - HALF_WIDTH))


@dataclass(frozen=True)
class Edge:
    """An even row of ticks."""

    numbers: np.ndarray  # Each tick's place in the row, from 0. Some may be missing.
    points: np.ndarray  # In the photo.
    lengths: np.ndarray  # In steps.
    step: complex  # The mean, from one tick to the next.
    taper: float  # By what share the spacing changes from end to end, beyond doubt.

    def passes(self, stripes: Stripes) -> bool:
        """Whether it explains those stripes."""
        near = np.abs(self.points - stripes.centre).min() < stripes.reach + 3 * abs(self.step)
        return bool(near) and stripes.is_harmonic_of(self.step)


def _striping(greys: np.ndarray) -> np.ndarray:
    """[rows, steps]: how strongly each part of a strip repeats at each step."""
    wave = np.exp(2j * np.pi * np.arange(ALONG) / ALONG).astype(np.complex64)
    steps = greys.reshape(len(greys), -1, ALONG) @ wave
    return np.abs(ndimage.uniform_filter1d(steps, 5, axis=1))


def _band(profile: np.ndarray, reach: int) -> slice:
    """The rows about the highest one within `reach` of the middle, down to half its height."""
    first = max(0, len(profile) // 2 - reach)
    top = first + int(profile[first : len(profile) - first].argmax())
    runs, _ = ndimage.label(profile >= 0.6 * profile[top])
    return ndimage.find_objects(runs)[runs[top] - 1][0]


def _aimed(strip: Strip, pyramid: list[Image.Image], reach: int) -> tuple[Strip, int]:
    """The strip turned and moved so that the ticks run along its middle; and the rows that they fill."""
    striping = _striping(strip.greys(pyramid))
    rows, steps = striping.shape
    along = np.arange(steps) + 0.5 - steps / 2
    slopes = np.linspace(-3, 3, 25) / strip.half_length
    shifts = np.rint(ACROSS * slopes[:, None] * along).astype(int)
    sheared = (np.arange(rows)[:, None] + shifts[:, None]).clip(0, rows - 1)
    profiles = striping[sheared, np.arange(steps)].mean(axis=2)
    # The band's borders are sharpest when it is level.
    best = (np.diff(ndimage.gaussian_filter1d(profiles, 1)) ** 2).sum(axis=1).argmax()
    band = _band(profiles[best], reach)
    offset = (band.start + band.stop - rows) / 2 / ACROSS
    centre = strip.centre + 1j * strip.step * offset
    step = strip.step * np.exp(1j * np.arctan(slopes[best]))
    return Strip(centre, step, strip.half_length), band.stop - band.start


def _middle_band(greys: np.ndarray, rows: int) -> slice:
    return slice(len(greys) // 2 - rows // 3, len(greys) // 2 + rows // 3 + 1)


def _repeat(profile: np.ndarray) -> float | None:
    """After how many steps a profile repeats. The stripes of thin ticks are often a harmonic."""
    slopes = np.diff(ndimage.gaussian_filter1d(profile, 1))
    slopes = np.sign(slopes) * np.sqrt(np.abs(slopes))  # So that no single border prevails.
    likeness = np.correlate(slopes, slopes, "full")[len(slopes) - 1 :][: 6 * ALONG]
    lags, _ = find_peaks(
        likeness, height=max(0.15 * likeness[0], 0.6 * likeness[ALONG // 2 :].max())
    )
    if not len(lags):
        return None
    before, at, after = likeness[lags[0] - 1 : lags[0] + 2]
    return float(lags[0] + (after - before) / (4 * at - 2 * before - 2 * after + 1e-6)) / ALONG


def _ridges(ink: np.ndarray) -> np.ndarray:
    """How far each sample stands above the lowest to its left, and to its right too, within half a step."""
    return ink - ndimage.grey_opening(ink, size=(1,) * (ink.ndim - 1) + (ALONG - 1,))


def _longest_run(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most peaks that follow one another by whole steps: their numbers, and their places."""
    gaps = np.diff(places)
    usual = gaps[np.abs(gaps / ALONG - 1) < 0.2]
    if len(usual) < FEWEST_TICKS - 1:
        return places[:0], places[:0]
    step, runs = float(np.median(usual)), list[list[tuple[int, float]]]()
    for place in places.tolist():
        for run in reversed(runs[-MOST_MISSING:]):
            steps = (place - run[-1][1]) / step
            if 1 <= round(steps) <= MOST_MISSING + 1 and abs(steps - round(steps)) < 0.2:
                run.append((run[-1][0] + round(steps), place))
                break
        else:
            runs.append([(0, place)])
    numbers, found = np.transpose(max(runs, key=len))
    return numbers.astype(int), found


def _peaks(profile: np.ndarray) -> np.ndarray:
    """The places of the thin lines that are about as strong as those in the middle."""
    ridges = _ridges(profile)
    peaks, _ = find_peaks(profile, distance=ALONG // 2)
    middle = ridges[len(ridges) // 2 - 8 * ALONG :][: 16 * ALONG].reshape(-1, ALONG)
    peaks = peaks[ridges[peaks] > max(3, 0.3 * np.quantile(middle.max(axis=1), 0.75))]
    near = (peaks[:, None] + np.arange(-3, 4)).clip(0, len(ridges) - 1)
    return (ridges[near] * near).sum(axis=1) / ridges[near].sum(axis=1)


def _shown(ink: np.ndarray, places: np.ndarray, band: slice) -> np.ndarray:
    """[rows, ticks]: 1 where a tick is about as strong as in the band, and 0 where it has ended."""
    near = (np.rint(places).astype(int)[:, None] + [-1, 0, 1]).clip(0, ink.shape[1] - 1)
    ticks = ndimage.uniform_filter1d(_ridges(ink)[:, near].max(axis=2), 2, axis=0)
    usual = ndimage.median_filter(np.median(ticks[band], axis=0), 7, mode="mirror")
    return (ticks / (usual + 1e-6) * 2.5 - 0.5).clip(0, 1)


def _lengths(shown: np.ndarray) -> np.ndarray:
    """How far each tick runs unbroken to either side of the middle row, in steps."""
    halves = shown[len(shown) // 2 :], shown[len(shown) // 2 :: -1]
    below, above = ((half * np.minimum.accumulate(half > 0.25)).sum(axis=0) for half in halves)
    return (below + above) / ACROSS


def _edge(strip: Strip, ink: np.ndarray, band: slice) -> Edge | None:
    """`ink` is high on the ticks."""
    numbers, places = _longest_run(_peaks(ink[band].mean(axis=0)))
    if len(numbers) < FEWEST_TICKS or len(numbers) < 0.8 * (numbers[-1] + 1):
        return None
    curve = Legendre.fit(numbers, places, 3)  # Perspective bends it once, and a lens twice.
    scatter = np.std(places - curve(numbers))
    if scatter > MOST_SCATTER * ALONG:
        return None
    shown = _shown(ink, places, band)
    if not SHORTEST_TICK < np.quantile(shown, 0.25, axis=1).sum() / ACROSS < LONGEST_TICK:
        return None
    _, half_span, bend, _ = curve.coef.astype(float)
    doubt = 3 * scatter * math.sqrt(5 / len(numbers))  # Three standard errors of the bend.
    return Edge(
        numbers,
        strip.point(places, len(ink) // 2),
        _lengths(shown),
        strip.step * 2 * half_span / numbers[-1] / ALONG,
        6 * max(0, abs(bend) - doubt) / half_span,
    )


def _follow(stripes: Stripes, pyramid: list[Image.Image]) -> list[Edge]:
    """The edge as dark ticks and as light ones. Taken the wrong way, its gaps are all of one length."""
    reach = round(ACROSS * stripes.reach / abs(stripes.step))
    strip, rows = _aimed(Strip(stripes.centre, stripes.step, HALF_LENGTHS[0]), pyramid, reach)
    greys = strip.greys(pyramid)
    if not (steps := _repeat(greys[_middle_band(greys, rows)].mean(axis=0))):
        return []
    strip, reach = replace(strip, step=strip.step * steps), round(rows / steps / 2)
    for half_length in HALF_LENGTHS:
        strip, rows = _aimed(replace(strip, half_length=half_length), pyramid, reach)
        greys, reach = strip.greys(pyramid), rows // 2
        band = _middle_band(greys, rows)
        edges = [edge for ink in (-greys, greys) if (edge := _edge(strip, ink, band))]
        if not edges:
            break
        longest = max(edges, key=lambda edge: len(edge.numbers))
        strip = Strip(longest.points[len(longest.points) // 2], longest.step, half_length)
    return edges


def search(photo: Image.Image) -> Iterator[list[Edge]]:
    """Try the photo's stripes, the likeliest first, and give the edges that each try finds."""
    pyramid, tried, edges = pyramid_of(photo), list[Stripes](), list[Edge]()
    for stripes in find_stripes(pyramid):
        if any(map(stripes.is_in_row_with, tried)) or any(edge.passes(stripes) for edge in edges):
            continue
        if sum(0.8 < abs(each.step / stripes.step) < 1.25 for each in tried) >= MOST_ALIKE:
            continue
        found = _follow(stripes, pyramid)
        tried.append(stripes)
        edges += found
        yield found
