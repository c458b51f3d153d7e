"""The one rule for every command's output: nothing of the user's is lost.

A command never writes over an input. It replaces a file only if a receipt shows that the file is
its own earlier output, unchanged, and never one that is write-protected. While it runs, a lock keeps
a second command off the same place. Receipts and locks lie in a hidden folder beside the files.
"""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from hybridwing_io.bookkeeping import bookkeeping_folders, open_bookkeeping
from hybridwing_io.errors import HybridwingError
from hybridwing_io.files import checksum, make_like, remove, replacing, write_text
from hybridwing_io.locks import holding

PathLike = str | os.PathLike[str]


class OutputError(HybridwingError):
    """Writing there would lose something, or another command is writing there."""


class InTheWayError(OutputError):
    """The `path` to write holds something that may be the user's."""

    path: Path


def require_writable(path: Path) -> None:
    """Refuse a write-protected file or folder, even for root. `--force` does not lift this."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OutputError(f"{path} is write-protected; allow writing to it, or choose another name")


@dataclass(frozen=True)
class Output:
    """A file to write. `kind` names what it holds: only a file of the same kind is replaced."""

    path: Path
    kind: str
    force: bool = False

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))

    def _note(self, suffix: str) -> Path:
        return open_bookkeeping(self._target.parent) / f"{self._target.name}.{suffix}"

    def is_ours(self) -> bool:
        """Whether the file is one that we wrote as this kind, and nobody has changed."""
        target, lines = self._target, []
        for folder in bookkeeping_folders(target.parent) if target.is_file() else ():
            with contextlib.suppress(OSError):  # A damaged receipt is as good as none.
                text = (folder / f"{target.name}.sha256").read_text("utf-8", "replace")
                lines += text.splitlines()
        return bool(lines) and f"{checksum(target)} {self.kind}" in lines

    def is_free(self) -> bool:
        """Whether writing here is allowed."""
        return (
            self.force or not self.path.exists() or not self.path.stat().st_size or self.is_ours()
        )

    def require_free(self) -> None:
        """Raise OutputError unless writing here is allowed."""
        if self.path.exists() and not self.path.is_file():
            raise OutputError(f"{self.path} is a folder or a device; name the file to write")
        require_writable(self.path)
        if not self.is_free():
            error = InTheWayError(
                f"{self.path} is not this command's earlier output, or has been changed since. "
                "Move it, choose another name, or pass --force to replace it"
            )
            error.path = self.path
            raise error

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a path to write, which takes the file's place on success."""
        removed, receipt = self._note("removed"), self._note("sha256")
        with replacing(self._target, like=removed) as draft:
            yield draft
            self.require_free()  # The user may have edited it while we worked.
            # The receipt comes first and lists both files, so a kill cannot leave either unknown.
            files = [draft, self.path] if self.is_ours() else [draft]
            if receipt.is_dir():
                remove(receipt)
            write_text(receipt, "".join(f"{checksum(file)} {self.kind}\n" for file in files))
        remove(removed)

    def write_text(self, text: str) -> None:
        """Write the file whole, as UTF-8."""
        with self.replacing() as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")

    def remove(self) -> None:
        """Delete an earlier output, so that it can't pass for that of a run that fails."""
        self.require_free()
        if self._target.exists():
            remove(self._note("removed"))
            make_like(self._target, self._note("removed"))  # For its successor.
            self._target.unlink()


def require_existing(*paths: Path) -> None:
    """Report a mistyped input before anything is touched."""
    for path in paths:
        if not path.exists():
            raise OutputError(f"{path}: no such file or folder")


def require_files(*paths: Path) -> None:
    """As `require_existing`, for inputs that can't be folders."""
    require_existing(*paths)
    for folder in filter(Path.is_dir, paths):
        raise OutputError(f"{folder} is a folder; name the file in it")


def require_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under any name. `--force` does not lift this."""

    def identity(path: Path) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            status = path.stat()
            return status.st_dev, status.st_ino
        return None

    existing = {key: path for path in outputs if (key := identity(path))}
    for source in inputs if existing else ():
        if (key := identity(source)) in existing:
            raise OutputError(f"{existing[key]} is an input of this command; write somewhere else")


@contextmanager
def _locked(folder: Path, name: str, place: Path) -> Iterator[None]:
    if (above := next(filter(Path.exists, (folder, *folder.parents)), folder)).is_file():
        raise OutputError(f"{above} is a file, so {place} can't be made in it")
    require_writable(folder)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(holding(open_bookkeeping(folder) / name, wait=False))
        except Timeout:
            raise OutputError(
                f"another hybridwing command is writing to {place}; wait for it, or choose another --out"
            ) from None
        yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Keep other commands' `--out` off a folder. If it is new, it stays only with something in it."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file; --out names a folder")
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    is_locked = False
    try:
        with _locked(folder, "lock", folder):
            is_locked = True
            yield
    finally:
        _remove_unused(new if is_locked else [])


def _remove_unused(folders: list[Path]) -> None:
    """Each folder in turn, up to the first that holds more than our locks."""
    with contextlib.suppress(OSError):
        for folder in folders:
            if not set(folder.iterdir()) <= set(bookkeeping_folders(folder)):
                return
            shutil.rmtree(folder)


@contextmanager
def claim_file(path: Path, kind: str, inputs: Iterable[Path], force: bool) -> Iterator[Output]:
    """Check and lock a file before any work is done."""
    output, target = Output(path, kind, force), Path(os.path.realpath(path))
    require_apart([path], inputs)
    output.require_free()
    with _locked(target.parent, f"{target.name}.lock", path):
        yield output


@contextmanager
def claim_folder(
    folder: Path, names: Iterable[str], inputs: Iterable[Path], force: bool, writer: str = ""
) -> Iterator[dict[str, Output]]:
    """Lock a folder, and check the named files in it, before any work is done.

    `writer` tells these files from another command's of the same names.
    """
    outputs = {name: Output(folder / name, f"{writer} {name}".strip(), force) for name in names}
    require_apart([output.path for output in outputs.values()], inputs)
    with locked_folder(folder):
        for output in outputs.values():
            output.require_free()
        yield outputs


@contextmanager
def claim_folder_for_later(
    folder: Path, names: Iterable[str], inputs: Iterable[Path], force: bool
) -> Iterator[Callable[[], dict[str, Output]]]:
    """As `claim_folder`, for a command that writes only at its end. Yields what gives the files.

    A new folder is made only then, so that not even a kill leaves an empty one. Until then the lock
    lies in the nearest folder above it.
    """
    with contextlib.ExitStack() as stack:

        @functools.cache
        def open_folder() -> dict[str, Output]:
            return stack.enter_context(claim_folder(folder, names, inputs, force))

        target = Path(os.path.realpath(folder))
        if target.exists():
            open_folder()
        else:
            above = next(filter(Path.exists, target.parents))
            name = "-".join(target.relative_to(above).parts)
            stack.enter_context(_locked(above, f"{name}.lock", folder))
        yield open_folder
