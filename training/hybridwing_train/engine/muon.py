"""Muon (Jordan et al., 2024): convolutions step equally far in every direction of their gradient.

Networks that start from nothing learn fine marks in fewer steps with it.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
RATE = 5.0  # Times the group's own. Its steps have length 1, where AdamW's have 1 in each weight.
POLYNOMIAL, ROUNDS = (3.4445, -4.775, 2.0315), 4


def orthogonalise(matrix: Tensor) -> Tensor:
    """Keep the singular vectors, and bring the singular values near 1. Quicker than an SVD."""
    linear, cubic, quintic = POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        higher = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, higher, matrix, beta=linear)
    return matrix


class Muon(torch.optim.AdamW):
    """AdamW still takes all other weights, and a convolution that reads the colours.

    torch's own Muon takes no convolutions, and works in bfloat16, which most CPUs are slow at.
    """

    convolution_decay = 0.1

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 4 and weight.shape[1] > 3:
                    self._step_convolution(weight, weight.grad, RATE * group["lr"])
                    weight.grad = None
        return super().step(closure)

    def _step_convolution(self, weight: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW loads no state that lacks a step.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momentum = state["momentum"].mul_(MOMENTUM).add_(gradient)
        direction = orthogonalise(gradient.add(momentum, alpha=MOMENTUM).flatten(1))
        weight.mul_(1 - rate * self.convolution_decay).sub_(
            direction.view(weight.shape), alpha=rate
        )
