"""Pattern space: principal components, and the line between two subspecies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from hybridwing.atlas import Atlas
from hybridwing.errors import HybridwingError
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.readings import cells_of, pattern_of
from hybridwing_api.measuring.subjects import SIDE_NAMES, STRANGERS, Subject
from hybridwing_collection.names import near_miss, read_name

COMPONENTS = 10
LEAST_REFERENCES = 5  # With fewer of the user's own, a model's typical wings are steadier.
_CHUNK = 256  # Patterns are kept as bytes, and only so many are numbers at once.


def _chunks(patterns: np.ndarray) -> Iterator[np.ndarray]:
    return (cells_of(patterns[at : at + _CHUNK]) for at in range(0, len(patterns), _CHUNK))


@dataclass(frozen=True)
class Components:
    """At most COMPONENTS, and no more than the patterns vary in."""

    scores: np.ndarray  # [N, components]
    explained: list[float]  # Each one's share of the variance.
    shaping: np.ndarray  # [N]: whether each pattern had a part in them.


def who_shapes(subjects: Sequence[Subject]) -> tuple[np.ndarray, list[str]]:
    """A few strays of another species would take the components for themselves. Any note follows."""
    familiar = np.array([subject.group != STRANGERS for subject in subjects], bool)
    if familiar.all():
        return familiar, []
    if familiar.mean() < 0.5:
        return np.ones_like(familiar), [
            "Most patterns are unfamiliar, so all shape the components."
        ]
    return familiar, ["Unlabelled, unfamiliar patterns get components, but do not shape them."]


def principal_components(patterns: np.ndarray, shaping: np.ndarray) -> Components:
    """Of the patterns that `shaping` marks; the rest are only placed. The largest loading is positive."""
    fitted = patterns[shaping]
    if len(fitted) < 2:
        return Components(np.zeros((len(patterns), 0)), [], shaping)
    mean = sum(chunk.sum(axis=0) for chunk in _chunks(fitted)) / len(fitted)
    scatter = np.zeros((np.size(mean),) * 2)
    for chunk in _chunks(fitted):
        chunk -= mean
        scatter += chunk.T @ chunk
    last = len(scatter) - 1
    variances, axes = scipy.linalg.eigh(scatter, subset_by_index=(last - COMPONENTS + 1, last))
    kept = np.flatnonzero(variances > 1e-6)[::-1]
    axes = axes[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(len(kept))])
    scores = np.concatenate([(chunk - mean) @ axes for chunk in _chunks(patterns)])
    return Components(scores, (variances[kept] / scatter.trace()).tolist(), shaping)


def read_ends(between: Sequence[str], subjects: Sequence[Subject], atlas: Atlas) -> list[str]:
    """The two subspecies of `--between`, checked before any work."""
    if isinstance(between, str) or len(between) != 2:
        raise HybridwingError("--between takes two subspecies")
    ends, labelled = [], [subject.pure for subject in subjects]
    typical = {name for name, _ in atlas.typical}
    for written in between:
        parsed = read_name(written)
        name = next(iter(parsed.ancestry), parsed.species)
        if parsed.hybrid or len(parsed.ancestry) > 1 or not name:
            raise HybridwingError(
                f"--between takes two pure subspecies, and {written!r} is not one"
            )
        if (species := atlas.species.get(name)) and parsed.species not in ("", name, species):
            raise HybridwingError(
                f"--between has {written!r}, but {name} is a subspecies of H. {species}"
            )
        if name not in typical and labelled.count(name) < LEAST_REFERENCES:
            meant = near_miss(name, typical | set(labelled) - {""})
            hint = f" Did you mean {meant}?" if meant else ""
            raise HybridwingError(f"{_lacking(name, labelled.count(name), 'wings')}.{hint}")
        ends.append(name)
    if ends[0] == ends[1]:
        raise HybridwingError(f"--between names {ends[0]} twice")
    return ends


def _lacking(name: str, count: int, what: str) -> str:
    return (
        f"--between needs {LEAST_REFERENCES} specimens labelled as pure {name}, or a model with its "
        f"typical {what}; there are {count}, and this model has none"
    )


def _end(
    name: str, patterns: np.ndarray, subjects: Sequence[Subject], view: str, atlas: Atlas
) -> tuple[np.ndarray, str]:
    own = patterns[[place for place, subject in enumerate(subjects) if subject.pure == name]]
    if len(own) >= LEAST_REFERENCES:
        return cells_of(own.mean(axis=0)[None])[0], f"the mean of your {len(own)} pure {name}"
    if (name, view) not in atlas.typical:
        raise HybridwingError(_lacking(name, len(own), SIDE_NAMES[view]))
    marks = find_marks(atlas.typical[name, view][None], [view == "ventral"])
    return cells_of(pattern_of(marks, np.ones((1, 2)))[None])[0], f"the model's typical {name}"


def index_between(
    ends: list[str], patterns: np.ndarray, subjects: Sequence[Subject], view: str, atlas: Atlas
) -> list[str]:
    """Give each measured subject its index, and return the notes on that.

    It says where a pattern lies on the line between two subspecies' means, in lengths of that line.
    """
    (start, first), (end, second) = (_end(name, patterns, subjects, view, atlas) for name in ends)
    line = end - start
    if not (length := np.linalg.norm(line)):
        raise HybridwingError(f"{first} and {second} are the same pattern; no index lies between")
    along, off = [], []
    for chunk in _chunks(patterns):
        along.append((chunk - start) @ line / length**2)
        off.append(np.linalg.norm(chunk - start - np.outer(along[-1], line), axis=1) / length)
    for subject, at, away in zip(subjects, np.concatenate(along), np.concatenate(off), strict=True):
        subject.place |= {"index": float(at), "index_offset": float(away)}
    notes = [
        f"The index is 0 at {first}, and 1 at {second}. "
        "It describes the wing pattern, and is no measure of genome-wide ancestry."
    ]
    if ends[1] in atlas.look_alikes(ends[0]):
        notes.append(f"{ends[0]} and {ends[1]} look alike, so this index mostly measures noise.")
    if len({atlas.species.get(name) for name in ends} - {None, ""}) > 1:
        notes.append(f"{ends[0]} and {ends[1]} belong to different species.")
    return notes
