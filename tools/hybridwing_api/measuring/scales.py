"""Each photo's scale: from one number, from a column, or from its ruler."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from hybridwing.errors import HybridwingError
from hybridwing_api.measuring.numbers import read_numbers
from hybridwing_api.screening.journal import Row
from hybridwing_collection.record import Collection, count_each
from hybridwing_io.tables import name_some

OPTION = "--pixels-per-mm"


@dataclass(frozen=True)
class Scales:
    """Each photo's pixels per millimetre; None where that is not known."""

    values: list[float | None]
    sources: Sequence[Hashable]  # Photos share one if a single number was given for them all.
    notes: list[str] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)  # By photo, for any that were not given.

    def note_of(self, photo: int) -> str:
        """Where a photo's scale is from, or why it has none."""
        return self.reasons.get(photo, "given" if self.values[photo] else "not given")

    def with_rulers(self, rows: Iterable[Row]) -> "Scales":
        """A ruler counts where no scale was given."""
        values, reasons, unread = list(self.values), dict(self.reasons), defaultdict(list)
        for at, row in enumerate(rows):
            if row["wings"] and not values[at]:
                values[at], reasons[at] = row["ruler"]["pixels_per_mm"], row["ruler"]["note"]
                if not values[at]:
                    cause = reasons[at].partition(":")[0]
                    unread[f"Photos with no millimetres ({cause})"].append(row["filename"])
        return replace(self, values=values, notes=self.notes + count_each(unread), reasons=reasons)

    def rulers_in(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Those that were not overruled by a given scale."""
        for at, row in enumerate(rows):
            if row["wings"] and at in self.reasons:
                yield row["ruler"] | {"filename": row["filename"]}

    def fitted_to(self, rows: Iterable[Row]) -> "Scales":
        """One number can't hold for photos of different sizes, and nothing tells which it is for."""
        sizes: dict[Hashable, Counter[tuple[int, ...]]] = defaultdict(Counter)
        examples: dict[Hashable, str] = {}
        for source, value, row in zip(self.sources, self.values, rows, strict=True):
            if value and row["wings"]:
                sizes[source][size := tuple(row["photo_size"])] += 1
                examples.setdefault((source, size), row["filename"])
        mixed = {source: counts for source, counts in sizes.items() if len(counts) > 1}
        if not mixed:
            return self
        shown = [
            f"{examples[source, size]} is {size[1]} × {size[0]}"
            for source, counts in mixed.items()
            for size in counts
        ]
        note = (
            f"No millimetres are given for {sum(each.total() for each in mixed.values())} photos, "
            f"as one scale can't hold for different sizes: {name_some(shown, 4)}. Give each photo "
            f"its scale in a column of --labels, and name that with {OPTION}."
        )
        pairs = zip(self.sources, self.values, strict=True)
        values = [None if source in mixed else value for source, value in pairs]
        reasons = {
            at: "one scale was given for photos of different sizes"
            for at, source in enumerate(self.sources)
            if source in mixed
        }
        return Scales(values, self.sources, [note, *self.notes], reasons)


def _checked(scale: float, where: str = "") -> float:
    if not 1e-6 < scale < 1e6:
        raise HybridwingError(f"{OPTION} must be a number above 0, not {scale:g}{where}")
    return scale


def read_scales(
    given: float | str | None, has_rulers: bool, collection: Collection, names: Sequence[str]
) -> Scales:
    """From a number, or from the name of a column. `names` are the photos'."""
    if given is None:
        count = len(names) if has_rulers else 0
        return Scales([None] * count, [None] * count)
    try:
        scale = float(given)
    except ValueError:
        return _from_column(str(given), has_rulers, collection, names)
    if has_rulers:
        raise HybridwingError(
            f"{OPTION} {given} leaves no photo to --ruler; give one of them, or name a column"
        )
    return Scales([_checked(scale)] * len(names), [None] * len(names))


def _from_column(
    column: str, has_rulers: bool, collection: Collection, names: Sequence[str]
) -> Scales:
    if collection.sheet.source is None:
        raise HybridwingError(
            f"{OPTION} takes a number, such as 41.5, or a column of --labels; {column!r} is neither"
        )
    entries = collection.entries
    numbers = read_numbers(OPTION, column, collection.sheet, (entry.rows for entry in entries))
    if numbers.unit not in ("", "px", "pixels"):
        raise HybridwingError(
            f"{OPTION} needs pixels per millimetre, and {numbers.title} is in {numbers.unit}"
        )
    values = [
        None if value is None else _checked(value, f", as {numbers.title} has for {name}")
        for name, value in zip(names, numbers.values, strict=True)
    ]
    notes = numbers.notes + ([] if has_rulers else numbers.gaps("Photos", names))
    return Scales(values, [entry.row for entry in entries], notes)
