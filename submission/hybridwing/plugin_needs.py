"""Which parts of a model come from plug-ins: recorded when it is saved, and required when it is opened."""

import dataclasses
import logging
from collections.abc import Iterator
from typing import Any

from hybridwing.backbones import BACKBONES, PLUGIN_FAMILY, BackboneSpec
from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.plugins import plugin_of
from hybridwing.registry import Part, foreign_parts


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


def require_needs(needs: list[dict[str, Any]]) -> None:
    """Raise HybridwingError unless each part is registered, under whatever file's name."""
    present, missing, changed = foreign_parts(), [], set()
    for need in needs:
        entry = present.get(Part(need["kind"], need["name"]))
        if entry is None:
            missing.append(need)
        elif (plugin := plugin_of(entry)) and need["sha256"] not in (None, plugin.sha256):
            changed |= set() if plugin.is_packed else {plugin.path}
    if missing:
        wanted = [
            f"the {need['kind']} {need['name']!r}"
            + (f" of the plug-in {need['file']}" if need["file"] else ", which is not ours")
            for need in missing
        ]
        files = dict.fromkeys(need["file"] or "FILE" for need in missing)
        raise HybridwingError(
            f"it needs {' and '.join(wanted)}. A model runs no code unasked: if you trust that code, "
            f"add {' '.join(f'--plugin {file}' for file in files)} (from Python, call hybridwing.load_plugin)"
        )
    for path in sorted(changed):
        logging.getLogger("hybridwing").warning(
            "Warning: the plug-in %s has changed since the model was trained. If it now scores "
            "otherwise, the model's threshold and held-out figures no longer hold.", path,
        )  # fmt: skip
