"""What the challenge's own tables say in code."""

import re
from dataclasses import replace

from hybridwing_collection.names import Name
from hybridwing_io.tables import Table

# The codes 0 to 13 are these Heliconius erato subspecies, in alphabetical order.
NAMES = [
    "amalfreda", "chestertonii", "cyrbia", "demophoon", "dignus", "erato", "etylus", "hydara",
    "lativitta", "notabilis", "petiverana", "phyllis", "reductimacula", "venus",
]  # fmt: skip
_CODES = {str(code): name for code, name in enumerate(NAMES)}
_TRAINING_CROSS = {"lativitta", "notabilis"}


def decode_names(table: Table, names: list[Name]) -> list[Name]:
    """The names, with their codes spelled out if this is the challenge's training table or rows of it.

    Other Cambridge tables have a CAMID too, and codes of their own. Only the challenge's has 8 x 9.
    """
    codes = {each for name in names for each in name.ancestry if each.isdigit()}
    if not (codes and codes <= _CODES.keys() and table.has("CAMID")):
        return names

    def decode(name: Name) -> Name:
        ancestry = tuple(sorted({_CODES.get(each, each) for each in name.ancestry}))
        return replace(name, ancestry=ancestry, species="erato")

    decoded = [decode(name) if codes & set(name.ancestry) else name for name in names]
    crosses = [set(name.ancestry) for name in decoded if len(name.ancestry) == 2]
    recognised = _TRAINING_CROSS in crosses or (not crosses and table.has("zenodo_link"))
    return decoded if recognised else names


def implied_views(table: Table) -> list[str]:
    """Cambridge's file names end in _v for an underside."""
    addresses = table.optional("file_url" if table.has("CAMID") else "")
    return ["ventral" if re.search(r"_v[_.][^/]*$", address) else "" for address in addresses]
