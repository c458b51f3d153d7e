"""DINOv2's published weights, as timm's vision transformer takes them."""

import json
import re
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

_SIZES = {"small": (384, 12, 6), "base": (768, 12, 12), "large": (1024, 24, 16)}
# A local folder is in transformers' format, which timm does not read.
_FOLDER_NAMES = {
    r"embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"embeddings\.position_embeddings": "pos_embed",
    r"embeddings\.": "",
    r"encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"^layernorm": "norm",
}
_USABLE = "of DINOv2's models, small, base and large can be used, without registers"


def _size(name: str) -> str:
    if (size := name.removeprefix("facebook/dinov2-")) not in _SIZES:
        raise ValueError(_USABLE)
    return size


def read_config(name: str) -> dict[str, Any]:
    """The transformer's shape, for `facebook/dinov2-SIZE` or a folder."""
    keys = ("embed_dim", "depth", "num_heads", "patch_size", "mlp_ratio")
    if not Path(name).is_dir():
        return dict(zip(keys, (*_SIZES[_size(name)], 14, 4), strict=True))
    published = json.loads(Path(name, "config.json").read_text(encoding="utf-8"))
    if published.get("model_type") != "dinov2" or published.get("use_swiglu_ffn"):
        raise ValueError(_USABLE)
    theirs = ("hidden_size", "num_hidden_layers", "num_attention_heads", "patch_size", "mlp_ratio")
    return {ours: published[key] for ours, key in zip(keys, theirs, strict=True)}


def read_weights(name: str) -> dict[str, Tensor]:
    """The weights under timm's names, for the image size that they were published at."""
    if not Path(name).is_dir():
        return timm.create_model(
            f"vit_{_size(name)}_patch14_dinov2.lvd142m", pretrained=True
        ).state_dict()
    weights = {}
    for key, tensor in load_file(Path(name, "model.safetensors")).items():
        for pattern, replacement in _FOLDER_NAMES.items():
            key = re.sub(pattern, replacement, key)
        weights[key] = tensor
    weights.pop("mask_token", None)
    for key in [key for key in weights if ".query." in key]:
        parts = [weights.pop(key.replace("query", part)) for part in ("query", "key", "value")]
        weights[key.replace("attention.attention.query", "attn.qkv")] = torch.cat(parts)
    return weights
