"""Finds hybrid Heliconius butterflies in wing photos."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["Detector", "Model", "Status", "StatusKind", "Verdict", "load_plugin"]
__version__ = "0.4.0"
# The functions of `hybridwing_api`, which a Codabench zip lacks. So `import *` leaves them out.
COMMANDS = (
    "adapt", "app", "audit", "bundle", "check", "compare", "crossval", "demo", "download", "evaluate",
    "evaluate_species", "ingest", "init", "measure", "pack", "predict", "predict_species", "score",
    "split", "train", "train_species",
)  # fmt: skip
_MODULES = dict.fromkeys(COMMANDS, "hybridwing_api") | {
    "Detector": "hybridwing.detector",
    "Model": "hybridwing.codabench",
    "Status": "hybridwing.status",
    "StatusKind": "hybridwing.status",
    "Verdict": "hybridwing.detector",
    "load_plugin": "hybridwing.plugins.loading",
}


def _load(name: str) -> Any:
    """Import torch only once it is needed. The platform allows no library for this."""
    if name not in _MODULES:
        raise AttributeError(f"module 'hybridwing' has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(_MODULES[name]), name)
    except ModuleNotFoundError as error:
        if error.name != "hybridwing_api":
            raise
        raise ModuleNotFoundError(
            f"hybridwing.{name} needs the whole of hybridwing, installed with pip; this is only the "
            "part that a Codabench zip holds, which has Detector and Model",
            name=error.name,
        ) from None


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})


if TYPE_CHECKING:
    from hybridwing.codabench import Model
    from hybridwing.detector import Detector, Verdict
    from hybridwing.plugins.loading import load_plugin
    from hybridwing.status import Status, StatusKind
    from hybridwing_api import *  # noqa: F403
else:
    __getattr__ = _load  # Type checkers would let any misspelt name pass for this.
