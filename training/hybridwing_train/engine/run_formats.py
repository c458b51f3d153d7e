"""Carrying on a run that an earlier release began. It ends by the rules that it began with."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing_collection.labels import Label, Listing, Source, list_photos, read_collections
from hybridwing_collection.record import Collection
from hybridwing_collection.views import read_view
from hybridwing_io.columns import Columns
from hybridwing_io.tables import clean_label
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine import format_3_tables
from hybridwing_train.engine.format_2_photos import cached_digests
from hybridwing_train.recipes.migration import migrate

MOST_READINGS = 2**10  # Each way for ten tables.


class RunFormat:
    """Those of a run that begins today."""

    version = 4
    keeps_receipts = True
    cpu_bf16 = True
    freezes_as_listed = False  # In torch's order, rather than from the input.
    splits_by_specimen = True
    holds_out_enough_for_a_threshold = True
    uses_up_false_alarms = False

    def read_collection(self, source: Source, columns: Columns | None) -> Collection:
        """A table, joined to its photos."""
        return read_collections([source], columns)[0]

    def list_photos(self, sources: Sequence[Source], columns: Columns | None) -> Listing:
        """What the run's tables teach."""
        return list_photos(sources, columns=columns)

    def readings(self, labels: list[Label]) -> Iterator[list[Label]]:
        """Each way in which the run may have read its tables."""
        yield labels

    def describe_labels(self, labels: Sequence[Label]) -> str:
        """What a resumed run's labels must share with the first's."""
        return repr(
            [(row.filename, row.name, row.species, row.view, row.specimen) for row in labels]
        )

    def describe_photos(self, store: PhotoStore) -> list[list[str]]:
        """The same for its photos, in each way that the run may have seen them."""
        return [store.file_digests]


class _Format3(RunFormat):
    version = 3
    uses_up_false_alarms = True

    def read_collection(self, source: Source, columns: Columns | None) -> Collection:
        if columns:
            return super().read_collection(source, columns)
        return format_3_tables.read_collection(*source)

    def list_photos(self, sources: Sequence[Source], columns: Columns | None) -> Listing:
        return (
            super().list_photos(sources, columns)
            if columns
            else format_3_tables.list_photos(sources)
        )


class _Format2(_Format3):
    version = 2

    def readings(self, labels: list[Label]) -> Iterator[list[Label]]:
        """It took no view or specimen from a file's name, and knew fewer headers for a specimen."""

        def read(label: Label, is_numbered: bool) -> Label:
            assert label.row is not None
            number = clean_label(label.row.specimen) if is_numbered else ""
            specimen = number and f"{label.collection}\n{number}"
            return replace(label, specimen=specimen, view=read_view(label.row.view) or "dorsal")

        # Each table had a header that it knew, or not. A table begins where the rows' numbers fall.
        numbers = [label.row.number if label.row else 0 for label in labels]
        falls = (number < last for last, number in itertools.pairwise([0, *numbers]))
        tables = list(itertools.accumulate(falls, initial=0))[1:]
        count = max(tables, default=0) + 1
        mixed = itertools.islice(itertools.product((True, False), repeat=count), MOST_READINGS)
        for known in dict.fromkeys([(True,) * count, (False,) * count, *mixed]):
            yield [read(label, known[table]) for label, table in zip(labels, tables, strict=True)]

    def describe_labels(self, labels: Sequence[Label]) -> str:
        numbered = [replace(row, specimen=row.specimen.partition("\n")[2]) for row in labels]
        return super().describe_labels(numbered)

    def describe_photos(self, store: PhotoStore) -> list[list[str]]:
        return [store.digests, *cached_digests(store)]


class _Format1(_Format2):
    version = 1
    keeps_receipts = cpu_bf16 = splits_by_specimen = holds_out_enough_for_a_threshold = False
    freezes_as_listed = True

    def describe_labels(self, labels: Sequence[Label]) -> str:
        rows = (f"Specimen(filename={row.filename!r}, ancestry={row.ancestry!r})" for row in labels)
        return f"[{', '.join(rows)}]"


def earlier_settings(folder: Path) -> dict[str, Any]:
    """The content of run.json, in today's keys; nothing if the folder is not a run's."""
    with contextlib.suppress(OSError, ValueError):
        settings = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        if isinstance(settings, dict) and {"backbone", "half_weights", "seed"} <= settings.keys():
            return migrate(settings)
    return {}


def has_progress(folder: Path) -> bool:
    """Whether there is anything to carry on, or to lose."""
    return (folder / "model").exists() or (folder / "checkpoint.pt").exists()


def resumed_settings(folder: Path, resume: bool) -> dict[str, Any]:
    """Those of the run in `folder` if it is to be carried on, or else nothing."""
    return earlier_settings(folder) if resume and has_progress(folder) else {}


def rules_for(folder: Path, resume: bool) -> RunFormat:
    """Those of the run in `folder` if it is to be carried on, or else today's."""
    earlier = resumed_settings(folder, resume)
    version = earlier.get("run_format", 1) if earlier else RunFormat.version
    for kind in (RunFormat, _Format3, _Format2, _Format1):
        if kind.version == version:
            return kind()
    raise HybridwingError(
        f"cannot resume {folder}: it has format {version}, and this release reads up to "
        f"{RunFormat.version}; upgrade hybridwing"
    )
