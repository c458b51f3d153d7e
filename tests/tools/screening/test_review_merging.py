"""The review loses no work, hides no edit, and exports what it shows."""

import os
import random
import shutil
import time

import pytest
from playwright.sync_api import expect

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from pages import decide, exported, imported, save, shown

pytestmark = pytest.mark.slow

TABLE = ROOT / "tests/format_2/review/collection.csv"  # S1 has two photos, in rows 2 and 3.
COLUMNS = {
    "decision": "decision",
    "name": "decision_name",
    "parent": "decision_other_parent",
    "note": "decision_note",
}


def screen(folder, labels, photos=None, **options):
    photos = photos or [samples.VAL / row["filename"] for row in read_rows(TABLE)[:4]]
    report = folder / "r.html"
    api.predict(
        photos, folder / "results.csv", model="challenge", report=report, labels=labels, **options
    )
    return report.as_uri()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return screen(tmp_path_factory.mktemp("merging"), TABLE)


def export(page, folder):
    return read_rows(exported(page, "#export-decisions", folder / "decisions.csv"))


def entries(rows):
    return [tuple(row[column] for column in COLUMNS.values()) for row in rows]


def saved_later(path, rows):
    os.utime(save(path, rows), (time.time() + 5,) * 2)
    return path


def card(page, title):
    return page.locator("article", has=page.get_by_label(f"Open {title}", exact=True))


def versions(page, title):
    return card(page, title).locator(".conflict button").all_text_contents()


def test_import_keeps_unexported_work_and_lets_the_curator_choose(page, report, tmp_path):
    page.goto(report)
    rows = export(page, tmp_path)
    decide(page, "S2", "p")
    decide(page, "S3", "h", name="cyrbia")
    rows[2] |= {"decision": "hybrid", "decision_name": "venus", "decision_other_parent": "cyrbia"}
    rows[3] |= {"decision_note": "worn"}
    before = shown(page)
    said = imported(page, save(tmp_path / "theirs.csv", rows))
    merged = {"S2": ["Pure"], "S3": ["Named cyrbia", "Note: worn", "Hybrid"]}
    assert shown(page) == merged and "In conflict, for you to choose: 1 specimen" in said
    page.click("#message button:text('Undo the import')")
    assert shown(page) == before and not versions(page, "S2")

    imported(page, tmp_path / "theirs.csv")
    page.reload()
    page.click("#conflicts")
    assert page.locator("h3").all_text_contents() == ["S2"]
    assert versions(page, "S2") == [
        "As it is here: pure",
        "theirs.csv, row 4: hybrid, venus × cyrbia",
    ]
    page.locator(".conflict button").last.click()
    expect(page.locator("#conflicts")).to_be_hidden()
    assert entries(export(page, tmp_path))[2] == ("hybrid", "venus", "cyrbia", "")


@pytest.mark.parametrize("way", ["import", "import into mine", "her table", "her older table"])
def test_a_colleagues_export_adds_to_mine_and_replaces_nothing(
    browser, page, report, tmp_path, way
):
    her = browser.new_page()
    her.goto(report)
    for title in ("S1", "S2"):  # She once agreed, without having seen my work.
        decide(her, title, "h")
    export(her, tmp_path)
    for title, key in (("S1", "h"), ("S2", "p"), ("S3", "u")):
        decide(her, title, key)
    hers = exported(her, "#export-decisions", tmp_path / "hers.csv")
    page.goto(report)
    for title in ("S1", "S2"):
        decide(page, title, "h")
    decide(page, "S1", note="mine")
    export(page, tmp_path)

    if way == "import into mine":
        page = browser.new_page()
        page.goto(screen(tmp_path, tmp_path / "decisions.csv"))
    if way == "her table":
        saved_later(hers, read_rows(hers))
    if "import" in way:
        assert "Rows 2, 3: empty" in imported(page, hers)
    else:
        page.goto(screen(tmp_path, hers))
    assert shown(page) == {"S1": ["Note: mine", "Hybrid"], "S2": ["Hybrid"], "S3": ["Unsure"]}
    assert versions(page, "S2") == ["As it is here: hybrid", "hers.csv, row 4: pure"]

    export(page, tmp_path)  # With the conflict unsettled, so it is one for her too.
    imported(her, tmp_path / "decisions.csv")
    assert shown(her)["S2"] == ["Pure"] and len(versions(her, "S2")) == 2


