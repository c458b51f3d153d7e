"""`init`: a small working submission to edit."""

from pathlib import Path

from hybridwing_io.outputs import PathLike, claim_folder


def starter_files() -> dict[str, str]:
    """The submission's files, by name."""
    templates = sorted(Path(__file__).with_name("starter").glob("*.txt"))
    return {path.stem: path.read_text(encoding="utf-8") for path in templates}


def init(folder: PathLike, *, force: bool = False) -> Path:
    """Write the starter submission into a folder, and return that."""
    files = starter_files()
    with claim_folder(Path(folder), files, [], force) as outputs:
        for name, text in files.items():
            outputs[name].write_text(text)
    return Path(folder)
