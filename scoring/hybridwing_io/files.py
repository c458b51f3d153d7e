"""Writing that leaves the old file or the new one, never half of one."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def checksum(path: Path, prefix: bytes = b"") -> str:
    """The SHA-256 of the file's bytes, after any prefix."""
    digest = hashlib.sha256(prefix)
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def size_and_time(path: Path) -> list[int]:
    """What a file keeps when it is renamed; zeros if it is not there."""
    with contextlib.suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns]
    return [0, 0]


def file_identity(path: Path) -> str:
    """Changes whenever the file does, and is quick to get."""
    with contextlib.suppress(OSError):
        status = path.stat()
        return f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}"
    return os.path.abspath(path)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def copy_owner(source: Path, path: Path) -> None:
    """Give `path` the group and the owner of `source`, as far as this user may."""
    status = source.stat()
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(path, owner, status.st_gid)


def make_like(source: Path, path: Path) -> None:
    """Let the same people read and write `path` as `source`. It is made, empty, if need be."""
    path.touch(0o600)
    copy_owner(source, path)
    with contextlib.suppress(OSError):  # Some file systems have no permissions.
        shutil.copystat(source, path)  # With its access control list.
        path.chmod(source.stat().st_mode | stat.S_IWUSR)
    path.touch()


@contextmanager
def replacing(target: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a path to write, which becomes `target` on success. A folder's target must be new.

    A file keeps its permissions; a new one gets those of `like`, if that exists.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    earlier = next((path for path in (target, like) if path and path.is_file()), None)
    # A fixed name, so that the next attempt clears what a killed one left.
    draft = target.with_name(f".{target.name}.part")
    remove(draft)
    try:
        if earlier:
            make_like(earlier, draft)  # A private file's draft is private too.
        yield draft
        if earlier and earlier.exists():
            make_like(earlier, draft)  # The caller may have moved another file there.
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def write_text(target: Path, text: str) -> None:
    """Write a file whole, as UTF-8."""
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