def test_a_colleague_who_continues_my_export_can_change_it(browser, page, report, tmp_path):
    page.goto(report)
    for title in ("S2", "S3"):
        decide(page, title, "h")
    first = exported(page, "#export-decisions", tmp_path / "first.csv")
    her = browser.new_page()
    her.goto(report)
    imported(her, first)
    decide(her, "S2", "p")
    decide(her, "S3", "h")
    imported(page, exported(her, "#export-decisions", tmp_path / "hers.csv"))
    assert shown(page) == {"S2": ["Pure"]} and not versions(page, "S2")

    export(page, tmp_path)
    imported(page, first)
    assert versions(page, "S2") == ["As it is here: pure", "first.csv, row 4: hybrid"]


def test_a_row_without_a_photo_keeps_what_is_imported_for_it(page, tmp_path):
    names = {"001": "drawn_val_01.jpg", "050": "lost.jpg", "051": "", "052": ""}
    table = [{"filename": name, "specimen": number} for number, name in names.items()]
    page.goto(screen(tmp_path, save(tmp_path / "t.csv", table), [samples.VAL / names["001"]]))
    rows = [row | {"specimen": int(row["specimen"])} for row in export(page, tmp_path)]
    rows[1] |= {"decision": "hybrid", "decision_note": "seen in drawer"}
    rows[2] |= {"decision": "unsure"}
    assert "2 specimens changed" in imported(page, save(tmp_path / "edited.csv", rows))
    page.reload()
    expect(page.locator("#controls .unexported")).to_have_text("2 not exported")
    assert entries(export(page, tmp_path)) == entries(rows)

    page.goto(screen(tmp_path, tmp_path / "decisions.csv", [samples.VAL / names["001"]]))
    rows[1]["decision"] = "pure"
    assert "In conflict" in imported(page, save(tmp_path / "edited.csv", rows))
    page.locator(".conflict button").last.click()
    assert entries(export(page, tmp_path)) == entries(rows)


def test_a_phone_shows_a_card_at_once_and_a_shared_number_is_pointed_out(page, tmp_path):
    names = {"drawn_val_01.jpg": 7, "drawn_val_10.jpg": 7, "drawn_val_05.jpg": 8, "lost.jpg": 9}
    table = [{"filename": name, "specimen": number} for name, number in names.items()]
    photos = [samples.VAL / name for name in names if name != "lost.jpg"]
    options = {"labels": save(tmp_path / "t.csv", table), "report": tmp_path / "r.html"}
    api.predict(photos, tmp_path / "r.csv", model=ROOT / "tests/format_2/wings", **options)
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("article img").first).to_be_in_viewport(ratio=1)
    told = page.locator("article", has_text="Give each its own number").locator("h3")
    assert sorted(told.all_text_contents()) == ["7 (drawn_val_01.jpg)", "7 (drawn_val_10.jpg)"]
    page.get_by_text("notes on your photos").click()
    expect(page.get_by_text("Rows without a photo")).to_be_visible()


def test_a_name_never_slides_under_another_decision(page, report, tmp_path):
    page.goto(report)
    decide(page, "S2", "h")
    rows = export(page, tmp_path)
    decide(page, "S2", name="venus")
    rows[2]["decision"] = "pure"
    imported(page, save(tmp_path / "t.csv", rows))
    assert versions(page, "S2") == ["As it is here: hybrid, venus", "t.csv, row 4: pure"]


def test_a_table_that_is_no_export_erases_nothing(page, report, tmp_path):
    page.goto(report)
    for title in ("S1", "S2"):
        decide(page, title, "h")
    export(page, tmp_path)
    screen(tmp_path, tmp_path / "decisions.csv", specimens=tmp_path / "specimens.csv")
    page.fill("#threshold", "0")
    exported(page, "#export-list", tmp_path / "flagged.csv")
    save(tmp_path / "own.csv", [row | {"hybrid_stat": "pure"} for row in read_rows(TABLE)])
    decide(page, "S1", name="venus", parent="cyrbia", note="both")
    decide(page, "S2", "p", name="venus", note="worn")
    decide(page, "S3", "u", note="torn")
    whole, before = export(page, tmp_path), shown(page)
    for name in ("results", "flagged", "specimens"):
        assert "0 specimens changed" in imported(page, tmp_path / f"{name}.csv")
        assert shown(page) == before
    page.set_input_files("#import-file", tmp_path / "own.csv")
    expect(page.locator("#message")).to_contain_text("own.csv is not a list of decisions")
    assert versions(page, "S2")[1].startswith("results.csv, row 4: hybrid")
    assert export(page, tmp_path) == whole


