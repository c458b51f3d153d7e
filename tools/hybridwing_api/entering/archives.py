"""Writing zips with no trace of the clock or the system, so that the same files give the same bytes."""

import importlib.util
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

Contents = Mapping[str, Path | bytes]  # By name in the zip.


def shipped_folder(module: str) -> Path:
    """The folder of a module that Codabench runs, in a checkout and in an installed wheel alike."""
    spec = importlib.util.find_spec(module)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def write_zip(path: Path, contents: Contents) -> None:
    """Entries go in the order of their names."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in sorted(contents.items()):
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            if isinstance(content, bytes):
                archive.writestr(entry, content)
                continue
            entry.file_size = content.stat().st_size  # Tells zipfile when it needs 64-bit sizes.
            with content.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
