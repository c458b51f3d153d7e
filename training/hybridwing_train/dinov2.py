"""Translating DINOv2's published config and weights to timm's vision transformer."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_BLOCK_NAMES = {
    "norm1": "norm1",
    "attn.proj": "attention.output.dense",
    "norm2": "norm2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}


def timm_config(published: dict[str, Any], size: tuple[int, int]) -> dict[str, Any]:
    if published.get("model_type") != "dinov2" or published.get("use_swiglu_ffn"):
        raise ValueError("of DINOv2's models, small, base and large can be used, without registers")
    return {
        "img_size": list(size),
        "patch_size": published["patch_size"],
        "embed_dim": published["hidden_size"],
        "depth": published["num_hidden_layers"],
        "num_heads": published["num_attention_heads"],
        "mlp_ratio": published["mlp_ratio"],
    }


def _resize_positions(positions: Tensor, grid: list[int]) -> Tensor:
    side = round((positions.shape[1] - 1) ** 0.5)
    patches = positions[:, 1:].mT.unflatten(2, (side, side))
    resized = functional.interpolate(patches, grid, mode="bicubic")
    return torch.cat([positions[:, :1], resized.flatten(2).mT], dim=1)


def timm_weights(published: dict[str, Tensor], config: dict[str, Any]) -> dict[str, Tensor]:
    grid = [side // config["patch_size"] for side in config["img_size"]]
    weights = {
        "cls_token": published["embeddings.cls_token"],
        "pos_embed": _resize_positions(published["embeddings.position_embeddings"], grid),
    }
    layers = {"patch_embed.proj": ["embeddings.patch_embeddings.projection"], "norm": ["layernorm"]}
    for block in range(config["depth"]):
        ours, theirs = f"blocks.{block}", f"encoder.layer.{block}"
        layers |= {
            f"{ours}.{name}": [f"{theirs}.{source}"] for name, source in _BLOCK_NAMES.items()
        }
        layers[f"{ours}.attn.qkv"] = [
            f"{theirs}.attention.attention.{part}" for part in ("query", "key", "value")
        ]
        weights |= {
            f"{ours}.ls{n}.gamma": published[f"{theirs}.layer_scale{n}.lambda1"] for n in (1, 2)
        }
    for layer, sources in layers.items():
        for kind in ("weight", "bias"):
            weights[f"{layer}.{kind}"] = torch.cat(
                [published[f"{source}.{kind}"] for source in sources]
            )
    return weights
