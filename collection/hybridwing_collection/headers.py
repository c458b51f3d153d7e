"""The columns of a collection's table, and the headers that collections give them."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from hybridwing_collection.archives import is_archive, read_archive
from hybridwing_collection.decisions import DECISION_COLUMNS
from hybridwing_collection.paths import is_photo_name, split_cell
from hybridwing_collection.views import read_view
from hybridwing_io.cells import readings_of
from hybridwing_io.columns import Aliases, Choices, column_key, is_remembered, places_of
from hybridwing_io.tables import NoHeaderError, Table, TableError, find_table, name_some

PARENT_COLUMNS = ("parent_subspecies_1", "parent_subspecies_2")
OUR_PREFIX = "hybridwing_"  # Before a column of ours whose name the user's table has taken.
COLUMNS_READ = "Columns read in"  # How the note starts that says which was taken for what.
# Every role, and its other headers. In each list, the first that the table has is taken.
# New ones go last, where they change the reading of no table that has an older one.
HEADERS: dict[str, tuple[str, ...]] = {
    "filename": (
        "image name", "photo name", "file", "image", "photo", "image filename", "photo filename",
        "image file", "photo file", "filenames", "images", "photos", "file path", "image path", "path",
        "associatedMedia", "accessURI", "file_url", "image url", "url", "identifier", "cropped image name",
    ),
    "subspecies": (
        "subspecies_ref", "ssp", "race", "infraspecificEpithet", "subsp", "subspecies name",
        "subspecies 1", "subspecies I", "subespecie", "sous-espèce", "Unterart",
    ),
    "subspecies_2": ("subspecies II", "ssp 2", "subsp 2", "second subspecies", "other parent"),
    "scientific_name": (
        "taxon", "taxonomic name", "taxon name", "verbatimIdentification", "latin name", "species name",
    ),
    "species": ("specificEpithet",),
    "hybrid_stat": ("hybrid status", "is hybrid", "hybrid"),
    **dict.fromkeys(PARENT_COLUMNS, ()),
    "view": ("subjectOrientationLiteral",),
    "specimen": (
        "specimen id", "specimen number", "catalog number", "catalogue number", "specimen no",
        "museum specimen number", "NHM specimen", "CAMID", "voucher", "voucher id", "voucher number",
        "specimen code", "catalog no", "catalogue no", "individual id",
    ),
    "collection": ("collectionCode",),
    "institution": ("institutionCode",),
    "fold": (),
    "occurrenceID": ("gbifID",),
    **dict.fromkeys(
        ("identificationQualifier", "taxonRank", "verbatimIdentification", "verbatimScientificName"), ()
    ),
}  # fmt: skip
_PREFIXES = (
    "", "dwc:", "ac:", "dc:", "dcterms:", "http://rs.tdwg.org/dwc/terms/", "http://rs.tdwg.org/ac/terms/",
)  # fmt: skip
ALIASES = {
    role: [prefix + name for prefix in _PREFIXES for name in (role, *others)]
    for role, others in HEADERS.items()
}
_NAMING = ("subspecies", "scientific_name", "specimen")
_LABELLING = (*_NAMING, "occurrenceID", "species", "hybrid_stat", *PARENT_COLUMNS)
# A title may hold the word "photo" too, so a row that also names a label is preferred.
_HEADINGS = [
    *(["filename", role] for role in _NAMING),
    *([role] for role in ("filename", "specimen", *_LABELLING)),
]
# Of the files that `predict` and the report write.
_OURS = (*DECISION_COLUMNS, "note", "score", "flagged", "second_subspecies", "label")
_GUESSES = ("predicted_scientific_name",)


def find_columns(path: Path, aliases: Aliases, choices: Choices) -> Table:
    """A collection's table, with all its cells, and the columns that their headers give away."""
    readings = read_archive(path) if is_archive(path) else readings_of(path)
    try:
        table = find_table(path, readings, _HEADINGS, list(aliases), aliases, choices, whole=True)
    except NoHeaderError as error:
        raise NoHeaderError(f"{error}; {_advice('filename', 'subspecies')}") from None
    prefixed = (OUR_PREFIX + name for name in DECISION_COLUMNS)
    for name in filter(table.has, ("file_url", *_OURS, *prefixed)):
        table = table.with_column(name, places_of(name, table.header)[0])
    return table


def _advice(*roles: str) -> str:
    return f"say which is which, with {' '.join(f'--column {role}=HEADER' for role in roles)}"


