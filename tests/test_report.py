import shutil

import pytest
from playwright.sync_api import sync_playwright

import hybridwing_samples as samples
from helpers import find_chromium, read_rows
from hybridwing_io.outputs import Output
from hybridwing_screen.predict import predict
from hybridwing_screen.report import write_report

HOSTILE = "<img src=x onerror=document.title=1><script>.jpg"


@pytest.fixture(scope="module")
def page():
    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        opened, errors = browser.new_context(offline=True).new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert not errors


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    photos = shutil.copytree(samples.VAL, folder / "photos")
    shutil.copy(photos / "drawn_val_01.jpg", photos / HOSTILE)
    (photos / "empty.jpg").touch()
    predict(photos, folder / "r.csv", model="challenge", report=folder / "r.html")
    return folder / "r.html"


def test_photos_are_ranked_with_their_pictures(page, report):
    page.goto(report.as_uri())
    rows = sorted(read_rows(report.with_suffix(".csv")), key=lambda row: -float(row["score"] or -1))
    assert page.locator("h3").all_text_contents() == [row["filename"] for row in rows]
    assert page.locator("article.flagged").count() == sum(row["flagged"] == "true" for row in rows)
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("img").count() == 3 * (len(rows) - 1)
    assert page.title() == "Hybrid screening report"


def test_slider_filter_and_search(page, report):
    page.goto(report.as_uri())
    page.select_option("#filter", "problems")
    assert page.locator("article .note").all_text_contents() == ["empty file"]
    page.select_option("#filter", "flagged")
    for threshold, count in (("0", 34), ("1", 0)):
        page.fill("#threshold", threshold)
        assert page.locator("article").count() == count
    page.select_option("#filter", "all")
    page.fill("#search", "<SCRIPT")
    assert page.locator("h3").all_text_contents() == [HOSTILE]


def test_a_phone_needs_no_sideways_scrolling(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_thousands_of_photos_are_shown_a_page_at_a_time(page, tmp_path, detector):
    row = {
        "status": "ok",
        "subspecies": "a",
        "second_subspecies": "b",
        "wing_quality": 1,
        "probabilities": [],
    }
    rows = (
        row | {"filename": f"</script>{number}.jpg", "score": number / 5000}
        for number in range(5000)
    )
    write_report(Output(tmp_path / "large.html", "report"), rows, detector)
    page.goto((tmp_path / "large.html").as_uri())
    assert page.locator("h3").first.text_content() == "</script>4999.jpg"
    shown = page.locator("article").count()
    assert shown < 100
    page.locator("article").last.scroll_into_view_if_needed()
    page.wait_for_function(f"document.querySelectorAll('article').length > {shown}")
