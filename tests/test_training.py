import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import hybridwing_samples as samples
from helpers import cli, kill_when, read_rows, set_options
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing_train.pretrained import load_backbone
from hybridwing_train.recipe import FOLDER, HybridRecipe, load_recipe
from tiny import CLIP_MEAN, QUICK, TINY_TIMM, dinov2_folder, open_clip_folder, train_sample

SMALL = [*TINY_TIMM, *QUICK]


@pytest.mark.parametrize("recipe", sorted(path.stem for path in (FOLDER / "hybrid").glob("*.toml")))
def test_every_recipe_gives_a_model_that_ranks_photos(tmp_path, recipe):
    named = load_recipe(HybridRecipe, recipe).backbone
    folder = (
        open_clip_folder if "bioclip" in named else dinov2_folder if "dinov2" in named else None
    )
    backbone = [f"backbone={folder(tmp_path / 'backbone')}"] if folder else ["pretrained=false"]
    detector = Detector.load(train_sample(tmp_path / "run", recipe, *backbone, *QUICK, "epochs=1"))
    scores = [verdict.score for verdict in detector.screen(sorted(samples.VAL.iterdir())[:12])]
    assert all(0 < score < 1 for score in scores) and len(set(scores)) > 1


def test_the_demo_learns_to_find_the_drawn_hybrids(tmp_path):
    result = cli("demo", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "scores.json").read_text())["A_PRC_AUC_major"] > 0.9
    assert {path.name for path in (tmp_path / "run").iterdir()} >= {
        "model",
        "curves.png",
        "log.csv",
    }
    assert {"accuracy", "hybrid_recall"} <= set(read_rows(tmp_path / "run/log.csv")[0])


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    settings = [*SMALL, "epochs=6", "accumulation=2"]
    out = tmp_path / "killed"
    arguments = [
        "train",
        samples.TRAIN_TABLE,
        samples.TRAIN,
        "--out",
        out,
        "--recipe",
        "paper-cpu",
        *set_options(settings),
    ]
    full = cli(*arguments, disk_bytes=1_000_000)
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert not (out / "checkpoint.pt").exists() and not (out / "model").exists()

    kill_when((out / "checkpoint.pt").exists, *arguments, "--resume")
    with pytest.raises(HybridwingError, match="add --resume"):
        train_sample(out, "paper-cpu", *settings)
    with pytest.raises(HybridwingError, match="epochs was 6, and is now 7"):
        train_sample(out, "paper-cpu", *settings, "epochs=7", resume=True)
    resumed = train_sample(out, "paper-cpu", *settings, resume=True)
    whole = train_sample(tmp_path / "whole", "paper-cpu", *settings, "cache=off")
    for name in ("weights.safetensors", "model.json", "../log.csv"):
        assert (resumed / name).read_bytes() == (whole / name).read_bytes()


def test_nothing_is_overwritten(tmp_path, tiny_model):
    with pytest.raises(HybridwingError, match="finished run"):
        train_sample(tiny_model.parent, "paper-cpu", *SMALL)
    (tmp_path / "log.csv").write_text("mine")
    with pytest.raises(HybridwingError, match="not a run's"):
        train_sample(tmp_path, "paper-cpu", *SMALL)


def test_a_few_bad_photos_are_left_out_and_many_stop_the_run(tmp_path):
    images = shutil.copytree(samples.TRAIN, tmp_path / "images")
    first, second, third, *_ = sorted((images / "non-hybrid").iterdir())
    first.unlink()
    second.write_bytes(b"")
    train_sample(tmp_path / "run", "paper-cpu", *SMALL, images=images)
    assert (
        tmp_path / "run/left_out.txt"
    ).read_text() == f"{first.name} (missing)\n{second.name} (empty file)\n"
    third.unlink()
    with pytest.raises(HybridwingError, match="3 of 48 photos.*over 5%"):
        train_sample(tmp_path / "other", "paper-cpu", *SMALL, images=images)


def test_open_clip_keeps_its_own_weights_and_normalisation(tmp_path):
    folder = open_clip_folder(tmp_path)
    backbone = load_backbone(str(folder), True, (56, 56))
    assert torch.equal(
        backbone.tower.proj, load_file(folder / "open_clip_model.safetensors")["visual.proj"]
    )
    assert np.allclose(backbone.mean.flatten(), CLIP_MEAN)

    (folder / "open_clip_model.safetensors").unlink()
    with pytest.raises(HybridwingError, match="paper-cpu"):
        load_backbone(str(folder), True, (56, 56))


@pytest.mark.parametrize(
    "name",
    ["hf-hub:nobody/nothing", "timm/test_resnet.r160_in1k", "timm/nothing", "nobody/dinov2-x"],
)
def test_weights_that_cannot_be_had_are_an_error(name):
    with pytest.raises(HybridwingError, match="(?s)cannot get the weights.*paper-cpu"):
        load_backbone(name, True, (56, 56))


@pytest.mark.parametrize("size", [(56, 56), (28, 56), (98, 98)])
def test_dinov2_gives_the_embedding_that_transformers_does(tmp_path, size):
    from transformers import Dinov2Model

    backbone = load_backbone(str(dinov2_folder(tmp_path)), True, size).eval()
    images = torch.rand(2, 3, *size, generator=torch.manual_seed(0))
    tokens = Dinov2Model.from_pretrained(tmp_path)(backbone.normalise(images)).last_hidden_state
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
    assert torch.allclose(backbone(images), expected, atol=1e-4)


def test_recipes_extend_and_override(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "paper"\nepochs = 3\n[augment]\nhue = 0.1\n')
    recipe = load_recipe(
        HybridRecipe, str(tmp_path / "mine.toml"), ["head_lr=1e-2", "augment.shift=0", "hidden=[8]"]
    )
    assert (recipe.epochs, recipe.head_lr, recipe.backbone_lr, recipe.hidden) == (
        3,
        0.01,
        3e-6,
        [8],
    )
    assert (recipe.augment.hue, recipe.augment.shift, recipe.augment.brightness) == (0.1, 0, 0.3)


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("paper", "epoch=3", "unknown recipe key 'epoch'.*epochs.*augment.hue"),
        ("paper", "augment.tint=1", "unknown recipe key 'augment.tint'"),
        ("paper", "epochs=0", "epochs.*greater than 0"),
        ("paper", "epochs", "KEY=VALUE"),
        ("paper", "head=svm", "needs frozen=true"),
        ("papre", "epochs=1", "no recipe 'papre'.*paper-cpu"),
    ],
)
def test_a_bad_recipe_names_its_fault(name, setting, cause):
    with pytest.raises(HybridwingError, match=cause):
        load_recipe(HybridRecipe, name, [setting])
