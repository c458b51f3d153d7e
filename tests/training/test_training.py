import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import hybridwing_samples as samples
from helpers import cli, kill_when, read_rows, set_options
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing.methods.wings import WingsView
from hybridwing.wings.finder import WingFinder
from hybridwing_io.outputs import OutputError
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import draw_specimen
from hybridwing_score.metrics import roc_auc
from hybridwing_train.data import store
from hybridwing_train.engine.devices import choose_precision
from hybridwing_train.engine.pretrained import load_backbone
from hybridwing_train.engine.run import Run, RunOptions
from hybridwing_train.engine.weights import freeze_first
from hybridwing_train.recipes.built_in import FOLDER
from hybridwing_train.recipes.files import load_recipe
from tiny import (
    CLIP_MEAN,
    QUICK,
    SMALL_HEAD,
    TINY_TIMM,
    dinov2_folder,
    open_clip_folder,
    train_sample,
)

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, *QUICK, SMALL_HEAD]


@pytest.mark.parametrize("name", sorted(path.stem for path in (FOLDER / "hybrid").glob("*.toml")))
def test_every_recipe_trains(tmp_path, name):
    recipe = load_recipe("hybrid", name)
    folder = (
        open_clip_folder
        if "bioclip" in recipe.backbone
        else dinov2_folder
        if "dinov2" in recipe.backbone
        else None
    )
    settings = [f"backbone={folder(tmp_path / 'backbone')}"] if folder else ["pretrained=false"]
    settings += [*QUICK, "epochs=1"] if hasattr(recipe, "epochs") else ["size=56"]
    detector = Detector.load(train_sample(tmp_path / "run", name, *settings))
    scores = [verdict.score for verdict in detector.screen(sorted(samples.VAL.iterdir())[:12])]
    assert all(0 < score < 1 for score in scores) and len(set(scores)) > 1


LEARNS = ["epochs=25", "batch_size=16", "backbone_lr=5e-3", "head_lr=5e-3", "validate_every=99"]


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("paper-cpu-no-jitter", [*LEARNS, SMALL_HEAD]),
        ("paper-cpu-no-jitter", [*LEARNS, "head=linear", "hybrid_class=true", "rule=hybrid_class"]),
        *((f"dinov2-{head}", []) for head in ("svm", "sgd", "knn")),
    ],
)
def test_whole_photo_methods_rank_hybrids_above_pure_wings(tmp_path, recipe, settings):
    """On one backdrop, which these methods see. The demo's test does this for the wing method."""
    random, lines = np.random.default_rng(0), ["filename,hybrid_stat,subspecies"]
    names = ["lativitta", "notabilis", "lativitta x notabilis"] * 16
    for number, name in enumerate(names):
        photo = draw_specimen(pattern_of(name), random, (185, 185, 185))
        photo.resize((168, 112)).save(tmp_path / f"{number}.png")
        lines.append(f"{number}.png,{' x ' in name},{name}")
    (tmp_path / "t.csv").write_text("\n".join(lines[:31]))
    model = train_sample(
        tmp_path / "run",
        recipe,
        *TINY_TIMM,
        "size=56",
        *settings,
        table=tmp_path / "t.csv",
        images=tmp_path,
    )
    detector = Detector.load(model)
    detector.method.score_every_photo()
    scores = np.array(
        [detector.predict(tmp_path / f"{number}.png").score for number in range(30, 48)]
    )
    assert roc_auc(np.arange(18) % 3 == 2, scores) > 0.75


def test_the_demo_learns_to_find_the_drawn_hybrids(tmp_path):
    result = cli("demo", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith(f"report: {tmp_path / 'report.html'}\n")
    assert (tmp_path / "report.html").exists() and "near chance" not in result.stderr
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
    with pytest.raises(OutputError, match="add --resume"):
        train_sample(out, "paper-cpu", *settings)
    with pytest.raises(HybridwingError, match="epochs was 6, and is now 7"):
        train_sample(out, "paper-cpu", *settings, "epochs=7", resume=True)
    resumed = train_sample(out, "paper-cpu", *settings, resume=True)
    whole = train_sample(tmp_path / "whole", "paper-cpu", *settings, "cache=off")
    for name in ("weights.safetensors", "model.json", "../log.csv"):
        assert (resumed / name).read_bytes() == (whole / name).read_bytes()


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
        "hybrid", str(tmp_path / "mine.toml"), ["head_lr=1e-2", "augment.shift=0", "hidden=[8]"]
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
        ("paper", "head=svm", "rule.*'hybrid_class'"),
        ("paper", "head=mpl", "unknown head 'mpl'.*mlp"),
        ("paper", "rule=magin", "unknown rule 'magin'.*margin"),
        ("paper", "view=wings", "view.*'crop'"),
        ("paper", "rule=wing_pair", "needs view=wings"),
        ("paper", "quality_weight=2", "'quality_weight': it has no effect on the whole_photo"),
        ("wings", "box=[0, 0, 1, 1]", "'box': it has no effect on the wings"),
        ("wings", "filter_threshold=0.5", "no effect with rule=wing_pair"),
        ("wings", "stage=3", "stage needs a timm backbone"),
        ("dinov2-svm", "epochs=3", "'epochs': it has no effect"),
        ("dinov2-svm", "neighbours=3", "no effect with head=svm"),
        ("papre", "epochs=1", "no recipe 'papre'.*paper-cpu"),
    ],
)
def test_a_bad_recipe_names_its_fault(name, setting, cause):
    with pytest.raises(HybridwingError, match=cause):
        load_recipe("hybrid", name, [setting])


