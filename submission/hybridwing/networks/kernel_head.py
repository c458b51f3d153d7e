"""Kernel ridge regression on the principal components of frozen features."""

import torch
from torch import Tensor, nn


class KernelHead(nn.Module):
    """[..., features] -> [..., outputs], which fade to 0 far from all that it was trained on."""

    mean: Tensor
    axes: Tensor  # They are scaled to the kernel's width.
    landmarks: Tensor  # Some of the training examples, as components.
    coefficients: Tensor

    def __init__(self, features: int, components: int, landmarks: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(features, components))
        self.register_buffer("landmarks", torch.zeros(landmarks, components))
        self.register_buffer("coefficients", torch.zeros(landmarks, outputs))

    def forward(self, features: Tensor) -> Tensor:
        components = (features - self.mean) @ self.axes
        distances = torch.cdist(components.flatten(0, -2), self.landmarks)
        return (torch.exp(-distances.square()) @ self.coefficients).unflatten(
            0, features.shape[:-1]
        )
