"""Photos as a network sees them: decoded once, into a cache on disk."""

import contextlib
import functools
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

import hybridwing
from hybridwing.backbones import Backbone
from hybridwing.errors import PhotoError
from hybridwing.method import Method, Prediction
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch, Sample, View
from hybridwing.plugins.loading import loaded_plugins
from hybridwing.runtime.parallel import batches, map_photos
from hybridwing.saved.settings import to_plain
from hybridwing.status import may_pass
from hybridwing.tensors import to_images
from hybridwing.wings.finder import WingFinder
from hybridwing_io.files import checksum, file_identity, replacing, write_text
from hybridwing_io.locks import holding
from hybridwing_io.progress import progress

_CACHE_FILE = re.compile(r"\.?[0-9a-f]{16}(-[0-9a-f]{16})?\.(photos|json|npy|lock)(\.part)?")


def short_checksum(content: str | bytes) -> str:
    """The start of its SHA-256."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :16
    ]


def digest_pixels(pixels: np.ndarray) -> str:
    """Equal for copies of one photo."""
    return short_checksum(pixels.tobytes())


def _digest_module(module: torch.nn.Module, settings: object) -> str:
    digest = hashlib.sha256(json.dumps(to_plain(settings)).encode())
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


@functools.cache
def digest_code() -> str:
    """Changes with any code that prepares photos, so that no one has to remember to clear a cache."""
    digest = hashlib.sha256(PIL.__version__.encode())
    for path in sorted(Path(hybridwing.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def clear_cache(folder: Path) -> None:
    """Delete the cache's files, and the folder if it holds nothing else."""
    for path in folder.glob("*"):
        if _CACHE_FILE.fullmatch(path.name):
            path.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


class PhotoStore:
    """Rows of rendered photos. Without a folder, each is decoded whenever it is asked for."""

    def __init__(
        self, paths: Sequence[Path], view: View, finder: WingFinder | None, folder: Path | None
    ) -> None:
        self.paths, self.view, self.finder, self.folder = paths, view, finder, folder
        self.problems: dict[int, str] = {}
        self.digests: list[str] = []  # Of the rendered pixels.
        self.file_digests: list[str] = []  # Alike on any machine; "" for a bad photo.
        self.embeddings: np.ndarray | None = None  # Set by `embed`.
        self._records: Path | None = None
        self._record = np.dtype(
            [
                ("pixels", np.uint8, view.shape),
                ("quality", np.float32, (view.sides, 2)),
                ("pinned", bool),
            ]
        )

        how = [digest_code(), to_plain(view), finder and _digest_module(finder, finder.settings)]
        how += [plugin.sha256 for plugin in loaded_plugins()]
        self._key = short_checksum(json.dumps([how, *map(file_identity, paths)]))

    def _render(self, path: Path) -> Sample:
        return self.view.render(Photo(path), self.finder)

    def _render_all(self) -> Iterator[np.ndarray]:
        """One record for each photo; a blank one, and an entry in `problems`, for a bad photo."""

        def attempt(row: int) -> tuple[np.ndarray, str]:
            try:
                batch = Batch.of([self._render(self.paths[row])])
            except PhotoError as error:
                self.problems[row] = str(error)
                return np.zeros((), self._record), ""
            record = np.array(tuple(part[0] for part in batch), self._record)
            return record, checksum(self.paths[row])[:16]

        rows = range(len(self.paths))
        for record, file_digest in progress(
            map_photos(attempt, rows), "Reading photos", len(rows), unit="photo"
        ):
            self.digests.append(digest_pixels(record["pixels"]))
            self.file_digests.append(file_digest)
            yield record

    def _lock(self) -> contextlib.AbstractContextManager[object]:
        """Runs that share a cache fill it in turn."""
        if self.folder is None:
            return contextlib.nullcontext()
        self.folder.mkdir(parents=True, exist_ok=True)
        return holding(self.folder / f"{self._key}.lock", wait=True)

    def _is_mended(self, notes: Path) -> bool:
        """Whether a photo can now be read that the cache has down as unreadable."""
        for row, cause in json.loads(notes.read_text())[0]:
            if may_pass(cause):
                with contextlib.suppress(PhotoError):
                    self._render(self.paths[row])
                    return True
        return False

    def prepare(self, retry: bool = False) -> None:
        """Read every photo once, unless the cache holds them. `retry` tries unreadable ones again."""
        if self.folder is None:
            for _ in self._render_all():
                pass
            return
        records, notes = (self.folder / f"{self._key}.{suffix}" for suffix in ("photos", "json"))
        with self._lock():
            if not records.exists() or (retry and self._is_mended(notes)):
                with replacing(records) as draft, draft.open("wb") as file:
                    file.writelines(record.tobytes() for record in self._render_all())
                    found = [list(self.problems.items()), self.digests, self.file_digests]
                    write_text(notes, json.dumps(found))
                    for embeddings in self.folder.glob(f"{self._key}-*.npy"):
                        embeddings.unlink()
        problems, self.digests, self.file_digests = json.loads(notes.read_text())
        self.problems, self._records = dict(problems), records

    def prepare_together(self, accelerator: Accelerator, retry: bool = False) -> None:
        """One process reads the photos; the others open its cache, or are told what it found."""
        with accelerator.main_process_first():
            if accelerator.is_main_process or self.folder:
                self.prepare(retry and accelerator.is_main_process)
        found = [self.problems, self.digests, self.file_digests]
        self.problems, self.digests, self.file_digests = broadcast_object_list(found)

    def read(self, rows: np.ndarray) -> Batch:
        """The samples of some rows."""
        if self._records:
            records = np.empty(len(rows), self._record)
            # No memory map: Windows could not delete the cache while one was open.
            with self._records.open("rb") as file:
                for place, row in enumerate(rows.tolist()):
                    file.seek(row * records.itemsize)
                    records[place] = np.frombuffer(file.read(records.itemsize), self._record)[0]
            return Batch(*(np.array(records[name]) for name in Batch._fields))
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return Batch.of(list(pool.map(self._render, [self.paths[row] for row in rows])))

    def predict(self, method: Method, rows: np.ndarray) -> Prediction:
        """What a method makes of some rows; from their embeddings, if its backbone is frozen."""
        if self.embeddings is None:
            return method.predict(self.read(rows))
        return method.from_embedding(torch.from_numpy(self.embeddings[rows]).to(method.device))

    @torch.inference_mode()
    def embed(self, backbone: Backbone, accelerator: Accelerator) -> np.ndarray:
        """Keep a frozen backbone's embedding of every photo, [N, D]; zeros for the bad ones."""
        file = (
            self.folder
            and self.folder / f"{self._key}-{_digest_module(backbone, backbone.spec)}.npy"
        )
        with accelerator.main_process_first(), self._lock():
            if file and file.exists():
                embeddings = np.load(file)
            else:
                embeddings = self._embed_all(backbone, accelerator.device)
                if file:
                    with replacing(file) as draft, draft.open("wb") as handle:
                        np.save(handle, embeddings)
        self.embeddings = embeddings
        return embeddings

    def _embed_all(self, backbone: Backbone, device: torch.device) -> np.ndarray:
        good = [row for row in range(len(self.paths)) if row not in self.problems]
        parts = [
            backbone(to_images(self.read(np.array(rows)).pixels[:, 0], device)).cpu().numpy()
            for rows in batches(progress(good, "Embedding photos", unit="photo"), 16)
        ]
        embeddings = np.zeros((len(self.paths), parts[0].shape[1]), np.float32)
        embeddings[good] = np.concatenate(parts)
        return embeddings
