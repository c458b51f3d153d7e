"""The saved-model format: a folder of safetensors weights, a JSON description and a card."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from PIL import Image
from torch import Tensor, nn

from hybridwing.errors import HybridwingError
from hybridwing.method import METHODS, Method
from hybridwing.plugins.loading import blame
from hybridwing.plugins.needs import describe_needs, require_needs
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.format_1 import migrate_format_1
from hybridwing.saved.settings import from_plain, to_plain

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS, CARD = MODEL_FILES = "model.json", "weights.safetensors", "README.md"
TYPICAL_WINGS = "typical_wings.png"  # Only the report and `adapt` use it, so a zip leaves it out.
BUILT_IN = {
    name: Path(__file__).parents[1] / "built_in" / name for name in ("collections", "challenge")
}
ModelSource = str | os.PathLike[str]


@dataclass(frozen=True)
class SavedModel:
    """A trained method, with what held-out photos showed of it and how it was made."""

    method: Method
    calibration: dict[str, Any]
    recipe: dict[str, Any]
    seed: int
    atlas: Atlas = field(default_factory=Atlas)


def matrices(network: nn.Module) -> dict[str, nn.Parameter]:
    """The weights that make up nearly all of a network's size, and may be stored at half precision."""
    return {name: value for name, value in network.named_parameters() if value.ndim > 1}


def save_model(model: SavedModel, card: str, folder: Path) -> None:
    """Write a model into a new folder, in the current format."""
    method = model.method
    tensors = {name: value.cpu().contiguous() for name, value in method.state_dict().items()}
    if model.recipe["half_weights"]:  # The finder is small, and stays as it is.
        tensors |= {
            name: tensors[name].half() for name in matrices(method) if "network" in name.split(".")
        }
    weights = safetensors.torch.save(tensors)
    description = {
        "format_version": FORMAT_VERSION,
        "task": method.task,
        "method": method.name,
        "classes": method.classes,
        "settings": to_plain(method.settings),
        "recipe": model.recipe,
        "seed": model.seed,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "atlas": vars(model.atlas) | {"typical": list(model.atlas.typical)},
        "calibration": model.calibration,
    }
    if needs := describe_needs(method):
        description["plugins"] = needs
    folder.mkdir()
    (folder / WEIGHTS).write_bytes(weights)
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
    (folder / CARD).write_text(card, encoding="utf-8")
    if model.atlas.typical:
        Image.fromarray(np.concatenate(list(model.atlas.typical.values()))).save(
            folder / TYPICAL_WINGS
        )


def model_folder(source: ModelSource) -> Path:
    """The model's folder, given that folder, the run that holds it, or a built-in model's name."""
    path = Path(source)
    # A model of the user's own comes first, so that a new built-in name never hides it.
    for folder in (path, path / "model", BUILT_IN.get(os.fspath(source), path)):
        if (folder / DESCRIPTION).is_file():
            return folder
    raise HybridwingError(
        f"{path} is not a saved model: it has no {DESCRIPTION}. "
        f"The built-in models are: {', '.join(BUILT_IN)}"
    )


def model_files(source: ModelSource) -> list[Path]:
    """The files that may make up a saved model."""
    return [model_folder(source) / name for name in (*MODEL_FILES, TYPICAL_WINGS)]


def load_model(source: ModelSource, task: str) -> SavedModel:
    """Open a model of any released format. `task` is "hybrid" or "species"."""
    folder = model_folder(source)
    try:
        return _load(folder, task)
    except HybridwingError as error:
        raise HybridwingError(f"the model in {folder}: {error}") from None
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise HybridwingError(f"the model in {folder} is corrupt: {error!r}") from error


def _load(folder: Path, task: str) -> SavedModel:
    description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
    if (version := description["format_version"]) > FORMAT_VERSION:
        raise HybridwingError(
            f"it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade hybridwing"
        )
    if description["task"] != task:
        raise HybridwingError(f"it is a {description['task']} model, not a {task} model")
    weights = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
        raise HybridwingError(f"it is corrupt: {WEIGHTS} fails its checksum")

    tensors = safetensors.torch.load(weights)
    if version == 1:
        description, tensors = migrate_format_1(description, tensors)
    method = _build(description, tensors)
    atlas = _read_atlas(description["atlas"], folder / TYPICAL_WINGS)
    return SavedModel(
        method, description["calibration"], description["recipe"], description["seed"], atlas
    )


def _build(description: dict[str, Any], tensors: dict[str, Tensor]) -> Method:
    require_needs(needs := description.get("plugins", []))
    try:
        kind = METHODS[description["method"]]
        settings = from_plain(kind.settings_type, description["settings"])
        method = kind(settings, description["classes"])
        method.eval().load_state_dict(tensors)
    except Exception as error:
        if not needs:
            raise
        raise HybridwingError(f"its plug-in does not fit it: {blame(error) or error}") from error
    return method


def _read_atlas(plain: dict[str, Any], picture: Path) -> Atlas:
    typical = {}
    if plain["typical"] and picture.exists():
        with Image.open(picture) as plates:
            keys = [(name, view) for name, view in plain["typical"]]
            typical = dict(zip(keys, np.split(np.array(plates), len(keys)), strict=True))
    return Atlas(plain["species"], plain["same_forewing"], plain["same_hindwing"], typical)
