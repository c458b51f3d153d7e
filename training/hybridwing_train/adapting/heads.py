"""Training the heads on frozen features."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hybridwing.networks.adapter import Heads, split_names
from hybridwing_train.adapting.lessons import Lessons

BATCH = 128
PASSES, STEPS = 12, (120, 400)
RATE, WEIGHT_DECAY, DROPOUT, SMOOTHING = 4e-3, 0.05, 0.3, 0.05
TARGET = 2.0  # What a judge should say of a hybrid, and less than 0 by as much of a pure plate.
WING_LOSS, PARENTS_LOSS = 0.25, 0.3  # Beside 1 for a pure plate's name.
Loss = Callable[[Tensor, Tensor], Tensor]  # Of logits [heads, N, outputs], and their lessons' rows.


def find_axes(heads: Heads, features: Tensor) -> None:
    """The main components of the standardised features, scaled to a mean variance of 1."""
    spread = features.std(dim=0)
    spread += 0.1 * spread.mean() + 1e-6  # A feature that hardly ever fires must not be blown up.
    heads.centre.copy_(features.mean(dim=0))
    standard = (features - heads.centre) / spread
    count = min(heads.axes.shape[1], *standard.shape)
    _, lengths, axes = torch.svd_lowrank(standard, min(count + 16, *standard.shape), niter=1)
    lengths, axes = lengths[:count], axes[:, :count]
    scale = (lengths.square().mean() / len(features)).sqrt().clamp(min=1e-6)
    heads.axes[:, :count] = axes / spread[:, None] / scale


def judging_loss(lessons: Lessons) -> Loss:
    """Squares, which heed the whole of each class. Log-odds dwell on the breeder's borderline cases."""
    targets = torch.from_numpy(np.where(lessons.hybrid, TARGET, -TARGET)).float()
    return lambda logits, rows: functional.mse_loss(logits[..., 0], targets[rows])


def naming_loss(lessons: Lessons) -> Loss:
    """Which subspecies, and whether it is the heads' to judge."""
    names = (
        torch.from_numpy(lessons.names).float() * torch.tensor([WING_LOSS, WING_LOSS, 1])[:, None]
    )
    names[lessons.hybrid, 2] *= PARENTS_LOSS  # Other parents could have had the same child.
    ours = torch.from_numpy(lessons.ours) * (1 - SMOOTHING) + SMOOTHING / 2

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        said, said_ours = split_names(logits)
        naming = -(said.log_softmax(dim=-1) * names[rows]).sum(dim=(2, 3)).mean()
        return naming + functional.binary_cross_entropy_with_logits(said_ours, ours[rows])

    return loss


def train_heads(heads: Heads, features: Tensor, loss: Loss, chances: np.ndarray) -> None:
    """From nothing. `chances` [heads, lessons] says how often each head sees each lesson."""
    with torch.no_grad():
        for weights, bias in (heads.first, heads.first_bias), (heads.second, heads.second_bias):
            weights.normal_(0, weights.shape[1] ** -0.5 / 2)
            bias.zero_()
    components = heads.project(features)
    steps = int(np.clip(PASSES * chances.sum(axis=1).max() // BATCH, *STEPS))
    drawn = torch.multinomial(torch.from_numpy(chances).float(), steps * BATCH, replacement=True)
    optimiser = torch.optim.AdamW(heads.parameters(), RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for rows in drawn.split(BATCH, dim=1):
        optimiser.zero_grad()
        loss(heads(functional.dropout(components[rows], DROPOUT)), rows).backward()
        optimiser.step()
        schedule.step()
