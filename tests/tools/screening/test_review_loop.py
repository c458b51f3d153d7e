"""From a table to a report, to exported decisions, and round again."""

import json
import os
import re
import shlex
import shutil
import time

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing_cli.main import app
from pages import decide, exported, imported, save, shown

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/format_2/review"
NOTE = '=torn, "left"; é'


def make_collection(folder):
    """12 specimens of two photos each, a row without a photo, and two photos without a row."""
    (folder / "photos").mkdir()
    rows, known = [], read_rows(samples.TRAIN_TABLE)
    for kind in ("lativitta", "notabilis"):
        own = [row["filename"] for row in known if row["subspecies"] == kind]
        for name in own[:6]:
            number = f"{len(rows) // 2:03}"
            for side in ("a", "b"):
                shutil.copy(
                    samples.TRAIN / "non-hybrid" / name, folder / f"photos/{number}{side}.jpg"
                )
                taxon = f"Heliconius erato ssp. {kind}"
                cells = [
                    number,
                    f"D:\\Imaging\\{number}{side}.JPG",
                    taxon,
                    "-0.25",
                    "Río Napo,\nwet",
                ]
                rows.append(
                    dict(
                        zip(
                            ("catalogNumber", "Image", "scientificName", "lat", "note"),
                            cells,
                            strict=True,
                        )
                    )
                )
    rows.append(rows[0] | {"catalogNumber": "999", "Image": ""})
    for name, source in (("loose.jpg", "01"), ("odd.jpg", "33")):
        shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", folder / "photos" / name)
    save(folder / "collection.csv", rows)
    return rows


