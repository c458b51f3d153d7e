"""Loading a named backbone's published weights. A failure is never papered over."""

import functools
import json
import logging
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from torch import nn

from hybridwing.backbones import BACKBONES, PLUGIN_FAMILY, Backbone, BackboneSpec, build_tower
from hybridwing.backbones import IMAGENET as IMAGENET
from hybridwing.errors import HybridwingError
from hybridwing_train.engine import dinov2

# Made for plates of wings. It has no published weights, and learns from nothing.
SMALL = BackboneSpec(
    "plain",
    "small",
    [0.36] * 3,
    [0.36] * 3,
    {"widths": [16, 32, 64, 64, 96], "strides": [3, 2, 2, 1, 2]},
)
_SHORT_NAMES = {name: f"hf-hub:imageomics/{name}" for name in ("bioclip", "bioclip-2")}

# timm lists the classifier that we drop as "unexpected keys", which reads like a fault.
logging.getLogger("timm.models._builder").addFilter(
    lambda record: "Unexpected keys" not in record.getMessage()
)


class WeightsError(HybridwingError):
    """A backbone's published weights can't be had."""


def _open_clip(
    name: str, pretrained: bool, size: tuple[int, int]
) -> tuple[BackboneSpec, nn.Module | None]:
    import open_clip

    source, file = name.removeprefix("hf-hub:"), "open_clip_config.json"
    path = Path(source, file) if Path(source).is_dir() else Path(hf_hub_download(source, file))
    published = json.loads(path.read_text(encoding="utf-8"))
    model, preprocess = published["model_cfg"], published.get("preprocess_cfg", {})
    config = {
        "embed_dim": model["embed_dim"],
        "vision_cfg": model["vision_cfg"] | {"image_size": list(size)},
        "quick_gelu": model.get("quick_gelu", False),
    }
    mean = list(preprocess.get("mean", open_clip.OPENAI_DATASET_MEAN))
    std = list(preprocess.get("std", open_clip.OPENAI_DATASET_STD))
    is_folder = Path(name).is_dir()
    spec = BackboneSpec("open_clip", Path(name).name if is_folder else name, mean, std, config)
    if not pretrained:
        return spec, None
    location = f"local-dir:{name}" if is_folder else name
    return spec, open_clip.create_model(
        location, require_pretrained=True, force_image_size=size
    ).visual


def _timm(
    name: str, pretrained: bool, size: tuple[int, int], stage: int | None
) -> tuple[BackboneSpec, nn.Module | None]:
    import timm

    config: dict[str, Any] = {"model_name": name.removeprefix("timm/")}
    published = timm.get_pretrained_cfg(config["model_name"])
    if published is None:
        raise ValueError("timm has no model of that name")
    if published.fixed_input_size:
        config["img_size"] = list(size)
    if stage is not None:
        # timm's "getter" drops the later stages, where its default would keep and run them.
        config |= {"features_only": True, "feature_cls": "getter", "out_indices": [stage]}
    elif size[0] != size[1] and not published.fixed_input_size:
        # For a wing, the last feature map does as well as the layers after it, in less room.
        config |= {"features_only": True, "out_indices": [-1]}
    spec = BackboneSpec("timm", name, list(published.mean), list(published.std), config)
    return spec, timm.create_model(**config, pretrained=True, num_classes=0) if pretrained else None


def _dinov2(
    name: str, pretrained: bool, size: tuple[int, int]
) -> tuple[BackboneSpec, nn.Module | None]:
    from timm.models.vision_transformer import checkpoint_filter_fn

    config = dinov2.read_config(name) | {"img_size": list(size)}
    shown = Path(name).name if Path(name).is_dir() else name
    spec = BackboneSpec("dinov2", shown, *IMAGENET, config)
    if not pretrained:
        return spec, None
    tower = build_tower(spec)
    # Position embeddings are resized as DINOv2 itself does it: without antialiasing.
    tower.load_state_dict(checkpoint_filter_fn(dinov2.read_weights(name), tower, antialias=False))
    return spec, tower


def _of_plugin(name: str, pretrained: bool) -> Backbone:
    if name in (SMALL.name, *_SHORT_NAMES) or "/" in name:
        raise HybridwingError(
            f"a plug-in's backbone is called {name!r}, which means one of hybridwing's; choose another name"
        )
    tower = BACKBONES[name]()
    if pretrained:
        tower.load_pretrained()
    return Backbone(BackboneSpec(PLUGIN_FAMILY, name, list(tower.mean), list(tower.std)), tower)


def load_backbone(
    name: str, pretrained: bool, size: tuple[int, int], stage: int | None = None
) -> Backbone:
    """The backbone of a recipe's `backbone` key, for inputs of this height and width."""
    if name in BACKBONES.all():
        return _of_plugin(name, pretrained)
    if name == SMALL.name:
        return Backbone(SMALL)
    name = _SHORT_NAMES.get(name, name)
    if name.startswith("hf-hub:") or (Path(name) / "open_clip_config.json").is_file():
        family = _open_clip
    elif name.startswith("timm/"):
        family = functools.partial(_timm, stage=stage)
    elif "dinov2" in name or (Path(name) / "config.json").is_file():
        family = _dinov2
    else:
        raise HybridwingError(
            f"unknown backbone {name!r}; write small, hf-hub:ORG/NAME (open_clip), timm/NAME, "
            "facebook/dinov2-SIZE, or the folder of an open_clip or DINOv2 model. "
            "For one of your own, add --plugin FILE"
        )
    try:
        spec, tower = family(name, pretrained, size)
    except Exception as error:  # Three libraries and the hub each raise their own kinds.
        raise WeightsError(
            f"cannot get the weights of {name}: {str(error).strip().splitlines()[0]}\n"
            "Point `--set backbone=FOLDER` at a local copy, or choose a recipe on another backbone: "
            "wings-cpu or paper-cpu for hybrids, cpu for species."
        ) from error
    return Backbone(spec, tower)
