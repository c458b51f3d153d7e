"""A resumed run repeats its recorded result exactly only where numbers are rounded alike."""

import hashlib
from importlib.metadata import version

import torch

ROUNDING_OF_THE_FIXTURES = "4f4ed0e79313bd71"


def rounding():
    """Equal on machines whose processors and libraries round alike."""
    images = torch.randn(8, 8, 33, 33, generator=torch.Generator().manual_seed(0))
    maps = torch.conv2d(images, images[..., :3, :3]).sigmoid()
    libraries = str([version(name) for name in ("torch", "numpy", "scipy", "pillow")])
    return hashlib.sha256(libraries.encode() + (maps @ maps).numpy().tobytes()).hexdigest()[:16]
