"""Wherever a submission is run, a run or a saved model stands for the zip that `pack` makes of it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_api.entering.archives import write_zip
from hybridwing_io.outputs import require_existing


def is_model(source: Path) -> bool:
    """Whether it is a run, a saved model or a built-in model's name. It must be one, or exist."""
    if source.is_file() or (source / "model.py").is_file():
        return False
    from hybridwing.saved.models import model_folder  # It needs torch, which a zip can do without.

    try:
        model_folder(source)
    except HybridwingError:
        require_existing(source)
        return False
    return True


def require_runnable(source: Path) -> None:
    """Report a mistyped name, or a run without a model, before anything is touched."""
    if not is_model(source) and (source / "run.json").exists() and not any(source.glob("*.py")):
        raise HybridwingError(f"{source} is an unfinished run; finish it with train --resume")


@contextmanager
def runnable(source: Path) -> Iterator[Path]:
    """A zip or a folder that the platform could take."""
    require_runnable(source)
    if not is_model(source):
        yield source
        return
    from hybridwing_api.entering.model_zip import zip_contents

    with tempfile.TemporaryDirectory(prefix="packed-") as scratch:
        write_zip(Path(scratch, "model.zip"), zip_contents(source))
        yield Path(scratch, "model.zip")
