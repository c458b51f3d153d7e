"""The saved-model format: a folder of safetensors weights, a JSON description and a card."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from hybridwing.backbones import Backbone, BackboneSpec
from hybridwing.errors import HybridwingError
from hybridwing.files import replacing
from hybridwing.heads import HeadSpec
from hybridwing.network import Network, build_network
from hybridwing.rules import Rule
from hybridwing.speedups import fold_batch_norm, linearise_pointwise
from hybridwing.views import View
from hybridwing.wings.finder import WingFinder

FORMAT_VERSION = 1
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"
BUILT_IN = Path(__file__).with_name("built_in")


@dataclass
class SavedModel:
    task: str  # "hybrid" or "species"
    network: Network
    view: View
    classes: list[str]
    recipe: dict[str, Any]
    seed: int
    # A model carries its own finder, so that a better finder in a later release cannot change it.
    finder: WingFinder | None = None
    rule: Rule | None = None
    threshold: float | None = None
    calibration: dict[str, Any] = field(default_factory=dict)

    def modules(self) -> nn.ModuleDict:
        parts = {"network": self.network, "finder": self.finder}
        return nn.ModuleDict({name: part for name, part in parts.items() if part is not None})

    def prepare_for_inference(self) -> torch.device:
        """Make the model fast, on the GPU if there is one. It can't be saved afterwards."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        modules = self.modules().eval()
        fold_batch_norm(modules)
        if self.view.kind == "wings":
            linearise_pointwise(self.network)
        modules.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network.to(device)
        return device


def matrices(network: nn.Module) -> dict[str, nn.Parameter]:
    """The weights that make up nearly all of a network's size, and may be stored at half precision."""
    return {name: value for name, value in network.named_parameters() if value.ndim > 1}


def save_model(model: SavedModel, card: str, folder: Path) -> None:
    tensors = {
        name: value.cpu().contiguous() for name, value in model.modules().state_dict().items()
    }
    if model.recipe["half_weights"]:
        tensors |= {
            f"network.{name}": tensors[f"network.{name}"].half() for name in matrices(model.network)
        }
    weights = safetensors.torch.save(tensors)
    description = {
        "format_version": FORMAT_VERSION,
        "task": model.task,
        "backbone": asdict(model.network.backbone_spec),
        "head": asdict(model.network.head_spec),
        "view": asdict(model.view),
        "classes": model.classes,
        "rule": model.rule and asdict(model.rule),
        "threshold": model.threshold,
        "recipe": model.recipe,
        "seed": model.seed,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "calibration": model.calibration,
    }
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(weights)
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
        (draft / CARD).write_text(card, encoding="utf-8")


def model_folder(path: Path) -> Path:
    """The model's folder, given that folder or the run that holds it."""
    for folder in (path, path / "model"):
        if (folder / DESCRIPTION).is_file():
            return folder
    raise HybridwingError(f"{path} is not a saved model: it has no {DESCRIPTION}")


def load_model(path: Path, task: str) -> SavedModel:
    folder = model_folder(path)
    try:
        return _load(folder, task)
    except HybridwingError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise HybridwingError(f"the model in {folder} is corrupt: {error!r}") from error


def _load(folder: Path, task: str) -> SavedModel:
    description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
    if description["format_version"] > FORMAT_VERSION:
        raise HybridwingError(
            f"the model in {folder} has format {description['format_version']}, and this release "
            f"reads up to {FORMAT_VERSION}; upgrade hybridwing"
        )
    if description["task"] != task:
        raise HybridwingError(f"{folder} holds a {description['task']} model, not a {task} model")
    weights = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
        raise HybridwingError(f"the model in {folder} is corrupt: {WEIGHTS} fails its checksum")

    tensors = safetensors.torch.load(weights)
    model = SavedModel(
        network=build_network(
            Backbone(BackboneSpec(**description["backbone"])), HeadSpec(**description["head"])
        ),
        view=View(**description["view"]),
        finder=WingFinder() if any(name.startswith("finder.") for name in tensors) else None,
        rule=description["rule"] and Rule(**description["rule"]),
        **{
            key: description[key]
            for key in ("task", "classes", "recipe", "seed", "threshold", "calibration")
        },
    )
    model.modules().eval().load_state_dict(tensors)
    return model
