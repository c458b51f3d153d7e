"""Tiny backbones and recipes that train in seconds, with no download."""

import json
import os
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

import hybridwing_samples as samples
from hybridwing import load_plugin
from hybridwing_api import train

FAMILIES = ("timm", "dinov2", "svm", "open_clip")
TINY_TIMM = ["backbone=timm/test_resnet", "pretrained=false"]
QUICK = ["epochs=2", "size=56", "batch_size=16"]
SMALL_HEAD = "hidden=[16, 8]"
PLUGIN = Path(__file__).with_name("own_idea.py")
CLIP_MEAN = [0.4, 0.5, 0.6]
BLUE = "<b>Blue" if os.name == "posix" else "&gt;Blue"  # Markup, as far as a folder's name can be.
SPECIES = {
    "Red Admiral": ((200, 40, 40), 30),
    BLUE: ((40, 40, 200), 18),
    "=Green": ((40, 200, 40), 11),
    "Rarity": ((9, 9, 9), 2),
}


def open_clip_folder(folder):
    import open_clip

    config = {
        "embed_dim": 16,
        "vision_cfg": {
            "image_size": 56,
            "layers": 1,
            "width": 32,
            "head_width": 16,
            "patch_size": 8,
        },
        "text_cfg": {"context_length": 4, "vocab_size": 16, "width": 16, "heads": 1, "layers": 1},
    }
    folder.mkdir(parents=True, exist_ok=True)
    published = {"model_cfg": config, "preprocess_cfg": {"mean": CLIP_MEAN, "std": [0.3] * 3}}
    (folder / "open_clip_config.json").write_text(json.dumps(published))
    torch.manual_seed(1)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return folder


def dinov2_folder(folder):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(1)
    # Like the published ones, it was made for a larger image than it is shown.
    config = Dinov2Config(
        hidden_size=24, num_hidden_layers=1, num_attention_heads=2, image_size=98, patch_size=14
    )
    Dinov2Model(config).save_pretrained(folder)
    return folder


def train_sample(
    out, recipe, *settings, table=samples.TRAIN_TABLE, images=samples.TRAIN, **options
):
    return train(table, images, out, recipe=recipe, settings=settings, **options)


def train_tiny(family, folder):
    if family == "plugin":
        load_plugin(PLUGIN)
        (folder / "mine.toml").parent.mkdir(parents=True, exist_ok=True)
        (folder / "mine.toml").write_text('head = "averages"\nbackbone = "patches"\nsize = 32')
        return train_sample(folder / "run", folder / "mine.toml", "rule=entropy")
    if family == "timm":
        return train_sample(folder / "run", "paper-cpu", *TINY_TIMM, *QUICK, SMALL_HEAD)
    backbone = (open_clip_folder if family == "open_clip" else dinov2_folder)(folder / "backbone")
    if family == "svm":
        return train_sample(folder / "run", "dinov2-svm", f"backbone={backbone}", "size=56")
    return train_sample(folder / "run", "paper", f"backbone={backbone}", *QUICK, SMALL_HEAD)


def species_folder(folder, seed=0):
    """Species that their colour gives away."""
    random = np.random.default_rng(seed)
    for name, (colour, count) in SPECIES.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = random.normal(colour, 12, (40, 48, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder
