"""What more references would mend."""

import numpy as np

from hybridwing_io.tables import name_some
from hybridwing_train.adapting.references import base_answers, stack
from hybridwing_train.adapting.teaching import Course
from hybridwing_train.adapting.weighing import LEAST_JUDGED, base_scale, is_new

TAKEN_FOR = 0.4  # The base passes this share of a subspecies' references as another that it knows.


def _mimics(course: Course) -> list[str]:
    """A note for each new subspecies that will draw photos from one that had no references."""
    names, untaught = np.array(course.classes), ~(course.ancestry == 1).any(axis=0)
    answers, threshold = base_answers(course.references), base_scale(course.base)[0]
    passed = (answers.evidence <= threshold) & ~stack(course.references, "unfamiliar")
    is_own, given = (
        course.ancestry == 1,
        course.method.widen(answers.probabilities * passed[:, None]),
    )
    taken_for = is_own.T @ given.numpy() > TAKEN_FOR * is_own.sum(axis=0)[:, None]
    mimics = (course.mimics | taken_for) & untaught
    return [
        f"{name} looks like {name_some(names[alike].tolist())}, and may be given their photos. "
        "If you have more than one of these, give references of each."
        for name, alike, new in zip(names, mimics, is_new(course), strict=True)
        if new and alike.any()
    ]


def advise(course: Course, counts: dict[str, int]) -> list[str]:
    """A line for each weakness of these references. `counts` are of their pure specimens."""
    notes, known = _mimics(course), course.base.method.classes
    few = [f"{name} ({n})" for name, n in counts.items() if n < LEAST_JUDGED and name not in known]
    if few:
        notes.append(f"Taught from too few specimens to be sure of: {name_some(few)}.")
    if not course.lessons.hybrid.any():
        notes.append("No cross could be bred: give references of a second, different subspecies.")
    return notes
