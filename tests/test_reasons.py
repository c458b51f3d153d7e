from hypothesis import given
from hypothesis import strategies as st

import hybridwing_api as api
import hybridwing_samples as samples
from hybridwing import Detector
from hybridwing_api.measuring.known_traits import known_states, usual_states
from hybridwing_api.screening.reasons import explain, sentences

NOTABILIS, LATIVITTA = (known_states(name, "dorsal") for name in ("notabilis", "lativitta"))
NAMES = ["notabilis", "lativitta", "malleti", "cyrbia", "chestertonii", "erato", "new"]


def test_a_cross_is_told_by_what_it_has_of_each_parent():
    own = LATIVITTA | {"band_shape": "split"}
    assert sentences(own, NOTABILIS, LATIVITTA) == (
        "Unlike a typical {first}, it has a pale band, a red base and rays.",
        "The split band of {first}, with the pale band, red base and rays of {second}.",
    )


def test_a_flag_that_no_trait_explains_says_so():
    for second in None, NOTABILIS, LATIVITTA:
        clear, flagged = sentences(LATIVITTA, LATIVITTA, second)
        assert flagged.startswith("No measured trait") and clear.startswith(
            "It has the whole, pale band"
        )


@given(*[st.sampled_from(NAMES)] * 3, st.sampled_from(["dorsal", "ventral"]), st.booleans())
def test_a_sentence_names_a_second_parent_only_where_the_headline_does(own, a, b, view, has_second):
    states = known_states(own, view) or known_states("hydara", view) | {"rays": "partial"}
    second = known_states(b, view) if has_second else None
    clear, flagged = sentences(states, known_states(a, view), second)
    assert "{second}" not in clear and (has_second or "{second}" not in flagged)
    for sentence in clear, flagged:
        assert sentence[0].isupper() and sentence[-1] == "." and "  " not in sentence
        assert "none" not in sentence and " ." not in sentence


def test_a_new_subspecies_traits_come_from_its_typical_wings(detector):
    atlas = detector.model.atlas
    for name in "lativitta", "notabilis", "phyllis", "hydara":
        renamed = type(atlas)(typical={("new", "dorsal"): atlas.typical[name, "dorsal"]})
        assert usual_states("new", "dorsal", renamed) == known_states(name, "dorsal")


def test_a_whole_photo_model_names_no_trait(tiny_model):
    whole = Detector.load(tiny_model)
    reasons = explain(whole, whole.trace(samples.VAL / "drawn_val_01.jpg"))["reasons"]
    assert all("can name no trait" in reason for reason in reasons.values())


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
