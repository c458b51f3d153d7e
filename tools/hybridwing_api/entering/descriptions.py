"""What an entry's model.json says, if it holds a model of ours. Reading it runs no code."""

import contextlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hybridwing_api.entering.archives import PACKED_MODEL

EDITABLE_MODEL = "trained"  # Where `init --from` puts its model.


def description_in(folder: Path) -> dict[str, Any]:
    """That of an unpacked zip of ours, or of a folder from `init --from`; else nothing."""
    for place in (PACKED_MODEL, EDITABLE_MODEL):
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads((folder / place / "model.json").read_bytes()))
    return {}


def warn_if_unlawful(description: Mapping[str, Any]) -> None:
    """The challenge forbids outside data."""
    recipe = description.get("recipe")
    if isinstance(recipe, dict) and recipe.get("outside_data"):
        logging.getLogger("hybridwing").warning(
            "This zip is not a lawful entry: its model learned from more than the challenge's training table."
        )
