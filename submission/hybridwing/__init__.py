"""Finds hybrid Heliconius butterflies in wing photos."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridwing.codabench import Model
    from hybridwing.detector import Detector, Verdict

__all__ = ["Detector", "Model", "Verdict"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import torch only once it is needed, so that the light commands start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'hybridwing' has no attribute {name!r}")
    module = "codabench" if name == "Model" else "detector"
    return getattr(importlib.import_module(f"hybridwing.{module}"), name)
