"""The pattern's elements, as the field names them, each with the number behind it."""

import bisect
from dataclasses import dataclass

import numpy as np

from hybridwing.wings.masks import number_shapes
from hybridwing_api.measuring.marks import ALONG, FORE, HIND, PALE, RED, SIDE, Marks

PRESENT, PARTIAL, ABSENT, NO_BAND = "present", "partial", "absent", "none"
Values = dict[str, float]
States = dict[str, str]


@dataclass(frozen=True)
class Element:
    """A mark of one colour in one part of a wing. Its value is the share of that part that it covers."""

    kind: int
    colour: int
    along: tuple[float, float]  # From the tip to the base.
    depth: tuple[float, float]  # From the front edge to the rear one.
    partial: tuple[float, float]  # Below these values it is absent, and above them present.

    def zone(self, marks: Marks) -> np.ndarray:
        """[plates, H, W]"""
        depth = marks.depth[:, self.kind]
        columns = (self.along[0] < ALONG) & (self.along[1] > ALONG)
        return (
            marks.inside[:, self.kind] & columns & (self.depth[0] < depth) & (depth < self.depth[1])
        )


ELEMENTS = {
    "dennis": Element(FORE, RED, (0.72, 0.92), (0, 0.8), (0.15, 0.3)),
    "rays": Element(HIND, RED, (0.4, 0.85), (0.35, 0.8), (0.06, 0.09)),
    "hindwing_bar": Element(HIND, PALE, (0.45, 0.8), (0.15, 0.6), (0.09, 0.14)),
    "hindwing_margin": Element(HIND, PALE, (0.25, 0.7), (0.88, 1), (0.2, 0.26)),
}
TRAITS = (*ELEMENTS, "band_colour", "band_shape")
BAND_VALUES = ("band_area", "band_red", "band_position", "band_gap", "band_scatter")
LEAST_BAND_AREA, MIXED_BAND, SPLIT_GAP, BROKEN_SCATTER = 0.03, (0.04, 0.6), 0.45, 0.53
_ROWS, _COLUMNS = np.mgrid[: SIDE // 2, :SIDE]
# Where each pixel lies along the wing, for each slant that a gap between two patches may have.
_SLANTED = [
    (_COLUMNS + slant * (_ROWS - SIDE // 4) + SIDE // 4).astype(int).ravel()
    for slant in (-0.25, 0, 0.25, 0.5, 0.75)
]


def _band(marks: Marks, dennis: float) -> np.ndarray:
    """[plates, (red, pale), H, W]: the forewing's marks, less those of its base."""
    red_end = np.interp(dennis, ELEMENTS["dennis"].partial, (0.7, 0.5))
    columns = np.stack([red_end > ALONG, ALONG < 0.66]) & (ALONG > 0.13)
    return marks.colours[:, FORE] * marks.inside[:, FORE, None] * columns[:, None]


def _patches(band: np.ndarray) -> np.ndarray:
    """Each pixel's patch of the band, from 1. Specks of wear are left out."""
    patches, sizes = number_shapes(band > 0.6)
    return patches * (sizes >= max(6, 0.04 * sizes.sum()))[patches]


def _gap(band: np.ndarray) -> float:
    """How deep the clearest gap across the wing is, against the band's greatest height."""
    heights = np.stack([np.bincount(places, band.ravel(), 2 * SIDE) for places in _SLANTED])
    profiles = (heights[:, :-2] + heights[:, 1:-1] + heights[:, 2:]) / 3
    before = np.maximum.accumulate(profiles, axis=1)
    after = np.maximum.accumulate(profiles[:, ::-1], axis=1)[:, ::-1]
    return float(((np.minimum(before, after) - profiles).max(axis=1) / before[:, -1].clip(1)).max())


def _scatter(band: np.ndarray) -> float:
    """The share of the ellipse about the band that is not band: 0 for one round patch."""
    if (area := band.sum()) < 4:
        return 0.0
    marked = band > 0
    spread = np.cov(_ROWS[marked], _COLUMNS[marked], aweights=band[marked], bias=True)
    return float(max(0, 1 - area / (4 * np.pi * np.sqrt(max(np.linalg.det(spread), 1e-6)))))


def trait_values(marks: Marks, weights: np.ndarray) -> Values:
    """The numbers of one side of a butterfly. Its wings count by their [plates, (fore, hind)] weights."""
    weights, values = weights / weights.sum(axis=0), {}
    for name, element in ELEMENTS.items():
        zone = element.zone(marks)
        covered = (marks.colours[:, element.kind, element.colour] * zone).sum(axis=(1, 2))
        values[name] = weights[:, element.kind] @ (covered / zone.sum(axis=(1, 2)).clip(1))
    bands, fore = _band(marks, values["dennis"]), weights[:, FORE]
    areas = fore @ (
        bands.sum(axis=(2, 3)) / marks.inside[:, FORE].sum(axis=(1, 2)).clip(1)[:, None]
    )
    patches = list(map(_patches, bands.sum(axis=1)))
    values |= {
        "band_area": areas.sum(),
        "band_red": areas[RED] / max(areas.sum(), 1e-6),
        "band_position": fore
        @ [(each > 0).sum(axis=0) @ ALONG / max((each > 0).sum(), 1) for each in patches],
        "band_gap": fore @ [_gap(each > 0) for each in patches],
        "band_scatter": fore @ [_scatter(each > 0) for each in patches],
    }
    return {name: float(value) for name, value in values.items()}


def _band_states(values: Values) -> tuple[str, str]:
    if values["band_area"] < LEAST_BAND_AREA:
        return NO_BAND, NO_BAND
    colour = ("pale", "mixed", "red")[bisect.bisect(MIXED_BAND, values["band_red"])]
    if values["band_scatter"] > BROKEN_SCATTER:
        return colour, "broken"
    return colour, "split" if values["band_gap"] > SPLIT_GAP else "whole"


def trait_states(values: Values, view: str) -> States:
    """Each of TRAITS. From below, a red band is too nearly pale for its colour to be told."""
    states = {
        name: (ABSENT, PARTIAL, PRESENT)[bisect.bisect(element.partial, values[name])]
        for name, element in ELEMENTS.items()
    }
    colour, shape = _band_states(values)
    return states | {"band_colour": "" if view == "ventral" else colour, "band_shape": shape}
