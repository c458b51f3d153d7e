"""Decisions in the app: on disk at once, and safe from a second tab and from a spreadsheet."""

import itertools
import shutil

import pytest
from playwright.sync_api import expect

from apps import App, drawn_collection, wait_for
from helpers import read_rows
from hybridwing_collection.labels import list_photos
from pages import exported, imported, save

pytestmark = pytest.mark.slow
copies = itertools.count()


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    drawn_collection(home / "photos")
    with App(home) as app:
        app.open(home / "photos")
        app.do("use_table", path=home / "photos/table.csv")
        app.screen()
        yield app, home


class Desk:
    """A fresh copy of the screened collection."""

    def __init__(self, app, home, context):
        self.app, self.context = app, context
        self.photos = shutil.copytree(home / "photos", home / f"copy {next(copies)}")
        self.table, self.address = (
            self.photos / "hybridwing-results/decisions.csv",
            app.open(self.photos),
        )

    def tab(self):
        page = self.context.new_page()
        page.goto(self.address)
        page.click("[data-step=review]")
        page.frame_locator("#report").locator("article").first.wait_for()
        return page.main_frame.child_frames[0]

    def on_disk(self, column="decision"):
        return {row["filename"]: row[column] for row in read_rows(self.table) if row[column]}

    def edit(self, rows=None, **by_stem):
        """Save from a spreadsheet, which may have opened the file earlier."""
        rows = [row | by_stem.get(row["filename"][0], {}) for row in rows or read_rows(self.table)]
        save(self.table, rows, delimiter=";")


@pytest.fixture
def desk(screened, browser):
    errors = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield Desk(*screened, context)
    assert errors == []


def card(tab, name):
    return tab.locator("article", has=tab.get_by_role("heading", name=f"{name}.jpg"))


def settle(tab):
    tab.evaluate("saveDecisions().then(saveDecisions)")


def press(tab, name, choice):
    card(tab, name).get_by_text(choice, exact=True).click()
    settle(tab)


def chosen(tab, name):
    return card(tab, name).locator("[aria-pressed=true]")


def test_a_decision_is_on_disk_for_the_commands_and_so_is_its_undoing(desk):
    tab = desk.tab()
    card(tab, "a").get_by_text("Hybrid", exact=True).click()
    expect(tab.locator("#controls .unexported")).to_have_text("Saved")
    assert desk.on_disk() == {"a.jpg": "hybrid"}
    assert [label.hybrid for label in list_photos([(desk.table, desk.photos)]).labels] == [
        True,
        False,
        False,
        False,
    ]
    tab.get_by_label("Open b.jpg").click()
    tab.page.keyboard.type("pn=torn, é")
    settle(tab)
    assert desk.on_disk("decision_note") == {"b.jpg": "'=torn, é"}
    for _ in range(2):
        tab.click("#viewer .undo")
    settle(tab)
    assert (desk.on_disk(), desk.on_disk("decision_note")) == ({"a.jpg": "hybrid"}, {})
    expect(chosen(desk.tab(), "a")).to_have_text("Hybrid")


def test_many_are_decided_and_undone_as_one_step(desk):
    tab = desk.tab()
    press(tab, "a", "Hybrid")
    tab.click("#many summary")
    tab.fill("#many-name", "etylus")
    tab.get_by_text("All pure").click()
    settle(tab)
    assert desk.on_disk() == {"a.jpg": "hybrid"} | dict.fromkeys(
        ("b.jpg", "c.jpg", "d.jpg"), "pure"
    )
    assert desk.on_disk("decision_name").keys() == {"b.jpg", "c.jpg", "d.jpg"}
    tab.get_by_text("Undo that").first.click()
    tab.fill("#many-name", "")
    tab.fill("#search", "c.jpg")
    tab.get_by_text("All unsure").click()
    tab.fill("#search", "")
    tab.get_by_label("Tick a.jpg").check()
    tab.get_by_text("No decision").click()
    settle(tab)
    assert (desk.on_disk(), desk.on_disk("decision_name")) == ({"c.jpg": "unsure"}, {})


def test_two_tabs_overwrite_nothing(desk):
    desk.context.add_init_script("setInterval = () => {}")  # Neither looks at the disk unasked.
    first, second = desk.tab(), desk.tab()
    press(first, "a", "Hybrid")
    press(second, "b", "Pure")
    assert desk.on_disk() == {"a.jpg": "hybrid", "b.jpg": "pure"}
    press(first, "c", "Hybrid")
    press(second, "c", "Pure")
    assert desk.on_disk()["c.jpg"] == "hybrid"
    expect(second.locator("#message")).to_contain_text("In conflict")
    card(desk.tab(), "c").get_by_role("button", name="at the same time: pure").click()
    wait_for(lambda: desk.on_disk()["c.jpg"] == "pure")

    settle(first)
    first.click("#controls .undo")  # Its last step was on c, which is no longer its own to undo.
    settle(first)
    assert desk.on_disk() == {"b.jpg": "pure", "c.jpg": "pure"}


