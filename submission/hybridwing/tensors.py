"""From pixels to the tensors that networks take."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional


def to_images(pixels: np.ndarray | Image.Image, device: torch.device | str = "cpu") -> Tensor:
    """A picture, or uint8 [..., H, W, C] -> [..., C, H, W] in 0..1, converted on the device."""
    array = pixels if isinstance(pixels, np.ndarray) else np.array(pixels)
    return torch.from_numpy(array).to(device).movedim(-1, -3) / 255


def resized(picture: Image.Image, size: tuple[int, int], by_torch: bool) -> Tensor:
    """`to_images` at a (width, height). Torch takes a quarter of Pillow's time, but rounds otherwise."""
    if not by_torch:
        return to_images(picture.resize(size, Image.Resampling.BICUBIC))
    levels = torch.from_numpy(np.array(picture))[None].movedim(-1, -3)
    return functional.interpolate(levels, size[::-1], mode="bicubic", antialias=True)[0] / 255
