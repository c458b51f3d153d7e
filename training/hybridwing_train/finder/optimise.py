"""The finders' own small loop: their batches are made up, so it has no epochs and no validation."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from hybridwing_io.progress import progress


def optimise(
    network: nn.Module,
    loss: Callable[[], Tensor],
    steps: int,
    rate: float,
    kind: type[torch.optim.AdamW] = torch.optim.AdamW,
) -> None:
    """Lower the loss, which draws its own batch at each call."""
    optimiser = kind(network.parameters(), rate, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.15
    )
    network.train()
    for step in (bar := progress(range(steps), type(network).__name__)):
        optimiser.zero_grad()
        value = loss()
        value.backward()
        optimiser.step()
        schedule.step()
        if step % 50 == 0:  # Reading the loss makes a GPU wait.
            bar.set_postfix(loss=value.item(), refresh=False)
    network.eval()
