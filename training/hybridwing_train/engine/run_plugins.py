"""The plug-ins that a run trains with, which must be the same when it is resumed."""

from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.plugins.loading import loaded_plugins, plugin_of
from hybridwing_train.engine.run_formats import earlier_settings
from hybridwing_train.recipes.keys import Recipe


def describe_plugins(recipe: Recipe) -> dict[str, dict[str, str]]:
    """For run.json: each file's name, by its checksum. Nothing if the recipe uses no plug-in."""
    plugins = filter(None, map(plugin_of, recipe.parts()))
    files = {plugin.sha256: plugin.path.name for plugin in plugins}
    return {"plugins": files} if files else {}


def require_plugins_of(folder: Path) -> None:
    """Raise HybridwingError if the run in `folder` began with a plug-in that is not loaded."""
    needed = earlier_settings(folder).get("plugins", {})
    loaded = {plugin.sha256 for plugin in loaded_plugins()}
    for file in (file for sha256, file in needed.items() if sha256 not in loaded):
        cause = "has changed or is not given" if loaded else "is not given"
        raise HybridwingError(
            f"cannot resume {folder}: it began with the plug-in {file}, which {cause}. "
            f"Give --plugin {file} as it was then, or choose another --out"
        )
