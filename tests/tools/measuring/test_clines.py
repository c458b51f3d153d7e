"""The statistics of a zone, on simulated states."""

import numpy as np
import pytest
from benchmarks.zones import CENTRE, WIDTH, simulate
from scipy import stats
from sklearn.linear_model import LogisticRegression

from hybridwing_api.measuring.colours import COLOURS, style_numbers
from hybridwing_api.measuring.strays import find_strays
from hybridwing_api.measuring.zones import sigmoid
from hybridwing_api.measuring.zones.biases import find_bias
from hybridwing_api.measuring.zones.clines import centre_gap
from hybridwing_api.measuring.zones.discriminant import find_far, learn, with_prevalence
from hybridwing_api.measuring.zones.frequencies import frequency_of
from hybridwing_api.measuring.zones.genes import read_gene
from hybridwing_api.measuring.zones.sigmoid import fit_cline


def zone(seed=0, **settings):
    return simulate(np.random.default_rng(seed), **settings)


def test_certain_states_give_a_logistic_regressions_curve():
    km, evidence = zone(alleles=1)
    model = LogisticRegression(C=1e9, tol=1e-8).fit(km[:, None], evidence[:, 1])
    slope, cline = model.coef_.item(), fit_cline(km, evidence)
    assert cline.centre[0] == pytest.approx(-model.intercept_.item() / slope, abs=0.05)
    assert cline.width[0] == pytest.approx(4 / slope, rel=0.005)


def test_a_cline_does_not_depend_on_units_or_on_which_allele_is_counted():
    km, evidence = zone(noise=0.3)
    cline, other = fit_cline(km, evidence), fit_cline(1000 * km - 5e6, evidence[:, ::-1])
    assert (np.array(other.centre) + 5e6) / 1000 == pytest.approx(cline.centre, abs=0.1)
    assert np.array(other.width) / 1000 == pytest.approx(cline.width, rel=0.01)
    assert (cline.ends, other.ends) == ((0, 1), (1, 0))


@pytest.mark.slow
def test_intervals_hold_the_truth_though_calls_are_wrong_and_heterozygotes_scarce():
    clines = [fit_cline(*zone(seed, noise=0.4, inbred=0.3)) for seed in range(30)]
    assert sum(each.centre[1] < CENTRE < each.centre[2] for each in clines) >= 26
    assert sum(each.width[1] < WIDTH < each.width[2] for each in clines) >= 26
    assert np.median([each.width[0] for each in clines]) == pytest.approx(WIDTH, rel=0.1)
    assert np.median([each.centre[2] - each.centre[1] for each in clines]) < WIDTH / 3


def test_scattered_sites_and_unsteady_calls_widen_the_intervals():
    km, evidence = zone(each=60, noise=0.3)
    refits = [evidence * [1, bias, bias**2] for bias in (0.3, 1, 3)]
    assert fit_cline(km, evidence).widening < 1.4 < fit_cline(km, evidence, refits).widening
    assert fit_cline(*zone(each=60, drift=1)).widening > 2


def test_a_place_of_its_own_for_each_specimen_does_not_hide_drift_between_sites():
    km, evidence = zone(each=60, drift=1)
    read_by_gps = km + np.random.default_rng(0).uniform(-0.3, 0.3, len(km))
    widening = fit_cline(km, evidence).widening
    assert fit_cline(read_by_gps, evidence).widening == pytest.approx(widening, rel=0.05)


@pytest.mark.slow
def test_a_specimen_at_the_wrong_end_is_the_only_misfit():
    for seed in range(5):
        km, evidence = zone(seed)
        assert not sigmoid.find_misfits(fit_cline(km, evidence), km, evidence).any()
        evidence[-1] = 1, 0, 0
        for either in evidence, evidence[:, ::-1]:
            misfits = sigmoid.find_misfits(fit_cline(km, either), km, either)
            assert list(np.flatnonzero(misfits)) == [len(km) - 1]


def test_only_a_few_places_far_beyond_the_rest_are_strays():
    km = list(np.repeat(np.arange(0.0, 80, 8), 6))
    assert find_strays([3639, None, *km, -999, 7385]) == [0, 62, 63]
    assert not find_strays([*km, 200]) and not find_strays(km + [3000] * 5)
    assert not find_strays([1] * 30 + [2] * 30 + [50]) and not find_strays([None])


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"width": 1e9}, sigmoid.NO_CLINE),
        ({"last": CENTRE}, sigmoid.ONE_END),
        ({"sites": 1}, sigmoid.FEW_PLACES),
        ({"sites": 3}, sigmoid.FEW_PLACES),
    ],
)
def test_data_that_hold_no_whole_cline_get_no_numbers(settings, status, index):
    assert fit_cline(*zone(index=index, **settings)) == sigmoid.Cline(status)


