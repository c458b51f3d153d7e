"""The false-alarm rate is what it says, and nothing that set it was trained on."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hybridwing_samples as samples
from helpers import ROOT, SHARED, cli, needs_shared, read_rows
from hybridwing import Detector
from hybridwing.scores.thresholds import conformal_threshold, photos_needed
from hybridwing_collection.labels import Label
from hybridwing_train.data.training_set import split
from hybridwing_train.engine.run_formats import RunFormat
from tiny import train_sample


@given(st.integers(1, 300), st.sampled_from([0.001, 0.01, 0.05, 0.1, 0.3]))
def test_a_new_photo_is_flagged_at_no_more_than_the_rate(held_out, rate):
    """Each of the photos in turn is the new one, which gives the exact chance."""
    scores = list(range(held_out + 1))
    flagged = sum(
        new > conformal_threshold(scores[:new] + scores[new + 1 :], rate) for new in scores
    )
    assert flagged == math.floor(rate * len(scores) + 1e-9)
    assert bool(flagged) == (held_out >= photos_needed(rate))


def test_the_usual_rates_need_19_and_99_photos():
    assert [photos_needed(0.05), photos_needed(0.01)] == [19, 99]


@pytest.mark.slow
def test_too_few_photos_give_scores_no_flags_and_one_line(tmp_path):
    result = cli(
        "predict",
        samples.VAL,
        "--model",
        ROOT / "tests/format_1/wings",
        "--out",
        tmp_path / "p.csv",
    )
    assert result.stderr.count("needs 19 held-out non-hybrids, and the model has 8") == 1
    assert all(row["score"] and row["flagged"] == "false" for row in read_rows(tmp_path / "p.csv"))


def test_training_holds_out_enough_when_it_can(tiny_model):
    detector = Detector.load(tiny_model)
    assert len(detector.model.calibration["pure_scores"]) == 19 and detector.threshold < 1


@given(st.integers(0, 999))
def test_no_copy_and_no_specimen_straddles_the_split(seed):
    random = np.random.default_rng(seed)
    photos = random.integers(0, 150, 200)
    labels = [
        Label(
            f"{row}.jpg", False, (f"kind {photo // 2 % 3}",), specimen=f"s{photo // 2}" * (row % 2)
        )
        for row, photo in enumerate(photos)
    ]
    run = SimpleNamespace(rules=RunFormat(), seed=seed, recipe=SimpleNamespace(validation=0.1))
    data = split(run, labels, SimpleNamespace(problems={}, digests=photos.astype(str).tolist()))
    assert not set(photos[data.train]) & set(photos[data.held_out])
    assert len(set(photos[data.held_out])) == len(data.held_out) >= 19
    trained, held = ({labels[row].specimen for row in rows} for rows in (data.train, data.held_out))
    assert trained & held <= {""}


@pytest.mark.parametrize("rate", [-0.1, 1, 5, math.nan])
def test_a_rate_is_a_share(rate):
    with pytest.raises(ValueError, match="share below 1"):
        conformal_threshold([0.5], rate)


def test_the_rate_is_a_ceiling_and_a_higher_one_still_flags_more():
    detector = Detector.load()
    scores = np.array(detector.model.calibration["pure_scores"])
    rates = [0.005, 0.01, 0.04, 0.05, 0.051, 0.1, 0.2]
    used = [np.mean(scores > detector.threshold_at(rate)) for rate in rates]
    assert used == sorted(used) and all(np.less_equal(used, rates))
    assert used[3] < 0.035 and used[4] < 0.035 and used[5] > 1.25 * used[3]


@pytest.mark.slow
def test_a_model_that_tells_its_hybrids_plainly_flags_no_pure_photo(tmp_path):
    small = ["size=48", "members=2", "batch_size=24", "epochs=40", "least_steps=0"]
    detector = Detector.load(train_sample(tmp_path, "collections", *small))
    scores = detector.model.calibration["pure_scores"]
    assert len(scores) == 40 and max(scores) < detector.threshold
    assert detector.predict(samples.VAL / "drawn_val_09.jpg").flagged


@needs_shared
def test_another_labs_pure_specimens_are_seldom_flagged():
    verdicts = list(Detector.load().screen(SHARED / "data/originals/detached"))
    assert {verdict.status for verdict in verdicts} == {"ok"}
    assert np.mean([verdict.flagged for verdict in verdicts]) <= 0.1
