"""Every command as a function. Paths may be strings, and results come back as values."""

from typing import Any

import lazy_loader

# __init__.pyi lists them. Each is imported once it is needed, so the light ones never wait for torch.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    command = _import(name)
    from hybridwing_api.bad_input import naming_bad_input

    globals()[name] = naming_bad_input(command)
    return globals()[name]