@pytest.mark.parametrize("row", [0, 1])
def test_an_edit_to_one_row_of_two_is_imported_for_the_specimen(page, report, tmp_path, row):
    page.goto(report)
    decide(page, "S1", "h", name="venus", parent="cyrbia", note="worn")
    rows = export(page, tmp_path)
    for edit, expected in (
        ({"decision_name": "etylus"}, ("hybrid", "etylus", "cyrbia", "worn")),
        ({"decision_note": ""}, ("hybrid", "etylus", "cyrbia", "")),
        ({"decision": "pure"}, ("pure", "etylus", "", "")),
        ({"decision": ""}, ("", "etylus", "", "")),
    ):
        rows[row] |= edit
        assert "1 specimen changed" in imported(page, save(tmp_path / "t.csv", rows))
        rows = export(page, tmp_path)
        assert entries(rows)[:2] == [expected] * 2


def test_a_report_shows_a_tables_rows_that_differ(browser, page, report, tmp_path):
    page.goto(report)
    for title in ("S1", "S2", "S3"):
        decide(page, title, "p", name="venus")
    rows = export(page, tmp_path)
    decide(page, "S3", note="not exported")
    rows[1]["decision_name"] = rows[3]["decision_name"] = "etylus"
    rows.append(rows[2] | {"decision": "unsure"})
    from_table = screen(tmp_path, saved_later(tmp_path / "t.csv", rows))

    page.goto(from_table)  # This browser knows which rows were edited.
    assert shown(page) == {
        "S1": ["Named etylus", "Pure"],
        "S2": ["Named venus", "Unsure"],
        "S3": ["Named etylus", "Note: not exported", "Pure"],
    }
    expect(page.locator("#controls .unexported")).to_have_text("3 not exported")

    other = browser.new_page()
    other.goto(from_table)
    assert versions(other, "S1") == [
        "drawn_val_01.jpg: pure, venus",
        "drawn_val_02.jpg: pure, etylus",
    ]
    assert versions(other, "S2") == ["As it is here: pure, venus", "t.csv, row 13: unsure, venus"]
    assert entries(export(other, tmp_path)) == entries(rows)
    for title in ("S1", "S2"):
        card(other, title).locator(".conflict button").last.click()
    other.reload()
    expect(other.locator("#conflicts")).to_be_hidden()
    assert entries(export(other, tmp_path))[:3] == entries([rows[1], rows[1], rows[-1]])


def test_any_import_keeps_new_work_shows_each_edit_and_can_be_undone(page, report, tmp_path):
    chance, titles = random.Random(0), ["S1", "S1", "S2", "S3"]
    amend = """async ([title, change]) => (await import('decisions')).amend(
        (await import('specimens')).specimens.find(each => each.title === title), change)"""

    def some_change():
        field = chance.choice(["decision", "name", "note"])
        words = ["hybrid", "pure", "unsure"] if field == "decision" else []
        return field, chance.choice(words or [f"word{chance.randrange(10**6)}"])

    page.goto(report)
    for turn in range(8):
        while (choices := page.locator(".conflict button")).count():
            choices.nth(chance.randrange(2)).dispatch_event("click")
        rows = export(page, tmp_path)
        base = {(row["specimen"], field): row[COLUMNS[field]] for row in rows for field in COLUMNS}
        own, edits = {}, {}
        for _ in range(4):
            title, place, (field, value) = chance.choice(titles), chance.randrange(4), some_change()
            page.evaluate(amend, [title, {field: value}])
            own[title, field] = value
            field, value = some_change()
            rows[place][COLUMNS[field]] = edits[place, field] = value
        before = page.locator(".choices").all_text_contents(), shown(page)
        imported(page, save(tmp_path / "t.csv", rows))
        for (title, field), value in own.items():
            assert (
                value == base[title, field]
                or value in " ".join(shown(page).get(title, []) + versions(page, title)[:2]).lower()
            )
        for (place, field), value in edits.items():
            title = titles[place]
            seen = " ".join(shown(page).get(title, []) + versions(page, title)).lower()
            assert value == base[title, field] or value in seen
        if turn % 2:
            page.click("#message button:text('Undo the import')")
            assert (page.locator(".choices").all_text_contents(), shown(page)) == before


