"""Butterflies' names and views, as people write them. Each function takes a cleaned label."""

import re
from typing import NamedTuple

from hybridwing_io.tables import is_name

# Other headers that collections use for these columns.
ALIASES = {
    "filename": ("image name", "photo name", "file", "image", "photo"),
    "subspecies": ("subspecies_ref", "ssp", "race", "taxon", "scientific name"),
    "specimen": ("specimen id", "specimen number", "catalog number"),
}
_CROSS = re.compile(r"\s*×\s*|(?:^|[ _])x(?:[ _]|$)")
# "H. e. hydara" and "Heliconius erato hydara Hewitson, 1867", but not a plain name of several words.
_EPITHET = r"(?:s(?:ub)?sp\.? )?((?:[^\W\d_]|-)+)"
_WITH_GENUS = re.compile(
    rf"(?:heliconius[ _]|h\.\s*|h[ _])([^\W\d_]+)(?:(?:\.\s*|[ _]){_EPITHET})?(?:\W.*)?"
)
_WITH_SPECIES = re.compile(rf"(erato|melpomene|[em](?=\.))(?:\.\s*|[ _]){_EPITHET}")
_INITIALS = {"e": "erato", "m": "melpomene"}
_VIEWS = dict.fromkeys(("dorsal", "d", "upper", "upperside", "above", "recto"), "dorsal")
_VIEWS |= dict.fromkeys(("ventral", "v", "under", "underside", "below", "verso"), "ventral")


class Taxon(NamedTuple):
    """A name's parts, of which either may be empty. A lone word is taken for a subspecies."""

    species: str
    subspecies: str

    @property
    def epithet(self) -> str:
        """The last part of the name."""
        return self.subspecies or self.species


def read_taxon(label: str) -> Taxon:
    """`hydara`, `h. e. hydara` and `heliconius erato hydara` all have the epithet `hydara`."""
    match = _WITH_GENUS.fullmatch(label) or _WITH_SPECIES.fullmatch(label)
    if not match:
        return Taxon("", label.rstrip("."))
    species = match[1]
    return Taxon(_INITIALS.get(species, species), match[2] or "")


def split_cross(label: str) -> list[str]:
    """The parents in `a x b`, with an unknown one empty; one name for anything else."""
    return [part.strip() if is_name(part.strip()) else "" for part in _CROSS.split(label)]


def read_view(label: str) -> str | None:
    """ "dorsal" or "ventral"; None for any other word."""
    return _VIEWS.get(re.sub(r"[\W_]", "", label))
