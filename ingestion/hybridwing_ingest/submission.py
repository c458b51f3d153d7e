"""Opening a submission, zip or folder, without trusting it."""

import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

try:
    from hybridwing.errors import HybridwingError
except ModuleNotFoundError:  # On Codabench the ingestion program runs alone.
    HybridwingError = ValueError  # type: ignore[misc, assignment]

MAX_BYTES = 20 * 10**9
MAX_ENTRIES = 10_000


class SubmissionError(HybridwingError):
    """Something that the platform would trip over, and how to mend it."""


def _require_safe(archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    if len(entries) > MAX_ENTRIES:
        raise SubmissionError(
            f"{archive.filename} has {len(entries):,} entries; the limit is {MAX_ENTRIES:,}"
        )
    if (size := sum(entry.file_size for entry in entries)) > MAX_BYTES:
        raise SubmissionError(
            f"{archive.filename} would unpack to {size / 1e9:.1f} GB; the limit is {MAX_BYTES // 10**9} GB"
        )
    for entry in entries:
        # Windows' rules are the wider ones: they know both slashes, and drive letters.
        name = PureWindowsPath(entry.filename)
        if name.anchor or ".." in name.parts:
            raise SubmissionError(f"the zip entry {entry.filename!r} points outside its folder")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise SubmissionError(
                f"the zip entry {entry.filename!r} is a link; zip the file itself"
            )


@contextmanager
def unpacked(submission: Path) -> Iterator[Path]:
    """The submission's folder; for a zip, a temporary one."""
    if not submission.exists():
        raise SubmissionError(f"{submission}: no such file or folder")
    if submission.is_dir():
        yield submission.resolve()
        return
    with tempfile.TemporaryDirectory(prefix="submission-") as folder:
        try:
            with zipfile.ZipFile(submission) as archive:
                _require_safe(archive)
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise SubmissionError(f"{submission} is not a readable zip: {error}") from None
        yield Path(folder).resolve()


def require_model_file(folder: Path) -> None:
    """Raise SubmissionError unless model.py is at the root."""
    if (folder / "model.py").is_file():
        return
    if nested := min(folder.rglob("model.py"), key=lambda path: len(path.parts), default=None):
        raise SubmissionError(
            f"model.py is inside the wrapping folder {nested.parent.relative_to(folder)}/; "
            "zip that folder's contents, not the folder"
        )
    raise SubmissionError(
        "there is no model.py; put one at the root, with a class Model that has load() and predict(image)"
    )
