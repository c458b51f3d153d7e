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


@pytest.mark.parametrize("name", ["collections", "wings"])
def test_a_methods_own_keys_default_to_those_of_its_built_in_recipe(tmp_path, name):
    best = load_recipe("hybrid", name).model_dump(exclude=set(LoopRecipe.model_fields))
    head = load_recipe("hybrid", name).head
    (tmp_path / "mine.toml").write_text(f'head = "{head}"\nbackbone = "small"')
    assert best.items() <= load_recipe("hybrid", tmp_path / "mine.toml").model_dump().items()


def test_a_choice_of_epochs_is_not_undone_by_the_default_least_steps(tmp_path):
    (tmp_path / "mine.toml").write_text('head = "specimens"\nbackbone = "small"')
    assert load_recipe("hybrid", tmp_path / "mine.toml", ["epochs=2"]).least_steps == 0


def test_a_species_recipe_has_the_likeness_unless_it_is_the_thesis(tmp_path):
    (tmp_path / "mine.toml").write_text('backbone = "small"')
    mine, best, thesis = (
        load_recipe("species", name).model_dump(include={"likeness_weight", "target_unknown"})
        for name in (tmp_path / "mine.toml", "cpu", "resnet152")
    )
    assert mine == best and thesis == best | {"likeness_weight": 0}


def test_a_stored_wings_run_keeps_its_parts_off():
    recipe, _ = recipe_for(ROOT / "tests/format_2/wings_run", True, "hybrid", None, ())
    assert (recipe.parent_margin, recipe.likeness_weight, recipe.photo_size) == (0, 0, 224)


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
