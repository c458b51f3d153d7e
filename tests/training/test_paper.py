"""`paper` is its authors' method, and `paper-cpu` stays what its published figures were measured with."""

import json

import numpy as np
import pytest
import torch

import hybridwing_samples as samples
from helpers import ROOT
from hybridwing import Detector
from hybridwing.saved.models import load_model
from hybridwing_train.data.augment import Augmentation, random_windows, warp
from hybridwing_train.engine import classifier
from hybridwing_train.engine.loop import rate_factor
from hybridwing_train.recipes.files import load_recipe
from tiny import QUICK, SMALL_HEAD, TINY_TIMM, open_clip_folder, train_sample


def test_the_cpu_recipe_is_the_released_one():
    released = json.loads((ROOT / "tests/release_0_3/misread_run/run.json").read_text())
    begun = [*TINY_TIMM, *QUICK, SMALL_HEAD, "frozen=true"]
    today = load_recipe("hybrid", "paper-cpu", begun).model_dump(exclude={"cache", "own_head"})
    assert today.items() <= released.items()


def test_the_rates_fall_to_seven_tenths_every_thirty_epochs():
    schedule = load_recipe("hybrid", "paper").schedule
    factors = [rate_factor(schedule, 0, 1, [], epoch) for epoch in (0, 29, 30, 60, 199)]
    assert factors == pytest.approx([1, 1, 0.7, 0.49, 0.7**6])


def test_windows_lie_anywhere_and_half_are_moved():
    random, ramp = np.random.default_rng(0), torch.arange(256.0).view(1, 1, 16, 16)
    windows = random_windows(ramp.expand(400, -1, -1, -1), 14, random)
    assert set(windows[:, 0, 0, 0].tolist()) == {16 * y + x for y in range(3) for x in range(3)}
    warped = warp(windows, Augmentation(degrees=5, shift=0.02), (14, 14), random, 0.5)
    assert 170 < ((warped - windows).abs().amax(dim=(1, 2, 3)) < 0.01).sum() < 230


def test_a_model_of_paper_has_the_authors_network(tmp_path, monkeypatch):
    blanked = []

    def fit(network, job, run):
        random = np.random.default_rng(0)
        inputs, _ = job.augment(job.read(np.zeros(200, int), random), random)
        blanked.append((inputs.shape[-1], int((inputs.amax(dim=(1, 2, 3)) == 0).sum())))

    monkeypatch.setattr(classifier, "fit", fit)
    monkeypatch.setattr(classifier, "jitter_colour", lambda images, *_: images * 0)
    backbone = f"backbone={open_clip_folder(tmp_path / 'clip')}"
    model = train_sample(tmp_path / "run", "paper", backbone, *QUICK, SMALL_HEAD)
    [(side, jittered)] = blanked
    assert side == 56 and 80 < jittered < 120

    view = json.loads((model / "model.json").read_text())["settings"]["view"]
    assert (view["size"], view["window"]) == (64, 56)
    assert np.round(np.multiply(view["box"], [5184, 3456] * 2)).tolist() == [500, 400, 4800, 2800]
    network = load_model(model, "hybrid").method.network
    assert network.backbone.mean.flatten().tolist() == pytest.approx([0.485, 0.456, 0.406])
    assert [each.p for each in network.head if isinstance(each, torch.nn.Dropout)] == [0.5, 0.1, 0]
    assert Detector.load(model).predict(samples.VAL / "drawn_val_09.jpg").score is not None
