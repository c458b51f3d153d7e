"""Finds hybrid Heliconius butterflies in wing photos."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridwing.codabench import Model
    from hybridwing.detector import Detector, Verdict
    from hybridwing.plugins import load_plugin
    from hybridwing.status import Status, StatusKind

__all__ = ["Detector", "Model", "Status", "StatusKind", "Verdict", "load_plugin"]
__version__ = "0.4.0"
_MODULES = {
    "Model": "codabench",
    "Status": "status",
    "StatusKind": "status",
    "load_plugin": "plugins",
}


def __getattr__(name: str) -> Any:
    """Import torch only once it is needed, so that the light commands start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'hybridwing' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hybridwing.{_MODULES.get(name, 'detector')}"), name)
