"""Plain re-implementations of what the speed benchmark compares with."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.metrics import average_precision_score, recall_score
from torchvision import transforms

from hybridwing_score.metrics import Labels


def crop_margins(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.convert("RGB").crop((0.09 * width, 0.11 * height, 0.93 * width, 0.82 * height))


def paper_predictor() -> Callable[[Image.Image], float]:
    """Ruan et al.'s pipeline: full decode, crop, bicubic resize, ViT-B/16. Random weights time the same."""
    network = timm.create_model("vit_base_patch16_clip_224", num_classes=14).eval()

    @torch.inference_mode()
    def predict(image: Image.Image) -> float:
        small = crop_margins(image).resize((224, 224), Image.Resampling.BICUBIC)
        first, second = network(transforms.ToTensor()(small)[None]).softmax(dim=1)[0].topk(2).values
        return float(1 - first if first > 0.75 else first + second)

    return predict


def feed_an_epoch(paths: list[Path]) -> None:
    """Decode, crop and augment every photo again."""
    augment = transforms.Compose(
        [
            crop_margins,
            transforms.Resize((240, 240), transforms.InterpolationMode.BICUBIC),
            transforms.RandomAffine(5, (0.02, 0.02)),
            transforms.RandomCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(0.3, 0.2, 0, 0.25),
            transforms.ToTensor(),
        ]
    )
    for path in paths:
        augment(Image.open(path))


def leaderboard(labels: Labels, scores: np.ndarray) -> list[float]:
    """The eight figures, with the non-hybrids' recall worked out afresh at each distinct score."""
    cuts = {}
    for species in ("A", "mimic"):
        hybrid, own = labels.hybrid[labels.within(species)], scores[labels.within(species)]
        cuts[species] = next(
            cut
            for cut in np.unique(own)
            if recall_score(hybrid, own > cut, pos_label=False) >= 0.95
        )
    major, minor, mimic = (
        recall_score(
            labels.hybrid[labels.within(group)], scores[labels.within(group)] > cuts[species]
        )
        for group, species in (("major", "A"), ("minor", "A"), ("mimic", "mimic"))
    )
    *of_a, of_mimic = (
        average_precision_score(labels.hybrid[labels.within(group)], scores[labels.within(group)])
        for group in ("A", "major", "minor", "mimic")
    )
    return [major, minor, *of_a, mimic, of_mimic, 3 / (1 / major + 1 / minor + 1 / mimic)]


if __name__ == "__main__":
    import sys

    predictor = paper_predictor()
    for photo in sorted(Path(sys.argv[1]).iterdir()):
        predictor(Image.open(photo))
