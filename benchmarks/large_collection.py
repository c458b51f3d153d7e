"""Indexing, splitting and weighting 530,000 files: python -m benchmarks.large_collection

The files are empty, so the run would fail if it tried to read one as a photo.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import run_module

FILES, SPECIES = 530_000, 162


def grow_tree(folder: Path) -> None:
    shares = 1 / np.arange(1, SPECIES + 1)
    for number, count in enumerate(
        np.random.default_rng(0).multinomial(FILES, shares / shares.sum())
    ):
        (folder / f"species {number}").mkdir()
        for photo in range(count):
            (folder / f"species {number}/{photo}.jpg").touch()


def plan_training(folder: Path) -> None:
    from hybridwing.methods.species import CentreView
    from hybridwing_train.data.sampling import balancing_weights, epoch_order, number_strata
    from hybridwing_train.data.store import PhotoStore
    from hybridwing_train.species.index import index_collection, split

    collection, _ = index_collection(folder).without_rare(50)
    PhotoStore(collection.paths, CentreView(size=224), None, None)
    labels = number_strata(collection.species)
    # In training, the digests come from the one pass that decodes the photos.
    parts = split(labels, [f"{row:016x}" for row in range(len(labels))], 0.1, 0.2, 0)
    train = labels[parts == 0]
    assert len(labels) == FILES and len(
        epoch_order(len(train), balancing_weights(train), 0, 0)
    ) == len(train)


if __name__ == "__main__" and len(sys.argv) > 1:
    plan_training(Path(sys.argv[1]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="collection-") as temporary:
        grow_tree(Path(temporary))
        elapsed, peak = run_module("benchmarks.large_collection", temporary)
        print(f"{FILES:,} files: {elapsed:.0f} s and {peak:.0f} MB, start-up included")