def test_the_screening_pages_commands_go_round_twice_and_lose_nothing(
    browser, tmp_path, monkeypatch
):
    block = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/screening.md").read_text("utf-8"), re.DOTALL)
    )
    first, adapt, again = (shlex.split(line)[1:] for line in block.splitlines() if line[0] != "#")
    own = make_collection(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    def open_afresh():
        page = browser.new_context().new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("article").count() == 14
        return page

    assert "26 photos of 14 specimens" in run(first)
    page = open_afresh()
    decide(page, "000", "p")
    decide(page, "001", "p", name="H. e. notabilis", note=NOTE)
    decide(page, "002", note="only a note")
    decide(page, "odd.jpg", "h", name="lativitta", parent="notabilis")
    decide(page, "loose.jpg", "p")
    expect(page.locator("#controls .unexported")).to_have_text("5 not exported")
    exported(page, "#export-decisions", tmp_path / "decisions.csv")
    expect(page.locator("#controls .unexported")).to_be_hidden()
    before = shown(page)
    assert before["001"] == ["Named H. e. notabilis", f"Note: {NOTE}", "Pure"]

    run(adapt)
    run(again)
    page = open_afresh()
    assert shown(page) == before
    expect(page.locator("#controls .unexported")).to_be_hidden()
    decide(page, "007", "u")
    decide(page, "000", "p")
    exported(page, "#export-decisions", tmp_path / "decisions.csv")
    run(adapt)
    assert "26 photos of 14 specimens" in run(again)

    rows = read_rows(tmp_path / "decisions.csv")
    assert [{key: row[key] for key in own[0]} for row in rows[:-2]] == own
    fields = ("decision", "decision_name", "decision_other_parent", "decision_note")
    decided = {
        (row["catalogNumber"] or row["Image"], *map(row.get, fields))
        for row in rows
        if any(map(row.get, fields))
    }
    assert decided == {
        ("001", "pure", "H. e. notabilis", "", f"'{NOTE}"),
        ("002", "", "", "", "only a note"),
        ("007", "unsure", "", "", ""),
        ("loose.jpg", "pure", "", "", ""),
        ("odd.jpg", "hybrid", "lativitta", "notabilis", ""),
    }
    assert [row["Image"] for row in rows if row["suggested_name"]] == ["loose.jpg"]
    assert shown(open_afresh()) == shown(page)
    decided = {row["specimen"]: row["decision"] for row in read_rows(tmp_path / "results.csv")}
    assert (decided["007"], decided["000"]) == ("unsure", "")
    assert sum(bool(row["label"]) for row in read_rows(tmp_path / "results.csv")) == 25


def screen(folder, labels, name="r", **options):
    photos = [samples.VAL / row["filename"] for row in read_rows(RELEASED / "collection.csv")]
    report = folder / f"{name}.html"
    api.predict(
        photos, folder / f"{name}.csv", model="challenge", report=report, labels=labels, **options
    )
    return report.as_uri()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return screen(tmp_path_factory.mktemp("review"), RELEASED / "collection.csv")


def test_the_second_releases_decisions_show_from_the_browser_a_table_and_an_import(
    browser, page, report, tmp_path
):
    page.goto(report)
    stored = json.loads((RELEASED / "local_storage.json").read_text("utf-8"))
    page.evaluate("stored => Object.assign(localStorage, stored)", stored)
    page.reload()
    expected = {
        "S1": ["Note: both photos", "Pure"],
        "S2": ["Pure"],
        "S3": ["Named etylus", "Pure"],
        "S4": ["Unsure"],
        "S5": ['Note: =worn, "look again"; é'],
        "S8": ["Hybrid"],
        "S9": ["Named lativitta", "Hybrid"],
        "S10": ["Named lativitta × notabilis", "Note: clear cross", "Hybrid"],
    }
    assert shown(page) == expected
    for title in ("S1", "S2"):  # That export filled in the name.
        expected[title].insert(0, "Named lativitta")
    from_table, fresh = screen(tmp_path, RELEASED / "decisions.csv"), browser.new_page()
    for each in (page, fresh):
        each.goto(from_table)
        assert shown(each) == expected
    fresh.goto(report)
    imported(fresh, RELEASED / "decisions.csv")
    assert shown(fresh) == expected


def test_import_applies_a_spreadsheets_edits_and_undo_says_what_it_takes_back(
    page, report, tmp_path
):
    page.goto(report)
    for title in ("S2", "S3", "S4"):
        decide(page, title, "h")
    rows = read_rows(exported(page, "#export-decisions", tmp_path / "d.csv"))
    decide(page, "S10", "u")
    edits = {"S2": "Pure", "S3": "", "S4": "dunno", "S5": "YES", "S6": "1", "S7": "non-hybrid"}
    for row in rows:
        row["decision"] = edits.get(row["specimen"], row["decision"])
    rows[-2]["subspecies"] = "venus"
    said = imported(page, save(tmp_path / "edited.csv", rows, delimiter=";"))
    kept = {"S4": ["Hybrid"], "S10": ["Unsure"]}
    assert shown(page) == kept | {
        "S2": ["Pure"],
        "S5": ["Hybrid"],
        "S6": ["Hybrid"],
        "S7": ["Pure"],
    }
    for part in ("5 specimens changed", "Row 6: not imported", "Row 11: your own", "Row 12: empty"):
        assert part in said
    assert "S2: was hybrid; now pure." in said
    page.click("#controls .undo")
    expect(page.locator("#message")).to_contain_text("S2: was pure; now hybrid.")
    assert shown(page) == kept | {"S2": ["Hybrid"], "S3": ["Hybrid"]}


def test_a_later_table_outranks_the_browser_but_never_its_unexported_work(page, report, tmp_path):
    page.goto(report)
    for title in ("S2", "S3"):
        decide(page, title, "h")
    rows = read_rows(exported(page, "#export-decisions", tmp_path / "d.csv"))
    decide(page, "S3", "u")
    edited = save(
        tmp_path / "d.csv", [row | {"decision": row["decision"] and "pure"} for row in rows]
    )
    os.utime(edited, (time.time() + 5,) * 2)
    page.goto(screen(tmp_path, edited))
    assert shown(page) == {"S2": ["Pure"], "S3": ["Unsure"]}
    expect(page.locator("#message")).to_contain_text("such as S3")


def test_the_tables_the_terminal_and_the_report_agree_on_what_is_flagged(page, tmp_path):
    """Some specimens' photos lie on both sides of the threshold."""
    names = sorted(path.name for path in samples.VAL.iterdir())[:32]
    rows = [{"filename": name, "specimen": n // 2, "drawer": "=7"} for n, name in enumerate(names)]
    tally = api.predict(
        [samples.VAL / name for name in names],
        tmp_path / "r.csv",
        model="challenge",
        labels=save(tmp_path / "t.csv", rows),
        report=tmp_path / "r.html",
        specimens=tmp_path / "s.csv",
        false_alarm_rate=0.2,
    )
    photos, specimens = read_rows(tmp_path / "r.csv"), read_rows(tmp_path / "s.csv")
    flagged = {row["specimen"] for row in specimens if row["flagged"] == "true"}
    threshold = float(specimens[0]["threshold"])
    assert any((float(row["score"]) > threshold) != (row["specimen"] in flagged) for row in photos)
    assert all((row["flagged"] == "true") == (row["specimen"] in flagged) for row in photos)
    page.goto((tmp_path / "r.html").as_uri())
    assert set(page.locator(".flagged h3").all_text_contents()) == flagged
    listed = read_rows(exported(page, "#export-list", tmp_path / "flagged.csv"))
    assert {row["specimen"] for row in listed} == flagged and tally.flagged == len(flagged) > 0
    first = specimens[0]
    assert (len(specimens), first["filename"]) == (16, f"{names[0]} | {names[1]}")
    assert (first["drawer"], first["model"]) == ("'=7", "challenge")
    assert first["predicted_scientific_name"].startswith("Heliconius erato ")
