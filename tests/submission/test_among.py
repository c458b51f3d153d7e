import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, cli, read_rows
from hybridwing import Detector
from hybridwing.errors import HybridwingError

pytestmark = pytest.mark.slow

MODELS = ["collections", "challenge", ROOT / "tests/format_2/adapted"]
PHOTOS = sorted(samples.VAL.iterdir())[::3]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("among", [["Notabilis "], ["hydara", "notabilis"]])
def test_among_limits_the_names_and_leaves_the_scores(model, among):
    allowed = {name.strip().lower() for name in among}
    free, limited = (
        list(Detector.load(model, among=names).screen(PHOTOS)) for names in ([], among)
    )
    assert {verdict.subspecies for verdict in free} - allowed - {""}
    for before, after in zip(free, limited, strict=True):
        assert (after.score, after.flagged, after.status) == (
            before.score,
            before.flagged,
            before.status,
        )
        if before.subspecies:
            assert after.probabilities.keys() == allowed
            assert sum(after.probabilities.values()) == pytest.approx(1)
            assert after.second_subspecies in allowed - {after.subspecies} | {""}
            assert after.subspecies in ({before.subspecies} & allowed or allowed)


def test_predict_says_which_photos_among_forced_a_name_on(tmp_path):
    photos = {
        row["subspecies_ref"]: samples.VAL / row["filename"] for row in read_rows(samples.REFERENCE)
    }
    given = [photos["hydara"], photos["notabilis"]]
    tally = api.predict(
        given,
        tmp_path / "r.csv",
        model="challenge",
        among="notabilis",
        specimens=tmp_path / "s.csv",
    )
    for name in ("r.csv", "s.csv"):
        assert [row["is_forced"] for row in read_rows(tmp_path / name)] == ["true", "false"]
    limited, forced = tally.notes
    assert limited == "Names are limited to notabilis."
    assert (
        forced.startswith("Photos that fit another pattern better: 1") and given[0].name in forced
    )


def test_an_unknown_name_is_an_error_that_lists_the_known_ones():
    with pytest.raises(HybridwingError, match="does not know 'sara'; it knows: amalfreda, "):
        Detector.load("challenge", among=["hydara", "sara"])
    with pytest.raises(HybridwingError, match="names no subspecies"):
        Detector.load(ROOT / "tests/format_1/svm", among="hydara")


def test_two_names_after_one_among_get_a_hint(tmp_path):
    result = cli("predict", PHOTOS[0], "--out", tmp_path / "r.csv", "--among", "hydara", "venus")
    assert "venus: no such file or folder; give each name its own --among" in result.stderr


def test_among_heeds_the_species(tmp_path):
    with pytest.raises(HybridwingError, match="notabilis is a subspecies of H. erato"):
        api.predict(PHOTOS[0], tmp_path / "r.csv", among="H. melpomene notabilis")
    tally = api.predict(PHOTOS[0], tmp_path / "r.csv", among=["erato", "H. erato hydara"])
    assert "erato is taken as the one subspecies H. erato erato." in tally.notes
