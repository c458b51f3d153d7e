"""What more references would mend."""

import numpy as np

from hybridwing_io.tables import name_some
from hybridwing_train.adapting.teaching import Course
from hybridwing_train.adapting.weighing import LEAST_JUDGED


def advise(course: Course, counts: dict[str, int]) -> list[str]:
    """A line for each weakness of these references. `counts` are of their pure specimens."""
    names, known = np.array(course.classes), course.base.method.classes
    notes = [
        f"{name} looks like {name_some(names[alike].tolist())}, and may be given some of their "
        "photos. If you have more than one of these, give references of each in one table."
        for name, alike in zip(names, course.untaught_mimics, strict=True)
        if alike.any()
    ]
    few = [f"{name} ({n})" for name, n in counts.items() if n < LEAST_JUDGED and name not in known]
    if few:
        notes.append(f"Taught from too few specimens to be sure of: {name_some(few)}.")
    if not course.lessons.hybrid.any():
        notes.append("No cross could be bred: give references of a second, different subspecies.")
    elif len(counts) == 1 and not counts.keys() & known:
        notes.append(
            "Its crosses were bred with the base's typical wings alone, so most of its hybrids "
            "may be missed: give references of the other parent too."
        )
    return notes
