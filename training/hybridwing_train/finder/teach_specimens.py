"""Teach the specimen finder's segmenter, from the detached-wing finder's model-labelled masks."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from hybridwing.errors import PhotoError
from hybridwing.photos import PhotoSource, read_photo
from hybridwing.tensors import to_images
from hybridwing.wings.finder import KINDS, WingFinder, squash
from hybridwing.wings.geometry import cut_masked
from hybridwing.wings.networks import FRAME, Segmenter
from hybridwing.wings.specimen_finder import MAPS, THORAX, SpecimenFinder, SpecimenFinderSettings
from hybridwing_train.data.augment import jitter_colour
from hybridwing_train.finder.mounts import Source, make_backdrop, make_mounted_scene
from hybridwing_train.finder.teach import LIGHT, optimise

SIZES = [(192, 192), (192, 192), (224, 160), (256, 128), (256, 128), (160, 224)]
INTACT = 0.75  # The least quality of a wing that may stand for a pinned one.
BACKDROPS = 1500


def label_source(finder: WingFinder, path: PhotoSource) -> Source:
    """A photo with its model-labelled wings. Raises PhotoError."""
    photo = read_photo(path, FRAME).resize((FRAME, FRAME))
    wings = finder.find(photo)
    numbers = np.max([wing.mask * np.uint8(n) for n, wing in enumerate(wings, 1)], axis=0)
    best = [next(wing for wing in wings if wing.kind == kind) for kind in KINDS]
    cutouts = []
    if min(wing.quality for wing in best) >= INTACT:
        alphas = torch.from_numpy(np.stack([wing.alpha for wing in best]))
        inner = -functional.max_pool2d(-alphas, 3, 1, 1)
        frames = np.stack([wing.frame for wing in best])
        plates = cut_masked(squash(photo, FRAME), inner, frames, (64, 96))
        plates[:, :3] /= plates[:, 3:].clamp(min=0.01)
        cutouts = [Image.fromarray(p) for p in (plates * 255).byte().permute(0, 2, 3, 1).numpy()]
    return Source(photo, Image.fromarray(numbers), cutouts)


def teach_specimen_finder(paths: Sequence[Path], steps: int = 6000) -> SpecimenFinder:
    """It starts from the detached-wing finder's segmenter, and keeps its poser."""
    finder, random, sources = WingFinder.load(), np.random.default_rng(0), []
    for path in paths:
        with contextlib.suppress(PhotoError):
            sources.append(label_source(finder, path))
    backdrops = [make_backdrop(random, busy=n % 12 == 0) for n in range(min(BACKDROPS, 4 * steps))]
    # Two-wing photos are few, and hold most of the unusual backdrops and clutter.
    chance = np.array([3.0 if np.asarray(source.numbers).max() == 2 else 1.0 for source in sources])

    torch.manual_seed(0)
    network = Segmenter(len(MAPS)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    known = finder.segmenter.state_dict()
    network.load_state_dict({k: v for k, v in known.items() if not k.startswith("out.")}, False)

    def loss() -> Tensor:
        size = SIZES[random.integers(len(SIZES))]
        scenes = [
            make_mounted_scene(
                sources[row], backdrops[random.integers(len(backdrops))], size, random
            )
            for row in random.choice(len(sources), 8, p=chance / chance.sum())
        ]
        pictures, targets = (np.stack(part) for part in zip(*scenes, strict=True))
        logits = network(jitter_colour(to_images(pictures).contiguous(), LIGHT, random))
        wanted = torch.from_numpy(targets).float()
        # Cores are read only from detached wings, and kinds only from pinned ones.
        pinned = wanted[:, THORAX].amax(dim=(1, 2))
        ones = torch.ones_like(pinned)
        weights = torch.stack([ones, 1 - pinned, 2 * pinned, 2 * pinned, 6 * ones], dim=1)
        return functional.binary_cross_entropy_with_logits(logits, wanted, weights[..., None, None])

    optimise(network, loss, steps, 6e-3)
    taught = SpecimenFinder(SpecimenFinderSettings())
    taught.segmenter, taught.poser = network, finder.poser
    return taught.eval()
