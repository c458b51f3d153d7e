import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows
from hybridwing_api.screening.outcomes import judge
from hybridwing_api.screening.report import write_report
from hybridwing_collection.export import record_for_review
from hybridwing_collection.record import gather
from hybridwing_collection.rows import Sheet
from hybridwing_io.outputs import Output
from pages import exported, pressed
from tiny import BLUE, TINY_TIMM, species_folder

pytestmark = pytest.mark.slow

# Windows allows no angle brackets in a file's name.
HOSTILE = (
    "<img src=x onerror=document.title=1><script>.jpg" if os.name == "posix" else "&lt;script.jpg"
)


def screen(photos, folder, **options):
    api.predict(photos, folder / "r.csv", model="challenge", report=folder / "r.html", **options)
    return folder / "r.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    photos = shutil.copytree(samples.VAL, folder / "photos")
    shutil.copy(photos / "drawn_val_01.jpg", photos / HOSTILE)
    (photos / "empty.jpg").touch()
    return screen(photos, folder)


def test_photos_are_ranked_with_their_pictures(page, report):
    page.goto(report.as_uri())
    rows = sorted(read_rows(report.with_suffix(".csv")), key=lambda row: -float(row["score"] or -1))
    assert page.locator("h3").all_text_contents() == [row["filename"] for row in rows]
    assert page.locator("article.flagged").count() == sum(row["flagged"] == "true" for row in rows)
    page.wait_for_function(
        "() => [...document.querySelectorAll('article img')].every(image => image.naturalWidth)"
    )
    assert page.locator("article img").count() == 2 * (len(rows) - 1)
    assert page.title() == "Hybrid screening report"
    assert all(
        word in page.locator("details.soft").text_content()
        for word in ("photos", "challenge", "cyrbia")
    )


def test_slider_filter_and_search(page, report):
    page.goto(report.as_uri())
    cross = page.locator("article.flagged .call i").first.text_content()
    for query in (cross, cross.replace("×", "x"), cross.split()[-1]):
        page.fill("#search", query)
        assert cross in page.locator("article .call i").all_text_contents()
    page.fill("#search", "")
    page.select_option("#filter", "problems")
    assert "empty file" in page.locator("article .note").all_text_contents()
    page.select_option("#filter", "flagged")
    for threshold, count in (("0", 34), ("1", 0)):
        page.fill("#threshold", threshold)
        assert page.locator("article").count() == count
    page.select_option("#filter", "all")
    page.fill("#search", HOSTILE[-11:].upper())
    assert page.locator("h3").all_text_contents() == [HOSTILE]


def test_a_specimen_opens_with_its_reason_and_typical_wings_and_back_closes_it(page, report):
    page.goto(report.as_uri())
    page.locator(".open").first.click()
    expect(page.locator("#source")).to_contain_text("the original")
    assert (
        page.locator("#findings img[alt^=Typical]").count()
        and page.locator("#findings .call.soft i").count()
    )
    width = page.locator("#large").bounding_box()["width"]
    page.keyboard.press("z")
    assert page.locator("#large").bounding_box()["width"] > 2 * width
    page.keyboard.press("z")
    page.keyboard.press("ArrowRight")
    second = page.locator("h3").nth(1).text_content()
    page.reload()
    expect(page.locator("#viewer-title")).to_have_text(second)
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()


def test_a_mailed_report_keeps_a_sharp_view_of_a_flagged_specimen(page, tmp_path, drawn):
    drawn.save(tmp_path / "a.png")
    report = screen(tmp_path / "a.png", tmp_path)
    (tmp_path / "a.png").unlink()
    page.goto(report.as_uri())
    page.locator(".flagged .open").click()
    page.wait_for_function("() => document.getElementById('large').naturalWidth >= 1000")


def test_decisions_and_controls_survive_a_reload_and_back(page, report):
    page.goto(report.as_uri())
    flagged = page.locator("article.flagged").count()
    page.select_option("#filter", "flagged")
    page.locator(".open").first.click()
    for key in ("h", "ArrowRight", "p", "ArrowRight", "u", "Control+z", "Escape"):
        page.keyboard.press(key)
    page.wait_for_function("() => !history.state.open")
    for leave in (
        page.reload,
        lambda: (page.goto(report.with_name("photos").as_uri()), page.go_back()),
    ):
        leave()
        expect(page.locator("article")).to_have_count(flagged)
        assert page.input_value("#filter") == "flagged"
        assert [pressed(page, card) for card in range(3)] == [["Hybrid"], ["Pure"], []]
        assert page.locator("#controls .left").text_content() == f"{flagged - 2} left to review"


def test_decisions_follow_the_photo_and_never_a_namesake(page, tmp_path):
    for folder, source in (("first", "01"), ("moved", "01"), ("other", "02")):
        (tmp_path / folder).mkdir()
        shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", tmp_path / folder / "a.jpg")
        page.goto(screen(tmp_path / folder / "a.jpg", tmp_path / folder).as_uri())
        if folder == "first":
            page.click("article button[value=hybrid]")
            decisions = exported(page, "#export-decisions", tmp_path / "d.csv")
        assert pressed(page) == ["Hybrid"] * (source == "01")
    page.set_input_files("#import-file", decisions)
    expect(page.locator("#message")).to_contain_text("Row 2: for other photos")
    assert pressed(page) == []


