"""What more references would mend."""

import numpy as np

from hybridwing_io.tables import name_some
from hybridwing_train.adapting.teaching import Course
from hybridwing_train.adapting.weighing import LEAST_JUDGED


def advise(course: Course, counts: dict[str, int]) -> list[str]:
    """A line for each weakness of these references. `counts` are of their pure specimens."""
    names, known = np.array(course.classes), course.base.method.classes
    notes = []
    for name, alike in zip(names, course.untaught_mimics, strict=True):
        mimics = names[alike].tolist()
        mimics += [each for mimic in mimics for each in course.base.atlas.look_alikes(mimic)]
        if untaught := [each for each in dict.fromkeys(mimics) if each not in counts]:
            notes.append(
                f"{name} may be confused, either way, with its look-alikes: {name_some(untaught)}. "
                "If you have those too, give their references in this table. If your region has "
                "none, leave them out with predict --among."
            )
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
