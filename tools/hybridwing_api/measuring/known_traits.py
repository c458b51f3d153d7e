"""What pure subspecies wear. The calls are model-labelled, from general knowledge and from photos."""

import functools

import numpy as np

from hybridwing.saved.atlas import Atlas
from hybridwing_api.measuring.bands import band_cover
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.traits import (
    ABSENT,
    ELEMENTS,
    PRESENT,
    States,
    Values,
    sure_states,
    trait_values,
)

# The band's colour and shape, then the elements that are present.
_PATTERNS = {
    "red whole": "hydara guarica venus melpomene flagrans vulcanus",
    "red whole hindwing_bar": "demophoon petiverana colombina dignus favorinus phyllis "
    "rosina amaryllis burchelli nanna",
    "red whole hindwing_margin": "cyrbia cythera",
    "red split": "microclea xenoclea",
    "mixed split": "notabilis plesseni",
    "pale whole dennis rays": "lativitta emma etylus luscombei venustus "
    "malleti aglaope ecuadorensis schunkei",
    "pale broken dennis rays": "erato thelxiopeia",
    "pale broken dennis": "amalfreda",
    "none none hindwing_bar": "chestertonii",
}
_KNOWN = {name: pattern.split() for pattern, names in _PATTERNS.items() for name in names.split()}
_BARRED_BELOW = {"cyrbia", "cythera", "venus", "vulcanus"}


def known_states(name: str, view: str) -> States:
    """As `trait_states` should give them; empty for a subspecies that is not listed."""
    if name not in _KNOWN:
        return {}
    colour, shape, *worn = _KNOWN[name]
    if view == "ventral":
        colour, worn = "", worn + ["hindwing_bar"] * (name in _BARRED_BELOW)
    states = {element: PRESENT if element in worn else ABSENT for element in ELEMENTS}
    return states | {"band_colour": colour, "band_shape": shape}


def typical_values(name: str, view: str, atlas: Atlas) -> Values:
    """Of a model's typical wings; empty if it has none."""
    return _read_typical(name, view, atlas)[0] if (name, view) in atlas.typical else {}


def band_index(own: np.ndarray, names: tuple[str, str], view: str, atlas: Atlas) -> float | None:
    """The index of a `band_cover`: 0 at one subspecies' typical wings, and 1 at the other's."""
    if any((name, view) not in atlas.typical for name in names):
        return None
    start, end = (_read_typical(name, view, atlas)[1] for name in names)
    line = end - start
    return float((own - start) @ line / (line @ line)) if line.any() else None


def _read_typical(name: str, view: str, atlas: Atlas) -> tuple[Values, np.ndarray]:
    return _read_plate(atlas.typical[name, view].tobytes(), len(atlas.typical[name, view]), view)


@functools.lru_cache(256)
def _read_plate(plate: bytes, size: int, view: str) -> tuple[Values, np.ndarray]:
    plates = np.frombuffer(plate, np.uint8).reshape(1, size, size, 4)
    marks, weights = find_marks(plates, [view == "ventral"]), np.ones((1, 2))
    return trait_values(marks, weights), band_cover(marks, weights)


def usual_states(name: str, view: str, atlas: Atlas) -> States:
    """The known ones; for another subspecies, the sure ones of a model's typical wings, if it has them."""
    if name in _KNOWN or not (values := typical_values(name, view, atlas)):
        return known_states(name, view)
    return sure_states(values, view)
