"""A run of 0.2.0 or before knows its photos by their prepared pixels, which machines round differently."""

from collections.abc import Iterator

import numpy as np

from hybridwing_train.data.store import PhotoStore, digest_pixels

MOST_ROUNDING = 0.5  # Of 255 levels, on average over a photo. Another specimen differs by several.


def cached_digests(store: PhotoStore) -> Iterator[list[str]]:
    """For each cache beside the store's that has the same photos but for rounding, their digests there."""
    rows = len(store.paths)
    for path in sorted(store.folder.glob("*.photos")) if store.folder and rows else ():
        length, digests = path.stat().st_size // rows, []
        for row in range(rows):
            now = store.read(np.array([row])).pixels.ravel()
            then = np.fromfile(path, np.uint8, now.size, offset=row * length)  # A record's start.
            if then.size < now.size or np.abs(then.astype(int) - now).mean() > MOST_ROUNDING:
                break
            digests.append(digest_pixels(then))
        else:
            yield digests
