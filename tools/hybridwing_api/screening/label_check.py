"""Checking a collection's names against the wings, a photo at a time.

Training's `trim` needs many photos of each name, and doubts several times as many right ones.
"""

from collections.abc import Collection, Mapping

from hybridwing.saved.atlas import LEAST_SUPPORT, Atlas
from hybridwing_collection.names import Name

AGREES, DISAGREES, OTHER_SPECIES, UNKNOWN = "agrees", "disagrees", "other species", "unknown"
# A label's pattern may fit, and all the subspecies of its species together get less than this.
LEAST_SPECIES_SUPPORT = 0.2


def check_label(name: Name, probabilities: Mapping[str, float], atlas: Atlas) -> str:
    """UNKNOWN if the name is doubtful, the model lacks it, or it could not judge the photo."""
    known = [each for each in name.ancestry if each in probabilities]
    if name.doubtful or not known:
        return UNKNOWN

    filed_under = atlas.species.get(known[0], name.species)
    is_misfiled = not name.hybrid and name.species not in ("", filed_under)
    if is_misfiled and name.species not in atlas.species.values():
        return UNKNOWN  # Another species' subspecies of the same name.

    def support(names: Collection[str]) -> float:
        return sum(probabilities.get(each, 0) for each in names)

    species = {atlas.species.get(each, "") for each in known}
    # A subspecies whose species is not recorded may be of this one.
    kin = [each for each in probabilities if atlas.species.get(each, "") in species | {""}]
    if "" not in species and support(kin) < LEAST_SPECIES_SUPPORT:
        # Fine marks tell some mimics apart, but of its own species the label is still the nearest.
        alikes = {alike for each in known for alike in (each, *atlas.same_forewing.get(each, []))}
        nearest = max(kin, key=probabilities.__getitem__, default="")
        if support(alikes) >= LEAST_SUPPORT or nearest in alikes:
            return OTHER_SPECIES
    if atlas.support(known, probabilities) >= LEAST_SUPPORT:
        return OTHER_SPECIES if is_misfiled else AGREES
    return DISAGREES if len(known) == len(name.ancestry) else UNKNOWN


def names_known_species(name: Name, classes: Collection[str], atlas: Atlas) -> bool:
    """Whether a label says that this is one of the model's species, however odd its wings are."""
    if name.species and atlas.species:
        return name.species in atlas.species.values()
    return any(each in classes for each in name.ancestry)
