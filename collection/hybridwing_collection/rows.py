"""What each row of a collection's table says. A row that is unclear refuses nothing: it has a doubt."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from hybridwing_collection import challenge_tables
from hybridwing_collection.decisions import Decision, read_word
from hybridwing_collection.headers import PARENT_COLUMNS
from hybridwing_collection.names import VARIABLE_SPECIES, Name, read_name, read_species
from hybridwing_collection.paths import split_cell
from hybridwing_io.columns import Choices
from hybridwing_io.tables import Table, clean_label, is_given

NO_NAME, DOUBTFUL = "no subspecies is named", "the name is doubtful"
CONTRADICTED, ONLY_A_FORM = "a non-hybrid is named as a hybrid", "the name is only a form's"
LOW_RANK = "its taxonRank is below a subspecies"
_OF_THE_NAME = (NO_NAME, DOUBTFUL, ONLY_A_FORM, LOW_RANK)  # These doubts leave the status alone.


@dataclass(frozen=True, eq=False)
class Row:
    """One row. `name` is the one in force: the decided one, or else the label."""

    number: int  # As a spreadsheet shows it.
    cells: list[str]  # The user's own.
    filenames: list[str]
    label: str = ""  # The name as it is written.
    labelled: Name = Name()
    name: Name = Name()
    doubt: str = ""  # Why the row's status or name can't be relied on.
    view: str = ""  # As it is written.
    specimen: str = ""
    collection: str = ""
    fold: str = ""
    decision: Decision = Decision()
    photo_id: str = ""
    is_marked_pure: bool = False  # By `hybrid_stat`, which needs no name.

    @property
    def is_hybrid(self) -> bool | None:
        """None if the row leaves that in doubt."""
        if not self.doubt:
            return self.name.hybrid
        said = self.decision.decision or "pure" * self.is_marked_pure
        return False if said == "pure" and self.doubt in _OF_THE_NAME else None

    @property
    def shown_name(self) -> str:
        """The name in force, as it was written."""
        decision = self.decision
        if decision.decision == "hybrid" and decision.parent:
            return f"{decision.name or '?'} x {decision.parent}"
        return decision.name or self.label

    @property
    def as_confirmed(self) -> "Row":
        """With the model's name, if it was decided to be pure and has no other."""
        decision = self.decision
        if self.doubt == NO_NAME and decision.decision == "pure" and decision.suggested:
            return replace(self, name=read_name(decision.suggested), doubt="")
        return self

    def decided(self, decision: Decision) -> "Row":
        """The row with a decision laid over its label."""
        is_hybrid = decision.decision == "hybrid"
        typed = [decision.name, decision.parent * is_hybrid]
        name, doubt = self.name, self.doubt
        if any(typed):
            name = join_names([read_name(each, of_hybrid=is_hybrid) for each in typed])
            name = _as_pattern(name, set())
            doubt = "" if doubt in _OF_THE_NAME else doubt
            name = replace(name, hybrid=name.hybrid or (self.name.hybrid and not decision.decision))
        if decision.decision == "unsure":
            doubt = "the decision is unsure"
        elif is_hybrid:
            name, doubt = replace(name, hybrid=True), ""
            name = Name(hybrid=True) if name.doubtful else name
        elif decision.decision == "pure":
            is_cross = len(name.ancestry) > 1 or (name.hybrid and any(typed))
            name, doubt = Name((), name.species) if is_cross else replace(name, hybrid=False), ""
        return replace(self, decision=decision, name=name, doubt=doubt or _doubt_of(name))


@dataclass(frozen=True)
class Sheet:
    """A table's rows, under the headers of the user's own columns."""

    header: list[str] = field(default_factory=lambda: ["filename"])
    filename_column: int = 0
    rows: list[Row] = field(default_factory=list)
    source: Path | None = None
    has_decisions: bool = False
    notes: list[str] = field(default_factory=list)  # How its columns and numbers were read.
    choices: Choices = field(default_factory=dict)  # The columns that the user chose.
    places: dict[str, int] = field(default_factory=dict)  # Where each role is in `header`.
    unread: list[int] = field(default_factory=list)  # Where the columns are that have none.

    def rows_without_filename(self) -> list[str]:
        """Those that name no photo, by their numbers."""
        return [f"row {row.number}" for row in self.rows if not row.filenames]


def join_names(names: list[Name]) -> Name:
    """All that they say together."""
    return Name(
        tuple(sorted({each for name in names for each in name.ancestry})),
        next((name.species for name in names if name.species), ""),
        any(name.hybrid for name in names),
        any(name.doubtful for name in names),
    )


