"""The training table, and the photos that it names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from hybridwing.errors import HybridwingError
from hybridwing.photos import walk_files
from hybridwing_score.tables import read_table, same_text

PARENT_COLUMNS = ("parent_subspecies_1", "parent_subspecies_2")
# The challenge's codes 0 to 13 are these Heliconius erato subspecies, in alphabetical order.
CHALLENGE_NAMES = [
    "amalfreda", "chestertonii", "cyrbia", "demophoon", "dignus", "erato", "etylus", "hydara",
    "lativitta", "notabilis", "petiverana", "phyllis", "reductimacula", "venus",
]  # fmt: skip
_CHALLENGE_CODES = {str(code): name for code, name in enumerate(CHALLENGE_NAMES)}


@dataclass(frozen=True)
class Specimen:
    filename: str
    ancestry: tuple[str, ...]  # One subspecies, or a hybrid's two parents in sorted order.

    @property
    def hybrid(self) -> bool:
        return len(self.ancestry) == 2


def read_specimens(path: Path) -> list[Specimen]:
    table = read_table(path, ["filename", "hybrid_stat", "subspecies"], [*PARENT_COLUMNS, "CAMID"])
    subspecies, first, second = (table.labels(name) for name in ("subspecies", *PARENT_COLUMNS))
    # Codes mean the challenge's subspecies only in the challenge's table, which has a CAMID column.
    codes = {label for label in (*subspecies, *first, *second) if label.isdigit()}
    is_challenge = "CAMID" in table.columns and codes <= _CHALLENGE_CODES.keys()
    names = _CHALLENGE_CODES if is_challenge else {}

    specimens = []
    for index, (filename, hybrid) in enumerate(
        zip(table.filenames(), table.hybrid_flags(), strict=True)
    ):
        parents = {names.get(code, code) for code in (first[index], second[index]) if code}
        if hybrid and len(parents) != 2:
            raise table.error(
                index, f"a hybrid needs two different parents in {' and '.join(PARENT_COLUMNS)}"
            )
        if not hybrid and not subspecies[index]:
            raise table.error(index, "a non-hybrid needs a subspecies")
        if not hybrid and len(parents) == 2:
            raise table.error(index, "a non-hybrid has two different parents")
        ancestry = parents if hybrid else {names.get(subspecies[index], subspecies[index])}
        specimens.append(Specimen(filename, tuple(sorted(ancestry))))
    return specimens


def locate(filenames: Sequence[str], folder: Path) -> list[Path | None]:
    """Where each named photo is, at any depth below the folder; None if it is missing."""
    if not folder.is_dir():
        raise HybridwingError(f"{folder}: no such folder")
    by_name = defaultdict(list)
    for path in walk_files(folder):
        by_name[same_text(path.name).lower()].append(path)

    located = []
    for filename in filenames:
        parts = PurePosixPath(filename.replace("\\", "/")).parts
        ending = "/" + "/".join(parts)
        endings = {
            path: "/" + same_text(path.as_posix())
            for path in by_name.get(ending.rpartition("/")[2].lower(), ())
        }
        matches = [path for path, full in endings.items() if full.endswith(ending)]
        matches = matches or [
            path for path, full in endings.items() if full.lower().endswith(ending.lower())
        ]
        if len(matches) > 1:
            raise HybridwingError(f"{filename} is in two places: {matches[0]} and {matches[1]}")
        located.append(matches[0] if matches else None)
    return located


def soft_targets(specimens: Sequence[Specimen], classes: Sequence[str]) -> np.ndarray:
    """[N, classes]: 1 for a pure subspecies, a half for each of a hybrid's parents."""
    targets = np.zeros((len(specimens), len(classes)), np.float32)
    for row, specimen in zip(targets, specimens, strict=True):
        row[[classes.index(name) for name in specimen.ancestry]] = 1 / len(specimen.ancestry)
    return targets


def with_hybrid_class(parents: np.ndarray, share: float) -> np.ndarray:
    """Soft targets with a last class, which takes `share` of each hybrid from its parents."""
    hybrid = share * (parents.max(axis=1, keepdims=True) < 1)
    return np.hstack([parents * (1 - hybrid), hybrid]).astype(np.float32)
