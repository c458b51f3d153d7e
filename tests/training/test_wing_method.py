import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import hybridwing_samples as samples
from helpers import CHALLENGE, needs_shared, read_rows
from hybridwing.method import Prediction
from hybridwing.methods.wings import Wings
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch
from hybridwing.saved.models import load_model
from hybridwing.score_rules import RULES
from hybridwing_api.screening.heat_maps import heat_map
from hybridwing_train.data.wing_augment import redden, tear
from hybridwing_train.trainers.wings import trimming
from tiny import QUICK, TINY_TIMM, train_sample

pytestmark = pytest.mark.slow


def logits(*likely):
    """Three subspecies and the hybrid class; the named ones share the probability."""
    return torch.tensor([8.0 if index in likely else 0 for index in range(4)])


@pytest.mark.parametrize("name", ["wing_pair", "margin", "probability_filter"])
def test_wings_that_no_one_subspecies_explains_are_evidence(name):
    rule = RULES[name]()
    assert rule.wing_evidence(logits(0), logits(0, 1)) < -3  # A hindwing that two share.
    assert rule.wing_evidence(logits(0), logits(2)) > 3
    assert rule.wing_evidence(logits(3), logits(0)) > 3


@pytest.mark.parametrize("name", ["wing_pair", "margin", "probability_filter", "hybrid_class"])
def test_a_damaged_side_counts_for_less(detector, name):
    method = load_model("challenge", "hybrid").method
    method.settings = replace(method.settings, rule=RULES[name]())
    pure, odd = torch.zeros(2, 2, len(method.classes) + 1)
    pure[:, 0] = odd[:, -1] = 8
    sides = torch.stack([pure, odd]).expand(3, -1, -1, -1)
    quality = np.array([[1, 0.1], [0.1, 1], [0.02, 0.2]], np.float32)[..., None].repeat(2, axis=2)
    embeddings = torch.zeros(3, 2, 2, method.settings.members * method.settings.head.inputs)
    odd_side_torn, pure_side_torn, both_torn = method.settings.scale.score(
        method.from_logits(sides, embeddings, torch.from_numpy(quality)).evidence
    )
    assert odd_side_torn < detector.threshold < pure_side_torn and both_torn < pure_side_torn


def test_made_up_crosses_only_redden_pale_marks():
    wings = torch.full((2, 4, 24, 48), 0.1)
    wings[0, :, 6:18, 10:30] = 0.9
    reddened, has_mark = redden(wings, np.random.default_rng(0))
    assert has_mark.tolist() == [True, False]
    assert torch.equal(reddened[:, 0], wings[:, 0]) and torch.equal(
        reddened[wings < 0.5], wings[wings < 0.5]
    )
    assert reddened[0, 1, 6:18, 10:30].min() < 0.55
    assert torch.equal(tear(wings, 0, np.random.default_rng(0)), wings)
    assert (tear(wings, 1, np.random.default_rng(0)) == 0).flatten(1).any(dim=1).all()


def test_a_mislabelled_photo_is_trimmed(tmp_path, monkeypatch):
    monkeypatch.setattr(trimming, "MIN_PHOTOS", 5)  # Half of the drawn photos are held out.
    images = shutil.copytree(samples.TRAIN, tmp_path / "images")
    # hydara, as lativitta
    shutil.copy(samples.VAL / "drawn_val_13.jpg", images / "non-hybrid/drawn_train_02.jpg")
    train_sample(tmp_path / "run", "wings-cpu", *TINY_TIMM, *QUICK, images=images)
    assert (tmp_path / "run/trimmed.txt").read_text() == "drawn_train_02.jpg\n"


def test_the_fast_path_agrees_with_the_plain_one(tmp_path, drawn, detector):
    drawn.resize((5184, 3456)).save(tmp_path / "large.jpg", quality=92)
    plain = load_model("challenge", "hybrid").method
    sample = plain.prepare(Photo(Image.open(tmp_path / "large.jpg").copy()))
    expected = float(plain.settings.scale.score(plain.predict(Batch.of([sample])).evidence))
    assert detector.predict(tmp_path / "large.jpg").score == pytest.approx(expected, abs=0.01)


def test_the_heat_map_lies_on_the_mark_that_decides_and_is_dark_without_evidence(detector, drawn):
    class RedSpot(Wings):
        def forward(self, images, quality, pinned):
            return Prediction(images[:, :, 0, 16:24, 60:68].mean(dim=(1, 2, 3)), None, None)

    sample = detector.trace(drawn).sample
    heat = heat_map(RedSpot(detector.method.settings, ["a", "b"]), sample, 0.5)
    assert heat[16:24, 60:68].max() == heat.max() == 1 and heat[48:].max() < 0.01

    real = heat_map(detector.method, sample, detector.threshold)
    assert real[:48].sum() > 2 * real[48:].sum()  # This cross shows on its forewing.
    assert not heat_map(detector.method, sample, 1.2).any()


@needs_shared
def test_the_built_in_model_finds_real_hybrids_and_names_their_parents(detector):
    rows = [row for row in read_rows(CHALLENGE / "ref_val.csv") if row["ssp_indicator"] == "major"][
        :80
    ]
    verdicts = list(detector.screen(CHALLENGE / "val" / row["filename"] for row in rows))
    hybrids, pure = (
        [v for v, row in zip(verdicts, rows, strict=True) if row["hybrid_stat"] == flag]
        for flag in "10"
    )
    assert np.mean([verdict.flagged for verdict in hybrids]) > 0.9
    assert np.mean([verdict.flagged for verdict in pure]) < 0.15
    assert (
        np.mean(
            [{v.subspecies, v.second_subspecies} == {"lativitta", "notabilis"} for v in hybrids]
        )
        > 0.8
    )
