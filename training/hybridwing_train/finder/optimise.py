"""The finders' own small loop: their batches are made up, so it has no epochs and no validation."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from hybridwing_io.outputs import claim_file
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


def write_weights(
    train: Callable[[], nn.Module], out: Path, kind: str, photos: Sequence[Path], force: bool
) -> None:
    """The file is claimed first, so that no training ends with nowhere to write."""
    with claim_file(out, kind, photos, force) as output:
        weights = {name: value.contiguous() for name, value in train().state_dict().items()}
        with output.replacing() as draft:
            draft.write_bytes(save(weights))