def test_a_spreadsheets_edits_show_and_stay(desk):
    tab = desk.tab()
    press(tab, "a", "Hybrid")
    press(tab, "b", "Hybrid")
    rows = [row | {"box": "7"} for row in read_rows(desk.table)]
    desk.edit(rows, a={"decision": ""}, b={"decision": "P"}, c={"site": "Tena"})
    press(tab, "d", "Unsure")
    assert desk.on_disk() == {"b.jpg": "pure", "d.jpg": "unsure"}
    assert desk.on_disk("site")["c.jpg"] == "Tena" and len(desk.on_disk("box")) == 4
    expect(chosen(tab, "b")).to_have_text("Pure")
    expect(chosen(tab, "a")).to_have_count(0)


@pytest.mark.parametrize("is_open", [True, False])
def test_a_spreadsheet_that_saves_an_old_copy_erases_nothing(desk, is_open):
    tab = desk.tab()
    press(tab, "a", "Hybrid")
    press(tab, "b", "Hybrid")
    old = read_rows(desk.table)
    for name, choice in (("a", "Pure"), ("b", "Hybrid"), ("c", "Pure"), ("d", "Pure")):
        press(tab, name, choice)
    if not is_open:
        tab.page.close()
    desk.edit(old, c={"decision_note": "faded"}, d={"decision": "hybrid"})
    tab = tab if is_open else desk.tab()
    settle(tab)
    assert desk.on_disk() == dict.fromkeys(("a.jpg", "c.jpg", "d.jpg"), "pure")
    assert desk.on_disk("decision_note") == {"c.jpg": "faded"}
    expect(tab.locator("#conflicts")).to_have_text("1 in conflict")
    expect(card(desk.tab(), "d").locator(".conflict")).to_contain_text("row 5: hybrid")


@pytest.mark.parametrize("fault", ["misspelt", "protected"])
def test_decisions_wait_on_disk_while_the_table_cannot_take_them(desk, fault):
    tab, rows = desk.tab(), read_rows(desk.table)
    if fault == "misspelt":
        desk.edit(b={"decision": "hybird"})
    else:
        desk.table.chmod(0o444)
    before = desk.table.read_bytes()
    press(tab, "a", "Hybrid")
    expect(tab.locator("#unsaved")).to_contain_text(
        {"misspelt": "row 3", "protected": "write-protected"}[fault]
    )
    assert desk.table.read_bytes() == before
    tab.page.close()
    desk.table.chmod(0o644)
    desk.edit(rows, b={"decision": "pure"})
    settle(desk.tab())
    assert desk.on_disk() == {"a.jpg": "hybrid", "b.jpg": "pure"}


def test_the_cards_of_renamed_photos_cannot_put_a_decision_on_another(desk):
    tab = desk.tab()
    press(tab, "a", "Hybrid")
    for old, new in ("ax", "ba", "xb"):
        (desk.photos / f"{old}.jpg").rename(desk.photos / f"{new}.jpg")
    assert desk.app.ask("steps/teach").ok
    settle(tab)
    expect(tab.locator("#outdated")).to_be_visible()
    assert sorted(tab.locator("h3").all_text_contents()) == ["c.jpg", "d.jpg"]
    press(tab, "c", "Pure")
    desk.app.screen()
    settle(tab)  # It still shows the earlier screening.
    tab.page.click("#show-newer")
    tab = tab.page.frame_locator("#report")
    expect(tab.locator("article", has_text="b.jpg").locator("[aria-pressed=true]")).to_have_text(
        "Hybrid"
    )
    assert desk.on_disk() == {"b.jpg": "hybrid", "c.jpg": "pure"}


def test_the_report_for_a_colleague_has_the_latest_decisions_and_teach_names_a_conflict(
    desk, tmp_path
):
    tab, colleague = desk.tab(), desk.context.new_page()
    (tmp_path / "before.html").write_bytes(desk.app.ask("report.html").content)
    press(tab, "a", "Pure")
    (tmp_path / "after.html").write_bytes(desk.app.ask("report.html").content)
    colleague.goto((tmp_path / "after.html").as_uri())
    expect(chosen(colleague, "a")).to_have_text("Pure")
    card(colleague, "a").locator("img").first.evaluate("picture => picture.decode()")

    colleague.goto((tmp_path / "before.html").as_uri())
    for name in "ab":
        card(colleague, name).get_by_text("Hybrid", exact=True).click()
    imported(tab, exported(colleague, "#export-decisions", tmp_path / "hers.csv"))
    tab.page.click("[data-step=teach]")
    expect(tab.page.locator("#unsettled")).to_contain_text("1 in conflict")
    assert desk.on_disk() == {"a.jpg": "pure", "b.jpg": "hybrid"}


def test_a_page_that_cannot_reach_the_app_says_so_and_offers_an_export(desk):
    tab = desk.tab()
    desk.context.set_offline(True)
    press(tab, "a", "Hybrid")
    expect(tab.locator("#controls .unexported")).to_have_text("Not saved")
    expect(tab.locator("#export-decisions")).to_be_visible()
    desk.context.set_offline(False)
    settle(tab)
    assert desk.on_disk() == {"a.jpg": "hybrid"}
    expect(tab.locator("#unsaved")).to_be_hidden()
