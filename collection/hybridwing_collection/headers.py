"""The columns of a collection's table, and the headers that collections give them."""

from pathlib import Path

from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_io.tables import NoHeaderError, Table, TableError, column_key, name_some, read_table

PARENT_COLUMNS = ("parent_subspecies_1", "parent_subspecies_2")
OUR_PREFIX = "hybridwing_"  # Before a column of ours whose name the user's table has taken.
# In each list, the first that the table has is taken.
ALIASES = {
    "filename": (
        "image name", "photo name", "file", "image", "photo", "image filename", "photo filename",
        "image file", "photo file", "filenames", "images", "photos", "file path", "image path", "path",
        "associatedMedia", "accessURI", "file_url", "image url", "url",
    ),
    "subspecies": ("subspecies_ref", "ssp", "race", "infraspecificEpithet"),
    "scientific_name": ("taxon", "taxonomic name", "taxon name", "verbatimIdentification"),
    "species": ("specificEpithet",),
    "hybrid_stat": ("hybrid status", "is hybrid", "hybrid"),
    "specimen": (
        "specimen id", "specimen number", "catalog number", "catalogue number", "specimen no",
        "museum specimen number", "NHM specimen", "CAMID", "occurrenceID", "voucher",
    ),
    "collection": ("collectionCode",),
    "institution": ("institutionCode",),
}  # fmt: skip
_NAMING = ("subspecies", "scientific_name", "specimen", "species", "hybrid_stat", *PARENT_COLUMNS)
_OTHERS = ("view", "collection", "institution", "fold", "identificationQualifier")
# Of the files that `predict` and the report write.
_OURS = (*DECISION_COLUMNS, "note", "score", "flagged", "second_subspecies", "label")


def read_columns(path: Path) -> Table:
    """A collection's table, with all its cells."""
    optional = [*_NAMING, *_OTHERS, *_OURS, *(OUR_PREFIX + name for name in DECISION_COLUMNS)]
    # A title may hold the word "photo" too, so a row that also names a label is preferred.
    for label in ("subspecies", "scientific_name", "specimen"):
        try:
            return read_table(path, ["filename", label], optional, ALIASES, whole=True)
        except NoHeaderError:
            continue
    table = read_table(path, ["filename"], optional, ALIASES, whole=True)
    if not table.columns.keys() & {*_NAMING, *DECISION_COLUMNS}:
        raise TableError(
            f"{path} needs a column named subspecies or specimen; it has {name_some(table.header)}"
        )
    return table


def beside(header: list[str], ours: str) -> str:
    """The name for a column of ours among the user's own."""
    taken = set(map(column_key, header))
    while column_key(ours) in taken:
        ours = OUR_PREFIX + ours
    return ours