def test_an_index_gets_its_own_ends():
    cline = fit_cline(*zone(index=True))
    assert cline.ends == pytest.approx((0.1, 0.9), abs=0.05)
    assert cline.centre[1] < CENTRE < cline.centre[2] and cline.width[1] < WIDTH < cline.width[2]


def test_a_step_between_two_sites_has_only_a_bound_on_its_width():
    cline = fit_cline(*zone(sites=6, width=0.1))  # Its sites lie at 32 and 48.
    assert cline.status == sigmoid.STEP and cline.width[:2] == (None, 0) and cline.width[2] < 20
    assert cline.centre == pytest.approx((40, 32, 48), abs=0.5)
    km = np.repeat(np.arange(8.0), 5)
    one_mixed = fit_cline(km, np.eye(3)[[0] * 18 + [1] * 2 + [2] * 20])
    assert one_mixed.status == sigmoid.STEP and one_mixed.centre[1] < 3 < one_mixed.centre[2]


def test_the_gap_between_two_centres_takes_the_sides_that_face():
    assert centre_gap((10, 0, 13), (20, 16, 21)) == pytest.approx((10, 5, 10 + 101**0.5))


@pytest.mark.parametrize("states", [[0, 0, 1, 2, 1, 0, 0], [0] * 9, [2], [1, 2] * 200])
def test_certain_states_give_the_plain_share_and_jeffreys_interval(states):
    count, among = sum(states), 2 * len(states)
    low, high = stats.beta.interval(0.95, count + 0.5, among - count + 0.5)
    expected = count / among, low * (count > 0), high if count < among else 1
    assert frequency_of(np.eye(3)[states]) == pytest.approx(expected, abs=0.002)


def test_a_call_that_says_nothing_changes_no_frequency():
    certain = np.eye(3)[[0, 1, 1, 2, 0]]
    padded = np.r_[certain, np.full((50, 3), 1 / 3)]
    assert frequency_of(padded) == pytest.approx(frequency_of(certain), abs=0.003)


def examples(seed, apart):
    """Twenty of each state are scored, and most of the others are of the last."""
    random = np.random.default_rng(seed)
    states = np.r_[np.repeat([0, 1, 2], 20), random.choice(3, 600, p=[0.1, 0.2, 0.7])]
    features = random.normal(size=(len(states), 20))
    features[:, 0] += apart * states
    return features, np.arange(len(states)) < 60, states


def test_a_chance_says_how_often_a_call_is_right():
    right, chances = [], []
    for seed in range(6):
        features, scored, states = examples(seed, 3)
        called = with_prevalence(learn(features, scored, states[scored]).likelihoods[~scored])
        right += list(called.argmax(axis=1) == states[~scored])
        chances += list(called.max(axis=1))
    right, chances = np.array(right), np.array(chances)
    assert chances.mean() == pytest.approx(right.mean(), abs=0.05)
    assert (chances > 0.9).mean() > 0.3 and right[chances > 0.9].mean() > 0.9


def test_states_that_the_features_do_not_hold_are_not_shown():
    for seed in range(8):
        features, scored, states = examples(seed, 0)
        assert not learn(features, scored, states[scored]).is_shown


def test_a_stranger_is_told_from_the_scored():
    features, scored, _ = examples(0, 3)
    features[-1, 5] += 30
    assert list(np.flatnonzero(find_far(features, scored))) == [len(features) - 1]


def test_scoring_at_random_is_not_taken_for_a_bias_but_scoring_the_ends_is():
    gene = read_gene(["HH", "HL", "LL"])
    for seed in range(50):
        km, evidence = zone(seed)
        states, scored = evidence.argmax(axis=1), np.random.default_rng(seed).random(len(km)) < 0.2
        assert not find_bias(states, scored, km, gene)
    bias = find_bias(states, abs(km - 40) > 30, km, None)
    assert bias.cure.startswith("score some from 11.4") and not bias.suspects[km < 10].any()
    states[abs(km - 40) < 20] = 1  # As when recombinants are taken for heterozygotes.
    bias = find_bias(states, scored, km, gene)
    assert "heterozygous" in bias.sign and (bias.suspects == (states == 1) & ~scored).all()


def test_names_keep_their_colours_and_share_none():
    alone = style_numbers(["lativitta", "notabilis"])
    names = [*alone, *"abcdef"]
    assert alone.items() <= style_numbers(names).items()
    assert style_numbers(["notabilis"])["notabilis"] == alone["notabilis"]
    assert len({number % COLOURS for number in style_numbers(names).values()}) == COLOURS