def _series(header: str) -> str:
    """What `image 1` shares with `image 2`, and `photo_dorsal` with `photo_ventral`."""
    words = re.findall(r"[^\W\d_]+", header.lower())
    return "".join(word for word in words if len(word.strip("i")) > 1 and not read_view(word))


def photo_places(table: Table) -> list[int]:
    """The columns that name a row's photos: by the user's choice, their headers, or their cells."""
    if "filename" in table.choices:
        return [places_of(name, table.header)[0] for name in table.choices["filename"]]
    values = [set(map(str.strip, cells)) - {""} for cells in zip(*table.cells, strict=True)]
    others = {place for role, place in table.places.items() if role not in ("filename", "file_url")}
    usual = set(map(_series, ALIASES["filename"]))
    likely = [
        place
        for place, own in enumerate(values)
        if place not in others
        and own
        and (
            2 * sum(map(is_photo_name, own)) > len(own) or _is_numbered(table.header[place], usual)
        )
    ]
    # One that names far fewer holds something else, such as the drawer that each crop is from.
    most = max((len(values[place]) for place in likely), default=0)
    headed = table.places.get("filename")
    if headed is not None and (table.has("filename") or 2 * len(values[headed]) > most):
        leads = [headed]
    else:
        leads = [place for place in likely if 2 * len(values[place]) > most]
    series = {_series(table.header[place]) for place in leads}
    if len(series) > 1:
        raise TableError(
            f"{table.path}: {' and '.join(table.header[place] for place in leads)} all name photos; "
            "give --column filename=HEADER for each that is a photo of the row's specimen"
        )
    return sorted({*leads, *(place for place in likely if _series(table.header[place]) in series)})


def _is_numbered(header: str, usual: Collection[str]) -> bool:
    """Whether it is a usual header for photos, with a number or a view added."""
    return _series(header) in usual and _series(header) != column_key(header)


def with_photos(table: Table, places: list[int]) -> Table:
    """With these columns as its `filename`. With none, the photos must be named after their specimens."""
    if not places and "specimen" not in table.places:
        raise NoHeaderError(
            f"{table.path}: the header has no column named filename, among {name_some(table.header)}; "
            + _advice("filename")
        )
    table = table.with_column("filename", places[0] if places else table.places["specimen"])
    if len(places) < 2:
        return table
    named = [
        [
            (name, read_view(table.header[place]))
            for place in places
            for name in split_cell(row[place])
        ]
        for row in table.cells
    ]
    columns = {
        "filename": [" | ".join(name for name, _ in row) for row in named],
        "view": [
            "|".join(view for _, view in row) if all(view for _, view in row) else own
            for row, own in zip(named, table.optional("view"), strict=True)
        ],
    }
    return replace(table, columns=table.columns | columns)


def require_labels(table: Table) -> None:
    """Refuse a table that says nothing of its photos."""
    if not table.columns.keys() & {*_LABELLING, *DECISION_COLUMNS, OUR_PREFIX + "decision"}:
        raise TableError(
            f"{table.path} needs a column named subspecies or specimen; it has {name_some(table.header)}; "
            + _advice("subspecies")
        )


def unread_places(table: Table, taken: Collection[int]) -> list[int]:
    """The user's columns that hold something, and that have no role."""
    read = {*taken, *(place for role, place in table.places.items() if role in ALIASES)}
    return [
        place
        for place, name in enumerate(table.header)
        if place not in read
        and not (is_remembered(name) or name.removeprefix(OUR_PREFIX) in _GUESSES)
        and any(row[place].strip() for row in table.cells)
    ]


def describe_columns(table: Table, photos: list[int], unread: list[int]) -> list[str]:
    """Which column was taken for what, and which were not; nothing if that goes without saying."""
    taken = {"filename": photos} | {
        role: [table.places[role]]
        for role in ALIASES
        if role != "filename" and role in table.columns and role in table.places
    }
    parts = []
    for role, places in taken.items():
        headers = " and ".join(table.header[place] for place in places) or "the specimens' numbers"
        parts.append(headers if column_key(headers) == column_key(role) else f"{headers} as {role}")
    if not unread and not any(" as " in part for part in parts):
        return []
    left = name_some([table.header[place] or f"column {place + 1}" for place in unread], 20)
    return [
        f"{COLUMNS_READ} {table.path.name}: {', '.join(parts)}."
        + f" Not read as labels: {left}." * bool(left)
        + " --column ROLE=HEADER changes that."
    ]


def beside(header: list[str], ours: str) -> str:
    """The name for a column of ours among the user's own."""
    taken = set(map(column_key, header))
    while column_key(ours) in taken:
        ours = OUR_PREFIX + ours
    return ours
