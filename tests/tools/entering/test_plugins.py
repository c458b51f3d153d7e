"""A user's own file, from training to the zip. test_docs.py runs the docs' example."""

import json
import zipfile
from dataclasses import dataclass

import pytest
from typer.main import get_command

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import visible
from hybridwing import Detector, load_plugin
from hybridwing.plugins.loading import loaded_plugins
from hybridwing.plugins.registry import foreign_parts
from hybridwing.score_rules import RULES, Margin
from hybridwing_api.entering.model_zip import zip_contents
from hybridwing_api.entering.plugin_source import source_for_zip
from hybridwing_api.entering.provenance import provenance_of_submission
from hybridwing_cli.main import app
from hybridwing_ingest.program import list_files, run_submission
from hybridwing_train.recipes.files import load_recipe
from tiny import PLUGIN, train_sample, train_tiny

pytestmark = pytest.mark.slow

SOURCE = PLUGIN.read_text()
PHOTOS = list_files(samples.VAL)[::11]
ENTROPY = "        return (-(ranked"
RULE = """from hybridwing.score_rules import RULES, Margin
@RULES.register({!r})
class Mine(Margin): pass
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    model = train_tiny("plugin", tmp_path_factory.mktemp("plugin"))
    loaded_plugins()[0].unload()
    return model.parent


@pytest.fixture
def load(tmp_path):
    def write_and_load(source, name="mine.py"):
        (tmp_path / name).write_text(source)
        return load_plugin(tmp_path / name)

    return write_and_load


def scores_of(model):
    return {verdict.path.name: verdict.score for verdict in Detector.load(model).screen(PHOTOS)}


def test_a_model_names_its_plugin_and_takes_it_under_any_name(run, load, caplog):
    with pytest.raises(ValueError, match="rule 'entropy'.*--plugin own_idea.py"):
        Detector.load(run)
    load(SOURCE, "renamed.py")
    scores = scores_of(run)
    assert len(set(scores.values())) == 3 and "changed" not in caplog.text
    load(SOURCE.replace(".log()", ".log() + 1"), "renamed.py")
    assert all(score > scores[name] for name, score in scores_of(run).items())
    assert "renamed.py has changed" in caplog.text
    load(SOURCE.replace("self.layer", "self.other"), "renamed.py")
    with pytest.raises(ValueError, match="plug-in does not fit"):
        Detector.load(run)


def test_a_run_is_resumed_only_with_its_own_plugin(run, load):
    def resume():
        return train_sample(run, run.parent / "mine.toml", "rule=entropy", resume=True)

    with pytest.raises(ValueError, match="own_idea.py, which is not given"):
        resume()
    load(SOURCE + "# Edited")
    with pytest.raises(ValueError, match="own_idea.py, which has changed"):
        resume()
    load(SOURCE)
    assert resume() == run / "model"


def test_the_zip_of_a_file_with_a_trainer_runs_without_it(run, load, tmp_path):
    load(SOURCE)
    packed = api.pack(run, tmp_path / "s.zip")  # It runs the zip, and compares the scores.
    with zipfile.ZipFile(packed) as archive:
        copy = archive.read("plugins/mine.py").decode()
    assert "pydantic" not in copy and "AveragesTrainer" not in copy
    assert provenance_of_submission(packed) == provenance_of_submission(run)


def test_a_zip_that_would_hide_an_error_behind_the_fallback_is_not_written(run, load, tmp_path):
    load(
        SOURCE.replace(
            ENTROPY, "        __import__('importlib').import_module('typer')\n" + ENTROPY
        )
    )
    with pytest.raises(ValueError, match="other scores than the model.*no zip was written"):
        api.pack(run, tmp_path / "s.zip")
    assert visible(tmp_path) == ["mine.py"]


@pytest.mark.parametrize(
    "top, line, cause",
    [
        ("import typer", "typer.echo", "Entropy, in the plug-in .* needs typer"),
        ("", "if self.limit < 0: import myutil", "Entropy, in the plug-in .* needs myutil"),
        ("import itertools", "if self.limit < 0: itertools.batched", r"(?s)came with Python 3\.12"),
        ("", "return ranked.sum(dim=-1) * torch.nan", r"(?s)fails on a photo.*NaN or infinite"),
        ("", "1 / 0", r"(?s)fails on a photo.*mine.py, line \d+: ZeroDivisionError"),
        ("password = 'k9Xq2" + "Lm7Zp4W'", "password", "may hold a secret"),
    ],
)
def test_pack_refuses_a_plugin_that_is_unfit(run, load, tmp_path, top, line, cause):
    load(f"{top}\n" + SOURCE.replace(ENTROPY, f"        {line}\n{ENTROPY}"))
    with pytest.raises(ValueError, match=cause):
        api.pack(run, tmp_path / "s.zip")
    assert visible(tmp_path) == ["mine.py"]


def test_evidence_that_is_no_number_gives_no_verdict(run, load):
    load(SOURCE.replace(".log()", ".log() * torch.nan"))
    with pytest.raises(ValueError, match="NaN or infinite"):
        scores_of(run)


def test_a_rule_for_wings_alone_says_so_to_another_method(run, load):
    load(SOURCE.replace("def mixture_odds(self, ranked)", "def wing_evidence(self, ranked, hind)"))
    with pytest.raises(ValueError, match="'entropy' has no `mixture_odds`"):
        scores_of(run)


def test_a_plugins_packages_are_required(run, load):
    load(SOURCE + "def unused():\n    import cv2, sklearn, timm")
    assert zip_contents(run)["requirements.txt"].split()[4:] == [
        b"opencv-python-headless",
        b"timm==1.0.22",
    ]


def test_a_head_and_a_backbone_join_our_method_and_a_rule_without_a_file_is_not_packed(
    load, tmp_path
):
    load(SOURCE)
    RULES.register("typed_in")(dataclass(frozen=True)(type("TypedIn", (Margin,), {})))
    try:
        own = ["rule=typed_in", "head=nearest_mean", "backbone=patches"]
        model = train_sample(tmp_path / "run", "demo", *own, "epochs=1", "size=32")
        with pytest.raises(ValueError, match="'typed_in' was registered from Python"):
            api.pack(model, tmp_path / "s.zip")
    finally:
        RULES.remove("typed_in")
    description = json.loads((model / "model.json").read_text())
    assert description["method"] == "wings" and not (tmp_path / "s.zip").exists()
    files = {need["name"]: need["file"] for need in description["plugins"]}
    assert files == {"patches": "mine.py", "nearest_mean": "mine.py", "typed_in": None}


@pytest.mark.parametrize(
    "source, cause",
    [
        (RULE.format("margin"), "line 2: hybridwing has a rule called 'margin'"),
        (RULE.format("first") + "x = 1", "first.py and .*mine.py both register the rule 'first'"),
        (RULE.format("new") + "raise OSError('no')", "mine.py, line 4: OSError: no"),
        (RULE.format("new") + "exit(3)", "line 4: SystemExit"),
        (RULE.format("new").replace("(Margin)", ""), "must extend hybridwing's Rule"),
        ("def (", "line 1: SyntaxError"),
        ("x = 1", "registers nothing"),
    ],
)
def test_a_bad_plugin_says_why_and_leaves_all_as_it_was(load, source, cause):
    load(RULE.format("first"), "first.py")
    load(RULE.format("earlier"))
    before = foreign_parts(), loaded_plugins(), RULES.all()
    with pytest.raises(ValueError, match=cause):
        load(source)
    assert (foreign_parts(), loaded_plugins(), RULES.all()) == before


@pytest.mark.parametrize(
    "old, new, recipe, setting, cause",
    [
        ('Literal["averages"]', 'Literal["mlp"]', "paper", "size=32", "both take head=mlp"),
        ('"nearest_mean"', '"sgd"', "paper", "head=sgd", "has a head called 'sgd'"),
        ("float = 5.0", "float", "paper", "head=nearest_mean", "sharpness is no recipe key"),
        ("", "", "collections", "head=nearest_mean", "takes no plug-in's head"),
    ],
)
def test_a_part_is_never_passed_over_in_silence(load, old, new, recipe, setting, cause):
    load(SOURCE.replace(old, new))
    with pytest.raises(ValueError, match=cause):
        load_recipe("hybrid", recipe, [setting])


def test_a_zips_copy_keeps_its_line_numbers_and_lacks_what_only_training_uses(load):
    lines = {
        "import math, typer": "import math",
        "from hybridwing import Status, train": "from hybridwing import Status",
        "def again(): train()": "",
        "TABLE = 'only for training'": "",
        "def teach(): typer.echo(TABLE)": "",
        "def scale(typer): return math.e * typer": "def scale(typer): return math.e * typer",
        "kept = 1; alias = teach": "kept = 1",
        "if __name__ == '__main__': print(kept, scale)": "",
        "LAST = scale(kept)": "LAST = scale(kept)",
    }
    plugin = load(RULE.format("new") + "\n".join(lines))
    assert source_for_zip(plugin, []).decode().splitlines()[3:] == list(lines.values())


def test_an_entry_around_a_model_gives_its_scores_and_has_the_finder(run, load, tmp_path):
    load(SOURCE)
    entry = api.init(tmp_path / "entry", model=run) / "model.py"
    idea = "return verdict.score + len(self.wings(image))"
    entry.write_text(entry.read_text().replace("return verdict.score", idea))
    expected = {name: score + 4 for name, score in scores_of(run).items()}
    assert run_submission(entry.parent, PHOTOS) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(ValueError, match="model.py.*--force"):
        api.init(entry.parent, model=run)


def test_every_command_that_takes_a_model_or_a_recipe_takes_plugins():
    top = get_command(app).commands
    for command in (*top.values(), *top["species"].commands.values()):
        names = {parameter.name for parameter in command.params}
        assert "plugins" in names or not names & {"model", "recipe", "submission"}, command.name
