"""Writing zips with no trace of the clock or the system, so that the same files give the same bytes."""

import importlib.util
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

# By name in the zip. A function is called when its turn comes, so one entry is in memory at a time.
Contents = Mapping[str, Path | bytes | Callable[[], bytes]]
MOST_FILES_LISTED = 20
ZIP_KIND = "submission"
PACKED_MODEL = "hybridwing/built_in/challenge"  # Where our zips hold their model.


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
            if not isinstance(content, Path):
                archive.writestr(entry, content() if callable(content) else content)
                continue
            entry.file_size = content.stat().st_size  # Tells zipfile when it needs 64-bit sizes.
            with content.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)


def describe_zip(path: Path) -> list[str]:
    """What a zip holds, largest first. A folder of many files takes one line."""
    tops = defaultdict(list)
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            tops[entry.filename.partition("/")[0]].append((entry.file_size, entry.filename))
    rows = []
    for top, files in tops.items():
        whole = (sum(size for size, _ in files), f"{top}/ ({len(files):,} files)")
        rows += files if len(files) <= MOST_FILES_LISTED else [whole]
    return [
        f"{size / 1e6:8.1f} MB  {name}" if size >= 1e6 else f"{size / 1e3:8.1f} kB  {name}"
        for size, name in sorted(rows, key=lambda row: -row[0])
    ]
