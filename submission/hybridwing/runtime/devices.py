"""Where a network runs. A GPU that fails never costs a photo its score."""

import copy
import logging
import threading

import torch

from hybridwing.errors import HybridwingError
from hybridwing.method import Method, Prediction
from hybridwing.photos.views import Batch

_IS_PRESENT = {
    "cpu": lambda: True,
    "cuda": lambda: torch.cuda.is_available(),
    "mps": lambda: torch.backends.mps.is_available(),
}


def say_fallback(device: object, error: BaseException) -> None:
    """A GPU fails in many kinds of error. One that is not its fault comes again on the CPU."""
    cause = str(error).strip().partition("\n")[0]
    logging.getLogger("hybridwing").warning(
        "The %s device failed (%s); carrying on with the CPU.", device, cause
    )


def present_device(wanted: str | None = None) -> str:
    """`wanted`, or else CUDA if it is there. Apple's MPS is untried, so it has to be asked for."""
    if wanted is not None and wanted not in list(_IS_PRESENT):
        raise HybridwingError(f"unknown device {wanted!r}; use one of: {', '.join(_IS_PRESENT)}")
    if wanted and not _IS_PRESENT[wanted]():
        raise HybridwingError(f"torch finds no {wanted} device on this machine; use --device cpu")
    return wanted or ("cuda" if torch.cuda.is_available() else "cpu")


def choose_device(wanted: str | None = None) -> torch.device:
    """`present_device`, or the CPU if that GPU turns out not to work."""
    device = present_device(wanted)
    try:
        # A card that torch no longer supports is still "available", but can run nothing.
        torch.ones(1, device=device).add(1).item()
    except Exception as error:
        say_fallback(device, error)
        device = "cpu"
    return torch.device(device)


class Runner:
    """Runs a method fast on a device. The method stays on the CPU, since a failed GPU returns nothing."""

    def __init__(self, method: Method, device: str | None = None) -> None:
        chosen = choose_device(device)
        method.optimise_for_inference()
        self._on_cpu = self._placed = method
        self._lock = threading.Lock()
        if chosen.type != "cpu":
            try:
                placed = copy.deepcopy(method)
                placed.network.to(chosen)
                self._placed = placed
            except Exception as error:
                say_fallback(chosen, error)

    @property
    def device(self) -> torch.device:
        """Where the network runs now."""
        return self._placed.device

    def predict(self, batch: Batch) -> Prediction:
        """As `Method.predict`."""
        if (placed := self._placed) is not self._on_cpu:
            try:
                return placed.predict(batch)
            except Exception as error:
                with self._lock:
                    if self._placed is placed:  # Other threads meet the same failure.
                        say_fallback(placed.device, error)
                    self._placed = self._on_cpu
        return self._on_cpu.predict(batch)
