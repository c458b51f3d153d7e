"""docs/architecture.md: a new method is two modules, and nothing else changes."""

import shutil
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import hybridwing
import hybridwing.methods
import hybridwing_api as api
import hybridwing_samples as samples
import hybridwing_train.trainers
from hybridwing.method import METHODS
from hybridwing_cli.main import app
from hybridwing_train.engine.trainer import TRAINERS

pytestmark = pytest.mark.slow

METHOD = """
from hybridwing.backbones import Backbone
from hybridwing.method import METHODS, DetectionSettings, Method, PhotoNetwork, Prediction

@METHODS.register("mine")
class Mine(Method):
    settings_type = DetectionSettings

    def __init__(self, settings, classes):
        super().__init__(settings, classes)
        self.network = PhotoNetwork(Backbone(settings.backbone), settings.head, len(classes))

    def forward(self, images, quality, pinned):
        embedding = self.network.backbone(images[:, 0])
        return Prediction(images[:, 0, 1, 0, 0], self.network.head(embedding).softmax(dim=1), embedding)
"""
# It has none of the loop's keys, and learns nothing.
TRAINER = """
from typing import Literal
from hybridwing.heads import LinearHead
from hybridwing.method import DetectionSettings
from hybridwing.methods.mine import Mine
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.recipes.keys import CropRecipe

class MyRecipe(CropRecipe):
    head: Literal["mine"]

@TRAINERS.register("mine")
class MyTrainer(DetectorTrainer):
    recipe_type = MyRecipe

    def view(self):
        return self.recipe.crop_view()

    def train(self, data):
        head = LinearHead(self.embedding_width())
        settings = DetectionSettings(backbone=self.backbone.spec, head=head, view=self.view())
        return Mine(settings, data.subspecies()).eval()
"""


@pytest.fixture
def added(tmp_path, monkeypatch):
    """The two modules, in copies of their packages."""
    package = shutil.copytree(
        Path(hybridwing.__file__).parent,
        tmp_path / "hybridwing",
        ignore=shutil.ignore_patterns("built_in"),
    )
    monkeypatch.setattr(hybridwing, "__file__", str(package / "__init__.py"))
    for parent, registry, folder, source in (
        (hybridwing.methods, METHODS, package / "methods", METHOD),
        (hybridwing_train.trainers, TRAINERS, tmp_path / "trainers", TRAINER),
    ):
        monkeypatch.setattr(registry, "_entries", registry.all())
        folder.mkdir(exist_ok=True)
        (folder / "mine.py").write_text(source)
        monkeypatch.setattr(parent, "__path__", [*parent.__path__, str(folder)])
    yield
    for name in ("hybridwing.methods.mine", "hybridwing_train.trainers.mine"):
        sys.modules.pop(name, None)


def test_a_new_method_trains_screens_and_runs_in_a_zip(added, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('head = "mine"\nbackbone = "small"\nsize = 32')
    run = tmp_path / "run"
    model = api.train(samples.TRAIN_TABLE, samples.TRAIN, run, recipe=tmp_path / "mine.toml")
    log = capsys.readouterr().err
    assert "\r" not in log and "Reading photos" not in log  # No progress bar.
    figures, warning = log.splitlines()[-2:]
    assert figures.startswith("Held out: ") and "near chance at naming" in warning
    assert "learned next to nothing" in (model / "README.md").read_text()

    tally = api.predict(samples.VAL, tmp_path / "a.csv", model=run, report=tmp_path / "a.html")
    assert (tally.photos, tally.unjudged) == (33, 0)
    checked = CliRunner().invoke(app, ["check", str(run)])
    assert checked.exit_code == 0, checked.output
    assert "would run on the platform, but" in checked.output and "ready" not in checked.output
