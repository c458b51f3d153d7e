"""`train` with no recipe: `wings` where it can run, and elsewhere the command that can."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing_collection.labels import Source

DEFAULT_RECIPE = "wings"
_FOR_A_CPU = {
    "wings-cpu": "For detached wings, as in the challenge (it downloads MobileNetV3's weights):",
    "collections": "For pinned or detached specimens, with nothing to download:",
}


def cannot_run(cause: str, sources: Sequence[Source], out: Path, force: bool) -> HybridwingError:
    """The error for a default that lacks something here."""
    words = ["hybridwing", "train", *(str(path) for source in sources for path in source)]
    command = shlex.join([*words, "--out", str(out), *["--force"] * force])
    lines = [f"the default recipe, {DEFAULT_RECIPE}, {cause}"]
    for recipe, purpose in _FOR_A_CPU.items():
        lines += [purpose, f"  {command} --recipe {recipe}"]
    return HybridwingError("\n".join([*lines, "`hybridwing train --help` lists the others."]))
