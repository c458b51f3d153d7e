"""Photos as a network sees them: decoded once, into a cache on disk."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from hybridwing.backbones import Backbone
from hybridwing.errors import PhotoError
from hybridwing.files import replacing, write_text
from hybridwing.judge import to_images
from hybridwing.parallel import batches, map_photos
from hybridwing.photos import read_photo
from hybridwing.views import Sample, View, render
from hybridwing.wings.finder import WingFinder


def digest_pixels(pixels: np.ndarray) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:16]


def _digest_weights(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


class PhotoStore:
    """Rows of rendered photos. Without a folder, each is decoded whenever it is asked for."""

    def __init__(
        self, paths: Sequence[Path], view: View, finder: WingFinder | None, folder: Path | None
    ) -> None:
        self.paths, self.view, self.finder, self.folder = paths, view, finder, folder
        self.problems: dict[int, str] = {}
        self.digests: list[str] = []  # Of the pixels: equal for copies of one photo.
        self._cached: np.ndarray | None = None
        self._record = np.dtype(
            [("pixels", np.uint8, view.shape), ("quality", np.float32, (view.shape[0], 2))]
        )

        digest = hashlib.sha256(
            json.dumps([asdict(view), finder and _digest_weights(finder)]).encode()
        )
        for path in paths:
            status = path.stat() if path.exists() else None
            digest.update(
                os.fsencode(
                    f"{os.path.abspath(path)} {status and (status.st_size, status.st_mtime_ns)}"
                )
            )
        self._key = digest.hexdigest()[:16]

    def _render(self, path: Path) -> Sample:
        return render(self.view, read_photo(path, self.view.min_side), self.finder)

    def _render_all(self) -> Iterator[np.ndarray]:
        """One record for each photo; a blank one, and an entry in `problems`, for a bad photo."""

        def attempt(row: int) -> np.ndarray:
            record = np.zeros((), self._record)
            try:
                sample = self._render(self.paths[row])
                record["pixels"], record["quality"] = sample.pixels, sample.quality
            except PhotoError as error:
                self.problems[row] = str(error)
            return record

        records = map_photos(attempt, range(len(self.paths)))
        for record in tqdm(records, "Reading photos", len(self.paths), unit="photo", mininterval=1):
            self.digests.append(digest_pixels(record["pixels"]))
            yield record

    def prepare(self) -> None:
        """Read every photo once, unless the cache holds them already."""
        if self.folder is None:
            for _ in self._render_all():
                pass
            return
        records, notes = (self.folder / f"{self._key}.{suffix}" for suffix in ("photos", "json"))
        if not records.exists():
            # Written as a stream: through a memory map, a full disk would be a crash, not an error.
            with replacing(records) as draft, draft.open("wb") as file:
                file.writelines(record.tobytes() for record in self._render_all())
                write_text(notes, json.dumps([list(self.problems.items()), self.digests]))
        problems, self.digests = json.loads(notes.read_text())
        self.problems = dict(problems)
        self._cached = np.memmap(records, self._record, "r")

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels [N, sides, H, W, C] and quality [N, sides, 2]."""
        if self._cached is not None:
            records = self._cached[rows]
            return np.array(records["pixels"]), np.array(records["quality"])
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            samples = list(pool.map(self._render, [self.paths[row] for row in rows]))
        return np.stack([s.pixels for s in samples]), np.stack([s.quality for s in samples])

    @torch.inference_mode()
    def embeddings(self, backbone: Backbone, device: torch.device) -> np.ndarray:
        """A frozen backbone's embedding of every photo, [N, D]; zeros for the bad ones."""
        file = self.folder and self.folder / f"{self._key}-{_digest_weights(backbone)[:16]}.npy"
        if file and file.exists():
            return np.load(file)
        backbone.eval().to(device)
        good = [row for row in range(len(self.paths)) if row not in self.problems]
        parts = [
            backbone(to_images(self.read(np.array(rows))[0][:, 0], device)).cpu().numpy()
            for rows in batches(tqdm(good, "Embedding photos", unit="photo", mininterval=1), 16)
        ]
        embeddings = np.zeros((len(self.paths), parts[0].shape[1]), np.float32)
        embeddings[good] = np.concatenate(parts)
        if file:
            with replacing(file) as draft, draft.open("wb") as handle:
                np.save(handle, embeddings)
        return embeddings
