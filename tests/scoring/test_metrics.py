import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.metrics import average_precision_score, roc_auc_score

from hybridwing_score import metrics
from hybridwing_score.intervals import bootstrap, interval
from hybridwing_train.crossval.figures import _area


@st.composite
def cases(draw):
    """Every group has both kinds of photo, and ties are common."""
    extra = draw(st.lists(st.integers(0, 5), max_size=80))
    strata = np.array([*range(6), *extra])
    scores = draw(st.lists(st.integers(-8, 8), min_size=len(strata), max_size=len(strata)))
    return metrics.Labels(strata % 2 == 1, strata // 2), np.array(scores) / 4


@given(cases())
def test_areas_equal_scikit_learns(case):
    labels, scores = case
    assert metrics.average_precision(labels.hybrid, scores) == pytest.approx(
        average_precision_score(labels.hybrid, scores)
    )
    assert metrics.roc_auc(labels.hybrid, scores) == pytest.approx(
        roc_auc_score(labels.hybrid, scores)
    )


@given(cases(), st.sampled_from([0.5, 0.9, 0.95, 1.0]))
def test_threshold_is_the_lowest_score_that_clears_the_target(case, target):
    _, scores = case
    assert metrics.threshold(scores, target=target) == min(
        s for s in scores if np.mean(scores <= s) >= target
    )


@given(cases(), st.integers(0, 99))
def test_figures_ignore_row_order_and_monotone_rescaling(case, seed):
    labels, scores = case
    rows = np.random.default_rng(seed).permutation(len(scores))
    assert metrics.leaderboard(labels.take(rows), np.exp(scores[rows])) == pytest.approx(
        metrics.leaderboard(labels, scores)
    )


@given(cases())
def test_each_species_has_its_own_threshold(case):
    labels, scores = case
    assert metrics.leaderboard(
        labels, scores + 100 * labels.within("mimic")
    ) == metrics.leaderboard(labels, scores)


@settings(max_examples=20)
@given(cases(), st.sampled_from([1, 0, -1]))
def test_no_interval_collapses_for_perfect_flat_or_reversed_scores(case, sign):
    labels, _ = case
    scores = sign * labels.hybrid.astype(float)
    draws = bootstrap(labels, scores, resamples=40)
    assert list(draws) == list(metrics.LEADERBOARD)
    for key, value in metrics.leaderboard(labels, scores).items():
        low, high = interval(draws[key])
        assert 0 <= low < high <= 1
        assert (high == 1 or value < 1) and (low == 0 or value > 0)


@given(cases(), st.integers(0, 99))
def test_a_weight_counts_as_so_many_copies(case, seed):
    labels, scores = case
    weights = np.random.default_rng(seed).integers(1, 4, len(scores))
    rows = np.repeat(np.arange(len(scores)), weights)
    weighted = metrics.recalls(labels, scores, metrics.TARGET, weights) | metrics.areas(
        labels, scores, weights
    )
    assert weighted == pytest.approx(metrics.leaderboard(labels.take(rows), scores[rows]))


def test_ten_hybrids_all_found_leave_room_for_misses():
    hybrid = np.arange(210) < 10
    draws = bootstrap(metrics.Labels.plain(hybrid), hybrid + np.linspace(0, 0.5, 210))
    assert interval(draws["recall"]) == pytest.approx([beta.ppf(0.025, 10, 0.4), 1], abs=0.03)
    assert interval(draws["roc_auc"]) == _area(hybrid, hybrid * 1.0)["interval"]
    assert interval(draws["roc_auc"])[0] < 0.85 and interval(draws["average_precision"])[0] < 0.85


def test_few_non_hybrids_do_not_take_recall_down_to_zero():
    hybrid = np.arange(20) < 10
    assert 0.5 < interval(bootstrap(metrics.Labels.plain(hybrid), hybrid * 1.0)["recall"])[0] < 0.85


@pytest.mark.slow
def test_intervals_hold_the_true_recall_of_a_good_model_on_few_hybrids():
    labels, random, truth = (
        metrics.Labels.plain(np.arange(110) < 10),
        np.random.default_rng(0),
        0.912,
    )
    samples = (random.normal(size=110) + 3 * labels.hybrid for _ in range(40))
    ends = [interval(bootstrap(labels, scores, resamples=60)["recall"]) for scores in samples]
    assert np.mean([low <= truth <= high for low, high in ends]) >= 0.9


def test_a_worked_example():
    pure = np.arange(20.0)  # 95% lie at or below 18.
    scores = np.r_[pure, 18, 18.5, 30, 1, 19, 0, 5]
    groups = np.array([0] * 10 + [1] * 10 + [0, 0, 0, 1, 1, 2, 2])
    hybrid = np.array([False] * 20 + [True] * 5 + [False, True])
    figures = metrics.leaderboard(metrics.Labels(hybrid, groups), scores)
    assert [figures[key] for key in metrics.RECALL_KEYS.values()] == pytest.approx(
        [2 / 3, 1 / 2, 1]
    )
    assert figures["challenge_score"] == pytest.approx(3 / 4.5)
