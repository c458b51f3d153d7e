"""Train a finder again: python -m hybridwing_train.finder TRAINING_PHOTOS OUT.safetensors"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hybridwing.photos.files import find_photos
from hybridwing_train.finder.optimise import write_weights
from hybridwing_train.finder.train import train_finder, train_specimen_finder


def main(
    photos: Path,
    out: Path,
    specimens: Annotated[
        bool, typer.Option("--specimens", help="The finder of both mounts.")
    ] = False,
    pinned: Annotated[
        list[Path] | None,
        typer.Option(help="Pinned specimens on a pale card, for that finder. Repeatable."),
    ] = None,
    steps: Annotated[int, typer.Option(min=10)] = 6000,
    scenes: Annotated[int, typer.Option(min=1, help="Made-up photos to each step.")] = 6,
    force: Annotated[bool, typer.Option("--force", help="Replace weights that are there.")] = False,
) -> None:
    """Train a finder from photos of detached wings in the challenge's layout."""
    if pinned and not specimens:
        raise typer.BadParameter(
            "the challenge's finder takes no outside data", param_hint="--pinned"
        )
    paths, others = find_photos([photos]), find_photos(pinned) if pinned else []
    train = (
        partial(train_specimen_finder, paths, others) if specimens else partial(train_finder, paths)
    )
    write_weights(partial(train, steps, scenes), out, "finder", [*paths, *others], force)


if __name__ == "__main__":
    typer.run(main)
