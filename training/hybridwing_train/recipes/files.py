"""Reading a recipe from TOML files and `--set`."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hybridwing.errors import HybridwingError
from hybridwing.registry import Part, foreign_parts, is_ours
from hybridwing.settings import Named
from hybridwing_train.data.augment import Augmentation
from hybridwing_train.engine.trainer import trainer_for, trainers_by_head
from hybridwing_train.recipes.built_in import BuiltIns, Values, built_in_recipes, read_toml
from hybridwing_train.recipes.keys import Recipe, settings_without_default

DEFAULT_HEADS = {"hybrid": "mlp", "species": "linear"}
# Keys and values, or the KEY=VALUE texts of the command line.
Overrides = Mapping[str, Any] | Sequence[str]


def _merge(base: Values, changes: Values) -> Values:
    merged = base | changes
    if isinstance(base.get("augment"), dict) and isinstance(changes.get("augment"), dict):
        merged["augment"] = base["augment"] | changes["augment"]
    return merged


def _is_own_head(head: object) -> bool:
    """Whether it is a plug-in's head that has no trainer, and so leaves the method as it is."""
    if not isinstance(head, str) or Part("head", head) not in foreign_parts():
        return False
    trainers = [each for task in DEFAULT_HEADS if (each := trainers_by_head(task).get(head))]
    if any(map(is_ours, trainers)):
        raise HybridwingError(f"hybridwing has a head called {head!r} already; choose another name")
    return not trainers


def _extend(base: Values, changes: Values) -> Values:
    """A `stage` counts those of its own backbone, and `least_steps` must not undo a choice of epochs."""
    if changes.get("backbone") not in (None, base.get("backbone")):
        base = {key: value for key, value in base.items() if key != "stage"}
    if "epochs" in changes:
        base = {key: value for key, value in base.items() if key != "least_steps"}
    if "head" in changes:
        base = {key: value for key, value in base.items() if key != "own_head"}
    if _is_own_head(changes.get("head")):
        changes = {"own_head" if key == "head" else key: value for key, value in changes.items()}
    return _merge(base, changes)


def _read(
    name: str, built_in: dict[str, Values], ancestors: tuple[Path, ...] = ()
) -> tuple[Values, set[str]]:
    """A recipe's values, and which keys the user wrote rather than inherited from a built-in one."""
    if name in built_in:
        values = dict(built_in[name])
    else:
        path = (ancestors[-1].parent / name if ancestors else Path(name)).resolve()
        if not path.is_file():
            raise HybridwingError(
                f"no recipe {name!r}; give a TOML file or one of: {', '.join(built_in)}"
            )
        if path in ancestors:
            raise HybridwingError(f"{path} extends itself")
        values, ancestors = read_toml(path), (*ancestors, path)
    parent = values.pop("extends", None)
    inherited, written = _read(str(parent), built_in, ancestors) if parent else ({}, set())
    return _extend(inherited, values), written | (set() if name in built_in else set(values))


def _parse(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise HybridwingError(f"--set takes KEY=VALUE, not {setting!r}")
    try:
        return key, json.loads(text) if text.startswith(("[", '"')) else text
    except ValueError:
        raise HybridwingError(f"--set {key}: cannot read {text}; write a list as [1, 2]") from None


def _valid_keys(kind: type[Recipe]) -> str:
    keys = [key for key in kind.model_fields if key not in ("augment", "own_head")]
    if "augment" in kind.model_fields:
        keys += [f"augment.{key}" for key in Augmentation.model_fields]
    return ", ".join(keys)


def load_recipe(
    task: str,
    name: str | os.PathLike[str],
    overrides: Overrides = (),
    built_ins: BuiltIns | None = None,
) -> Recipe:
    """A built-in recipe or a TOML file, for the task "hybrid" or "species"."""
    values, written = _read(os.fspath(name), (built_ins or built_in_recipes())[task])
    changes: Values = {}
    for key, value in (
        overrides.items() if isinstance(overrides, Mapping) else map(_parse, overrides)
    ):
        section, _, inner = key.partition(".")
        change = {section: {inner: value}} if section == "augment" and inner else {key: value}
        changes = _merge(changes, change)
    values, written = _extend(values, changes), written | set(changes)
    trainer = trainer_for(task, values.setdefault("head", DEFAULT_HEADS[task]))
    kind = trainer.recipe_type
    if values.get("own_head") and "own_head" not in kind.model_fields:
        raise HybridwingError(
            f"the {trainer.name} method takes no plug-in's head; those of wings-cpu and paper-cpu do"
        )
    # After a change of head, a built-in recipe's keys for the other method are simply left behind.
    values = {
        key: value for key, value in values.items() if key in written | set(kind.model_fields)
    }
    try:
        recipe = kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise HybridwingError(
                f"unknown recipe key {key!r}: it has no effect on the {trainer.name} method, "
                f"whose keys are: {_valid_keys(kind)}"
            ) from None
        raise HybridwingError(f"recipe {key or name}: {problem['msg']}") from None
    for key, reason in recipe.idle_keys().items():
        if key in written:
            raise HybridwingError(f"the recipe key {key!r} has no effect with {reason}; remove it")
    for part in (each for each in recipe.parts() if issubclass(each, Named)):
        for setting in sorted(settings_without_default(part) - {"inputs", *kind.model_fields}):
            raise HybridwingError(
                f"{part.__name__}.{setting} is no recipe key, so give it a default"
            )
    return recipe
