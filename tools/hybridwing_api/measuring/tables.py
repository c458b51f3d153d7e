"""wings.csv and specimens.csv."""

import math
from collections.abc import Iterable, Iterator, Sequence

from hybridwing_api.measuring.gallery import picture_names
from hybridwing_api.measuring.scales import Scales
from hybridwing_api.measuring.sizes import SIZES, in_millimetres
from hybridwing_api.measuring.space import COMPONENTS
from hybridwing_api.measuring.subjects import Subject
from hybridwing_api.measuring.traits import BAND_VALUES, ELEMENTS, TRAITS, trait_states
from hybridwing_api.measuring.zones.calls import Call, Calls
from hybridwing_api.screening.journal import Row
from hybridwing_collection.export import own_cells
from hybridwing_collection.headers import OUR_PREFIX, beside
from hybridwing_collection.record import Collection, count_each
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import column_key

PCS = [f"pc{number + 1}" for number in range(COMPONENTS)]
INDEX = ["index", "index_offset"]
_VALUE_COLUMNS = {name: f"{name}_share" for name in ELEMENTS} | {name: name for name in BAND_VALUES}


def write_wings(
    output: Output,
    rows: Iterable[Row],
    subjects: Sequence[Subject],
    scales: Scales,
    has_cutouts: bool,
) -> None:
    """`rows` are the photos', in the collection's order."""
    owners = {at: subject.name for subject in subjects for at in subject.specimen.photos}
    columns = ["filename", "specimen", "view", "mount", "kind", "side", "quality", "status"]
    columns += ["length_px", "area_px"]
    columns += ["length_mm", "area_mm2", "pixels_per_mm"] if scales.values else []
    columns += ["red", "pale", *(["cutout"] if has_cutouts else [])]
    columns += ["scale_note"] if scales.values else []

    def wings() -> Iterator[Row]:
        for at, row in enumerate(rows):
            cutouts = picture_names(row["filename"], row["wings"])
            for wing, cutout in zip(row["wings"], cutouts, strict=False):
                if scales.values:
                    wing["scale_note"] = scales.note_of(at)
                    if pixels_per_mm := scales.values[at]:
                        wing |= in_millimetres(wing, pixels_per_mm)
                yield row | wing | {"specimen": owners[at], "cutout": cutout}

    write_csv(output, columns, (map(wing.get, columns) for wing in wings()))


def _header(users: list[str], ours: str, families: Sequence[list[str]]) -> str:
    """Columns that belong together share one prefix, so that `pc1` of one never sits by `pc2` of another."""
    family = next((each for each in families if ours in each), [ours])
    prefix = ""
    while any(beside(users, prefix + name) != prefix + name for name in family):
        prefix += OUR_PREFIX
    return prefix + ours


def write_specimens(
    output: Output,
    collection: Collection,
    names: Sequence[str],
    subjects: Sequence[Subject],
    view: str,
    has_index: bool,
    sizes: dict[int, Row] | None,
    learned: Sequence[Calls],
) -> list[str]:
    """Gives a note of any columns that had to be renamed.

    The user's own `filename` and `specimen` give way to ours, which say the same of one side. So
    do an earlier run's calls, when scores were corrected in its table: they would pass for these.
    """
    first, header = ["filename", "specimen"], collection.sheet.header
    of_calls = [[f"{calls.scores.name}_{part}" for part in Call._fields] for calls in learned]
    keys = [column_key(name) for name in header]
    stale = [name for own in of_calls if {*map(column_key, own)} <= {*keys} for name in own]
    kept = [at for at, key in enumerate(keys) if key not in map(column_key, first + stale)]
    ours = [
        "group",
        "status",
        "measured_view",
        "other_photos",
        *(name for own in of_calls for name in own),
        *TRAITS,
        *_VALUE_COLUMNS.values(),
        *PCS,
    ]
    ours += INDEX if has_index else []
    ours += [] if sizes is None else SIZES

    def cells(place: int, subject: Subject) -> list[object]:
        own = own_cells(collection, subject.specimen, names)
        found: Row = {"group": subject.full_group, "status": subject.status, **subject.place}
        found["other_photos"] = " | ".join(
            names[at] for at in subject.shown_in if at != subject.photo
        )
        if subject.values:
            found |= {
                _VALUE_COLUMNS[name]: value
                for name, value in subject.values.items()
                if not math.isnan(value)
            }
            found |= trait_states(subject.values, view) | {"measured_view": view}
        found |= (sizes or {}).get(subject.photo, {})
        for columns, calls in zip(of_calls, learned, strict=True):
            found |= zip(columns, calls.each[place], strict=True)
        users = (own[at] for at in kept)
        return [names[subject.photo], subject.name, *users, *map(found.get, ours)]

    headers = [_header([header[at] for at in kept], name, [PCS, INDEX, *of_calls]) for name in ours]
    rows = (cells(*each) for each in enumerate(subjects))
    write_csv(output, [*first, *(header[at] for at in kept), *headers], rows)
    renamed = [each for each in headers if each not in ours]
    return count_each(
        {
            "Columns of specimens.csv with a prefix, as your table has the name": renamed,
            "Columns of an earlier run's calls, replaced in specimens.csv by this run's": stale,
        }
    )
