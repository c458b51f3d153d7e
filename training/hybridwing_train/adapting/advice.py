"""What more references would mend."""

from hybridwing_io.tables import name_some
from hybridwing_train.adapting.training import LEAST_SPECIMENS, Training


def advise(training: Training, counts: dict[str, int], mimics: dict[str, list[str]]) -> list[str]:
    """A line for each weakness of these references. `counts` are of their pure specimens."""
    known = training.base.method.classes
    notes = [
        f"{name} may be confused, either way, with its look-alikes: {name_some(untaught)}. "
        "If you have those too, give their references in this table. If your region has "
        "none, leave them out with predict --among."
        for name, untaught in mimics.items()
    ]
    few = [
        f"{name} ({n})" for name, n in counts.items() if n < LEAST_SPECIMENS and name not in known
    ]
    if few:
        notes.append(f"Taught from too few specimens to be sure of: {name_some(few)}.")
    if not (training.examples.hybrid & training.examples.in_scope).any():
        notes.append(
            "No hybrid could be worked out: give references of a second, different subspecies."
        )
    elif len(counts) == 1 and not counts.keys() & known:
        notes.append(
            "Only one subspecies was given, so most of its hybrids "
            "may be missed: give references of the other parent too."
        )
    return notes
