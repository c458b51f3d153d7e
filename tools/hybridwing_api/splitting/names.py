"""What a drawer's crops are called."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from hybridwing.errors import HybridwingError
from hybridwing_collection.views import split_view
from hybridwing_io.tables import name_some

LONGEST_STEM = 200  # In bytes, which leaves room for our endings.


def _flat(name: str) -> str:
    """A path as one name that any system takes, and that is not hidden."""
    flat = re.sub(r'[\\/:*?"<>|]', "_", name).lstrip("._ ") or "drawer"
    return flat.encode()[-LONGEST_STEM:].decode(errors="ignore").lstrip(".")


def stems_of(sources: Sequence[str]) -> list[str]:
    """How each source's files begin: with its path, less its suffix unless that tells it apart."""
    short = [_flat(str(PurePosixPath(source).with_suffix(""))) for source in sources]
    uses = Counter(map(str.casefold, short))
    stems = [
        stem if uses[stem.casefold()] == 1 else _flat(source).replace(".", "_")
        for source, stem in zip(sources, short, strict=True)
    ]
    uses = Counter(map(str.casefold, stems))
    if clashing := [
        name for name, stem in zip(sources, stems, strict=True) if uses[stem.casefold()] > 1
    ]:
        raise HybridwingError(
            f"the crops of {name_some(clashing, 3)} would have the same names; rename a photo"
        )
    return stems


def crop_name(stem: str, number: int) -> str:
    """No two crops' names differ only by a view, or they would be taken for one specimen's sides.

    Only the last view in a name is read as one, so it is enough to say it again.
    """
    name = f"{stem}_{number:03}"
    view = split_view(name)[1]
    return f"{name}_{view}.jpg" if view else f"{name}.jpg"


def stem_of_crop(name: str) -> str:
    """The `stem` that gives a crop this name; empty if none does."""
    parts = re.fullmatch(r"(.+)_(\d{3,9})(_[a-z]+)?\.jpg", name)
    return parts[1] if parts and crop_name(parts[1], int(parts[2])) == name else ""
