"""Every command answers bad input with a HybridwingError that names it."""

import errno
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import hybridwing
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing.errors import HybridwingError
from hybridwing_api.bad_input import naming_bad_input

SPECIES = ROOT / "tests/format_1/species"
TRAIN = {"labels": samples.TRAIN_TABLE, "images": samples.TRAIN, "out": "out"}
VAL = {"images": samples.VAL, "reference": samples.REFERENCE, "out": "out"}
PHOTO = samples.VAL / "drawn_val_01.jpg"
# A good call of each command. Its first argument is an input, if it has any.
GOOD = {
    "adapt": TRAIN,
    "app": {"folder": samples.VAL, "browser": False},
    "audit": {"submission": "entry"} | VAL,
    "bundle": VAL | {"out": "out.zip"},
    "check": {"submission": "entry"},
    "compare": {"reference": samples.REFERENCE, "predictions": ["a.txt", "b.txt"], "out": "out"},
    "crossval": TRAIN,
    "demo": {"out": "out"},
    "download": {"labels": "addresses.csv", "out": "out"},
    "evaluate": {"submission": "entry"} | VAL,
    "evaluate_species": {"model": SPECIES, "photos": samples.TRAIN, "out": "out"},
    "ingest": {"submission": "entry", "images": samples.VAL, "out": "out"},
    "init": {"folder": "out"},
    "measure": {"photos": PHOTO, "out": "out"},
    "pack": {"source": "entry", "out": "out.zip"},
    "predict": {"photos": PHOTO, "out": "out.csv"},
    "predict_species": {"photos": PHOTO, "model": SPECIES, "out": "out.csv"},
    "score": {"reference": samples.REFERENCE, "predictions": "a.txt", "out": "out"},
    "split": {"photos": PHOTO, "out": "out"},
    "train": TRAIN | {"recipe": "demo"},
    "train_species": {"photos": samples.TRAIN, "out": "out"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hybridwing.init("entry")
    Path("empty").mkdir()
    for name in ("a.txt", "b.txt"):
        rows = enumerate(read_rows(samples.REFERENCE))
        Path(name).write_text("".join(f"{row['filename']},{score}\n" for score, row in rows))


def refusal(command, **changes):
    with pytest.raises(HybridwingError) as caught:
        getattr(hybridwing, command)(**GOOD[command] | changes)
    assert isinstance(caught.value, ValueError)
    return str(caught.value)


@pytest.mark.parametrize("command", hybridwing.COMMANDS)
def test_a_wrong_path_is_named(command):
    first = next(iter(GOOD[command]))
    assert f"{first} can't be 3" in refusal(command, **{first: 3})
    outputs = {"out", "folder"} if command == "init" else {"out"}
    if first not in outputs:
        assert "mistyped" in refusal(command, **{first: "mistyped"})
    for out in GOOD[command].keys() & outputs:
        assert "a.txt is a file" in refusal(command, **{out: f"a.txt/{GOOD[command][out]}"})


@pytest.mark.parametrize(
    ("command", "changes", "cause"),
    [
        ("adapt", {"columns": ["subspecies=Race"]}, "columns can't be"),
        ("bundle", {"training": "photos"}, "training can't be"),
        ("check", {"submission": "a.txt"}, "not a readable zip"),
        ("compare", {"predictions": "a.txt"}, "two or more"),
        ("compare", {"images": "empty", "predictions": ["entry", "a.txt"]}, "empty"),
        ("crossval", {"images": "empty"}, "no labelled photo"),
        ("download", {"max_side": 0}, "max_side"),
        ("download", {"workers": 0}, "workers"),
        ("evaluate", {"images": "mistyped"}, "no such folder"),
        ("init", {"folder": "long" * 99}, "longlong"),
        ("pack", {"include": ["mistyped"]}, "--include mistyped"),
        ("predict", {"false_alarm_rate": "5%"}, "false_alarm_rate can't be '5%'"),
        ("predict", {"out": "a.txt"}, "--force"),
        ("score", {"resamples": -1}, "resamples"),
        ("score", {"resamples": 1.5}, "resamples can't be"),
        ("score", {"target": 2}, "target"),
        ("train", {"seed": -1}, "seed"),
        ("train", {"settings": "epochs=0"}, "epochs"),
        ("train", {"track": "tensorboard"}, "a list"),
    ],
)
def test_a_bad_option_is_named(command, changes, cause):
    assert cause in refusal(command, **changes)


@pytest.mark.parametrize("fault", [KeyError("ours"), OSError(errno.ENOSPC, "full", "out")])
def test_other_faults_are_not_blamed_on_the_input(fault):
    def command(names: list[str], rate: float = 0.5):
        raise fault

    with pytest.raises(type(fault)) as caught:
        naming_bad_input(command)(["a"], rate=1)
    assert caught.value is fault


def test_a_command_is_still_a_plain_function():
    assert pickle.loads(pickle.dumps(hybridwing.score)) is hybridwing.score
    assert "reference" in inspect.signature(hybridwing.score).parameters
    with pytest.raises(TypeError, match="trget"):
        hybridwing.score(**GOOD["score"], trget=0.9)


def test_the_scoring_folder_has_its_errors_without_hybridwing():
    code = "from hybridwing_io.errors import HybridwingError; assert HybridwingError is ValueError"
    subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=ROOT / "scoring", check=True)
