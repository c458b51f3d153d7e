"""A bundle's photos and tables, by their names in the zip."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hybridwing_api.entering.archives import Contents
from hybridwing_api.hosting.anonymising import anonymise
from hybridwing_api.hosting.photo_sets import PhaseSet, PublicSet
from hybridwing_collection.headers import PARENT_COLUMNS
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_score import metrics

PUBLIC_DATA = "public_data"


def _table(columns: dict[str, Sequence[str]]) -> bytes:
    """In the order of the random names, since the scoring program's errors give row numbers."""
    with tempfile.TemporaryDirectory(prefix="reference-") as scratch:
        table = Output(Path(scratch, "reference.csv"), "reference")
        write_csv(table, list(columns), sorted(zip(*columns.values(), strict=True)))
        return table.path.read_bytes()


def phase_data(photos: PhaseSet, folder: str, table: str, scratch: Path) -> Contents:
    """A phase's input and reference data. The reference is the only record of which photo is which."""
    labels = photos.labels
    files = anonymise(photos.paths, labels.hybrid, scratch)
    groups = [metrics.GROUP_NAMES[group] for group in labels.group]
    columns: dict[str, Sequence[str]] = {
        "filename": list(files),
        "hybrid_stat": labels.hybrid.astype(int).astype(str).tolist(),
        **({} if labels.is_plain else {"ssp_indicator": groups}),
        "subspecies_ref": photos.subspecies,
        "original_filename": photos.filenames,
    }
    return {
        f"{folder}reference_data/{table}": _table(columns),
        **{f"{folder}input_data/{name}": photo for name, photo in files.items()},
    }


def public_data(photos: PublicSet, scratch: Path) -> Contents:
    """The training photos, anonymised as the phases' are, and no more of their table than `train` needs."""
    files = anonymise(photos.paths, photos.labels.hybrid, scratch)
    numbers: dict[int, str] = {}
    columns = defaultdict(list)
    for name, photo in zip(files, photos.photos, strict=True):
        row, hybrid = photo.row, bool(photo.row.is_hybrid)
        first, second = [*(() if row.doubt else row.name.ancestry), "", ""][:2]
        cells = {
            "filename": name,
            "hybrid_stat": "hybrid" if hybrid else "non-hybrid",
            "subspecies": "" if hybrid else first,
            **dict(zip(PARENT_COLUMNS, (first, second) if hybrid else ("", ""), strict=True)),
            "species": row.name.species,
            "view": photo.view,
            "specimen": numbers.setdefault(photo.specimen, Path(name).stem),
        }
        for column, cell in cells.items():
            columns[column].append(cell)
    return {
        f"{PUBLIC_DATA}/train.csv": _table(
            {key: cells for key, cells in columns.items() if any(cells)}
        ),
        **{f"{PUBLIC_DATA}/train/{name}": photo for name, photo in files.items()},
    }
