"""Where on the wings the evidence of a hybrid lies."""

import numpy as np
import torch
from scipy import ndimage

from hybridwing.method import Method
from hybridwing.photos.views import Batch, Sample

FADE = 0.1  # This far below the threshold, a score has no evidence worth showing.


def heat_map(method: Method, sample: Sample, threshold: float) -> np.ndarray:
    """[H, W] in 0..1: where a change would move the evidence most. Dark well below `threshold`."""
    images, *rest = method.to_tensors(Batch.of([sample]))
    evidence = method(images.requires_grad_(), *rest).evidence.sum()
    strength = np.clip(
        1 + (float(method.settings.scale.score(evidence.detach())) - threshold) / FADE, 0, 1
    )
    if not evidence.requires_grad or not strength:  # A vote among neighbours has no slope.
        return np.zeros(sample.pixels.shape[1:3])
    slope = torch.autograd.grad(evidence, images)[0][0, :, :3].cpu().numpy()
    marks = sample.pixels[..., :3].max(axis=-1) / 255
    # The two sides' plates are aligned, so they add up.
    pull = (np.abs(slope).sum(axis=1) * marks).sum(axis=0)
    smooth = ndimage.gaussian_filter(pull, method.settings.view.size / 32)
    return (smooth / max(smooth.max(), 1e-12)) ** 2 * strength
