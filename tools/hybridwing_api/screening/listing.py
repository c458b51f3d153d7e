"""What `predict` and `species predict` share: naming the photos, and claiming the file to write."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photos.files import SUFFIXES, find_photos
from hybridwing_collection.paths import printable
from hybridwing_io import spreadsheets
from hybridwing_io.outputs import Output, PathLike, claim_file

Sources = PathLike | Sequence[PathLike]  # Photos, or folders to search.
PAGE_SUFFIXES = (".html", ".htm")
# Each promises a format, so a file that holds another would not open.
FORMAT_SUFFIXES = {
    *spreadsheets.SUFFIXES, *PAGE_SUFFIXES, ".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".json",
    ".jsonl", ".xml", ".yaml", ".yml", ".parquet", ".feather", ".arrow", ".h5", ".pkl", ".npy",
    ".rds", ".rdata", ".db", ".sqlite", ".dbf", ".pdf", ".doc", ".docx", ".odt", ".pptx", ".svg",
    ".zip", ".gz", ".bz2", ".xz", ".zst", ".tar",
}  # fmt: skip


def as_paths(photos: Sources) -> list[Path]:
    """One source or several, as a list."""
    return [Path(each) for each in ([photos] if isinstance(photos, str | os.PathLike) else photos)]


def name_photos(photos: Sources) -> dict[Path, str]:
    """Each photo's name below the folder that was given; its whole path where names would clash."""
    sources = as_paths(photos)
    found: dict[str, tuple[Path, str]] = {}
    for source in sources:
        for path in find_photos([source]):
            name = path.relative_to(source).as_posix() if source.is_dir() else path.name
            found.setdefault(os.path.abspath(path), (path, name))
    if not found:
        raise HybridwingError(f"no photos in {', '.join(map(str, sources))}")
    uses = Counter(name for _, name in found.values())
    return {
        path: printable(name if uses[name] == 1 else path.as_posix())
        for path, name in found.values()
    }


def claim_listing(
    path: PathLike, kind: str, inputs: Iterable[Path], force: bool
) -> AbstractContextManager[Output]:
    """As `claim_file`, for a table or the "report", whose name must not promise another format."""
    suffix = Path(path).suffix.lower()
    if suffix in SUFFIXES:  # After `--out *.jpg`, the first photo is no input.
        raise HybridwingError(f"{path} is a photo's name; name the file to write")
    written = PAGE_SUFFIXES if kind == "report" else spreadsheets.SUFFIXES
    if suffix in FORMAT_SUFFIXES and suffix not in written:
        raise HybridwingError(
            f"{path}: cannot write the {kind} as {suffix}; end the name in {' or '.join(written)}"
        )
    return claim_file(Path(path), kind, inputs, force)
