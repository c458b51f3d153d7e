"""A competition's labelled photos: for training, for development and for the final phase."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing_api.entering.references import (
    GROUPS,
    KnownPhoto,
    has_columns,
    known_photos,
    locate_reference,
    split_choices,
)
from hybridwing_api.hosting.repeats import are_copies, thumbnails
from hybridwing_collection.identities import CAMERA_NAME
from hybridwing_collection.matching import list_folder
from hybridwing_collection.record import count_each, gather
from hybridwing_collection.sheets import read_each_sheet, read_sheet
from hybridwing_collection.specimens import specimen_key
from hybridwing_collection.views import views_by_name
from hybridwing_io.columns import Columns
from hybridwing_io.tables import name_some
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps

# A number or name, and the words that name its collection.
Identity = tuple[Hashable, frozenset[str]]
log = logging.getLogger("hybridwing")


@dataclass(frozen=True, eq=False)
class PhotoSet:
    """Photos, and the table that labels them."""

    name: str
    table: Path
    columns: Columns
    paths: list[Path]
    labels: metrics.Labels

    @cached_property
    def pictures(self) -> np.ndarray:
        """By which copies are known."""
        return thumbnails(self.paths)

    @cached_property
    def specimens(self) -> list[set[Identity]]:
        """All that each photo's specimen is known by across tables: its number, and its photos' names.

        Two tables that differ on its status mean two specimens.
        """
        sheet = read_sheet(self.table, columns=split_choices(self.columns)[0])
        collection, named = gather(sheet, self.paths), views_by_name(self.paths)
        keys: dict[int, set[Identity]] = {}
        for specimen in collection.specimens:
            own: set[tuple[str, Hashable]] = {
                key for key in map(specimen_key, specimen.rows) if key
            }
            for (folders, name), view in (named[place] for place in specimen.photos):
                own.add(("", (folders, name)))
                if view and not CAMERA_NAME.fullmatch(name):  # As a number: CAM100 of CAM100_v.jpg.
                    own.add((specimen.collection.casefold(), name))
            for place in specimen.photos:
                status = bool(self.labels.hybrid[place])
                keys[place] = {
                    ((number, status), frozenset(owner.split())) for owner, number in own
                }
        return [keys[place] for place in range(len(self.paths))]


@dataclass(frozen=True, eq=False)
class PhaseSet(PhotoSet):
    """A phase's photos."""

    filenames: list[str]
    subspecies: list[str]

    def take(self, kept: np.ndarray) -> "PhaseSet":
        """The photos of a mask."""
        return replace(
            self,
            paths=list(itertools.compress(self.paths, kept)),
            labels=self.labels.take(kept),
            filenames=list(itertools.compress(self.filenames, kept)),
            subspecies=list(itertools.compress(self.subspecies, kept)),
        )


@dataclass(frozen=True, eq=False)
class PublicSet(PhotoSet):
    """The photos that entrants download."""

    photos: list[KnownPhoto]


def _say(table: Path, notes: Sequence[str]) -> None:
    for note in notes:
        log.warning("%s: %s", table, note)


def columns_of_each(tables: Sequence[Path], columns: Columns | None) -> dict[Path, Columns]:
    """Each of `columns` holds for the tables that have its header."""
    choices, groups = split_choices(columns)
    chosen: dict[Path, Columns] = dict.fromkeys(tables, {})
    if choices:
        sheets = read_each_sheet(tables, columns=choices)
        chosen = {table: sheet.choices for table, sheet in zip(tables, sheets, strict=True)}
    grouped = [
        table for table in tables if not groups.get(GROUPS) or has_columns(table, [GROUPS], groups)
    ]
    if not grouped:
        raise HybridwingError(
            f"--column {GROUPS}: {', '.join(map(str, tables))} has no column headed {groups[GROUPS][0]}"
        )
    return {table: {**own, **(groups if table in grouped else {})} for table, own in chosen.items()}


def read_phase_set(name: str, images: Path, table: Path, columns: Columns) -> PhaseSet:
    """Every photo that the table labels must be there."""
    reference, paths = locate_reference(table, images, columns)
    _say(table, reference.notes)
    return PhaseSet(
        name, table, columns, paths, reference.labels, reference.filenames, reference.subspecies
    )


def read_public_set(images: Path, table: Path, columns: Columns) -> PublicSet:
    """A missing photo is left out, as it is in training."""
    known = known_photos(read_sheet(table, columns=split_choices(columns)[0]), list_folder(images))
    _say(table, known.notes + count_each({f"Photos that {images} lacks": known.missing}))
    if not known.photos:
        raise HybridwingError(f"{images} has no photo that {table} labels")
    if not any(photo.row.name.ancestry for photo in known.photos):
        _say(table, ["It names no subspecies, so entrants can't give it to `hybridwing train`."])
    labels = metrics.Labels.plain(np.array([photo.row.is_hybrid for photo in known.photos]))
    paths = [photo.path for photo in known.photos]
    return PublicSet("training", table, columns, paths, labels, known.photos)


def _are_among(specimens: list[set[Identity]], seen: Iterable[set[Identity]]) -> list[bool]:
    """Collections set numbers apart only if they differ: one table may say less, or nothing, of its own."""
    owners = defaultdict(set)
    for number, owner in itertools.chain.from_iterable(seen):
        owners[number].add(owner)
    return [
        any(own <= other or other <= own for number, own in keys for other in owners[number])
        for keys in specimens
    ]


def without_repeats(photos: PhaseSet, earlier: Sequence[PhotoSet]) -> PhaseSet:
    """Less the photos whose labels entrants have been given, or could have probed for."""
    kept = np.ones(len(photos.paths), bool)
    for other in earlier:
        # A copied photo gives away its specimen's other photos too.
        copied = itertools.compress(photos.specimens, are_copies(photos.pictures, other.pictures))
        found = kept & _are_among(photos.specimens, [*other.specimens, *copied])
        kept &= ~found
        advice = "If specimens' numbers only coincide, give each table a `collection` column"
        if not kept.any():
            raise HybridwingError(
                f"all the {photos.name} photos, or their specimens, are among the {other.name} photos; "
                f"give the phase photos of its own. {advice}"
            )
        if names := list(itertools.compress(photos.filenames, found)):
            log.warning(
                "Left out of the %s phase, as they or their specimens are among the %s photos: %d (%s). %s.",
                photos.name, other.name, len(names), name_some(names, 5), advice,
            )  # fmt: skip
    return photos if kept.all() else photos.take(kept)


def with_common_figures(sets: list[PhaseSet]) -> list[PhaseSet]:
    """The phases share one leaderboard, so where their groups give different figures, none has groups."""
    for each in sets:
        if not metrics.has_both(each.labels.hybrid):
            raise HybridwingError(
                f"the {each.name} phase has only {'' if each.labels.hybrid[0] else 'non-'}hybrids, "
                f"and a ranking needs both; see {each.table}"
            )
    figures = sets[0].labels.defined_figures
    if figures and all(each.labels.defined_figures == figures for each in sets):
        _say(sets[0].table, explain_gaps(sets[0].labels))
        return sets
    log.warning("ssp_indicator is ignored, as its groups don't give every phase the same figures.")
    return [replace(each, labels=metrics.Labels.plain(each.labels.hybrid)) for each in sets]
