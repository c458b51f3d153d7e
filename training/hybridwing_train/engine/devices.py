"""Choosing the device, the precision and the trackers of a run."""

import importlib.util
import os
import re
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import InitProcessGroupKwargs

from hybridwing.errors import HybridwingError
from hybridwing.runtime.devices import choose_device, present_device
from hybridwing_train.recipes.keys import Recipe

TRACKERS = ("tensorboard", "mlflow", "wandb")


def is_gpu_error(error: RuntimeError) -> bool:
    """torch 2.5 has no class for these, so its words have to tell."""
    return bool(re.search(r"CUDA|cuDNN|CUBLAS|NCCL|MPS|HIP", str(error)))


class GpuFailed(HybridwingError):
    """The GPU failed in mid-run."""

    def __init__(self, accelerator: Accelerator, error: RuntimeError) -> None:
        self.device, cause = accelerator.device.type, str(error).strip().partition("\n")[0]
        is_full = "out of memory" in cause
        # A GPU that is only full is still far quicker than the CPU, given smaller batches.
        self.suits_cpu = self.device != "cpu" and accelerator.num_processes == 1 and not is_full
        advice = (
            "start again with a higher accumulation, or add --resume --device cpu"
            if is_full
            else "add --resume to carry on, and --device cpu if it fails again"
        )
        super().__init__(f"the GPU failed ({cause}); {advice}")


def choose_precision(wanted: str, device: str, cpu_bf16: bool = True) -> str:
    """Resolve `auto`. Older GPUs and most CPUs only emulate bf16, which is slow."""
    if wanted != "auto":
        return "no" if (wanted, device) == ("fp16", "cpu") else wanted
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # torch 2.5 has no public way to ask. Every CPU with AMX has these instructions too.
    return (
        "bf16" if device == "cpu" and cpu_bf16 and torch.cpu._is_avx512_bf16_supported() else "no"
    )


def make_accelerator(
    recipe: Recipe,
    device: str | None = None,
    trackers: Sequence[str] = (),
    logs: Path | None = None,
    cpu_bf16: bool = True,
) -> Accelerator:
    """The Accelerator of one run."""
    for name in trackers:
        if name not in TRACKERS:
            raise HybridwingError(f"unknown tracker {name!r}; use one of: {', '.join(TRACKERS)}")
        if importlib.util.find_spec(name) is None:
            raise HybridwingError(f"tracking with {name} needs it installed: pip install {name}")
    is_alone = int(os.environ.get("WORLD_SIZE", 1)) == 1
    # Several processes must agree on the device, so none of them may fall back by itself.
    device = choose_device(device).type if is_alone else present_device(device)
    # Accelerate remembers the first run's device and precision, and would keep them for the next.
    AcceleratorState._reset_state(reset_partial_state=is_alone)
    # The other processes wait while the first fills the cache, which can take hours.
    patience = InitProcessGroupKwargs(timeout=timedelta(days=1))
    return Accelerator(
        mixed_precision=choose_precision(getattr(recipe, "precision", "no"), device, cpu_bf16),
        cpu=device == "cpu",
        kwargs_handlers=[patience],
        log_with=list(trackers) or None,
        project_dir=str(logs) if trackers else None,
    )
