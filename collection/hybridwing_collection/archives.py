"""A Darwin Core Archive, such as GBIF's download, as one table with a row for each photo."""

import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from dwca.descriptors import ArchiveDescriptor, shorten_term
from dwca.files import CSVDataFile

from hybridwing_io.cells import Reading, TableError, readings_of, require_small

DESCRIPTOR = "meta.xml"
# Where Audiovisual Core, and GBIF's simpler extension, give a photo's address.
_ADDRESSES = ("accessURI", "identifier")
_VIEW = "subjectOrientationLiteral"
Record = dict[str, str]


def is_archive(path: Path) -> bool:
    """Whether it is a zip, or the folder that a browser has unpacked one to."""
    return (path / DESCRIPTOR).is_file() if path.is_dir() else path.suffix.lower() == ".zip"


def _records(folder: Path, descriptor: Any) -> list[tuple[str, Record]]:
    """Each row of one file, with the identifier of the occurrence that it belongs to."""
    if not (folder / descriptor.file_location).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{descriptor.file_location} lies outside it")
    file = CSVDataFile(str(folder), descriptor)
    try:
        return [
            (
                row.id if descriptor.represents_corefile else row.core_id,
                {shorten_term(term): cell for term, cell in row.data.items() if cell},
            )
            for row in file.iter_rows()
        ]
    finally:
        file.close()


def _photos(folder: Path, archive: Any) -> dict[str, dict[str, str]]:
    """For each occurrence, its photos' addresses and their views."""
    photos: dict[str, dict[str, str]] = defaultdict(dict)
    for extension in archive.extensions:
        is_media = (extension.type or "").endswith(("/Multimedia", "/Image"))
        for key, media in _records(folder, extension) if is_media else ():
            if address := next(filter(None, map(media.get, _ADDRESSES)), ""):
                photos[key][address] = media.get(_VIEW) or photos[key].get(address, "")
    return photos


def _join(folder: Path) -> Reading:
    archive = ArchiveDescriptor((folder / DESCRIPTOR).read_text(encoding="utf-8-sig"))
    photos, records = _photos(folder, archive), []
    for key, occurrence in _records(folder, archive.core):
        occurrence.setdefault("occurrenceID", key)
        occurrence.pop("identifier", None)  # Here it is the occurrence's, and no photo's.
        records += [
            occurrence | {"associatedMedia": address} | ({_VIEW: view} if view else {})
            for address, view in photos[key].items()
        ] or [occurrence]
    header = list(dict.fromkeys(term for record in records for term in record))
    rows = [header, *([record.get(term, "") for term in header] for record in records)]
    return "", [(number, cells, []) for number, cells in enumerate(rows, 1)]


def _read_zip(path: Path) -> list[Reading]:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        require_small(path, archive)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if len(names) == 1:  # GBIF's simple download.
            return readings_of(path, archive.read(names[0]))
        descriptors = [name for name in names if Path(name).name == DESCRIPTOR]
        if len(descriptors) != 1:
            raise ValueError(f"it has {len(descriptors)} files named {DESCRIPTOR}")
        archive.extractall(folder)
        return [_join(next(Path(folder).rglob(DESCRIPTOR)).parent)]


def read_archive(path: Path) -> list[Reading]:
    """Its occurrences, joined to their photos."""
    try:
        return [_join(path)] if path.is_dir() else _read_zip(path)
    except TableError:
        raise
    except Exception as error:  # The zip, XML and archive layers each raise their own kinds.
        raise TableError(f"{path} is not a readable Darwin Core Archive: {error}") from None
