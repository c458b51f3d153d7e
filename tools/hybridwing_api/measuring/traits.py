"""The pattern's elements, as the field names them, each with the number behind it."""

import bisect
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hybridwing_api.measuring.bands import SHAPE_VALUES, band_marks, band_shape
from hybridwing_api.measuring.marks import ALONG, FORE, HIND, PALE, RED, Marks, ramp

PRESENT, PARTIAL, ABSENT, NO_BAND = "present", "partial", "absent", "none"
Values = dict[str, float]  # NaN if it could not be measured.
States = dict[str, str]  # Empty if it cannot be told.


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


MARGIN = "hindwing_margin"
ELEMENTS = {
    "dennis": Element(FORE, RED, (0.72, 0.92), (0, 0.8), (0.15, 0.3)),
    "rays": Element(HIND, RED, (0.4, 0.85), (0.35, 0.8), (0.06, 0.09)),
    "hindwing_bar": Element(HIND, PALE, (0.45, 0.8), (0.15, 0.6), (0.06, 0.14)),
    MARGIN: Element(HIND, PALE, (0.25, 0.7), (0.88, 1), (0.12, 0.25)),
}
TOOTH = 7  # A margin is chequered, with a tooth in about so many of a plate's columns.
TRAITS = (*ELEMENTS, "band_colour", "band_shape")
BAND_VALUES = ("band_area", "band_red", *SHAPE_VALUES)
LEAST_BAND_AREA, MIXED_BAND = 0.03, (0.04, 0.6)
SPLIT_GAP, SPLIT_PARTS, BROKEN_SCATTER = 0.5, 0.2, 0.46
WHOLE_BELOW = {"dorsal": 0.5, "ventral": 0.75}  # Gap plus scatter. An underside is more mottled.
IRREGULAR = "irregular"
# A state that so small a change would alter is too near its limit to be put into words.
DOUBTS = {"dennis": 0.05, "rays": 0.015, "hindwing_bar": 0.02, "band_area": 0.015}
DOUBTS |= {"band_red": 0.025, "band_gap": 0.12, "band_scatter": 0.06, "band_part_scatter": 0.025}


def kind_of(value: str) -> int:
    """The kind of wing that a value is measured on."""
    return ELEMENTS[value].kind if value in ELEMENTS else FORE


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    counted = weights * ~np.isnan(values)
    return float(np.nan_to_num(values) @ counted / counted.sum()) if counted.any() else np.nan


def _margin(covered: np.ndarray, zone: np.ndarray, weights: np.ndarray) -> float:
    """The median share along the edge, since a margin runs all the way and a tear does not."""
    pale, seen = (
        ndimage.uniform_filter1d(each.sum(axis=1, dtype=float)[:, zone.any(axis=(0, 1))], TOOTH)
        for each in (covered, zone)
    )
    if not seen.size:
        return np.nan
    shares = np.median(pale / seen.clip(0.1), axis=1).clip(0, 1)
    low, high = ELEMENTS[MARGIN].partial
    told = shares[weights > 0]
    return np.nan if (told < low / 2).any() and (told > high).any() else _mean(shares, weights)


def _band_values(marks: Marks, fore: np.ndarray, dennis_share: float) -> Values:
    dennis = float(ramp(np.array(dennis_share), *ELEMENTS["dennis"].partial))
    inside = marks.inside[:, FORE]
    bands = [band_marks(wing, dennis) for wing in marks.colours[:, FORE] * inside[:, None]]
    areas = np.sum(bands, axis=(2, 3)) / inside.sum(axis=(1, 2)).clip(1)[:, None]
    values = {"band_area": _mean(areas.sum(axis=1), fore)}
    values["band_red"] = _mean(areas[:, RED], fore) / max(values["band_area"], 1e-6)
    shapes = np.array(list(map(band_shape, bands)))
    return values | {name: _mean(shapes[:, at], fore) for at, name in enumerate(SHAPE_VALUES)}


def trait_values(marks: Marks, weights: np.ndarray) -> Values:
    """The numbers of one side of a butterfly. Its wings count by their [plates, (fore, hind)] weights.

    Those of a kind of wing that has no weight are NaN.
    """
    values = {}
    for name, element in ELEMENTS.items():
        zone, counted = element.zone(marks), weights[:, element.kind]
        covered = marks.colours[:, element.kind, element.colour] * zone
        if name == MARGIN:
            values[name] = _margin(covered, zone, counted * ~marks.is_torn)
        else:
            values[name] = _mean(covered.sum(axis=(1, 2)) / zone.sum(axis=(1, 2)).clip(1), counted)
    if not weights[:, FORE].any():
        return values | dict.fromkeys(BAND_VALUES, np.nan)
    return values | _band_values(marks, weights[:, FORE], values["dennis"])


def _band_states(values: Values, view: str) -> tuple[str, str]:
    if np.isnan(values["band_area"]):
        return "", ""
    if values["band_area"] < LEAST_BAND_AREA:
        return NO_BAND, NO_BAND
    colour = ("pale", "mixed", "red")[bisect.bisect(MIXED_BAND, values["band_red"])]
    gap, scatter = values["band_gap"], values["band_scatter"]
    if gap > SPLIT_GAP and values["band_part_scatter"] < SPLIT_PARTS:
        return colour, "split"
    if scatter > BROKEN_SCATTER:
        return colour, "broken"
    return colour, "whole" if gap + scatter < WHOLE_BELOW[view] else IRREGULAR


def trait_states(values: Values, view: str) -> States:
    """Each of TRAITS. From below, a red band is too nearly pale for its colour to be told."""
    states = {
        name: ""
        if np.isnan(values[name])
        else (ABSENT, PARTIAL, PRESENT)[bisect.bisect(element.partial, values[name])]
        for name, element in ELEMENTS.items()
    }
    # A little pale at the edge may be a thin margin, or only wear.
    if states[MARGIN] == PARTIAL:
        states[MARGIN] = ""
    colour, shape = _band_states(values, view)
    return states | {"band_colour": "" if view == "ventral" else colour, "band_shape": shape}


def sure_states(values: Values, view: str) -> States:
    """Only those of `trait_states` that are clear of their limits."""
    nearby = [
        trait_states(values | {name: values[name] + step}, view)
        for name, doubt in DOUBTS.items()
        for step in (-doubt, doubt)
    ]
    return {
        trait: state
        for trait, state in nearby[0].items()
        if state not in ("", IRREGULAR) and all(each[trait] == state for each in nearby)
    }
