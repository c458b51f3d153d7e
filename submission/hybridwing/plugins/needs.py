"""Which parts of a model come from plug-ins: recorded when it is saved, and required when it is opened."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hybridwing.backbones import BACKBONES, PLUGIN_FAMILY, BackboneSpec
from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.plugins.loading import plugin_of
from hybridwing.plugins.registry import Part, foreign_parts


def _classes_in(settings: Any) -> Iterator[type]:
    if isinstance(settings, BackboneSpec) and settings.family == PLUGIN_FAMILY:
        yield BACKBONES[settings.name]
    if dataclasses.is_dataclass(settings):
        yield type(settings)
        for field in dataclasses.fields(settings):
            yield from _classes_in(getattr(settings, field.name))


def parts_of(method: Method) -> dict[Part, type]:
    """The registered classes that a method is built from, and that are not ours."""
    methods = [module for module in method.modules() if isinstance(module, Method)]
    used = [kind for each in methods for kind in (type(each), *_classes_in(each.settings))]
    return {
        part: entry
        for part, entry in sorted(foreign_parts().items())
        if any(issubclass(kind, entry) for kind in used)
    }


def describe_needs(method: Method) -> list[dict[str, Any]]:
    """For model.json. A class that was registered from Python has no file."""
    needs = []
    for part, entry in parts_of(method).items():
        plugin = plugin_of(entry)
        origin = {"file": plugin and plugin.path.name, "sha256": plugin and plugin.sha256}
        needs.append(part._asdict() | origin)
    return needs


def _ask_for(missing: list[dict[str, Any]]) -> str:
    by_file = defaultdict(list)
    for need in missing:
        by_file[need["file"]].append(f"the {need['kind']} {need['name']!r}")
    wanted = " and ".join(
        f"{f'the plug-in {file}' if file else 'a plug-in'}, for {', '.join(parts)}"
        for file, parts in by_file.items()
    )
    options = " ".join(f"--plugin {file or 'FILE'}" for file in by_file)
    return (
        f"it needs {wanted}. A model runs no code unasked: if you trust that code, add {options} "
        "(from Python, call hybridwing.load_plugin)"
    )


def require_needs(needs: list[dict[str, Any]]) -> None:
    """Raise HybridwingError unless each part is registered, under whatever file's name."""
    present = foreign_parts()
    if missing := [need for need in needs if Part(need["kind"], need["name"]) not in present]:
        raise HybridwingError(_ask_for(missing))
    changed = {
        plugin.path
        for need in needs
        if (plugin := plugin_of(present[Part(need["kind"], need["name"])]))
        and not plugin.is_packed
        and need["sha256"] not in (None, plugin.sha256)
    }
    for path in sorted(changed):
        logging.getLogger("hybridwing").warning(
            "Warning: the plug-in %s has changed since the model was trained. If it now scores "
            "otherwise, the model's threshold and held-out figures no longer hold.", path,
        )  # fmt: skip
