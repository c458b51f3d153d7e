"""wings.csv and specimens.csv."""

from collections.abc import Iterable, Iterator, Sequence

from hybridwing_api.measuring.gallery import picture_names
from hybridwing_api.measuring.space import COMPONENTS
from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.traits import BAND_VALUES, ELEMENTS, TRAITS, trait_states
from hybridwing_api.screening.journal import Row
from hybridwing_collection.export import own_cells
from hybridwing_collection.headers import beside
from hybridwing_collection.record import Collection
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import column_key

PCS = [f"pc{number + 1}" for number in range(COMPONENTS)]
_VALUE_COLUMNS = {name: f"{name}_share" for name in ELEMENTS} | {name: name for name in BAND_VALUES}


def write_wings(
    output: Output,
    rows: Iterable[Row],
    subjects: Sequence[Subject],
    pixels_per_mm: float | None,
    has_cutouts: bool,
) -> None:
    """`rows` are the photos', in the collection's order."""
    owners = {at: subject.name for subject in subjects for at in subject.specimen.photos}
    columns = ["filename", "specimen", "view", "mount", "kind", "side", "quality"]
    columns += ["length_px", "area_px", *(["length_mm", "area_mm2"] if pixels_per_mm else [])]
    columns += ["red", "pale", *(["cutout"] if has_cutouts else [])]

    def wings() -> Iterator[Row]:
        for at, row in enumerate(rows):
            cutouts = picture_names(row["filename"], row["wings"])
            for wing, cutout in zip(row["wings"], cutouts, strict=False):
                if pixels_per_mm:
                    wing["length_mm"] = wing["length_px"] / pixels_per_mm
                    wing["area_mm2"] = wing["area_px"] / pixels_per_mm**2
                yield wing | {"filename": row["filename"], "specimen": owners[at], "cutout": cutout}

    write_csv(output, columns, (map(wing.get, columns) for wing in wings()))


def write_specimens(
    output: Output,
    collection: Collection,
    names: Sequence[str],
    subjects: Sequence[Subject],
    view: str,
    has_index: bool,
) -> None:
    """The user's own `filename` and `specimen` give way to ours, which say the same of one side."""
    first, header = ["filename", "specimen"], collection.sheet.header
    kept = [at for at, name in enumerate(header) if column_key(name) not in map(column_key, first)]
    ours = ["group", "status", "measured_view", *TRAITS, *_VALUE_COLUMNS.values(), *PCS]
    ours += ["index", "index_offset"] if has_index else []

    def cells(subject: Subject) -> list[object]:
        own = own_cells(collection, subject.specimen, names)
        found: Row = {"group": subject.group, "status": subject.status, **subject.place}
        if subject.values:
            found |= {_VALUE_COLUMNS[name]: value for name, value in subject.values.items()}
            found |= trait_states(subject.values, view) | {"measured_view": view}
        return [
            names[subject.photo],
            subject.name,
            *(own[at] for at in kept),
            *map(found.get, ours),
        ]

    columns = [*first, *(header[at] for at in kept), *(beside(header, name) for name in ours)]
    write_csv(output, columns, map(cells, subjects))
