"""The TOML files of recipes, and which of them come with the package."""

from pathlib import Path
from typing import Any

import tomli

from hybridwing.errors import HybridwingError

FOLDER = Path(__file__).parent
Values = dict[str, Any]


def read_toml(path: Path) -> Values:
    """A recipe file's own keys."""
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (tomli.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HybridwingError(f"{path} is not a TOML recipe: {error}") from None


def built_in_recipes(task: str) -> dict[str, Values]:
    """Those of the task "hybrid" or "species", by name."""
    return {path.stem: read_toml(path) for path in sorted((FOLDER / task).glob("*.toml"))}
