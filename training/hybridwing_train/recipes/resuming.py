"""A run that is carried on takes its recipe from its own run.json."""

import logging
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hybridwing.errors import HybridwingError
from hybridwing_io.outputs import PathLike
from hybridwing_train.engine.run_formats import resumed_settings, rules_for
from hybridwing_train.engine.run_plugins import require_plugins_of
from hybridwing_train.recipes.built_in import Values
from hybridwing_train.recipes.files import (
    DEFAULT_RECIPES,
    Overrides,
    Request,
    flatten,
    load_recipe,
    read_request,
    validate,
)
from hybridwing_train.recipes.keys import Recipe

_ADVICE = "give the command that began it, or choose another --out"


def _is_same(stored: Any, asked: Any) -> bool:
    """`--set` gives numbers as text."""
    try:
        return bool(stored == asked or TypeAdapter(type(stored)).validate_python(asked) == stored)
    except ValidationError:
        return False


def _compare(folder: Path, stored: Values, request: Request) -> None:
    """Refuse the user's own changes. Built-in recipes may have changed too, with a new release."""
    had, wanted, chosen = flatten(stored), flatten(request.values), request.choices()
    compared = set(chosen["keys"])
    if request.recipe:
        began = stored.get("chosen", chosen)  # Runs of 0.3.0 and before don't say.
        compared |= {*began["keys"], "head", "own_head"}
        if began["built_in"] != chosen["built_in"]:
            raise HybridwingError(
                f"cannot resume {folder}: its recipe was based on {began['built_in'] or 'no other'}, "
                f"and is now on {chosen['built_in'] or 'no other'}; {_ADVICE}"
            )
    for key in sorted(compared - {"cache"}, key=lambda key: (key != "head", key)):
        if not _is_same(had.get(key), wanted.get(key)):
            raise HybridwingError(
                f"cannot resume {folder}: {key} was {had.get(key, 'not set')}, and is now "
                f"{wanted.get(key, 'not set')}; {_ADVICE}"
            )
    if kept := [key for key in wanted if key in had and not _is_same(had[key], wanted[key])]:
        logging.getLogger("hybridwing").warning(
            f"{folder} keeps the settings that it began with, where today's {request.recipe} has "
            f"others: {', '.join(f'{key}={had[key]}' for key in kept)}"
        )


def recipe_for(
    folder: Path, resume: bool, task: str, name: PathLike | None, overrides: Overrides
) -> tuple[Recipe, Values]:
    """The recipe of a run in `folder`, new or carried on, and the user's choices in it."""
    if not (stored := resumed_settings(folder, resume)):
        name = name or DEFAULT_RECIPES[task]
        return load_recipe(task, name, overrides), read_request(task, name, overrides).choices()
    rules_for(folder, resume)  # A later release's run is refused as such, not for its keys.
    require_plugins_of(folder)
    request = read_request(task, name, overrides)
    _compare(folder, stored, request)
    # The cache changes no result, so it is the command's to choose.
    cache = {key: value for key, value in request.values.items() if key == "cache"}
    return validate(task, stored | cache, set(), str(folder / "run.json")), request.choices()
