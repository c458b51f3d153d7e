"""tests/format_2 holds what the second release wrote, all from the drawn sample data.

- Three models, with their verdicts on `samples.VAL`.
- Two unfinished runs, begun by the commands in BEGUN, with their caches. `wings_run` went on to become `wings`.
- `review/`: decisions on the photos of `samples.VAL` that its collection.csv lists, from a report
  of the built-in `collections` with that table as `--labels`. They are there as the browser stored
  them, and as the report exported them.
"""

import dataclasses
import json
import shutil

import pytest
import torch

import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing import Detector, StatusKind
from hybridwing.errors import HybridwingError
from hybridwing.methods.specimens import Specimens
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.saved.models import load_model, save_model
from hybridwing.saved.settings import added_later, from_plain, to_plain
from hybridwing_collection.labels import list_photos
from hybridwing_train.engine.run_formats import rules_for
from rounding import ROUNDING_OF_THE_FIXTURES, rounding
from tiny import TINY_TIMM, train_sample

pytestmark = pytest.mark.slow

FORMAT_2 = ROOT / "tests/format_2"
VERDICTS = json.loads((FORMAT_2 / "verdicts.json").read_text())
BEGUN = {
    "wings_run": [
        "demo", "epochs=16", "validate_every=5", "size=48", "stage=2", "precision=no",
        "validation=0.5",
    ],
    "specimens_run": [
        "collections", *TINY_TIMM, "size=48", "stage=2", "freeze_first=0", "members=2",
        "joint_width=16", "batch_size=24", "epochs=25",
    ],
}  # fmt: skip


def unfinished(name, folder):
    return shutil.copytree(FORMAT_2 / name, folder / "run")


def assert_recorded_verdicts(model, name):
    for verdict in Detector.load(model, device="cpu").screen(samples.VAL):
        score, *call, status = VERDICTS[name][verdict.path.name]
        assert verdict.status.kind == StatusKind[status]
        if score is not None:  # That release gave an unfamiliar photo no score and no names.
            assert verdict.score == pytest.approx(score, abs=1e-3)
            assert [verdict.flagged, verdict.subspecies, verdict.second_subspecies] == call


@pytest.mark.parametrize("name", VERDICTS)
def test_a_model_gives_its_recorded_verdicts_also_when_saved_again(tmp_path, name):
    assert_recorded_verdicts(FORMAT_2 / name, name)
    save_model(load_model(FORMAT_2 / name, "hybrid"), "card", tmp_path / "new")
    assert_recorded_verdicts(tmp_path / "new", name)


def with_fields(kind, **fields):
    listed = [(name, annotation, field) for name, (annotation, field) in fields.items()]
    return dataclasses.make_dataclass("Later", listed, bases=(kind,), frozen=True, kw_only=True)


@pytest.mark.parametrize("name", ["specimens", "adapted"])
def test_a_model_opens_with_the_released_value_of_a_field_added_later(monkeypatch, name):
    scale = type(load_model(FORMAT_2 / name, "hybrid").method.settings.scale)
    nested = with_fields(scale, tilt=(float, added_later(2.0, released=0.0)))
    later = with_fields(
        Specimens.settings_type,
        gain=(float, added_later(3.0, released=1.0)),
        scale=(nested, nested()),
    )
    monkeypatch.setattr(Specimens, "settings_type", later)
    method = load_model(FORMAT_2 / name, "hybrid").method
    settings = getattr(method, "base", method).settings
    assert (settings.gain, settings.scale.tilt) == (1.0, 0.0)
    assert from_plain(later, to_plain(settings) | {"gain": 5.0}).gain == 5.0


def test_an_unfinished_wings_run_ends_as_it_would_have(tmp_path):
    model = train_sample(unfinished("wings_run", tmp_path), *BEGUN["wings_run"], resume=True)
    scores = {v.path.name: v.score for v in Detector.load(model).screen(samples.VAL)}
    recorded = {name: verdict[0] for name, verdict in VERDICTS["wings"].items()}
    tolerance = 1e-4 if rounding() == ROUNDING_OF_THE_FIXTURES else 0.02
    assert scores == pytest.approx(recorded, abs=tolerance)


def test_a_run_refuses_another_photo_under_the_same_name(tmp_path):
    images = shutil.copytree(samples.TRAIN, tmp_path / "photos")
    first, second = sorted((images / "non-hybrid").iterdir())[:2]
    shutil.copy(second, first)
    with pytest.raises(HybridwingError, match="photos or their labels have changed"):
        train_sample(
            unfinished("wings_run", tmp_path), *BEGUN["wings_run"], images=images, resume=True
        )


def test_an_unfinished_collections_run_carries_on_where_pixels_round_otherwise(
    tmp_path, monkeypatch
):
    render = SpecimenView.render

    def rounded_otherwise(*arguments):
        sample = render(*arguments)
        sample.pixels[0, 12, 24, 0] ^= 1
        return sample

    monkeypatch.setattr(SpecimenView, "render", rounded_otherwise)
    run = unfinished("specimens_run", tmp_path)
    state = torch.load(run / "checkpoint.pt")
    state["history"][0]["loss"] = 123.0  # A run that began again would not log this.
    torch.save(state, run / "checkpoint.pt")
    model = train_sample(run, *BEGUN["specimens_run"], resume=True)
    log = read_rows(run / "log.csv")
    assert [row["epoch"] for row in log] == ["12", "24", "25"] and float(log[0]["loss"]) == 123
    assert Detector.load(model).predict(samples.VAL / "drawn_val_01.jpg").subspecies == "lativitta"


def test_a_run_is_known_by_the_specimen_columns_that_its_release_read(tmp_path):
    """Of these two headers it knew only the first, as in the built-in `collections`."""
    for header, number in ("specimen", 1), ("CAMID", 11):
        rows = [f"drawn_val_{number + n:02}.jpg,non-hybrid,hydara,S{number}" for n in range(2)]
        lines = [f"filename,hybrid_stat,subspecies,{header}", *rows]
        (tmp_path / f"{header}.csv").write_text("\n".join(lines))
    sources = [(tmp_path / f"{header}.csv", samples.VAL) for header in ("specimen", "CAMID")]
    released = [
        (f"drawn_val_{number:02}.jpg", "hydara", "", "dorsal", specimen)
        for number, specimen in ((1, "s1"), (2, "s1"), (11, ""), (12, ""))
    ]
    rules = rules_for(FORMAT_2 / "wings_run", resume=True)
    assert repr(released) in map(rules.describe_labels, rules.readings(list_photos(sources).labels))


def test_a_damaged_checkpoint_is_named(tmp_path):
    checkpoint = unfinished("wings_run", tmp_path) / "checkpoint.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    with pytest.raises(ValueError, match="checkpoint.pt is damaged.*--force"):
        train_sample(checkpoint.parent, *BEGUN["wings_run"], resume=True)
