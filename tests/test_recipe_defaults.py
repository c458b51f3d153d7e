"""A new recipe gets today's best, and a stored run what it had."""

import pytest

from helpers import ROOT
from hybridwing.errors import HybridwingError
from hybridwing.wings.specimen_finder import SpecimenFinderSettings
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


@pytest.mark.parametrize(
    ("release", "changes"),
    [
        ("format_2", {"sure_pose": None, "quick_resize": False, "accepts_twin_pairs": False}),
        ("release_0_3", {}),
    ],
)
def test_a_stored_run_keeps_its_finder(release, changes):
    recipe, _ = recipe_for(ROOT / "tests" / release / "specimens_run", True, "hybrid", None, ())
    assert SpecimensTrainer(recipe).finder().settings == SpecimenFinderSettings(**changes)
