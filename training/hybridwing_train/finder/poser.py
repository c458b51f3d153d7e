"""Train the poser, from wings whose place in the challenge's layout gives their pose."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from hybridwing.tensors import to_images
from hybridwing.wings.geometry import cut_small, turned, whitening_frames
from hybridwing.wings.networks import POSES, Poser
from hybridwing.wings.pose import read_poses
from hybridwing_train.data.augment import Augmentation, jitter_colour
from hybridwing_train.finder.colour_rules import solidity
from hybridwing_train.finder.optimise import optimise

# Strong changes of hue leave the poser with shape and veins rather than one subspecies' colours.
ANY_COLOUR = Augmentation(brightness=0.5, contrast=0.3, saturation=1.0, hue=0.5)
ORIGINAL_ASPECT = 1.5  # The training photos are 3:2 frames, squashed square.


def frame_by_place(mask: np.ndarray, right: bool) -> np.ndarray:
    """A wing's frame in the standard layout: its long axis level, its base to the plate's right."""
    [frame] = whitening_frames([mask])
    unsquash = np.diag([ORIGINAL_ASPECT, 1.0])
    long_axis = np.linalg.svd(unsquash @ frame[:, :2])[2][0]
    points_right = (frame[:, :2] @ long_axis)[0] > 0
    return turned(frame, long_axis if points_right != right else -long_axis, right)


def _torn(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    edge = np.argwhere(mask & ~ndimage.binary_erosion(mask))
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    row, column = edge[random.integers(len(edge))]
    radius = np.sqrt(mask.sum()) * random.uniform(0.15, 0.5)
    return mask & ((rows - row) ** 2 + (columns - column) ** 2 > radius**2)


def _not_a_wing(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A blob or a box somewhere in the photo that holds no wing."""
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    (row, column), (height, width) = random.integers(10, 214, 2), random.integers(8, 35, 2)
    power = random.choice([1.3, 2, 2, 8])
    return (
        abs((rows - row) / height) ** power + abs((columns - column) / width) ** power < 1
    ) & ~mask


# A wing that trains the poser: its photo's index, its number there, its kind (0 fore), its frame.
Example = tuple[int, int, int, np.ndarray]


def examples_by_place(labels: np.ndarray) -> list[Example]:
    """The intact wings of four-wing photos, whose place gives their kind and side."""
    return [
        (index, place + 1, place // 2, frame_by_place(wings == place + 1, place % 2 == 1))
        for index, wings in enumerate(labels)
        if wings.max() == 4
        for place in range(4)
        if solidity(wings == place + 1) > 0.89
    ]


def _pose_sample(
    photos: np.ndarray, labels: np.ndarray, example: Example, random: np.random.Generator
) -> tuple[Tensor, int, np.ndarray]:
    """A crop at any angle, its index in POSES, and the wing's x axis in the crop."""
    index, number, kind, true_frame = example
    mask, junk = labels[index] == number, False
    if random.random() < 0.08 and (blob := _not_a_wing(labels[index] > 0, random)).sum() > 100:
        mask, junk = blob, True
    elif random.random() < 0.3:
        mask = _torn(mask, random)
    frame = turned(whitening_frames([mask])[0], random.normal(size=2), random.random() < 0.5)
    crop = cut_small(to_images(photos[index]), mask[None], frame[None])
    to_crop = np.linalg.solve(frame[:, :2], true_frame[:, :2])
    pose = POSES.index("no wing") if junk else 2 * kind + int(np.linalg.det(to_crop) < 0)
    return crop[0], pose, to_crop[:, 0] / np.hypot(*to_crop[:, 0])


def train_poser(
    network: Poser,
    photos: np.ndarray,
    labels: np.ndarray,
    examples: list[Example],
    steps: int,
    random: np.random.Generator,
) -> None:
    """Train the poser on the examples, turned, mirrored, torn and recoloured."""
    samples = [
        _pose_sample(photos, labels, examples[choice], random)
        for choice in random.integers(len(examples), size=12 * steps)
    ]
    crops = torch.stack([crop for crop, _, _ in samples])
    poses = torch.tensor([pose for _, pose, _ in samples])
    axes = torch.tensor(np.stack([axis for _, _, axis in samples]), dtype=torch.float32)

    def loss() -> Tensor:
        chosen = torch.from_numpy(random.integers(len(crops), size=64))
        batch, pose, axis = crops[chosen], poses[chosen], axes[chosen]
        for _ in range(random.integers(4)):
            batch, axis = batch.rot90(1, (2, 3)), torch.stack([axis[:, 1], -axis[:, 0]], dim=1)
        alpha = batch[:, 3:]
        colours = jitter_colour(batch[:, :3].contiguous(), ANY_COLOUR, random) * alpha
        logits, directions = network(torch.cat([colours, alpha], dim=1))
        wing = pose < 4
        error = functional.smooth_l1_loss(directions[wing, pose[wing]], axis[wing], beta=0.1)
        return functional.cross_entropy(logits, pose, label_smoothing=0.02) + 3 * error

    optimise(network, loss, steps, 4e-3)


def mean_outlines(photos: np.ndarray, labels: np.ndarray, examples: list[Example]) -> Tensor:
    """The mean masks of a forewing and a hindwing."""
    masks: tuple[list[Tensor], list[Tensor]] = [], []
    for index, number, kind, frame in examples:
        mask = (labels[index] == number)[None]
        masks[kind].append(cut_small(to_images(photos[index]), mask, frame[None])[0, 3])
    return torch.stack([torch.stack(of_kind).mean(dim=0) for of_kind in masks])


def examples_by_poser(network: Poser, photos: np.ndarray, labels: np.ndarray) -> list[Example]:
    """Two-wing photos have no fixed layout: the poser labels those where it is sure of both."""
    examples = []
    for index in np.nonzero(labels.max(axis=(1, 2)) == 2)[0]:
        masks = np.stack([labels[index] == 1, labels[index] == 2])
        [(chances, frames)] = read_poses(network, [(to_images(photos[index]), masks)])
        poses = chances[:, :4].argmax(axis=1)
        if sorted(poses // 2) == [0, 1] and chances[[0, 1], poses].min() > 0.6:
            examples += [(int(index), i + 1, poses[i] // 2, frames[i, poses[i]]) for i in (0, 1)]
    return examples


def train_poser_twice(
    photos: np.ndarray, labels: np.ndarray, steps: int, random: np.random.Generator
) -> Poser:
    """First on four-wing photos, then also on the two-wing ones that it has labelled itself."""
    network = Poser().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    by_place = examples_by_place(labels)
    network.outlines.copy_(mean_outlines(photos, labels, by_place))
    train_poser(network, photos, labels, by_place, steps, random)
    two_wing = examples_by_poser(network, photos, labels)
    train_poser(network, photos, labels, by_place + 4 * two_wing, steps, random)
    return network
