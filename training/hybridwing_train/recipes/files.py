"""Reading a recipe from TOML files and `--set`."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from hybridwing.errors import HybridwingError
from hybridwing.plugins.registry import Part, foreign_parts, is_ours
from hybridwing.saved.settings import Named
from hybridwing_train.data.augment import Augmentation
from hybridwing_train.engine.trainer import Trainer, trainer_for, trainers_by_head
from hybridwing_train.recipes.built_in import Values, built_in_recipes, read_toml
from hybridwing_train.recipes.keys import Recipe, settings_without_default

DEFAULT_RECIPES = {"hybrid": "wings", "species": "cpu"}
DEFAULT_HEADS = {"hybrid": "mlp", "species": "linear"}
# Keys and values, or the KEY=VALUE texts of the command line.
Overrides = Mapping[str, Any] | Sequence[str]
_NOT_FOR_USERS = {"finder"}  # Only the migration of a stored run sets it.


def flatten(values: Values) -> Values:
    """With keys as `--set` has them, such as `augment.hue`."""
    if not isinstance(augment := values.get("augment"), dict):
        return dict(values)
    plain = {key: value for key, value in values.items() if key != "augment"}
    return plain | {f"augment.{key}": value for key, value in augment.items()}


class Request(NamedTuple):
    """A recipe as a command asks for it, not yet checked."""

    values: Values
    written: Values  # Those that the user wrote, rather than inherited from a built-in recipe.
    recipe: str | None = None
    built_in: str | None = None  # The built-in recipe that it is, or extends.

    def choices(self) -> Values:
        """For run.json, so that a change of command can be told from a change of release."""
        keys = {*flatten(self.written), "own_head"} & flatten(self.values).keys()
        return {"built_in": self.built_in, "keys": sorted(keys)}

    def extend(self, changes: Values) -> "Request":
        """With more of the user's keys."""
        values, written = _extend(self.values, changes), _merge(self.written, changes)
        return self._replace(values=values, written=written)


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
        base = base | {"least_steps": 0}
    if "head" in changes:
        base = {key: value for key, value in base.items() if key != "own_head"}
    if _is_own_head(changes.get("head")):
        changes = {"own_head" if key == "head" else key: value for key, value in changes.items()}
    return _merge(base, changes)


def _read(name: str, built_in: dict[str, Values], ancestors: tuple[Path, ...] = ()) -> Request:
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
    inherited = _read(str(parent), built_in, ancestors) if parent else Request({}, {})
    if name in built_in:
        return Request(_extend(inherited.values, values), {}, name, name)
    return inherited.extend(values)._replace(recipe=name)


def _parse(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise HybridwingError(f"--set takes KEY=VALUE, not {setting!r}")
    try:
        return key, json.loads(text) if text.startswith(("[", '"')) else text
    except ValueError:
        raise HybridwingError(f"--set {key}: cannot read {text}; write a list as [1, 2]") from None


def _unknown(key: str, trainer: type[Trainer]) -> HybridwingError:
    fields = trainer.recipe_type.model_fields
    keys = [each for each in fields if each not in ("augment", "own_head", *_NOT_FOR_USERS)]
    if "augment" in fields:
        keys += [f"augment.{each}" for each in Augmentation.model_fields]
    return HybridwingError(
        f"unknown recipe key {key!r}: it has no effect on the {trainer.name} method, "
        f"whose keys are: {', '.join(keys)}"
    )


def read_request(
    task: str, name: str | os.PathLike[str] | None, overrides: Overrides = ()
) -> Request:
    """A built-in recipe, a TOML file or no recipe at all, with `overrides`."""
    changes: Values = {}
    overrides = [overrides] if isinstance(overrides, str) else overrides
    for key, value in (
        overrides.items() if isinstance(overrides, Mapping) else map(_parse, overrides)
    ):
        section, _, inner = key.partition(".")
        change = {section: {inner: value}} if section == "augment" and inner else {key: value}
        changes = _merge(changes, change)
    if name is None:
        return Request({}, {}).extend(changes)
    request = _read(os.fspath(name), built_in_recipes(task)).extend(changes)
    request.values.setdefault("head", DEFAULT_HEADS[task])
    return request


def validate(task: str, values: Values, written: set[str], name: str) -> Recipe:
    """Of the keys that have no effect, only those in `written` are errors."""
    trainer = trainer_for(task, values.get("head"))
    kind = trainer.recipe_type
    if values.get("own_head") and "own_head" not in kind.model_fields:
        raise HybridwingError(
            f"the {trainer.name} method takes no plug-in's head; those of wings-cpu and paper-cpu do"
        )
    for key in sorted(written - (kind.model_fields.keys() - _NOT_FOR_USERS)):
        raise _unknown(key, trainer)
    try:
        # After a change of head, a built-in recipe's keys for the other method are left behind.
        recipe = kind(**{key: value for key, value in values.items() if key in kind.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise _unknown(key, trainer) from None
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


def load_recipe(task: str, name: str | os.PathLike[str], overrides: Overrides = ()) -> Recipe:
    """A built-in recipe or a TOML file, for the task "hybrid" or "species"."""
    request = read_request(task, name, overrides)
    return validate(task, request.values, set(request.written), os.fspath(name))
