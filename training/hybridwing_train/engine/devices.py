"""Choosing the device, the precision and the trackers of a run."""

import importlib.util
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import InitProcessGroupKwargs

from hybridwing.errors import HybridwingError
from hybridwing_train.recipes.keys import Recipe

TRACKERS = ("tensorboard", "mlflow", "wandb")


def choose_precision(wanted: str, cpu_bf16: bool = True) -> str:
    """Resolve `auto`. Older GPUs and most CPUs only emulate bf16, which is slow."""
    if wanted != "auto":
        return wanted
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # torch 2.5 has no public way to ask. Every CPU with AMX has these instructions too.
    return "bf16" if cpu_bf16 and torch.cpu._is_avx512_bf16_supported() else "no"


def make_accelerator(
    recipe: Recipe, trackers: Sequence[str] = (), logs: Path | None = None, cpu_bf16: bool = True
) -> Accelerator:
    """The Accelerator of one run."""
    for name in trackers:
        if name not in TRACKERS:
            raise HybridwingError(f"unknown tracker {name!r}; use one of: {', '.join(TRACKERS)}")
        if importlib.util.find_spec(name) is None:
            raise HybridwingError(f"tracking with {name} needs it installed: pip install {name}")
    # Accelerate remembers the first run's precision, and would refuse another in the same notebook.
    AcceleratorState._reset_state()
    # The other processes wait while the first fills the cache, which can take hours.
    patience = InitProcessGroupKwargs(timeout=timedelta(days=1))
    return Accelerator(
        mixed_precision=choose_precision(getattr(recipe, "precision", "no"), cpu_bf16),
        # Without this, Accelerate runs several CPU processes as strangers to each other.
        cpu=not (torch.cuda.is_available() or torch.backends.mps.is_available()),
        kwargs_handlers=[patience],
        log_with=list(trackers) or None,
        project_dir=str(logs) if trackers else None,
    )
