"""Every command as a function. Paths may be strings, and results come back as values."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridwing_api.adapting import adapt as adapt
    from hybridwing_api.entering.audit import audit as audit
    from hybridwing_api.entering.check import check as check
    from hybridwing_api.entering.comparing import compare as compare
    from hybridwing_api.entering.demonstration import demo as demo
    from hybridwing_api.entering.download import download as download
    from hybridwing_api.entering.leaderboard import evaluate as evaluate
    from hybridwing_api.entering.leaderboard import ingest as ingest
    from hybridwing_api.entering.leaderboard import score as score
    from hybridwing_api.entering.pack import pack as pack
    from hybridwing_api.entering.starting import init as init
    from hybridwing_api.hosting.bundle import bundle as bundle
    from hybridwing_api.measuring.measure import measure as measure
    from hybridwing_api.screening.predict import predict as predict
    from hybridwing_api.screening.species_predict import predict_species as predict_species
    from hybridwing_api.splitting.split import split as split
    from hybridwing_api.training import crossval as crossval
    from hybridwing_api.training import evaluate_species as evaluate_species
    from hybridwing_api.training import train as train
    from hybridwing_api.training import train_species as train_species

_MODULES = {
    "adapt": "hybridwing_api.adapting",
    "audit": "hybridwing_api.entering.audit",
    "bundle": "hybridwing_api.hosting.bundle",
    "init": "hybridwing_api.entering.starting",
    "check": "hybridwing_api.entering.check",
    "compare": "hybridwing_api.entering.comparing",
    "demo": "hybridwing_api.entering.demonstration",
    "download": "hybridwing_api.entering.download",
    "measure": "hybridwing_api.measuring.measure",
    "pack": "hybridwing_api.entering.pack",
    "predict": "hybridwing_api.screening.predict",
    "predict_species": "hybridwing_api.screening.species_predict",
    "split": "hybridwing_api.splitting.split",
    **dict.fromkeys(("evaluate", "ingest", "score"), "hybridwing_api.entering.leaderboard"),
    **dict.fromkeys(
        ("crossval", "evaluate_species", "train", "train_species"),
        "hybridwing_api.training",
    ),
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    """Import a function only once it is needed, so that the light ones never wait for torch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'hybridwing_api' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
