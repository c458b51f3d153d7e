"""tests/format_1 holds models, and an unfinished run, that the first release wrote."""

import json
import shutil

import pytest
import torch

from helpers import ROOT
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved.models import load_model, save_model
from hybridwing.species_classifier import SpeciesClassifier
from hybridwing_api import pack
from hybridwing_ingest.program import run_submission
from tiny import QUICK, SMALL_HEAD, dinov2_folder, train_sample

FORMAT_1 = ROOT / "tests/format_1"
EXPECTED = json.loads((FORMAT_1 / "expected_scores.json").read_text())
PHOTOS = sorted(FORMAT_1.glob("*.jpg"))


def scores(model):
    return {verdict.path.name: verdict.score for verdict in Detector.load(model).screen(PHOTOS)}


@pytest.fixture
def rewritten(tmp_path):
    save_model(load_model(FORMAT_1 / "wings", "hybrid"), "card", tmp_path / "mine")
    return tmp_path / "mine"


@pytest.mark.parametrize("name", ["wings", "whole_photo", "svm", "knn"])
def test_a_detector_of_format_1_gives_its_recorded_scores_in_either_format(tmp_path, name):
    assert scores(FORMAT_1 / name) == pytest.approx(EXPECTED[name], abs=1e-4)
    save_model(load_model(FORMAT_1 / name, "hybrid"), "card", tmp_path / "new")
    assert scores(tmp_path / "new") == pytest.approx(EXPECTED[name], abs=1e-4)


@pytest.mark.slow
def test_a_model_of_format_1_still_packs(tmp_path):
    packed = run_submission(pack(FORMAT_1 / "wings", tmp_path / "s.zip"), PHOTOS)
    assert packed == pytest.approx(EXPECTED["wings"], abs=1e-3)


def test_a_species_classifier_of_format_1_gives_its_recorded_logits():
    classifier = SpeciesClassifier(FORMAT_1 / "species")
    for photo in PHOTOS:
        [logits] = classifier.evidence(classifier.read(photo)[0]).logits
        assert logits == pytest.approx(EXPECTED["species"][photo.name], abs=1e-3)


@pytest.mark.slow
def test_an_unfinished_run_of_format_1_ends_as_it_would_have(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.chdir(tmp_path)
    dinov2_folder(tmp_path / "backbone")
    run = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    model = train_sample(
        run, "paper", "backbone=backbone", *QUICK, SMALL_HEAD, "epochs=3", resume=True
    )
    assert scores(model) == pytest.approx(EXPECTED["run"], abs=1e-3)


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [
        ("finder", "full_overlap", 1.0),
        ("exposure", "level", 0.5),
        ("rule", "known_cross_lead", 9.0),
        ("scale", "half_way", 3.0),
    ],
)
def test_tuned_numbers_come_from_the_model(rewritten, part, name, value):
    description = json.loads((rewritten / "model.json").read_text())
    description["settings"][part][name] = value
    (rewritten / "model.json").write_text(json.dumps(description))
    assert scores(rewritten) != pytest.approx(EXPECTED["wings"], abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 3', "has format 3"),
        ("{", "[", "is corrupt"),
        ('"weights_sha256": "', '"weights_sha256": "0', "fails its checksum"),
        ('"core_reach": 9.0,', "", "missing or unknown: core_reach"),
        ('"name": "wing_pair"', '"name": "pair"', "unknown rule 'pair'.*wing_pair"),
        ('"name": "batch_norm_linear"', '"name": "deep"', "unknown head 'deep'.*mlp"),
        ('"name": "wings"', '"name": "tiles"', "unknown view 'tiles'.*crop"),
        ('"method": "wings"', '"method": "magic"', "unknown method 'magic'.*wings"),
    ],
)
def test_a_corrupt_or_newer_model_is_refused_by_name(rewritten, old, new, cause):
    path = rewritten / "model.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(HybridwingError, match=f"mine.*{cause}"):
        Detector.load(rewritten)