def test_a_browser_that_cannot_store_says_so(page, report):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.goto(report.as_uri())
    page.locator("article button[value=pure]").first.click()
    assert page.locator("#unsaved").is_visible() and pressed(page) == ["Pure"]


def test_the_keyboard_keeps_its_place_and_pans_a_zoomed_photo(page, report):
    page.set_viewport_size({"width": 360, "height": 600})
    page.goto(report.as_uri())
    page.locator(".open").first.click()
    page.keyboard.press("z")
    place = (
        "(({scrollLeft, scrollTop}) => [scrollLeft, scrollTop])(document.getElementById('stage'))"
    )
    left, top = page.evaluate(place)
    for key in ("ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    assert page.evaluate(place)[0] > left and page.evaluate(place)[1] > top
    for key in ("z", "n", "Enter", *["ArrowRight"] * 9):
        page.keyboard.press(key)
    expect(page.locator("#large")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(page.locator(".open").nth(9)).to_be_focused()
    expect(page.locator(".open").nth(9)).to_be_in_viewport()
    page.get_by_label("Open empty.jpg").click()
    expect(page.locator("#findings")).to_contain_text("empty file")


def test_a_specimens_two_sides_share_a_card(page, tmp_path):
    (tmp_path / "t.csv").write_text(
        "filename,subspecies,specimen\ndrawn_val_01,cyrbia,A1\ndrawn_val_02,cyrbia,A1\n"
    )
    page.goto(
        screen(sorted(samples.VAL.iterdir())[:3], tmp_path, labels=tmp_path / "t.csv").as_uri()
    )
    page.select_option("#filter", "disagrees")
    assert (
        page.locator("h3").all_text_contents() == ["A1"]
        and page.locator("article img").count() == 4
    )
    assert "drawn_val_02.jpg contradict the name cyrbia" in page.locator("article").text_content()


def test_a_phone_needs_no_sideways_scrolling(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".open").first.click()
    assert page.evaluate("document.getElementById('viewer').scrollWidth") <= 360


def test_thousands_of_photos_are_shown_a_page_at_a_time_and_all_are_printed(
    page, tmp_path, detector
):
    names = [f"</script>{n}.jpg" for n in range(2000)]
    row = {"status": "ok", "subspecies": "", "view": "", "flagged": False, "probabilities": {}}
    rows = (
        row | {"filename": name, "id": str(n), "score": n / 2000, "wing_quality": min(n, 1)}
        for n, name in enumerate(names)
    )
    collection = gather(Sheet(), list(map(Path, names)))
    write_report(
        Output(tmp_path / "large.html", "report"),
        judge(collection, rows, detector)[1],
        record_for_review(collection, names),
        [{}] * len(names),
        detector,
        {"model": "m", "sources": "s", "notes": []},
    )
    page.goto((tmp_path / "large.html").as_uri())
    assert page.locator("h3").first.text_content() == "</script>1999.jpg"
    shown = page.locator("article").count()
    assert shown < 100
    page.locator("article").last.scroll_into_view_if_needed()
    page.wait_for_function(f"() => document.querySelectorAll('article').length > {shown}")
    page.fill("#search", "1")
    expect(page.locator("h3").first).to_be_in_viewport()
    page.fill("#search", "")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("article").count() == 2000
    page.select_option("#filter", "problems")
    assert page.locator("article .note").all_text_contents() == ["The wings look torn or folded."]


def test_other_pages_show_their_key_figure_on_a_phone_and_species_can_be_sorted(
    page, tmp_path, report
):
    page.set_viewport_size({"width": 390, "height": 800})
    entries = [
        shutil.copy(report.with_suffix(".csv"), tmp_path / f"a rather long name {n}.csv")
        for n in (1, 2)
    ]
    api.compare(samples.REFERENCE, entries, tmp_path)
    page.goto((tmp_path / "leaderboard.html").as_uri())
    assert (
        "name 2.csv are tied" in page.locator(".headline").text_content()
        and str(tmp_path) not in page.content()
    )
    expect(page.locator("th", has_text="Challenge score")).to_be_in_viewport(ratio=1)

    settings = [*TINY_TIMM, "size=32", "min_photos=5", "epochs=1"]
    api.train_species(species_folder(tmp_path / "species"), tmp_path / "run", settings=settings)
    page.goto((tmp_path / "run/report.html").as_uri())
    for expected in (["=Green", BLUE, "Red Admiral"], ["Red Admiral", BLUE, "=Green"]):
        page.click("#species button:text('Training photos')")
        assert page.locator("#species td:first-child").all_text_contents() == expected


def test_a_card_says_that_its_name_was_forced(page, tmp_path):
    photos = [samples.VAL / f"drawn_val_{number}.jpg" for number in ("03", "07")]
    page.goto(screen(photos, tmp_path, among=["etylus"]).as_uri())
    forced = page.locator("article", has_text="The name is forced").locator("h3")
    assert forced.all_text_contents() == ["drawn_val_07.jpg"]
