import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from hybridwing_score import metrics
from hybridwing_score.intervals import bootstrap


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


@given(cases())
def test_perfect_scores_stay_perfect_in_every_resample(case):
    labels, _ = case
    draws = bootstrap(labels, labels.hybrid.astype(float), resamples=5)
    assert list(draws) == list(metrics.LEADERBOARD)
    assert np.all(np.array(list(draws.values())) == 1)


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
