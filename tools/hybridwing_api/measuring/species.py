"""Keeping species apart: mimics share their patterns, and unrelated subspecies may share a name."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from hybridwing.saved.atlas import Atlas
from hybridwing_api.measuring.subjects import Subject
from hybridwing_collection.record import count_each

# The model takes the odd specimen for its mimic, so it divides a named group only on this much.
LEAST_COUNT, LEAST_SHARE = 3, 0.2


def _groups(subjects: Sequence[Subject]) -> list[list[Subject]]:
    groups = defaultdict(list)
    for subject in subjects:
        groups[subject.group].append(subject)
    return list(groups.values())


def _species_by_name(ancestry: Sequence[str], atlas: Atlas) -> str:
    """The one species that the model has these subspecies under; otherwise empty."""
    known = {atlas.species.get(name, "") for name in ancestry} - {""}
    return known.pop() if len(known) == 1 else ""


def fill_in_species(subjects: Sequence[Subject], atlas: Atlas) -> None:
    """Where the table gives none, take the species of the subspecies' name, or else of the wings."""
    for group in _groups([subject for subject in subjects if not subject.species]):
        ancestry = group[0].ancestry
        seen = Counter(subject.seen_species for subject in group if subject.seen_species)
        least = max(LEAST_COUNT, LEAST_SHARE * seen.total())
        goes_by_wings = not ancestry or sum(count >= least for count in seen.values()) > 1
        for subject in group:
            subject.is_species_seen = goes_by_wings and bool(subject.seen_species)
            subject.species = (
                subject.seen_species
                if subject.is_species_seen
                else _species_by_name(ancestry, atlas)
            )


def is_among(subject: Subject, species: Collection[str]) -> bool:
    """Whether nothing says that it is of another species than these."""
    return not (subject.species and species) or subject.species in species


def tell_species_apart(subjects: Sequence[Subject], on_line: Collection[str]) -> list[str]:
    """Divide each group that holds several species. Gives notes; `on_line` are the index's species."""
    strays = []
    for group in _groups(subjects):
        is_mixed = len({subject.species for subject in group} - {""}) > 1
        for subject in group:
            is_stray = not is_among(subject, on_line)
            # A subspecies' name says enough, unless it is shared.
            if subject.species and (is_mixed or (is_stray and not subject.ancestry)):
                subject.qualifier = f", H. {subject.species}"
            strays += [subject] * (is_stray and bool(subject.values))
    left_out = "Specimens left out of the index's figures, as they"
    return count_each(
        {
            f"{left_out} are of another species": [
                each.name for each in strays if not each.is_species_seen
            ],
            f"{left_out} look like another species (a column named species settles that)": [
                each.name for each in strays if each.is_species_seen
            ],
        }
    )
