"""Tables as 0.3.0 read them, faults and all, so that a run that it began keeps its labels and its split."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hybridwing_collection.headers import HEADERS, PARENT_COLUMNS, find_columns, with_photos
from hybridwing_collection.labels import Listing, Source, list_labelled
from hybridwing_collection.matching import list_folder, match
from hybridwing_collection.paths import stem_of
from hybridwing_collection.record import Collection, Found, Specimen, Wanted, gather
from hybridwing_collection.rows import Row, Sheet, read_rows
from hybridwing_collection.sheets import list_folders, make_sheet, split_off_decisions
from hybridwing_collection.views import read_view
from hybridwing_io.tables import Table

# It knew each role's headers up to this one, and none with a prefix.
_LAST_HEADERS = {
    "filename": "identifier", "subspecies": "infraspecificEpithet", "species": "specificEpithet",
    "scientific_name": "verbatimIdentification", "hybrid_stat": "hybrid", "specimen": "voucher",
    "collection": "collectionCode", "institution": "institutionCode",
}  # fmt: skip
_BY_THEIR_NAME = (
    "view", "fold", "occurrenceID", "identificationQualifier", "verbatimScientificName", *PARENT_COLUMNS,
)  # fmt: skip
_VIEW_LETTER = re.compile(r"(?<=[\d ._-])[dv](?![a-z\d])", re.IGNORECASE)


def _table(source: Path) -> Table:
    if source.is_dir():
        return list_folders(source, lambda name: bool(read_view(name)) and len(name.split()) == 1)
    aliases = dict.fromkeys(_BY_THEIR_NAME, ()) | {
        role: HEADERS[role][: HEADERS[role].index(last) + 1] for role, last in _LAST_HEADERS.items()
    }
    table = find_columns(source, aliases, {})
    table = with_photos(table, [table.places["filename"]] if "filename" in table.places else [])
    # The genus's author was a species, and only these qualifiers were doubts.
    columns = {
        role: [re.sub(r"(?i)(?<=Heliconius )Kluk(,? \d{4})?", "kluk", cell) for cell in cells]
        for role, cells in table.columns.items()
        if role in ("subspecies", "species", "scientific_name", "verbatimScientificName")
    }
    columns["identificationQualifier"] = [
        "?" * bool(re.search(r"\?|\b(cf|nr|aff)\b", cell))
        for cell in table.optional("identificationQualifier")
    ]
    return replace(table, columns=table.columns | columns)


def _spelled_out(photo: Path) -> Path:
    """With a word for each letter that it took for a view, even in a folder's name or a date."""
    folder = photo.absolute().parent
    names = (
        _VIEW_LETTER.sub(lambda letter: read_view(letter[0]), name)
        for name in (folder.name, stem_of(photo.name))
    )
    return Path(f"{folder.parent.joinpath(*names)}{photo.suffix}")


def _find(sheet: Sheet, wanted: Wanted, photos: Sequence[Path]) -> tuple[Found, list[str]]:
    names = [name for own in wanted.values() for name in own]
    found, unclear = match(names, photos, _spelled_out)
    return {(row, name): found.get(name, []) for row in wanted for name in wanted[row]}, unclear


def _with_label_as_parent(row: Row) -> Row:
    """Its label stood for the unknown parent in `? x malleti`."""
    own = row.decision
    is_half_named = own.decision == "hybrid" and own.parent and not own.name
    is_labelled = len(row.labelled.ancestry) == 1
    return row.decided(own._replace(name=row.label)) if is_half_named and is_labelled else row


class _Specimen(Specimen):
    def with_decision(self, row: Row) -> Row:
        """Only an undecided row took anything from the others."""
        decided = {each.decision.decision: each.decision for each in self.rows}
        decided.pop("", None)
        if len(decided) > 1:
            return super().with_decision(row)
        return row.decided(*decided.values()) if decided and not row.decision.decision else row


def read_collection(source: Path, images: Path) -> Collection:
    """A table, joined to the photos of a folder."""
    table, own, ours = split_off_decisions(_table(source))
    sheet = make_sheet(table, read_rows(table, own), own, ours)
    sheet = replace(sheet, rows=list(map(_with_label_as_parent, sheet.rows)))
    collection = gather(sheet, list_folder(images), find=_find, spelling=_spelled_out)
    return replace(collection, specimens=[_Specimen(**vars(each)) for each in collection.specimens])


def list_photos(sources: Sequence[Source]) -> Listing:
    """What the tables taught."""
    collections = [read_collection(*source) for source in sources]
    return list_labelled([table for table, _ in sources], collections, {}, spelling=_spelled_out)
