"""Teach the wing finder again: python -m hybridwing_train.finder TRAINING_PHOTOS OUT.safetensors"""

from pathlib import Path

import typer
from safetensors.torch import save_file

from hybridwing.photo_files import find_photos
from hybridwing_train.finder.teach import teach_finder


def main(photos: Path, out: Path) -> None:
    weights = teach_finder(find_photos([photos])).state_dict()
    save_file({name: value.contiguous() for name, value in weights.items()}, out)


typer.run(main)
