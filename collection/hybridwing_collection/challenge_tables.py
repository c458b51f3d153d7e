"""What the challenge's own tables say in code."""

import re

from hybridwing_collection.names import read_taxon
from hybridwing_io.tables import Table

COLUMNS = ("CAMID", "zenodo_link", "file_url")
# The codes 0 to 13 are these Heliconius erato subspecies, in alphabetical order.
NAMES = [
    "amalfreda", "chestertonii", "cyrbia", "demophoon", "dignus", "erato", "etylus", "hydara",
    "lativitta", "notabilis", "petiverana", "phyllis", "reductimacula", "venus",
]  # fmt: skip
_CODES = {str(code): f"erato {name}" for code, name in enumerate(NAMES)}
_TRAINING_CROSS = {"lativitta", "notabilis"}


def subspecies_codes(table: Table, ancestries: list[set[str]]) -> dict[str, str]:
    """The key to the codes if this is the challenge's training table, or rows of it.

    Other Cambridge tables have a CAMID too, and codes of their own. Only the challenge's has 8 x 9.
    """
    codes = {name for ancestry in ancestries for name in ancestry if name.isdigit()}
    crosses = [
        {read_taxon(_CODES.get(name, name)).epithet for name in ancestry}
        for ancestry in ancestries
        if len(ancestry) == 2
    ]
    recognised = _TRAINING_CROSS in crosses or (not crosses and "zenodo_link" in table.columns)
    return _CODES if "CAMID" in table.columns and recognised and codes <= _CODES.keys() else {}


def implied_views(table: Table) -> list[str]:
    """Cambridge's file names end in _v for an underside."""
    addresses = table.optional("file_url" if "CAMID" in table.columns else "")
    return ["ventral" if re.search(r"_v[_.][^/]*$", address) else "" for address in addresses]
