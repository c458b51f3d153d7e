"""What a newcomer meets: the help, the default recipe, and how a run ends."""

import inspect
import re
import shlex

import numpy as np
import pytest
import torch
from typer.main import get_command
from typer.testing import CliRunner

import hybridwing_api as api
import hybridwing_samples as samples
from hybridwing_cli.main import app
from hybridwing_cli.options import keywords
from hybridwing_cli.overview import RECIPES
from hybridwing_collection.labels import Label
from hybridwing_train.data.training_set import Scored
from hybridwing_train.engine.held_out import assess
from hybridwing_train.recipes.built_in import built_in_recipes


def test_help_has_every_command_under_a_job_in_full():
    shown = " ".join(CliRunner().invoke(app, ["--help"]).output.split())
    for name, command in get_command(app).commands.items():
        summary = " ".join(command.help.partition("\n\n")[0].split())
        assert f"{name} {summary}" in shown, "add it to JOBS"


def test_every_option_is_a_keyword_of_its_commands_function():
    commands = dict(get_command(app).commands)
    commands |= {f"{name}_species": each for name, each in commands.pop("species").commands.items()}
    for name, command in commands.items():
        options = {each.name: ["a=b"] for each in command.params if each.opts[0].startswith("--")}
        inspect.signature(getattr(api, name)).bind_partial(**keywords(options))


@pytest.mark.parametrize("task", RECIPES)
def test_help_lists_every_recipe(task):
    listed = [name for names, *_ in RECIPES[task] for name in names.split(", ")]
    assert sorted(listed) == sorted(built_in_recipes(task))


@pytest.mark.parametrize(("device", "cause"), [("cpu", "a GPU"), ("cuda", "BioCLIP; cannot get")])
def test_the_default_recipe_gives_the_command_that_works_here(tmp_path, monkeypatch, device, cause):
    monkeypatch.setattr("hybridwing_api.training.present_device", lambda wanted: device)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=f"needs {cause}") as error:
        api.train(samples.TRAIN_TABLE, samples.TRAIN, tmp_path / "my run")
    given = [samples.TRAIN_TABLE, samples.TRAIN, "--out", tmp_path / "my run", "--recipe"]
    commands = re.findall("^  hybridwing train (.*)", str(error.value), re.MULTILINE)
    assert list(map(shlex.split, commands)) == [
        [*map(str, given), recipe] for recipe in ("wings-cpu", "collections")
    ]


@pytest.mark.parametrize(("names", "finds"), [(True, True), (True, False), (False, True)])
def test_a_run_is_near_chance_only_at_what_it_has_not_learned(names, finds):
    true = np.r_[np.zeros(80, int), np.ones(10, int), np.full(10, 2)]
    labels = [Label("", False, ("abc"[each],)) for each in true]
    labels += [Label("", True, ("a", "b"))] * 20
    # Always naming the commonest is right for 80%, and has learned nothing.
    probabilities = np.eye(3)[np.r_[true * names, np.zeros(20, int)]]
    scores = np.random.default_rng(0).random(120) + finds * (np.arange(120) >= 100)
    result = assess(Scored(labels, scores, probabilities, list("abc")))
    assert result["summary"].startswith(f"{100 if names else 80}% of 100 non-hybrids")
    weak = result["near_chance"].partition("(")[0]
    assert ("naming" in weak, "finding" in weak) == (not names, not finds)
