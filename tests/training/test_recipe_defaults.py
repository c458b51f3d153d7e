"""A new recipe gets today's best, and a stored run what it had."""

import json

import pytest
import torch

from helpers import ROOT
from hybridwing.errors import HybridwingError
from hybridwing.saved.models import load_model
from hybridwing.saved.settings import to_plain
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.recipes.keys import LoopRecipe
from hybridwing_train.recipes.resuming import recipe_for
from hybridwing_train.trainers.specimens import SpecimensTrainer


def test_the_keys_of_the_specimens_method_default_to_those_of_collections(tmp_path):
    (tmp_path / "mine.toml").write_text('head = "specimens"\nbackbone = "small"')
    mine, best = (
        load_recipe("hybrid", name).model_dump(exclude=set(LoopRecipe.model_fields))
        for name in (tmp_path / "mine.toml", "collections")
    )
    assert mine == best
    assert load_recipe("hybrid", tmp_path / "mine.toml", ["epochs=2"]).least_steps == 0


@pytest.mark.parametrize("key", ["quick_finder", "finder"])
def test_the_finder_is_no_users_choice(key):
    with pytest.raises(HybridwingError, match=f"unknown recipe key '{key}'") as error:
        load_recipe("hybrid", "collections", {key: {}})
    assert "finder" not in str(error.value).partition("keys are")[2]


@pytest.mark.parametrize("release", ["format_2", "release_0_3"])
def test_a_stored_run_keeps_its_finder(release):
    recipe, _ = recipe_for(ROOT / "tests" / release / "specimens_run", True, "hybrid", None, ())
    finder = SpecimensTrainer(recipe).finder()
    saved = load_model(ROOT / "tests" / release / "specimens", "hybrid").method.finder
    assert json.dumps(to_plain(finder.settings)) == json.dumps(to_plain(saved.settings))
    assert torch.allclose(finder.segmenter.out.weight, saved.segmenter.out.weight, atol=0.01)
