import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import find_chromium, read_rows
from hybridwing_api.screening.report import write_report
from hybridwing_collection.labels import read_labels
from hybridwing_io.outputs import Output
from tiny import TINY_TIMM, species_folder

HOSTILE = "<img src=x onerror=document.title=1><script>.jpg"


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True)
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    opened.on("request", lambda request: request.url.startswith("http") and errors.append(request))
    yield opened
    context.close()
    assert not errors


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


def pressed(page, card=0):
    return page.locator("article").nth(card).locator("[aria-pressed=true]").all_text_contents()


def exported(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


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
        word in page.locator("details").text_content() for word in ("photos", "challenge", "cyrbia")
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
    page.fill("#search", "<SCRIPT")
    assert page.locator("h3").all_text_contents() == [HOSTILE]


def test_a_specimen_opens_with_its_reason_and_typical_wings_and_back_closes_it(page, report):
    page.goto(report.as_uri())
    page.locator(".open").first.click()
    expect(page.locator("#source")).to_contain_text("the original")
    assert (
        page.locator("#findings img[alt^=Typical]").count()
        and "wing" in page.locator("#findings").text_content()
    )
    width = page.locator("#large").bounding_box()["width"]
    page.keyboard.press("z")
    assert page.locator("#large").bounding_box()["width"] > 2 * width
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
    expect(page.locator("#message")).to_contain_text("1 rows are for other photos")
    assert pressed(page) == []


def test_a_browser_that_cannot_store_says_so(page, report):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.goto(report.as_uri())
    page.locator("article button[value=pure]").first.click()
    assert page.locator("#unsaved").is_visible() and pressed(page) == ["Pure"]


def test_the_loop_closes_from_review_to_labels_adapt_and_import(page, browser, report, tmp_path):
    page.goto(report.as_uri())
    for number in range(1, 8):
        page.fill("#search", f"drawn_val_0{number}")
        page.click(".open")
        page.keyboard.press("p" if number < 6 else "h" if number == 6 else "u")
        page.fill("#name", "H. e. müllerae")
        page.fill("#note", '=torn, "left"')
        page.click("#close")
        page.wait_for_function("() => !history.state.open")
    decisions, photos = (
        exported(page, "#export-decisions", tmp_path / "d.csv"),
        report.with_name("photos"),
    )
    assert {row["note"] for row in read_rows(decisions)} == {'\'=torn, "left"'}
    assert sorted(label.name for label in read_labels(decisions)) == ["müllerae"] * 5 + [
        "müllerae x ?"
    ]
    adapted = api.adapt(decisions, photos, tmp_path / "mine", model="challenge")
    api.predict(
        photos / "drawn_val_01.jpg", tmp_path / "again.csv", model=adapted.model, labels=decisions
    )
    [row] = read_rows(tmp_path / "again.csv")
    assert (row["subspecies"], row["label_check"]) == ("müllerae", "agrees")

    elsewhere = browser.new_page()
    elsewhere.goto(report.as_uri())
    elsewhere.set_input_files("#import-file", decisions)
    expect(elsewhere.locator("#message")).to_contain_text("7 photos")
    assert (
        exported(elsewhere, "#export-decisions", tmp_path / "e.csv").read_bytes()
        == decisions.read_bytes()
    )
    elsewhere.fill("#threshold", "0")
    assert len(read_rows(exported(elsewhere, "#export-list", tmp_path / "f.csv"))) == 34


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


def test_a_phone_needs_no_sideways_scrolling(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".open").first.click()
    assert page.evaluate("document.getElementById('viewer').scrollWidth") <= 360


def test_thousands_of_photos_are_shown_a_page_at_a_time_and_all_are_printed(
    page, tmp_path, detector
):
    row = {"status": "ok", "subspecies": "", "wing_quality": 1, "probabilities": {}, "pictures": {}}

    def rows():
        for n in range(2000):
            yield row | {
                "filename": f"</script>{n}.jpg",
                "id": str(n),
                "score": n / 2000,
                "wing_quality": min(n, 1),
            }

    about = {"model": "m", "sources": "s", "notes": []}
    write_report(Output(tmp_path / "large.html", "report"), rows, detector, about)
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
        "name 1.csv leads" in page.locator(".headline").text_content()
        and str(tmp_path) not in page.content()
    )
    expect(page.locator("th", has_text="Challenge score")).to_be_in_viewport(ratio=1)

    settings = [*TINY_TIMM, "size=32", "min_photos=5", "epochs=1"]
    api.train_species(species_folder(tmp_path / "species"), tmp_path / "run", settings=settings)
    page.goto((tmp_path / "run/report.html").as_uri())
    for expected in (["=Green", "<b>Blue", "Red Admiral"], ["Red Admiral", "<b>Blue", "=Green"]):
        page.click("#species button:text('Training photos')")
        assert page.locator("#species td:first-child").all_text_contents() == expected
