"""What the zip of a saved model holds."""

import logging
from collections.abc import Iterable
from pathlib import Path

import hybridwing
from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.plugins.loading import PACKED_PLUGINS, loaded_plugins, plugin_of
from hybridwing.plugins.needs import parts_of
from hybridwing.saved.models import MODEL_FILES, ModelSource, SavedModel, load_model, model_files
from hybridwing_api.entering.archives import PACKED_MODEL, shipped_folder
from hybridwing_api.entering.descriptions import warn_if_unlawful
from hybridwing_api.entering.plugin_source import packages_of, source_for_zip
from hybridwing_ingest.platform_facts import OPEN_CLIP, PREINSTALLED, TIMM
from hybridwing_ingest.requirements import whitelisted_as

# By a backbone's family, or by a package that a plug-in imports.
# The platform has torch and transformers, which brings safetensors.
REQUIREMENTS = {"timm": [TIMM], "open_clip": [TIMM, OPEN_CLIP], "dinov2": [TIMM]}
RUN_PLUGINS = b"""

from hybridwing.plugins.loading import load_packed_plugins

load_packed_plugins(HERE)
"""
Files = dict[str, Path | bytes]


def _plugin_files(method: Method) -> dict[str, bytes]:
    parts = parts_of(method)
    for (kind, name), entry in parts.items():
        if plugin_of(entry) is None:
            raise HybridwingError(
                f"the {kind} {name!r} was registered from Python, so a zip can't carry it. Put "
                f"{entry.__name__} in a file of its own, and give that to --plugin or hybridwing.load_plugin"
            )
    owners = list(map(plugin_of, parts.values()))
    used, files = [plugin for plugin in loaded_plugins() if plugin in owners], {}
    for number, plugin in enumerate(used, 1):
        # A zip runs them in the order of their paths, and two may have one name.
        folder = PACKED_PLUGINS + f"/{number:02}" * (len(used) > 1)
        needed = [entry for entry in parts.values() if plugin_of(entry) is plugin]
        files[f"{folder}/{plugin.path.stem.lstrip('.')}.py"] = source_for_zip(plugin, needed)
    return files


def _requirements(family: str, plugins: Iterable[bytes]) -> bytes:
    lines = ["numpy", "Pillow", "scipy", "transformers", *REQUIREMENTS.get(family, [])]
    for package in sorted(set().union(*map(packages_of, plugins)) - set(PREINSTALLED)):
        if name := whitelisted_as(package):
            lines += REQUIREMENTS.get(package, [name])
    return "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode()


def open_for_entry(model: ModelSource) -> SavedModel:
    """The model, with a warning of anything that makes it a poor entry."""
    saved = load_model(model, "hybrid")
    warn_if_unlawful(vars(saved))
    if caveat := saved.calibration.get("held_out", {}).get("near_chance"):
        logging.getLogger("hybridwing").warning("Warning: %s", caveat)
    return saved


def entry_files(model: ModelSource, method: Method, model_at: str) -> Files:
    """All of an entry but its model.py: our code, the model, its plug-ins and their requirements."""
    package, plugins = Path(hybridwing.__file__).parent, _plugin_files(method)
    code, own = package.rglob("*.py"), model_files(model)
    return {
        **{f"hybridwing/{path.relative_to(package).as_posix()}": path for path in code},
        **{f"{model_at}/{path.name}": path for path in own if path.name in MODEL_FILES},
        **plugins,
        "requirements.txt": _requirements(method.settings.backbone.family, plugins.values()),
    }


def zip_contents(model: ModelSource, saved: SavedModel | None = None) -> Files:
    """By name in the zip. `saved` is the model, if it is open already."""
    method, root = (saved or open_for_entry(model)).method, shipped_folder("hybridwing_zip.model")
    top: Files = {name: root / name for name in ("model.py", "metadata")}
    if parts_of(method):
        top["model.py"] = (root / "model.py").read_bytes() + RUN_PLUGINS
    return entry_files(model, method, PACKED_MODEL) | top
