"""What a reviewer decided of a specimen, as a table holds it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hybridwing_collection.names import read_name
from hybridwing_io.tables import clean_label

# Those that an export adds to the user's own. The first five hold the fields of a Decision.
DECISION_COLUMNS = (
    "decision",
    "decision_name",
    "decision_other_parent",
    "decision_note",
    "suggested_name",
    "photo_id",
)
# By a cell's letters and digits alone. The report reads imported files with these too.
WORDS = {
    **dict.fromkeys(("hybrid", "h", "1", "yes", "y", "true"), "hybrid"),
    **dict.fromkeys(("pure", "p", "0", "no", "n", "false", "nonhybrid", "nothybrid"), "pure"),
    **dict.fromkeys(("unsure", "u", "?"), "unsure"),
    "validsubspecies": "pure",
}


class Decision(NamedTuple):
    """Any field may be empty: a note alone decides nothing."""

    decision: str = ""  # "hybrid", "pure" or "unsure"
    name: str = ""  # As it was typed: a subspecies, or a parent.
    parent: str = ""
    note: str = ""
    suggested: str = ""  # The model's name, for a pure specimen that has no other.

    def completed(self, others: Sequence["Decision"]) -> "Decision":
        """With its gaps filled from its specimen's other rows. Only a hybrid has another parent."""
        whole = Decision(
            *(next(filter(None, cells), "") for cells in zip(self, *others, strict=True))
        )
        return whole if whole.decision == "hybrid" else whole._replace(parent="")


def are_at_odds(decisions: Sequence[Decision]) -> bool:
    """Whether one specimen's rows give it two decisions or two names. Notes may differ."""

    def meaning(own: Decision) -> tuple[str, frozenset[str]]:
        names = map(read_name, (own.name or own.suggested, own.parent))
        return own.decision, frozenset(each for name in names for each in name.ancestry)

    return len({meaning(each.completed(decisions)) for each in set(decisions)}) > 1


def read_word(cell: str) -> str | None:
    """ "hybrid", "pure" or "unsure"; empty for an empty cell, and None for any other word."""
    label = clean_label(cell)
    # Only a hyphen between letters goes: "-1" must not pass for "1".
    return WORDS.get(re.sub(r"(?<=[a-z])[ ._-]+", "", label)) if label else ""
