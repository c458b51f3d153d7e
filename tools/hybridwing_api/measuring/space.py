"""Pattern space: principal components, and the line between two subspecies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from hybridwing.atlas import Atlas
from hybridwing.errors import HybridwingError
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.readings import pattern_of
from hybridwing_api.measuring.subjects import SIDE_NAMES, Subject
from hybridwing_collection.names import near_miss, read_name

COMPONENTS = 10
LEAST_REFERENCES = 5  # With fewer of the user's own, a model's typical wings are steadier.
_CHUNK = 256  # Patterns are kept as bytes, and only so many are numbers at once.


def _cells(patterns: np.ndarray) -> np.ndarray:
    """[N, 1152] red and pale shares. They are coarse, so that a slight shift of a mark counts little."""
    marks = patterns[:, :, :2].astype(np.float32) / (4 * 255)
    rows = marks[..., ::2, :] + marks[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).reshape(len(patterns), -1).astype(float)


def _chunks(patterns: np.ndarray) -> Iterator[np.ndarray]:
    return (_cells(patterns[at : at + _CHUNK]) for at in range(0, len(patterns), _CHUNK))


@dataclass(frozen=True)
class Components:
    """At most COMPONENTS, and no more than the patterns vary in."""

    scores: np.ndarray  # [N, components]
    explained: list[float]  # Each one's share of the variance.


def principal_components(patterns: np.ndarray) -> Components:
    """Each is signed so that its largest loading is positive."""
    if len(patterns) < 2:
        return Components(np.zeros((len(patterns), 0)), [])
    mean = sum(chunk.sum(axis=0) for chunk in _chunks(patterns)) / len(patterns)
    scatter = np.zeros((np.size(mean),) * 2)
    for chunk in _chunks(patterns):
        chunk -= mean
        scatter += chunk.T @ chunk
    last = len(scatter) - 1
    variances, axes = scipy.linalg.eigh(scatter, subset_by_index=(last - COMPONENTS + 1, last))
    kept = np.flatnonzero(variances > 1e-6)[::-1]
    axes = axes[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(len(kept))])
    scores = np.concatenate([(chunk - mean) @ axes for chunk in _chunks(patterns)])
    return Components(scores, (variances[kept] / scatter.trace()).tolist())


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


@dataclass(frozen=True)
class Index:
    """Where each pattern lies on the line between two subspecies' means, in lengths of that line."""

    ends: list[str]
    along: np.ndarray
    off: np.ndarray
    notes: list[str]


def _end(
    name: str, patterns: np.ndarray, subjects: Sequence[Subject], view: str, atlas: Atlas
) -> tuple[np.ndarray, str]:
    own = patterns[[place for place, subject in enumerate(subjects) if subject.pure == name]]
    if len(own) >= LEAST_REFERENCES:
        return _cells(own.mean(axis=0)[None])[0], f"the mean of your {len(own)} pure {name}"
    if (name, view) not in atlas.typical:
        raise HybridwingError(_lacking(name, len(own), SIDE_NAMES[view]))
    marks = find_marks(atlas.typical[name, view][None], [view == "ventral"])
    return _cells(pattern_of(marks, np.ones((1, 2)))[None])[0], f"the model's typical {name}"


def index_between(
    ends: list[str], patterns: np.ndarray, subjects: Sequence[Subject], view: str, atlas: Atlas
) -> Index:
    """The index of each measured subject."""
    (start, first), (end, second) = (_end(name, patterns, subjects, view, atlas) for name in ends)
    line = end - start
    if not (length := np.linalg.norm(line)):
        raise HybridwingError(f"{first} and {second} are the same pattern; no index lies between")
    along, off = [], []
    for chunk in _chunks(patterns):
        along.append((chunk - start) @ line / length**2)
        off.append(np.linalg.norm(chunk - start - np.outer(along[-1], line), axis=1) / length)
    notes = [
        f"The index is 0 at {first}, and 1 at {second}. "
        "It describes the wing pattern, and is no measure of genome-wide ancestry."
    ]
    if ends[1] in atlas.look_alikes(ends[0]):
        notes.append(f"{ends[0]} and {ends[1]} look alike, so this index mostly measures noise.")
    return Index(ends, np.concatenate(along), np.concatenate(off), notes)
