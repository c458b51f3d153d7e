"""The command that began a run carries it on, after an upgrade and on another machine."""

import json
import shutil

import pytest

from helpers import ROOT
from hybridwing.errors import HybridwingError
from hybridwing.photos.views import CropView
from hybridwing_train.engine import loop
from hybridwing_train.engine.run_formats import earlier_settings
from hybridwing_train.recipes import built_in
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.recipes.resuming import recipe_for
from tiny import QUICK, SMALL_HEAD, TINY_TIMM, train_sample

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, *QUICK, SMALL_HEAD]


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder, save = tmp_path_factory.mktemp("stopped"), loop._save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_save", save_and_stop)
        train_sample(folder, "paper-cpu", *SMALL)
    return folder


@pytest.fixture
def run(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "run", ignore=shutil.ignore_patterns("cache"))


def head_lr(model):
    return json.loads((model / "model.json").read_text())["recipe"]["head_lr"]


def test_a_run_keeps_the_built_in_recipe_that_it_began_with(run, tmp_path, monkeypatch, caplog):
    later = shutil.copytree(built_in.FOLDER, tmp_path / "recipes")
    (later / "hybrid/paper-cpu.toml").write_text('extends = "paper"\nhead_lr = 0.0123')
    monkeypatch.setattr(built_in, "FOLDER", later)
    assert head_lr(train_sample(run, "paper-cpu", *SMALL, resume=True)) == 0.001
    assert "keeps the settings that it began with" in caplog.text and "head_lr=0.001" in caplog.text
    assert head_lr(train_sample(run, "paper-cpu", *SMALL, force=True)) == 0.0123


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["paper-cpu-no-jitter", *SMALL], "based on paper-cpu, and is now on paper-cpu-no-jitter"),
        (["paper-cpu", *SMALL, "augment.hue=0.1"], "augment.hue was 0.25, and is now 0.1"),
        (["paper-cpu", *SMALL, "epoch=2"], "epoch was not set"),
        ([None, "epochs=3"], "epochs was 2, and is now 3"),
        (["paper-cpu", *SMALL, "head_lr=0.5"], "head_lr was"),
        (["paper-cpu", *TINY_TIMM, *QUICK], "hidden was"),
    ],
)
def test_another_command_is_refused(run, command, cause):
    with pytest.raises(HybridwingError, match=cause):
        train_sample(run, *command, resume=True)


def test_a_run_needs_no_recipe_to_resume(run):
    assert head_lr(train_sample(run, None, "cache=off", resume=True)) == 0.001


def resumed(run, name=None, *settings):
    return recipe_for(ROOT / "tests" / run, True, "hybrid", name, settings)[0]


@pytest.mark.parametrize("stored", sorted(ROOT.glob("tests/*/*run/run.json")), ids=str)
def test_a_stored_run_takes_no_value_from_todays_defaults(stored):
    """A new recipe key needs a line in `migration.LACKED`."""
    recipe = resumed(stored.parent).model_dump(exclude={"cache"})
    assert recipe.keys() - earlier_settings(stored.parent).keys() == set()
    written = json.loads(stored.read_text())
    assert all(recipe[key] == written[key] for key in recipe.keys() & written.keys())


def test_a_run_of_an_earlier_release_is_resumed_with_the_keys_of_its_time():
    assert resumed("format_2/specimens_run", "collections", "swaps=0.35").breeding == 0.35
    assert resumed("release_0_3/specimens_run", "collections", "quick_finder=true").mixed_views
    for command, cause in (["collections", "swaps=0.5"], "swaps was"), (["wings"], "head was"):
        with pytest.raises(HybridwingError, match=cause):
            resumed("format_2/specimens_run", *command)
    with pytest.raises(HybridwingError, match="unknown recipe key 'swaps'"):
        load_recipe("hybrid", "collections", ["swaps=0.35"])


def test_a_machine_that_rounds_pixels_otherwise_can_resume(run, monkeypatch):
    render = CropView.render

    def rounded_otherwise(*arguments):
        sample = render(*arguments)
        sample.pixels[0, 0, 0, 0] ^= 1
        return sample

    monkeypatch.setattr(CropView, "render", rounded_otherwise)
    assert train_sample(run, "paper-cpu", *SMALL, resume=True).exists()


def test_a_run_of_a_later_release_is_refused_by_name(run):
    settings = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(settings | {"run_format": 99}))
    with pytest.raises(HybridwingError, match="format 99.*upgrade"):
        train_sample(run, "paper-cpu", *SMALL, resume=True)
