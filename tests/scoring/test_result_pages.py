"""The pages of scores: what they put first, and how their tables behave on a phone."""

import re

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows


def results_page(folder):
    """Both hydara x lativitta are missed, one of the three mimic hybrids, and a hydara scores highest."""
    odd = {"21": 0, "22": 0, "31": 0, "13": 2}
    lines = [
        f"{row['filename']},{odd.get(row['filename'][-6:-4], row['hybrid_stat'])}"
        for row in read_rows(samples.REFERENCE)
    ]
    (folder / "p.txt").write_text("\n".join(lines))
    api.score(samples.REFERENCE, folder / "p.txt", folder, target=0.9, resamples=20)
    return folder / "detailed_results.html"


def test_results_name_the_weakest_group_and_put_the_worst_first(tmp_path):
    text = results_page(tmp_path).read_text("utf-8")
    assert "The non-signal group holds the score down, with 1 of 3 hybrids found" in text
    assert "(95% interval 0." in text and "<dt>ROC AUC</dt>" in text
    mistakes = text.partition("Missed hybrids")[2].split("False alarms, worst first")
    assert [re.findall(r"<tr><td>(.*?)</td><td>(.*?)<", part) for part in mistakes] == [
        [("hydara x lativitta", "2 of 2"), ("malleti x plesseni", "1 of 3")],
        [("hydara", "1 of 4")],
    ]


def test_only_a_table_that_scrolls_says_so(tmp_path, page):
    page.goto(results_page(tmp_path).as_uri())
    for width, any_scrolls in ((360, True), (1200, False)):
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        tables = page.locator(".scroll").evaluate_all(
            "all => all.map(box => [box.scrollWidth > box.clientWidth,"
            " getComputedStyle(box, '::before').fontSize !== '0px'])"
        )
        assert all(scrolls == says_so for scrolls, says_so in tables)
        assert any(scrolls for scrolls, _ in tables) == any_scrolls
        assert page.evaluate("document.documentElement.scrollWidth") <= width
