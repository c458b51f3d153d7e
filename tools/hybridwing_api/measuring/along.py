"""`--along`: where each specimen lies on a column of the user's table."""

from collections.abc import Sequence

from hybridwing_api.measuring.numbers import read_numbers
from hybridwing_api.measuring.subjects import Subject
from hybridwing_collection.rows import Sheet


def read_along(column: str, sheet: Sheet, subjects: Sequence[Subject]) -> tuple[str, list[str]]:
    """Give each subject its number, if it has one, and return the axis' title and any notes."""
    numbers = read_numbers("--along", column, sheet, (each.specimen.rows for each in subjects))
    for subject, value in zip(subjects, numbers.values, strict=True):
        subject.along = value
    return numbers.axis, numbers.notes + numbers.gaps("Specimens", [each.name for each in subjects])
