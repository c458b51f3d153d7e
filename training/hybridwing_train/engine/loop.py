"""The training loop of every method, on one process or many.

Every random draw is seeded by the step that it belongs to. A checkpoint therefore needs no
generator state, and a resumed run repeats the steps of one that was never stopped.
"""

import io
import math
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.runtime.parallel import batches, keep_freed_memory, ordered_map
from hybridwing_io.files import replacing
from hybridwing_io.progress import progress
from hybridwing_train.data.sampling import balancing_weights, epoch_order
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.curves import History
from hybridwing_train.engine.muon import Muon
from hybridwing_train.engine.run import Run
from hybridwing_train.engine.weights import round_to_half
from hybridwing_train.recipes.keys import LoopRecipe

CHECKPOINT_SECONDS = 120
STEP_FACTOR, STEP_EPOCHS = 0.7, 30
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    "adam": partial(torch.optim.Adam, fused=True),
    # A fused optimiser is left to skip a step whose fp16 gradients overflowed, and Muon would not.
    "muon": partial(Muon, foreach=True),
}


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Each photo's loss [N]. A network may answer several questions of a photo; they weigh alike."""
    each = functional.cross_entropy(
        logits.flatten(0, -2),
        targets.flatten(0, logits.ndim - 2),
        reduction="none",
        label_smoothing=smoothing,
    )
    return each.view(len(logits), -1).mean(dim=1)


@dataclass(frozen=True)
class Job:
    """What a trainer gives the loop."""

    strata: np.ndarray  # The class or parent pair of each training row.
    # Training rows -> a batch for `augment`. It runs ahead, on a thread.
    read: Callable[[np.ndarray, np.random.Generator], Any]
    # A batch -> inputs and targets, on the training device.
    augment: Callable[[Any, np.random.Generator], tuple[Tensor, Tensor]]
    # Its figures hold "accuracy", which the plateau schedule watches.
    validate: Callable[[], dict[str, float]]
    loss: Callable[[Tensor, Tensor, float], Tensor] = cross_entropy


@torch.inference_mode()
def _share_out(
    accelerator: Accelerator, work: Callable[[np.ndarray], Any], rows: np.ndarray
) -> Any:
    mine = np.array_split(rows, accelerator.num_processes)[accelerator.process_index]
    return gather_object([work(np.array(batch)) for batch in batches(mine, 32)])


def map_rows(
    accelerator: Accelerator, work: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
) -> np.ndarray:
    """`work` on every row exactly once, shared among the processes; each gets the whole result."""
    return np.concatenate(_share_out(accelerator, work, rows))


def predict_rows(
    run: Run, store: PhotoStore, method: Method, rows: np.ndarray, *fields: str
) -> list[np.ndarray]:
    """Some fields of the method's `Prediction` for the store's rows, shared out likewise."""

    def work(some: np.ndarray) -> list[np.ndarray]:
        prediction = store.predict(method, some)
        return [getattr(prediction, field).numpy() for field in fields]

    return list(map(np.concatenate, zip(*_share_out(run.accelerator, work, rows), strict=True)))


