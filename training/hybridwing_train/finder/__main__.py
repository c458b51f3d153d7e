"""Teach a finder again: python -m hybridwing_train.finder TRAINING_PHOTOS OUT.safetensors"""

from pathlib import Path
from typing import Annotated

import typer
from safetensors.torch import save

from hybridwing.photo_files import find_photos
from hybridwing_io.outputs import claim_file
from hybridwing_train.finder.teach import teach_finder
from hybridwing_train.finder.teach_specimens import teach_specimen_finder


def main(
    photos: Path,
    out: Path,
    specimens: Annotated[
        bool, typer.Option("--specimens", help="The finder of both mounts.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace weights that are there.")] = False,
) -> None:
    """Teach a finder from photos of detached wings in the challenge's layout."""
    paths = find_photos([photos])
    with claim_file(out, "finder", paths, force) as output:
        weights = (teach_specimen_finder if specimens else teach_finder)(paths).state_dict()
        with output.replacing() as draft:
            draft.write_bytes(save({name: value.contiguous() for name, value in weights.items()}))


typer.run(main)
