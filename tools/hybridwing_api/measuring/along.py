"""`--along`: where each specimen lies on a column of the user's table."""

from collections.abc import Sequence

from hybridwing_api.measuring.numbers import read_numbers
from hybridwing_api.measuring.strays import find_strays
from hybridwing_api.measuring.subjects import Subject
from hybridwing_collection.rows import Sheet
from hybridwing_io.tables import count_each


def read_along(column: str, sheet: Sheet, subjects: Sequence[Subject]) -> tuple[str, list[str]]:
    """Give each subject its number, if it has one, and return the axis' title and any notes."""
    numbers = read_numbers("--along", column, sheet, (each.specimen.rows for each in subjects))
    for subject, value in zip(subjects, numbers.values, strict=True):
        subject.along = value
    strays = find_strays(numbers.values)
    for at in strays:  # Just one, on the wrong side, would flatten every cline.
        subjects[at].along = None
    notes = numbers.notes + numbers.gaps("Specimens", [each.name for each in subjects])
    return numbers.axis, notes + count_each(
        {
            f"Specimens left out of the clines, as their {numbers.title} is far beyond the others'": [
                f"{subjects[at].name}: {numbers.cells[at]}" for at in strays
            ]
        }
    )
