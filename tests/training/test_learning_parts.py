import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hybridwing.score_rules import HybridClass, Margin, ProbabilityFilter, ScoreScale
from hybridwing_train.data.augment import Augmentation, jitter_colour, warp
from hybridwing_train.data.sampling import balancing_weights, epoch_order, hold_out
from hybridwing_train.engine.loop import rate_factor
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.trainers.frozen_features import fit_head

seeds = st.integers(0, 999)


@given(seeds, st.integers(3, 15))
def test_rules_equal_their_textbook_forms(seed, classes):
    logits = torch.from_numpy(np.random.default_rng(seed).normal(0, 2, (20, classes)))
    first, second = logits.softmax(dim=1).topk(2).values.T
    for rule, expected in (
        (ProbabilityFilter(), torch.where(first > 0.75, 1 - first, first + second)),
        (Margin(), 1 - (first - second)),
        (HybridClass(), logits.softmax(dim=1)[:, -1]),
    ):
        assert torch.allclose(
            rule.photo_evidence(logits, rule.needs_hybrid_class).sigmoid(), expected
        )


def test_saturated_probabilities_keep_their_order_at_four_decimals():
    logits = torch.zeros(160, 3)
    logits[:, 0] = torch.arange(160) / 4 + 2  # p1 runs up to 1 - 1e-18.
    scores = [
        round(score, 4)
        for score in ScoreScale().score(ProbabilityFilter().photo_evidence(logits, False)).tolist()
    ]
    assert scores == sorted(set(scores), reverse=True)


def test_oversampling_makes_every_stratum_equally_likely():
    strata = np.repeat([0, 1, 2], [2900, 90, 10])
    drawn = strata[epoch_order(len(strata), balancing_weights(strata), 0, 0)]
    assert np.bincount(drawn) == pytest.approx([1000] * 3, rel=0.1)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), seeds)
def test_holding_out_reaches_every_stratum_that_can_spare_a_photo(sizes, seed):
    strata = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))
    held = np.bincount(strata, hold_out(strata, 0.2, seed))
    for size, count in zip(sizes, held, strict=True):
        assert count == 0 if size < 3 else count >= 1 and abs(count - 0.2 * size) <= 0.5


def test_the_plateau_schedule_halves_after_two_stale_epochs():
    history = [{"accuracy": value} for value in (0.5, 0.6, 0.6, 0.7, 0.7, 0.6, 0.6, 0.7)]
    assert [rate_factor("plateau", 0, 1, history[:done]) for done in range(9)] == [1] * 6 + [
        0.5,
        0.5,
        0.25,
    ]


def test_augmentation_does_only_what_it_is_asked():
    random, images = (
        np.random.default_rng(0),
        torch.rand(4, 3, 8, 12, generator=torch.manual_seed(0)),
    )
    assert torch.allclose(
        jitter_colour(warp(images, Augmentation(), (8, 12), random), Augmentation(), random),
        images,
        atol=1e-5,
    )
    assert torch.allclose(
        warp(images, Augmentation(horizontal_flip=1), (8, 12), random), images.flip(3), atol=1e-5
    )

    dull = (0.4 + images[:1] / 5).expand(4, -1, -1, -1)
    turned = jitter_colour(dull, Augmentation(hue=0.25), random)
    assert torch.allclose(turned.mean(dim=1), dull.mean(dim=1), atol=1e-5)
    assert not torch.allclose(turned[0], turned[1], atol=1e-3)


@pytest.mark.parametrize("head", ["svm", "sgd", "knn"])
def test_baseline_arrays_reproduce_scikit_learn(head):
    random = np.random.default_rng(0)
    seen, unseen = random.normal(3, 2, (2, 60, 5)).astype(np.float32)
    hybrid = seen[:, 0] + random.normal(size=60) > 4
    spec, state = fit_head(seen, hybrid, load_recipe("hybrid", f"dinov2-{head}"), 0)
    built = spec.build(2)
    built.load_state_dict(state)
    ours = built(torch.from_numpy(unseen))[:, 1].detach()

    scaler = StandardScaler().fit(seen)
    theirs = {
        "svm": SVC(class_weight="balanced"),
        "sgd": SGDClassifier(loss="log_loss", class_weight="balanced", random_state=0),
        "knn": KNeighborsClassifier(),
    }[head].fit(scaler.transform(seen), hybrid)
    if head == "knn":
        assert np.allclose(
            ours.sigmoid(), theirs.predict_proba(scaler.transform(unseen))[:, 1], atol=2e-3
        )
    else:
        length = np.linalg.norm(theirs.coef_) if head == "sgd" else 1
        assert np.allclose(
            ours, theirs.decision_function(scaler.transform(unseen)) / length, atol=1e-4
        )