def rate_factor(schedule: str, step: int, steps: int, history: History, epoch: int = 0) -> float:
    """The share of the full learning rate to use at a step."""
    if schedule == "step":
        return STEP_FACTOR ** (epoch // STEP_EPOCHS)
    if schedule == "cosine":
        return min((step + 1) / (0.1 * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2
    factor, best, stale = 1.0, -1.0, 0
    for row in history if schedule == "plateau" else ():
        best, stale = (row["accuracy"], 0) if row["accuracy"] > best else (best, stale + 1)
        if stale == 2:
            factor, stale = factor / 2, 0
    return factor


def _optimiser(network: nn.Module, recipe: LoopRecipe) -> torch.optim.Optimizer:
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = recipe.backbone_lr if "backbone" in name.split(".") else recipe.head_lr
            groups.setdefault(rate, []).append(parameter)
    settings = [{"params": group, "lr": rate, "full_lr": rate} for rate, group in groups.items()]
    optimiser = OPTIMISERS[recipe.optimizer](settings, weight_decay=recipe.weight_decay)
    # At each step torch asks any GPU whether it is recording a graph, and a failed one would raise.
    for name in dir(optimiser):
        if name.endswith("_graph_capture_health_check"):
            setattr(optimiser, name, lambda: None)
    return optimiser


def _epoch_shares(
    job: Job, recipe: LoopRecipe, accelerator: Accelerator, seed: int, epoch: int
) -> np.ndarray:
    """This process's rows for an epoch: [steps, accumulation, rows]."""
    parts = accelerator.num_processes * recipe.accumulation
    if recipe.batch_size % parts or recipe.batch_size < 2 * parts:
        raise HybridwingError(
            f"batch_size {recipe.batch_size} must split evenly, at two photos or more each, over "
            f"{accelerator.num_processes} processes x {recipe.accumulation} accumulation steps"
        )
    weights = balancing_weights(job.strata) if recipe.imbalance == "oversample" else None
    order = epoch_order(len(job.strata), weights, seed, epoch)
    # The last batch is filled from the start of the order: batch norm cannot train on one photo.
    steps = math.ceil(len(order) / recipe.batch_size)
    shape = (steps, accelerator.num_processes, recipe.accumulation, recipe.batch_size // parts)
    return np.resize(order, shape)[:, accelerator.process_index]


def fit(network: nn.Module, job: Job, run: Run, sequel: LoopRecipe | None = None) -> None:
    """Train `network` in place, carrying on from the run's checkpoint if it has one.

    With `sequel`, it is a short second pass by that recipe, which keeps no checkpoint and no curves.
    """
    recipe, accelerator, seed = sequel or run.recipe, run.accelerator, run.seed
    checkpoint, keeps = run.checkpoint, accelerator.is_main_process and not sequel
    assert isinstance(recipe, LoopRecipe)
    network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Accelerate patches what it is given to run at half precision, and does so only once. A wrapper
    # for each pass leaves the network itself as prediction needs it.
    wrapped, optimiser = accelerator.prepare(nn.Sequential(network), _optimiser(network, recipe))
    stateful = {"network": network, "optimiser": optimiser}
    if accelerator.scaler:  # Only fp16 has one, so a checkpoint from another machine may differ.
        stateful["scaler"] = accelerator.scaler
    state: dict[str, Any] = {"step": 0, "history": [], "losses": []}
    if checkpoint.exists() and not sequel:
        try:
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            raise HybridwingError(
                f"{checkpoint} is damaged; start again, with --force in place of --resume"
            ) from None
        for name in state.keys() & stateful.keys():
            stateful[name].load_state_dict(state.pop(name))
    history, losses = state["history"], state["losses"]
    per_epoch = math.ceil(len(job.strata) / recipe.batch_size)
    steps = per_epoch * recipe.epochs
    loss_weights = torch.tensor(balancing_weights(job.strata), dtype=torch.float32)

    def read_steps(epoch: int) -> Iterator[list[tuple[np.ndarray, Any, np.random.Generator]]]:
        shares = _epoch_shares(job, recipe, accelerator, seed, epoch)

        def read(step: int) -> list[tuple[np.ndarray, Any, np.random.Generator]]:
            random = np.random.default_rng([seed, epoch, step + 1, accelerator.process_index + 1])
            return [(rows, job.read(rows, random), random) for rows in shares[step]]

        return ordered_map(read, range(state["step"] - epoch * per_epoch, per_epoch), threads=1)

    def learn(rows: np.ndarray, batch: Any, random: np.random.Generator) -> None:
        run.seed_torch(int(random.integers(2**63)))
        inputs, targets = job.augment(batch, random)
        each = job.loss(wrapped(inputs), targets, recipe.label_smoothing)
        if recipe.imbalance == "weighted_loss":
            each = each * loss_weights[rows].to(each)
        accelerator.backward(each.mean() / recipe.accumulation)
        losses.append(each.mean().item())
        if not math.isfinite(losses[-1]):
            raise HybridwingError("training diverged; lower backbone_lr or head_lr")

    keep_freed_memory()
    saved_at = time.monotonic()
    quiet = not accelerator.is_main_process
    with progress(desc="Training", total=steps, initial=state["step"], disable=quiet) as bar:
        for epoch in range(state["step"] // per_epoch, recipe.epochs):
            wrapped.train()
            for *early, last in read_steps(epoch):
                factor = rate_factor(recipe.schedule, state["step"], steps, history, epoch)
                for group in optimiser.param_groups:
                    group["lr"] = group["full_lr"] * factor
                with accelerator.no_sync(wrapped):
                    for part in early:
                        learn(*part)
                learn(*last)
                optimiser.step()
                optimiser.zero_grad()
                state["step"] += 1
                bar.update()

                validating = (
                    state["step"] % (per_epoch * recipe.validate_every) == 0
                    or state["step"] == steps
                )
                if validating:
                    wrapped.eval()
                    _share_buffers(network, accelerator)
                    history.append(
                        {"epoch": epoch + 1, "loss": float(np.mean(losses))} | job.validate()
                    )
                    losses.clear()
                    if not sequel:
                        accelerator.log(history[-1], step=state["step"])
                    bar.set_postfix(history[-1], refresh=False)
                if keeps and (validating or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                    parts = {name: part.state_dict() for name, part in stateful.items()}
                    _save(state | parts, checkpoint)
                    saved_at = time.monotonic()
                    run.write_curves(history)
    network.eval()
    if recipe.half_weights:
        round_to_half(network)
    if keeps:
        run.write_curves(history)


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    # Through memory, since torch's own writer reports a full disk as an internal error.
    content = io.BytesIO()
    torch.save(state, content)
    with replacing(checkpoint) as draft:
        draft.write_bytes(content.getbuffer())


def _share_buffers(network: nn.Module, accelerator: Accelerator) -> None:
    """Give every process the first one's batch-norm statistics, which are the ones saved."""
    if accelerator.num_processes > 1:
        for buffer in network.buffers():
            torch.distributed.broadcast(buffer, 0)