def _as_pattern(name: Name, divided: set[str]) -> Name:
    """A species with no subspecies to tell apart, such as *himera*, is a pattern of its own."""
    if name.ancestry or name.species in {"", *VARIABLE_SPECIES, *divided}:
        return name
    return replace(name, ancestry=(name.species,))


def _doubt_of(name: Name) -> str:
    if name.doubtful or len(name.ancestry) > 1 + name.hybrid:
        return DOUBTFUL
    return "" if name.ancestry or name.hybrid else NO_NAME


def _labels(table: Table) -> list[str]:
    """Each row's name as written: its subspecies, unless a fuller name says more."""
    first = "subspecies" if "subspecies" in table.columns else "scientific_name"
    columns = (
        first,
        "species",
        "scientific_name",
        "verbatimScientificName",
        "verbatimIdentification",
    )
    labels = []
    for short, *fuller in zip(*map(table.optional, columns), strict=True):
        for text in fuller:
            own, other = read_name(short), read_name(text)
            is_qualified = other.hybrid or other.doubtful
            is_richer = is_qualified and set(own.ancestry) <= set(other.ancestry)
            is_blank = not (own.ancestry or own.hybrid or own.doubtful or own == other)
            if other.species and (is_blank or is_richer):
                short = text
        labels.append(short)
    return labels


def _with_status(name: Name, parents: Name, status: str | None) -> tuple[Name, str]:
    """A name with what the row's other columns say of it, and any doubt that they raise."""
    if len(parents.ancestry) == 2 and set(name.ancestry) - set(parents.ancestry):
        if name.hybrid and len(name.ancestry) == 2:
            return name, "the name contradicts the parents' columns"
        name = replace(name, ancestry=())
    is_cross = name.hybrid or len(parents.ancestry) > 1
    if is_cross or status == "hybrid":
        name = replace(join_names([name, parents]), hybrid=True)
    if status == "pure" and is_cross:
        return name, CONTRADICTED
    if status in (None, "unsure") or (status == "" and not is_cross):
        return name, "hybrid_stat says neither hybrid nor non-hybrid"
    # That it is a hybrid is worth learning, whoever its parents were.
    return Name((), name.species, True) if name.doubtful and status == "hybrid" else name, ""


def read_rows(table: Table, own_columns: list[int]) -> list[Row]:
    """The rows as they are labelled, before any decision."""
    labels, statuses = _labels(table), list(map(read_word, table.optional("hybrid_stat")))
    if "pure" not in statuses:  # Where only the hybrids are marked, the name says the rest.
        statuses = ["unmarked" if status == "" else status for status in statuses]
    written = [
        read_name(label, of_hybrid=status == "hybrid")
        for label, status in zip(labels, statuses, strict=True)
    ]
    divided = {name.species for name in written if name.ancestry}
    parents = (
        join_names(list(map(read_name, cells)))
        for cells in zip(*map(table.optional, PARENT_COLUMNS), strict=True)
    )
    read = [
        _with_status(_as_pattern(name, divided), pair, status)
        for name, pair, status in zip(written, parents, statuses, strict=True)
    ]
    names = challenge_tables.decode_names(table, [name for name, _ in read])
    implied_views = challenge_tables.implied_views(table)

    rows = []
    for index, name in enumerate(names):
        cell = {column: cells[index] for column, cells in table.columns.items()}.get
        species = read_species(cell("species", "")) or name.species
        name = replace(name, species=species or read_name(cell("scientific_name", "")).species)
        if read_word(cell("identificationQualifier", "")) not in ("", "pure"):  # Such as `no`.
            name = replace(name, doubtful=True)
        is_spelled_out = name.ancestry != written[index].ancestry and written[index].species == ""
        specimen = next(filter(is_given, [cell("specimen", ""), cell("occurrenceID", "")]), "")
        short = re.fullmatch(r"\d[.,](\d+)E\+(\d\d)", specimen)
        if short and len(short[1]) < int(short[2]):
            raise table.error(
                index,
                f"a spreadsheet has cut the specimen's number to {specimen}; save that column as text",
            )
        rows.append(
            Row(
                table.rows[index],
                [table.cells[index][place] for place in own_columns],
                split_cell(cell("filename", "")),
                str(name) if is_spelled_out and name.ancestry else labels[index],
                name,
                name,
                read[index][1] or _doubt_of(name),
                cell("view", "") if is_given(cell("view", "")) else implied_views[index],
                specimen,
                " ".join(filter(None, [cell("institution"), cell("collection")])),
                clean_label(cell("fold", "")),
                is_marked_pure=statuses[index] == "pure",
            )
        )
    return rows
