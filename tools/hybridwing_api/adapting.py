"""Adapting a model, with plain arguments. It needs none of the trainers."""

from collections.abc import Iterable
from pathlib import Path

from hybridwing.detector import DEFAULT_MODEL
from hybridwing_api.screening.listing import Sources, as_paths
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike
from hybridwing_train.adapting import program


def adapt(
    labels: PathLike,
    images: Sources,
    out: PathLike,
    *,
    model: PathLike | None = None,
    pure: Iterable[str] | str = (),
    columns: Columns | None = None,
    force: bool = False,
    device: str | None = None,
) -> program.Adaptation:
    """Teach a model your own subspecies and their hybrids, from a few pure specimens of each."""
    paths = Path(labels), as_paths(images), Path(out)
    insisted = [pure] if isinstance(pure, str) else pure
    return program.adapt(*paths, model or DEFAULT_MODEL, insisted, columns, force, device)
