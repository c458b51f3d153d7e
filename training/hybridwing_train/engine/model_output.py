"""A saved model as a command's own output."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hybridwing.saved.models import (
    CARD,
    DESCRIPTION,
    TYPICAL_WINGS,
    WEIGHTS,
    SavedModel,
    save_model,
)
from hybridwing_io.outputs import claim_folder_for_later

# The description comes last, since it is what makes the folder a model.
_IN_ORDER = (CARD, TYPICAL_WINGS, WEIGHTS, DESCRIPTION)


@contextmanager
def claim_model(
    folder: Path, inputs: Sequence[Path], force: bool
) -> Iterator[Callable[[SavedModel, str], None]]:
    """Check and lock a model's folder. Yields the function that saves a model and its card there."""
    with claim_folder_for_later(folder, _IN_ORDER, inputs, force) as open_folder:

        def save(model: SavedModel, card: str) -> None:
            outputs = open_folder()
            with tempfile.TemporaryDirectory(prefix=".model-", dir=folder) as scratch:
                whole = Path(scratch, "model")
                save_model(model, card, whole)
                for name in filter(lambda name: (whole / name).exists(), _IN_ORDER):
                    with outputs[name].replacing() as draft:
                        shutil.move(whole / name, draft)

        yield save
