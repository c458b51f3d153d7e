"""A butterfly that is unlike any known keeps its score."""

import shutil

import pytest
import torch
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing import Detector, Model, StatusKind
from hybridwing.saved.models import load_model, save_model
from hybridwing_collection.labels import Label
from hybridwing_train.crossval.figures import measure

PHOTO = samples.VAL / "drawn_val_33.jpg"


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """A model to which every pattern is unfamiliar, and whose threshold every score passes."""
    model, folder = (
        load_model(ROOT / "tests/format_2/specimens", "hybrid"),
        tmp_path_factory.mktemp("m"),
    )
    model.method.network.novelty_limit.copy_(torch.tensor(-1))
    model.calibration["pure_scores"] = [0.001] * 19
    model.atlas.species.update(dict.fromkeys(model.method.classes, "erato"))
    save_model(model, "card", folder / "model")
    return folder / "model"


def test_it_keeps_its_score_in_the_zip_too(stranger):
    verdict = Detector.load(stranger).predict(PHOTO)
    assert (verdict.status.kind, verdict.flagged) == (StatusKind.UNFAMILIAR, False)
    packed = Model()
    packed.folder = stranger
    packed.load()
    familiar = Detector.load(ROOT / "tests/format_2/specimens").predict(PHOTO)
    with Image.open(PHOTO) as image:
        assert packed.predict(image) == verdict.score == pytest.approx(familiar.score, abs=1e-3)


def test_it_is_listed_for_review_and_flagged_only_under_a_known_species(stranger, tmp_path, page):
    labels = {"a": "Heliconius erato", "b": "notabilis", "c": "Heliconius sara", "d": ""}
    for name in labels:
        shutil.copy(PHOTO, tmp_path / f"{name}.jpg")
    (tmp_path / "t.csv").write_text("\n".join(["file,taxon", *map(",".join, labels.items())]))
    out, report = tmp_path / "r.csv", tmp_path / "r.html"
    tally = api.predict(tmp_path, out, model=stranger, labels=tmp_path / "t.csv", report=report)
    assert [row["flagged"] for row in read_rows(out)] == ["true", "true", "false", "false"]
    assert (tally.flagged, tally.unfamiliar, tally.unjudged) == (2, 4, 0)
    page.goto(report.as_uri())
    page.select_option("#filter", "left")
    calls = page.locator("article .call").all_text_contents()
    assert len(calls) == 4 and all(
        "another species or a rare cross" in call.lower() for call in calls
    )
    assert page.locator(".flagged h3").all_text_contents() == ["a.jpg", "b.jpg"]


def test_crossval_ranks_a_refused_hybrid_last():
    def case(hybrid, score):
        verdict = {"status": "ok" if score else "no wings found", "score": score, "flagged": False}
        return Label("", hybrid, ("a",)), verdict | {"subspecies": "", "view": ""}

    assert measure([case(False, 0.2), case(True, 0.9), case(True, None)])["roc_auc"]["value"] == 0.5
