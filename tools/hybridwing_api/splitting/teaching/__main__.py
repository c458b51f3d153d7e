"""Train the drawer finder again, from made-up drawers. docs/method.md has the command."""

from collections import deque
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from PIL import Image
from torch import Tensor
from torch.nn import functional

from hybridwing.photos.files import find_photos
from hybridwing.photos.reading import read_photo
from hybridwing.tensors import to_images
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.networks import Segmenter
from hybridwing_api.splitting.network import ACROSS, CENTRE, DOWN, MAPS, SPANS, SPECIMEN, STEP
from hybridwing_api.splitting.teaching.cutouts import cut_from_card, vary
from hybridwing_api.splitting.teaching.scenes import SIDE, make_lining, make_scene
from hybridwing_train.data.augment import jitter_colour
from hybridwing_train.finder.optimise import optimise, write_weights
from hybridwing_train.finder.train import LIGHT

SCENES_AT_ONCE, NEW_SCENES, RECENT = 6, 2, 400
LININGS, VARIANTS = 1200, 2
EMPTY_SHARE = 0.04


def _loss(maps: Tensor, wanted: Tensor) -> Tensor:
    entropy, inside = functional.binary_cross_entropy_with_logits, wanted[:, SPECIMEN]
    ways = functional.smooth_l1_loss(maps[:, DOWN:], wanted[:, DOWN:], reduction="none", beta=0.2)
    is_near = wanted[:, DOWN:].norm(dim=1) * STEP < SPANS[-1] / 2  # It can't see much further.
    return (
        entropy(maps[:, SPECIMEN], inside)
        + 8 * entropy(maps[:, CENTRE], wanted[:, CENTRE])
        + (ways * (inside * is_near)[:, None]).mean()
    )


def train(pinned: list[Path], others: list[Path], steps: int) -> Segmenter:
    """It starts from the wing finder's segmenter."""
    random = np.random.default_rng(0)
    originals = [cut_from_card(path, 64) for path in pinned]
    cutouts = [vary(cutout, random) for cutout in originals * VARIANTS]
    linings = [make_lining(random) for _ in range(min(LININGS, steps))]

    def example() -> tuple[Image.Image, np.ndarray]:
        if random.random() > EMPTY_SHARE:
            return make_scene(cutouts, linings[random.integers(len(linings))], random)
        photo = read_photo(others[random.integers(len(others))], SIDE)
        size = (random.uniform(0.5, 1.6) * np.array([1.5 * SIDE, SIDE])).astype(int).tolist()
        return photo.resize(size).crop((0, 0, SIDE, SIDE)), np.zeros((len(MAPS), SIDE, SIDE), "f")

    torch.manual_seed(0)
    network = Segmenter(len(MAPS)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    known = WingFinder.load().segmenter.state_dict()
    network.load_state_dict({k: v for k, v in known.items() if not k.startswith("out.")}, False)

    # A scene takes as long to make as to learn from, so each is shown a few times.
    recent = deque((example() for _ in range(min(RECENT, steps))), RECENT)

    def loss() -> Tensor:
        recent.extend(example() for _ in range(NEW_SCENES))
        examples = [recent[place] for place in random.integers(len(recent), size=SCENES_AT_ONCE)]
        pictures, wanted = (np.stack(part) for part in zip(*examples, strict=True))
        if random.random() < 0.5:
            pictures, wanted = pictures[:, :, ::-1].copy(), wanted[..., ::-1].copy()
            wanted[:, ACROSS] *= -1
        images = jitter_colour(to_images(pictures).contiguous(), LIGHT, random)
        maps = network(images.contiguous(memory_format=torch.channels_last))
        return _loss(maps, torch.from_numpy(wanted))

    optimise(network, loss, steps, 8e-3)
    return network


def main(
    pinned: Annotated[list[Path], typer.Argument(help="Single specimens on a pale grey card.")],
    others: Annotated[Path, typer.Option(help="A folder of photos with no pinned specimen.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    steps: int = 7000,
    force: bool = False,
) -> None:
    """Train the drawer finder."""
    photos = find_photos(pinned), find_photos([others])
    write_weights(
        lambda: train(*photos, steps), out, "drawer finder", [*photos[0], *photos[1]], force
    )


if __name__ == "__main__":
    typer.run(main)
