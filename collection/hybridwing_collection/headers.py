"""The columns of a collection's table, and the headers that collections give them."""

import contextlib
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
        "associatedMedia", "accessURI", "file_url", "image url", "url", "identifier",
    ),
    "subspecies": ("subspecies_ref", "ssp", "race", "infraspecificEpithet"),
    "scientific_name": ("taxon", "taxonomic name", "taxon name", "verbatimIdentification"),
    "species": ("specificEpithet",),
    "hybrid_stat": ("hybrid status", "is hybrid", "hybrid"),
    "specimen": (
        "specimen id", "specimen number", "catalog number", "catalogue number", "specimen no",
        "museum specimen number", "NHM specimen", "CAMID", "voucher",
    ),
    "collection": ("collectionCode",),
    "institution": ("institutionCode",),
}  # fmt: skip
_NAMING = (
    "occurrenceID",
    "subspecies",
    "scientific_name",
    "specimen",
    "species",
    "hybrid_stat",
    *PARENT_COLUMNS,
)
_OTHERS = (
    "view",
    "collection",
    "institution",
    "fold",
    "identificationQualifier",
    "verbatimScientificName",
)
# Of the files that `predict` and the report write.
_OURS = (*DECISION_COLUMNS, "note", "score", "flagged", "second_subspecies", "label")


def _read(path: Path) -> Table:
    optional = [*_NAMING, *_OTHERS]
    # A title may hold the word "photo" too, so a row that also names a label is preferred.
    for label in (["subspecies"], ["scientific_name"], ["specimen"], []):
        with contextlib.suppress(NoHeaderError):
            return read_table(path, ["filename", *label], optional, ALIASES, whole=True)
    try:
        table = read_table(path, ["specimen"], optional, ALIASES, whole=True)
    except NoHeaderError:
        raise NoHeaderError(
            f"{path}: the header has no column named filename; "
            "head the photos' column filename, and the names' subspecies"
        ) from None
    # With no column for the photos, they must be named after their specimens.
    return table.with_column("filename", table.places["specimen"])


def read_columns(path: Path, needs_names: bool = True) -> Table:
    """A collection's table, with all its cells."""
    table = _read(path)
    keys = list(map(column_key, table.header))
    prefixed = (OUR_PREFIX + name for name in DECISION_COLUMNS)
    for name in filter(table.has, ("file_url", *_OURS, *prefixed)):
        table = table.with_column(name, keys.index(column_key(name)))
    if needs_names and not (
        table.columns.keys() & {*_NAMING, *DECISION_COLUMNS} or table.has(OUR_PREFIX + "decision")
    ):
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
