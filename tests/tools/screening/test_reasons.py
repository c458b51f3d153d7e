import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hybridwing_api as api
import hybridwing_samples as samples
from hybridwing import Detector
from hybridwing_api.measuring.bands import band_cover
from hybridwing_api.measuring.known_traits import band_index, known_states, usual_states
from hybridwing_api.measuring.marks import find_marks
from hybridwing_api.measuring.traits import TRAITS
from hybridwing_api.screening.reasons import Usual, explain, sentences

NAMES = ["notabilis", "lativitta", "malleti", "cyrbia", "chestertonii", "erato", "new"]


def usual(name, shift=0, view="dorsal"):
    return Usual(known_states(name, view), shift)


NOTABILIS, LATIVITTA = usual("notabilis"), usual("lativitta")


def test_a_cross_is_told_by_what_it_has_of_each_parent():
    own = LATIVITTA.states | {"band_shape": "split"}
    assert sentences(own, NOTABILIS, LATIVITTA) == (
        "Unlike a typical {first}, it has a pale band, a red base and rays.",
        "The split band of {first}, with the red base and rays of {second}.",
    )


def test_a_flag_that_no_trait_explains_says_so():
    for second in None, NOTABILIS, LATIVITTA:
        clear, flagged = sentences(LATIVITTA.states, LATIVITTA, second)
        assert flagged.startswith("No measured trait")
        assert clear.startswith("It has the whole, pale band")


def test_one_patch_is_not_credited_where_the_other_parent_has_two():
    assert sentences(LATIVITTA.states, NOTABILIS, LATIVITTA)[1].endswith(
        "It has the red base and rays of {second}. Its band could not be assigned to either."
    )
    assert sentences(LATIVITTA.states, NOTABILIS, usual("lativitta", -0.05))[1] == (
        "It has the red base and rays of {second}. "
        "Its band lies further out than that of a typical {second}."
    )


def test_a_band_between_the_parents_shapes_is_a_reason():
    own = LATIVITTA.states
    assert sentences(own, LATIVITTA, NOTABILIS, 0.33)[1] == (
        "It has the red base and rays of {first}. Its band's shape lies about 30% of the way "
        "from the whole band of {first} to the split one of {second}."
    )
    for other, index in (NOTABILIS, 0.05), (NOTABILIS, 1.2), (usual("malleti"), 0.5):
        assert sentences(own, LATIVITTA, other, index)[1].startswith("No measured trait")


def test_a_bands_index_runs_between_the_typical_wings(detector):
    atlas, names = detector.model.atlas, ("lativitta", "notabilis")
    marks = find_marks(np.stack([atlas.typical[name, "dorsal"] for name in names]), [False] * 2)
    for share in 0, 0.3, 1:
        cover = band_cover(marks, np.array([[1 - share] * 2, [share] * 2]))
        assert band_index(cover, names, "dorsal", atlas) == pytest.approx(share, abs=0.05)
    assert band_index(cover, ("lativitta", "new"), "dorsal", atlas) is None


def test_traces_of_a_mark_are_owed_to_the_parent_that_wears_it():
    own = known_states("hydara", "dorsal") | {"hindwing_bar": "partial"}
    assert sentences(own, usual("petiverana"), usual("hydara")) == (
        "Unlike a typical {first}, it has only traces of a yellow bar.",
        "It has traces of the yellow bar of {first}.",
    )
    assert "only" not in sentences(own, usual("hydara"), None)[0]


@given(
    *[st.sampled_from(NAMES)] * 3,
    st.sampled_from(["dorsal", "ventral"]),
    st.booleans(),
    st.sets(st.sampled_from(TRAITS)),
    st.sampled_from([-0.1, 0, 0.1]),
)
def test_a_sentence_keeps_to_its_headline_and_to_sure_traits(
    own, a, b, view, is_cross, sure, shift
):
    states = known_states(own, view) or known_states("hydara", view) | {"rays": "partial"}
    states = {trait: state for trait, state in states.items() if state and trait in sure}
    second = usual(b, shift, view) if is_cross else None
    clear, flagged = sentences(states, usual(a, shift, view), second)
    assert "{second}" not in clear and (is_cross or "{second}" not in flagged)
    for sentence in clear, flagged:
        assert sentence[0].isupper() and sentence[-1] == "." and "  " not in sentence
        assert "none" not in sentence and " ." not in sentence
        assert "rays" in sure or "ray" not in sentence
        assert "band_shape" in sure or not re.search("whole|split|broken", sentence)


def test_a_new_subspecies_traits_come_from_its_typical_wings(detector):
    atlas = detector.model.atlas
    for name in "lativitta", "notabilis", "phyllis", "hydara":
        renamed = type(atlas)(typical={("new", "dorsal"): atlas.typical[name, "dorsal"]})
        found = usual_states("new", "dorsal", renamed)
        assert len(found) >= 5 and found.items() <= known_states(name, "dorsal").items()


def test_a_whole_photo_model_names_no_trait(tiny_model):
    whole = Detector.load(tiny_model)
    reasons = explain(whole, whole.trace(samples.VAL / "drawn_val_01.jpg"))["reasons"]
    assert all("can name no trait" in reason for reason in reasons.values())


@pytest.mark.slow
def test_the_reason_keeps_to_the_headlines_names_wherever_the_slider_is(page, tmp_path):
    photos = [samples.VAL / f"drawn_val_{number}.jpg" for number in ("01", "09", "10")]
    api.predict(photos, tmp_path / "a.csv", model="challenge", report=tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    for threshold in "0", "1":
        page.fill("#threshold", threshold)
        for card in page.locator(".open").all():
            card.click()
            headline, reason = page.locator("#findings .call").all()
            names = reason.locator("i").all_text_contents()
            assert all(name in headline.text_content() for name in names)
            assert names or threshold == "1"
            assert "{" not in reason.text_content()
            assert threshold == "0" or "flag" not in reason.text_content()
            page.click("#close")


@pytest.mark.slow
def test_each_side_of_a_specimen_has_its_own_reason(page, tmp_path):
    """The same two photos are screened as one specimen, and as two."""
    for name, source in (("a_d", "01"), ("a_v", "07"), ("b", "01"), ("c", "07")):
        shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", tmp_path / f"{name}.jpg")
    api.predict(tmp_path, tmp_path / "a.csv", model="challenge", report=tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    page.fill("#threshold", "1")
    reason, alone = page.locator("#findings .call.soft"), []
    for title in "b.jpg", "c.jpg":
        page.get_by_label(f"Open {title}", exact=True).click()
        alone.append(reason.text_content())
        page.click("#close")
        page.wait_for_function("() => !history.state?.open")
    page.get_by_label("Open a", exact=True).click()
    assert reason.text_content() == alone[0] != alone[1]
    page.locator("#sides button").last.click()
    assert reason.text_content() == f"This side alone looks like notabilis. {alone[1]}"
    assert page.locator("#findings img[alt='Typical notabilis']").count()
