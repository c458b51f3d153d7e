"""Each specimen's latitude and longitude, if the table has them. A bad cell stops nothing."""

import re
import unicodedata
from collections.abc import Sequence

from hybridwing_api.measuring.strays import find_strays
from hybridwing_api.measuring.subjects import Subject
from hybridwing_collection.rows import Sheet
from hybridwing_io.tables import column_key, count_each, is_given

Coordinates = tuple[float, float]
_DARWIN_CORE = "(dwc|httprstdwgorgdwcterms)?"
_AROUND = (
    _DARWIN_CORE + "(decimal|gps|verbatim)?(%s)(dd|deg|degrees|dec|decimal|decimaldegrees|wgs84)?"
)
LATITUDE, LONGITUDE = _AROUND % "lat|latitude?", _AROUND % "long?|lng|longitude?"
SITE = _DARWIN_CORE + "(site|sitename|siteid|locality|location|population)"
_PART = r"(\d+(?:\.\d+)?)"
_DEGREES = re.compile(rf"([+-]?) ?(\d*\.?\d+(?:E[+-]\d\d?)?)(?: {_PART}(?: {_PART})?)?")


def find_header(pattern: str, sheet: Sheet) -> int | None:
    """The fullest of the columns whose header fits, and of those the first."""
    fitting = [
        at for at, name in enumerate(sheet.header) if re.fullmatch(pattern, column_key(name))
    ]
    return max(
        fitting, key=lambda at: sum(is_given(row.cells[at]) for row in sheet.rows), default=None
    )


def read_degrees(cell: str, halves: str, most: int) -> float | None:
    """From `-1.5`, `-1,5`, `1.5 S` or `1°30'0"S`. `halves` are the letters for plus and minus."""
    text = unicodedata.normalize("NFKC", cell.replace("º", "°")).upper().replace(",", ".")
    text = re.sub(r"""[\s°'"′’”:]+""", " ", re.sub("[−–]", "-", text)).strip()
    at_ends = re.compile(f"^[{halves}]|[{halves}]$")
    letters, found = (
        "".join(at_ends.findall(text)),
        _DEGREES.fullmatch(at_ends.sub("", text).strip()),
    )
    if not found or len(letters) > 1 or (found[1] == "-" and letters == halves[0]):
        return None
    degrees, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    size = degrees + minutes / 60 + seconds / 3600
    if size > most or max(minutes, seconds) > 60:
        return None
    return -size if found[1] == "-" or letters == halves[1] else size


def read_coordinates(
    sheet: Sheet, subjects: Sequence[Subject]
) -> tuple[list[Coordinates | None], list[str]]:
    """None where they are blank or unclear; 0, 0 is how databases say that they have none."""
    north, east = find_header(LATITUDE, sheet), find_header(LONGITUDE, sheet)
    if north is None or east is None:
        return [None] * len(subjects), []
    found: list[Coordinates | None] = []
    blank, unclear = [], []
    for subject in subjects:
        written = {(row.cells[north], row.cells[east]) for row in subject.specimen.rows}
        cells = sorted(pair for pair in written if any(map(is_given, pair)))
        read = {(read_degrees(lat, "NS", 90), read_degrees(lon, "EW", 180)) for lat, lon in cells}
        latitude, longitude = read.pop() if len(read) == 1 else (None, None)
        if latitude is not None and longitude is not None and (latitude or longitude):
            found.append((latitude, longitude))
            continue
        found.append(None)
        if cells:
            unclear.append(f"{subject.name}: {' | '.join(map(' '.join, cells))}")
        else:
            blank.append(subject.name)
    strays = {at for axis in (0, 1) for at in find_strays([own and own[axis] for own in found])}
    return found, count_each(
        {
            "Specimens far from all others on the map; check their coordinates": [
                f"{subjects[at].name}: {found[at]}" for at in sorted(strays)
            ],
            "Specimens left off the map, as they have no coordinates": blank * any(found),
            "Specimens left off the map, as their coordinates are not one place in degrees": unclear,
        }
    )
