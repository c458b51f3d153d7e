"""GBIF's parser of scientific names.

It installs as `nameparser`, as does a parser of people's names, and whichever comes last takes
`import nameparser`. So we load its compiled module from the folder where it was installed.
"""

import functools
from importlib import machinery, metadata, util
from typing import TYPE_CHECKING, Any

from hybridwing.errors import HybridwingError

if TYPE_CHECKING:
    from nameparser import ParsedName

DISTRIBUTION = "gbif-name-parser"


@functools.cache
def _parser() -> Any:
    folders = [
        str(each.locate_file("nameparser")) for each in metadata.distributions(name=DISTRIBUTION)
    ]
    spec = machinery.PathFinder.find_spec(f"{__package__}.nameparser", folders)
    if spec is None or spec.loader is None:
        raise HybridwingError(
            f"cannot read names: {DISTRIBUTION} is missing, or the package nameparser has replaced "
            f"it; run pip install --force-reinstall {DISTRIBUTION}"
        )
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def parse(name: str) -> "ParsedName | None":
    """None if it is no scientific name."""
    [parsed] = _parser().parse_all([name])
    return parsed if isinstance(parsed, _parser().ParsedName) else None