def test_a_change_of_method_leaves_a_built_in_recipes_other_keys_behind():
    recipe = load_recipe("hybrid", "paper", ["head=svm", "frozen=true", "rule=hybrid_class"])
    assert recipe.box[0] == 0.09645 and not hasattr(recipe, "epochs")


def test_a_stage_is_left_behind_with_its_backbone():
    other = "backbone=timm/resnet18.a1_in1k"
    assert load_recipe("hybrid", "wings-cpu").stage == 3
    assert load_recipe("hybrid", "wings-cpu", [other]).stage is None
    for settings in ([other, "stage=2"], ["stage=2", other]):
        assert load_recipe("hybrid", "wings-cpu", settings).stage == 2


def test_a_finished_run_is_resumed_only_with_its_own_photos(tmp_path):
    images = shutil.copytree(samples.TRAIN, tmp_path / "images")
    for _ in range(2):
        train_sample(tmp_path / "run", "paper-cpu", *SMALL, images=images, resume=True)
    shutil.copy(samples.VAL / "drawn_val_01.jpg", images / "hybrid/drawn_train_41.jpg")
    with pytest.raises(HybridwingError, match="photos or their labels have changed"):
        train_sample(tmp_path / "run", "paper-cpu", *SMALL, images=images, resume=True)


def test_a_shared_cache_ends_with_a_change_of_the_finder_or_the_code(tmp_path, monkeypatch):
    def fill(finder):
        store.PhotoStore(
            [samples.VAL / "drawn_val_01.jpg"], WingsView(size=32), finder, tmp_path
        ).prepare()
        return len(list(tmp_path.glob("*.photos")))

    finder = WingFinder.load()
    assert [fill(finder), fill(finder)] == [1, 1]
    finder.settings = replace(finder.settings, core_reach=8.0)
    assert fill(finder) == 2
    monkeypatch.setattr(store, "digest_code", lambda: "a later release")
    assert fill(finder) == 3


def test_a_gpu_that_only_emulates_bf16_gets_fp16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert choose_precision("auto", "cuda") == "fp16"


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "no")])
def test_a_cpu_trains_in_bf16_only_if_it_has_the_instructions(
    tmp_path, monkeypatch, native, precision
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    run = Run(tmp_path, load_recipe("hybrid", "wings-cpu"), RunOptions())
    assert run.accelerator.mixed_precision == precision


@pytest.mark.skipif(torch.cuda.is_available(), reason="the estimate is for CPUs")
@pytest.mark.parametrize("recipe", ["wings", "paper"])
@pytest.mark.parametrize("epochs", [1, 10**9])
def test_a_run_of_hours_says_so_before_it_reads_a_photo(tmp_path, capsys, recipe, epochs):
    images = shutil.copytree(samples.TRAIN, tmp_path / "images")
    for photo in images.rglob("*.jpg"):
        photo.write_bytes(b"")
    with pytest.raises(HybridwingError, match="unusable"):
        train_sample(tmp_path / "run", recipe, *TINY_TIMM, f"epochs={epochs}", images=images)
    before = capsys.readouterr().err  # Reading the photos ended the run.
    assert bool(re.search(f"hours.*--recipe {recipe}-cpu", before)) == (epochs > 1)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("paper-cpu", [*QUICK, SMALL_HEAD, "precision=bf16"]),
        (
            "paper-cpu",
            [*QUICK, "head=linear", "frozen=true", "precision=bf16", "half_weights=true"],
        ),
        ("dinov2-sgd", ["size=56", "half_weights=true"]),
        ("wings-cpu", [*QUICK, "precision=bf16"]),
    ],
)
def test_a_model_is_calibrated_on_the_scores_that_it_will_give(tmp_path, recipe, settings):
    detector = Detector.load(train_sample(tmp_path, recipe, *TINY_TIMM, *settings))
    scores = np.array([verdict.score for verdict in detector.screen(samples.TRAIN / "non-hybrid")])
    held_out = np.array(detector.model.calibration["pure_scores"])
    assert np.abs(scores - held_out[:, None]).min(axis=1).max() < 2e-6


def test_freezing_counts_from_the_input(tmp_path):
    backbone = load_backbone(str(open_clip_folder(tmp_path)), True, (56, 56))
    freeze_first(backbone, 0.39)
    assert backbone.tower.proj.requires_grad and not backbone.tower.conv1.weight.requires_grad


def test_tensorboard_gets_the_curves(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train_sample(tmp_path, "paper-cpu", *SMALL, track=["tensorboard"])
    logged = EventAccumulator(str(tmp_path / "trackers/hybridwing")).Reload().Scalars("loss")
    expected = [float(row["loss"]) for row in read_rows(tmp_path / "log.csv")]
    assert [event.value for event in logged] == pytest.approx(expected, abs=1e-4)
