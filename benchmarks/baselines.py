"""Plain re-implementations of what the speed benchmark compares with."""

from collections.abc import Callable
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision import transforms


def crop_margins(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.convert("RGB").crop((0.09 * width, 0.11 * height, 0.93 * width, 0.82 * height))


def scaled_decode(image: Image.Image) -> None:
    """The least that any model must do with a JPEG: decode it at an eighth of its size."""
    image.draft(None, (224, 224))
    image.load()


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


if __name__ == "__main__":
    import sys

    predictor = paper_predictor()
    for photo in sorted(Path(sys.argv[1]).iterdir()):
        predictor(Image.open(photo))