def test_only_a_hybrid_has_another_parent(page, report, tmp_path):
    page.goto(report)
    decide(page, "S2", "h", name="venus", parent="cyrbia")
    decide(page, "S2", "p")
    assert page.input_value("#parent") == ""
    page.fill("#threshold", "0")
    assert "cyrbia" not in [
        row["decision_other_parent"]
        for row in read_rows(exported(page, "#export-list", tmp_path / "flagged.csv"))
    ]
    rows = export(page, tmp_path)
    assert entries(rows)[2] == ("pure", "venus", "", "")

    rows[2]["decision_other_parent"] = "cyrbia"
    page.goto(screen(tmp_path, saved_later(tmp_path / "t.csv", rows), specimens=tmp_path / "s.csv"))
    assert entries(read_rows(tmp_path / "s.csv"))[1] == ("pure", "venus", "", "")
    assert entries(export(page, tmp_path))[2] == ("pure", "venus", "", "")


def test_unreadable_photos_keep_their_own_decisions_when_the_folder_moves(browser, page, tmp_path):
    photos = tmp_path / "photos"
    files = {"a": b"", "b": b"", "c": b"one", "d": b"two", "e": b"two", "x/a": b"", "": b""}
    for folder, content in files.items():
        (photos / folder).mkdir(parents=True, exist_ok=True)
        (photos / folder / "IMG_1.jpg").write_bytes(content)
    shutil.copy(samples.VAL / "drawn_val_01.jpg", photos)
    names = [f"{folder}/IMG_1.jpg".lstrip("/") for folder in files]
    page.goto(screen(tmp_path, None, photos))
    for name in names:
        decide(page, name, "u", note=name)
    expected = {name: [f"Note: {name}", "Unsure"] for name in names}
    assert shown(page) == expected
    export(page, tmp_path)

    moved = photos.rename(tmp_path / "archive")
    page.goto(screen(tmp_path, None, moved))
    assert shown(page) == expected
    other = browser.new_page()
    other.goto(page.url)
    imported(other, tmp_path / "decisions.csv")
    assert shown(other) == expected
    found = gather(read_sheet(tmp_path / "decisions.csv"), [moved / name for name in names])
    assert [entry.row.decision.note for entry in found.entries] == names

    # Another collection, in the place of the first.
    (photos / "c").mkdir(parents=True)
    (photos / "c/IMG_1.jpg").write_bytes(b"three")
    (photos / "IMG_1.jpg").touch()
    shutil.copy(samples.VAL / "drawn_val_02.jpg", photos)
    page.goto(screen(tmp_path, None, photos))
    assert shown(page) == {}


def test_photos_that_were_decided_apart_lose_nothing_in_one_row(page, report, tmp_path):
    page.goto(report)
    decide(page, "S2", "p", note="worn")
    decide(page, "S3", "h", note="torn")
    names = ["drawn_val_03.jpg", "drawn_val_04.jpg"]
    table = save(tmp_path / "t.csv", [{"filename": " | ".join(names), "specimen": "S"}])
    page.goto(screen(tmp_path, table, [samples.VAL / name for name in names]))
    export(page, tmp_path)
    expect(page.locator("#message")).to_contain_text("In conflict")
    expect(page.locator("#controls .unexported")).to_have_text("1 not exported")
    page.locator(".conflict button", has_text="hybrid").dispatch_event("click")
    assert entries(export(page, tmp_path)) == [("hybrid", "", "", "worn | torn")]


def test_specimens_of_one_number_have_their_own_titles_and_decisions(page, tmp_path):
    rows = [
        {"filename": f"drawn_val_0{n}.jpg", "specimen": number, "collection": collection}
        for n, (number, collection) in enumerate([("7 (A)", ""), ("7", "A")], 1)
    ]
    photos = [samples.VAL / row["filename"] for row in rows]
    page.goto(screen(tmp_path, save(tmp_path / "t.csv", rows), photos))
    decide(page, "7 (A): drawn_val_02.jpg", "h")
    assert [row["decision"] for row in export(page, tmp_path)] == ["", "hybrid"]
