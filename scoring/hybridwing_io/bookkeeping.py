"""The hidden folder of receipts and locks, which serves everyone who may write beside it."""

import contextlib
import os
import stat
from pathlib import Path

from hybridwing_io.files import copy_owner

BOOKKEEPING = ".hybridwing"


def bookkeeping_folders(folder: Path) -> tuple[Path, Path]:
    """The common one, and this user's own for when another user's is closed to them."""
    user = os.getuid() if hasattr(os, "getuid") else "own"
    return folder / BOOKKEEPING, folder / f"{BOOKKEEPING}-{user}"


def open_bookkeeping(folder: Path) -> Path:
    """The one to write in, made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    common, own = bookkeeping_folders(folder)
    with contextlib.suppress(FileExistsError):
        common.mkdir()
    if common.is_dir() and not common.is_symlink() and os.access(common, os.W_OK | os.X_OK):
        with contextlib.suppress(OSError):  # Only its owner can.
            _share_like(folder, common)
        return common
    own.mkdir(exist_ok=True)
    return own


def _share_like(folder: Path, common: Path) -> None:
    mode = stat.S_IMODE(folder.stat().st_mode)
    others_write = mode & (stat.S_IWGRP | stat.S_IWOTH)
    # In a sticky folder such as /tmp, users can't touch each other's files, and must not here.
    if not mode & stat.S_ISVTX and others_write & ~common.stat().st_mode:
        for path in common.iterdir():
            if not path.is_symlink():
                copy_owner(folder, path)
                path.chmod(mode & 0o666)
        copy_owner(folder, common)
        common.chmod(mode | stat.S_ISGID)
