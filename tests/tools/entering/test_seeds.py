"""`compare` pools the seeds of a method."""

import json
from functools import partial

import numpy as np
import pytest
from scipy.stats import t

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import make_zip
from hybridwing_api.entering.archives import PACKED_MODEL
from hybridwing_score import compare as comparison
from hybridwing_score.compare import summarise
from hybridwing_score.intervals import bootstrap, interval
from hybridwing_score.seeds import common_name, pooled_draws

HYBRIDS = PURE = 60


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(comparison, "bootstrap", partial(bootstrap, resamples=200))


@pytest.fixture
def reference(tmp_path):
    rows = [f"{n}.jpg,{'non-' * (n >= HYBRIDS)}hybrid" for n in range(HYBRIDS + PURE)]
    (tmp_path / "ref.csv").write_text("\n".join(["filename,hybrid_stat", *rows]))
    return tmp_path / "ref.csv"


def finding(count, path):
    """Predictions that find so many of the hybrids."""
    scores = [2 if n < count else 0 if n < HYBRIDS else 1 for n in range(HYBRIDS + PURE)]
    path.write_text("filename,score\n" + "\n".join(f"{n}.jpg,{s}" for n, s in enumerate(scores)))
    return path


@pytest.mark.slow
def test_a_lead_must_outweigh_the_spread_of_the_seeds(reference, tmp_path):
    found = {"steady": [53, 54, 55], "wild": [12, 36, 54], "&lt;poor": [20, 21]}
    files = [
        finding(count, tmp_path / f"{name}-seed{seed}.csv")
        for name, counts in found.items()
        for seed, count in enumerate(counts)
    ]
    result = api.compare(reference, [*files, finding(5, tmp_path / "lone.csv")], tmp_path / "out")
    steady, wild, *_ = result["methods"]["entries"]
    assert (steady["name"], len(steady["seeds"])) == ("steady-seed*.csv", 3)
    assert wild["scores"]["recall"] == pytest.approx(34 / 60)
    assert wild["ranges"]["recall"] == pytest.approx([0.2, 0.9])
    page = (tmp_path / "out/leaderboard.html").read_text()
    for text in (summarise(result), page):
        assert "its lead over wild-seed*.csv could be chance" in text
        assert "luck of seeds is not allowed for: lone.csv" in text
    assert "steady-seed*.csv is ahead of &amp;lt;poor-seed*.csv" in page


@pytest.mark.slow
def test_our_zips_pool_by_their_recipe_whatever_their_names(tmp_path):

    def entry(name, seed, epochs):
        description = {"method": "m", "classes": [], "recipe": {"epochs": epochs}, "seed": seed}
        code = f"class Model:\n def load(s): pass\n def predict(s, image): return {seed}"
        files = {"model.py": code, f"{PACKED_MODEL}/model.json": json.dumps(description)}
        return make_zip(tmp_path / name, files)

    entries = [entry("a.zip", 0, 1), entry("copy.zip", 0, 1), entry("other.zip", 1, 2)]
    api.evaluate(entry("b.zip", 1, 1), samples.VAL, samples.REFERENCE, tmp_path / "b")
    methods = api.compare(
        samples.REFERENCE, [*entries, tmp_path / "b"], tmp_path / "out", images=samples.VAL
    )["methods"]
    assert [each["name"] for each in methods["entries"]] == ["a.zip + b", "other.zip"]
    assert "has that seed already: copy.zip" in methods["notes"][1]


def test_without_noise_from_photos_the_interval_is_students():
    figures = [0.5, 0.52, 0.57]
    draws = [np.full((2, 1000), figure) for figure in figures]
    ends = t.interval(0.95, 2, np.mean(figures), np.std(figures, ddof=1) / 3**0.5)
    pooled = pooled_draws(figures, draws, np.random.default_rng(0))
    assert interval(pooled) == pytest.approx(ends, abs=0.002)


def test_a_methods_name_stars_whole_numbers():
    assert common_name(["runs/a-10/val", "runs/a-11/val"]) == "runs/a-*/val"
