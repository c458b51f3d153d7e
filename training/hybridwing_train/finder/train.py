"""Train either finder's segmenter, on made-up photos of model-labelled wings."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from hybridwing.errors import HybridwingError, PhotoError
from hybridwing.photos.reading import read_photo
from hybridwing.runtime.devices import choose_device
from hybridwing.runtime.parallel import map_photos
from hybridwing.wings.finder import FinderSettings, WingFinder
from hybridwing.wings.networks import FRAME, Segmenter
from hybridwing.wings.search import MAPS, THORAX
from hybridwing.wings.specimen_finder import SpecimenFinder
from hybridwing.wings.specimen_settings import SpecimenFinderSettings
from hybridwing_train.data.augment import Augmentation, jitter_colour
from hybridwing_train.engine.muon import Muon
from hybridwing_train.finder.bench import make_backdrop
from hybridwing_train.finder.colour_rules import label_wings
from hybridwing_train.finder.optimise import optimise
from hybridwing_train.finder.pieces import (
    Source,
    detached_piece,
    detached_source,
    label_detached,
    label_pinned,
)
from hybridwing_train.finder.poser import train_poser_twice
from hybridwing_train.finder.scenes import make_scene

LIGHT = Augmentation(brightness=0.35, contrast=0.3, saturation=0.5, hue=0.08)
SIZES = [(192, 192), (192, 192), (224, 160), (256, 128), (256, 160), (160, 224)]
STEADINESS_WEIGHT = 0.5
SCENES_TO_A_BACKDROP = 4
EMPTY_SHARE = 0.04
ORIGINAL_COPIES = 25
RATE = 4e-3


class GentleMuon(Muon):
    """Scenes never repeat, so there is little to overfit."""

    convolution_decay = 0.02


class SceneBatches(Dataset):
    """Each step's pictures and maps, drawn from its number alone."""

    def __init__(self, sources: Sequence[Source], scenes: int, pinning: bool) -> None:
        if not sources:
            raise HybridwingError("no photo has wings that could be labelled")
        self.sources, self.scenes, self.pinning = sources, scenes, pinning
        # Two-wing photos are few, and hold most of the unusual backdrops and clutter.
        self.chances = np.array([3.0 if len(source.pieces) == 2 else 1.0 for source in sources])
        self.chances /= self.chances.sum()

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(step)
        size, scenes = SIZES[random.integers(len(SIZES))], []
        for number, rows in enumerate(
            random.choice(len(self.sources), (self.scenes, 2), p=self.chances)
        ):
            if number % SCENES_TO_A_BACKDROP == 0:
                bench = make_backdrop(random)
            if random.random() < EMPTY_SHARE:
                pictures = [make_backdrop(random, busy).resize(size) for busy in (False, True)]
                maps = np.zeros((len(MAPS), *size[::-1]), np.uint8)
                scenes.append((np.stack([np.asarray(picture) for picture in pictures]), maps))
                continue
            backdrop = bench.transpose(Image.Transpose(int(random.integers(7)))).resize(size)
            sources = [self.sources[row] for row in rows]
            scenes.append(make_scene(sources, backdrop, self.pinning, random))
        pictures_of_all, maps_of_all = zip(*scenes, strict=True)
        return np.stack(pictures_of_all), np.stack(maps_of_all)

    def load(self, steps: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
        """Images [2 N, 3, H, W] and maps [N, MAPS, H, W] in 0..1. A GPU leaves the cores free to draw."""
        workers = 0 if device.type == "cpu" else torch.get_num_threads()
        loader = DataLoader(
            self, None, sampler=range(steps), num_workers=workers, pin_memory=bool(workers)
        )
        random = np.random.default_rng(0)
        for pictures, maps in loader:
            images = pictures.to(device, non_blocking=True).flatten(0, 1).movedim(-1, 1) / 255
            images = jitter_colour(images.contiguous(), LIGHT, random)
            noise = random.uniform(0, 0.15) ** 2 * torch.randn_like(images)
            yield (
                (images + noise).contiguous(memory_format=torch.channels_last),
                maps.to(device, non_blocking=True) / 255,
            )


def scene_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """Of as many maps as the network gives. A shadow must not change them, even where they are unsure."""
    logits, count = logits.unflatten(0, (-1, 2)), logits.shape[1]
    wanted = maps[:, None, :count].expand_as(logits)
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    # Cores are read only from detached wings, and kinds only from pinned ones. A thorax is small.
    pinned = maps[:, THORAX].amax(dim=(1, 2))
    ones = torch.ones_like(pinned)
    weights = torch.stack([2 * ones, 1 - pinned, 1.5 * pinned, 1.5 * pinned, 10 * ones], dim=1)
    weights = weights[:, :count, None, None]
    changes = logits.sigmoid().diff(dim=1)[:, 0].square()
    return count * (weights * (errors.mean(dim=1) + STEADINESS_WEIGHT * changes)).mean()


def train_segmenter(network: Segmenter, batches: SceneBatches, steps: int) -> None:
    """On a GPU, if there is one."""
    device = choose_device()
    drawn = batches.load(steps, device)

    def loss() -> Tensor:
        images, maps = next(drawn)
        return scene_loss(network(images), maps)

    optimise(network.to(device), loss, steps, RATE, GentleMuon)
    network.cpu()


def label_all(label: Callable[[Path], Source], paths: Sequence[Path]) -> list[Source]:
    """Those of the photos that can be labelled."""

    def attempt(path: Path) -> Source | None:
        with contextlib.suppress(PhotoError):
            return label(path)
        return None

    return [source for source in map_photos(attempt, paths) if source]


def train_finder(
    paths: Sequence[Path], steps: int, scenes: int, poser_steps: int = 3000
) -> WingFinder:
    """The finder of detached wings, from the masks that colour rules give to these photos alone."""
    squashed = (read_photo(path, FRAME).resize((FRAME, FRAME)) for path in paths)
    labelled = [
        (photo, wings) for photo in squashed if (wings := label_wings(np.array(photo))) is not None
    ]
    sources = [
        detached_source(
            photo, [detached_piece(photo, 1.0 * (wings == n)) for n in range(1, wings.max() + 1)]
        )
        for photo, wings in labelled
    ]
    torch.manual_seed(0)
    finder = WingFinder(FinderSettings())
    train_segmenter(finder.segmenter, SceneBatches(sources, scenes, pinning=False), steps)
    photos, labels = (np.stack(part) for part in zip(*labelled, strict=True))
    finder.poser = train_poser_twice(photos, labels, poser_steps, np.random.default_rng(0))
    return finder.eval()


def label_both_mounts(detached: Sequence[Path], pinned: Sequence[Path]) -> list[Source]:
    """By this release's finders. Sharp originals are rare among thumbnails, so they count many times."""
    wing_finder, specimen_finder = WingFinder.load(), SpecimenFinder.load()
    sharp = [path for path in pinned if read_photo(path, FRAME).width >= 2 * FRAME]
    return [
        *label_all(lambda path: label_detached(wing_finder, path), detached),
        *label_all(lambda path: label_pinned(specimen_finder, path), pinned),
        *label_all(lambda path: label_pinned(specimen_finder, path), sharp) * ORIGINAL_COPIES,
    ]


def train_specimen_finder(
    detached: Sequence[Path], pinned: Sequence[Path], steps: int, scenes: int
) -> SpecimenFinder:
    """The finder of both mounts. It shares the other's poser."""
    sources = label_both_mounts(detached, pinned)
    torch.manual_seed(0)
    finder = SpecimenFinder(SpecimenFinderSettings())
    train_segmenter(finder.segmenter, SceneBatches(sources, scenes, pinning=True), steps)
    finder.poser = WingFinder.load().poser
    return finder.eval()
