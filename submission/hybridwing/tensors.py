"""From pixels to the tensors that networks take."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_images(pixels: np.ndarray | Image.Image, device: torch.device | str = "cpu") -> Tensor:
    """A picture, or uint8 [..., H, W, C] -> [..., C, H, W] in 0..1, converted on the device."""
    array = pixels if isinstance(pixels, np.ndarray) else np.array(pixels)
    return torch.from_numpy(array).to(device).movedim(-1, -3) / 255
