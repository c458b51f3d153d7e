"""tests/release_0_3 holds what version 0.3.0 wrote, all from the drawn sample data.

- `specimens_run`: an unfinished run of format 3, begun with BEGUN. It went on to become `specimens`.
- `taught`: that model, adapted to *lativitta* and to *notabilis* under a new name.
- `verdicts.json`: both models' verdicts on `samples.VAL`.
"""

import json
import shutil

import pytest

import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing import Detector
from hybridwing.saved.models import load_model, save_model
from rounding import ROUNDING_OF_THE_FIXTURES, rounding
from tiny import train_sample

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/release_0_3"
VERDICTS = json.loads((RELEASED / "verdicts.json").read_text())
BEGUN = [
    "collections", "size=48", "members=2", "joint_width=16", "batch_size=24", "epochs=40",
    "least_steps=0", "validate_every=20",
]  # fmt: skip


def assert_recorded_verdicts(model, name):
    said = {v.path.name: v for v in Detector.load(model, device="cpu").screen(samples.VAL)}
    for photo, (score, *call) in VERDICTS[name].items():
        verdict = said[photo]
        names = [verdict.subspecies, verdict.second_subspecies]
        assert verdict.score == pytest.approx(score, abs=1e-3)
        assert [verdict.flagged, *names, verdict.status.kind.name] == call


@pytest.mark.parametrize("name", VERDICTS)
def test_a_model_gives_its_recorded_verdicts_also_when_saved_again(tmp_path, name):
    assert_recorded_verdicts(RELEASED / name, name)
    save_model(load_model(RELEASED / name, "hybrid"), "card", tmp_path / "new")
    assert_recorded_verdicts(tmp_path / "new", name)


def test_an_unfinished_run_ends_as_it_would_have(tmp_path):
    run = shutil.copytree(RELEASED / "specimens_run", tmp_path / "run")
    begun = read_rows(run / "log.csv")
    model = train_sample(run, *BEGUN, resume=True)
    assert read_rows(run / "log.csv")[:-1] == begun
    if rounding() == ROUNDING_OF_THE_FIXTURES:
        assert_recorded_verdicts(model, "specimens")
    assert Detector.load(model).predict(samples.VAL / "drawn_val_09.jpg").flagged
