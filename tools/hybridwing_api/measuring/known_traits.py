"""What pure subspecies wear. The calls are model-labelled, from general knowledge and from photos."""

import numpy as np

from hybridwing.atlas import Atlas
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.traits import (
    ABSENT,
    ELEMENTS,
    PRESENT,
    States,
    trait_states,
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


def usual_states(name: str, view: str, atlas: Atlas) -> States:
    """The known ones; for another subspecies, those of a model's typical wings, if it has them."""
    if name in _KNOWN or (name, view) not in atlas.typical:
        return known_states(name, view)
    marks = find_marks(atlas.typical[name, view][None], [view == "ventral"])
    return trait_states(trait_values(marks, np.ones((1, 2))), view)
