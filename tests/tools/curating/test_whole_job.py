"""A curator's whole job in a browser. `make wheel` runs this against an installed wheel too."""

import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import hybridwing_samples as samples
from apps import PATIENCE, App, wait_for
from helpers import COMMAND, needs_posix, read_rows
from pages import exported, save

pytestmark = [pytest.mark.slow, needs_posix]
SLOWLY = {"timeout": 1000 * PATIENCE}


def zone_rows():
    """Under headers of her own. The two ends are named, and one file's name has a slip."""
    names = {"HH": "notabilis", "LL": "lativitta"}
    rows = [
        {
            "Foto": row["filename"],
            "Raza local": names.get(row["optix"], "") * (row["optix"] == row["wnta"]),
            "species": "erato",
            "km": row["km"],
            "optix": row["optix"],
        }
        for row in read_rows(samples.ZONE_TABLE)
    ]
    return [rows[0] | {"Foto": "drawn_zone_O1.jpg"}, *rows[1:]]


def test_from_a_folder_to_a_taught_model_a_second_screening_and_a_figure(browser, tmp_path):
    photos, rows = tmp_path / "My zone", zone_rows()
    shutil.copytree(samples.ZONE, photos)
    later = {row["Foto"]: (photos / row["Foto"]).read_bytes() for row in rows[-3:]}
    for name in later:
        (photos / name).unlink()
    save(photos / "zone.csv", rows[:-3], delimiter=";")
    results, errors = photos / "hybridwing-results", []
    page = browser.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "request",
        lambda each: re.match(r"http(?!://127\.0\.0\.1:)", each.url) and errors.append(each),
    )
    report = page.frame_locator("#report")

    def carried_on():
        return re.search(
            r"Carrying on: (\d+) of (\d+)", (results / ".job.log").read_text()
        ).groups()

    with App(tmp_path) as app:
        page.goto(app.address)
        page.click("#pick-folder")
        page.get_by_role("button", name="My zone").click()
        expect(page.locator("#use-folder")).to_contain_text("My zone")
        page.click("#use-folder")
        page.get_by_role("button", name="zone.csv").click()
        expect(page.locator("#matched")).to_have_text("56 of 57 photos found a row.")
        page.get_by_label("Raza local is taken as").select_option("subspecies")
        page.get_by_label("Photo for drawn_zone_O1.jpg").fill("drawn_zone_01.jpg")
        page.click("#apply")
        expect(page.locator("#matched")).to_have_text("57 of 57 photos found a row.")
        page.click("#next")
        page.click("#start")
        journal = results / "built-in/.results.csv.progress"
        wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 1)
        app.process.kill()
        expect(page.locator("#problem")).to_contain_text("hybridwing is not running")

    with App(tmp_path) as app:  # It is told no folder, and nobody presses a button.
        page.goto(app.address)
        expect(page.locator("#tally")).to_contain_text("of 57 specimens", **SLOWLY)
        assert int(carried_on()[0]) > 0
        page.click("#next")
        first = report.locator("article").first
        title = first.locator("h3").text_content()
        first.get_by_text("Hybrid", exact=True).click()
        expect(report.locator("#controls .unexported")).to_have_text("Saved")

        page.click("[data-step=teach]")
        wanted = 20 - sum(row["Raza local"] == "notabilis" for row in rows[:-3])
        expect(page.locator("#needs")).to_contain_text(f"{wanted} more pure notabilis")
        page.click("#start")
        expect(page.locator("#comparison")).to_contain_text("Your whole collection", **SLOWLY)
        expect(page.locator("#problem")).to_be_hidden()
        page.click("#keep")
        expect(report.get_by_text("taught-1")).to_be_visible()
        app.process.kill()

    for name, content in later.items():
        (photos / name).write_bytes(content)
    save(photos / "zone.csv", rows, delimiter=";")
    with App(tmp_path) as app:
        page.goto(app.address)
        expect(
            report.locator("article", has_text=title).locator("[aria-pressed=true]")
        ).to_have_text("Hybrid")
        expect(page.locator("#new-photos")).to_have_text("3 new")
        page.click("[data-step=screen]")
        page.get_by_role("button", name="Screen 3 new photos").click()
        expect(page.locator("#tally")).to_contain_text("of 60 specimens", **SLOWLY)
        assert carried_on() == ("57", "60")
        decided = read_rows(results / "decisions.csv")
        assert [row["km"] for row in decided] == [row["km"] for row in rows]
        assert [row["Foto"] for row in decided if row["decision"]] == [title]

        # The command that it shows writes the same file.
        (_, folder), (_, *words) = map(
            shlex.split, page.locator("#commands").text_content().splitlines()
        )
        table = results / "taught-1/results.csv"
        written = table.read_bytes()
        table.unlink()
        subprocess.run([*COMMAND, *words], cwd=folder, check=True)
        assert table.read_bytes() == written

        page.click("[data-step=measure]")
        page.select_option("#along", "km")
        page.get_by_label("optix", exact=True).check()
        expect(page.locator("#commands")).to_contain_text("--along km --learn optix=HH,HL,LL")
        page.click("#start")
        expect(page.locator("#outcome")).to_contain_text("60 of 60", **SLOWLY)
        clines = read_rows(exported(page, "text=clines.csv", tmp_path / "clines.csv"))
        assert any(row["trait"] == "optix" and 4 < float(row["centre"]) < 78 for row in clines)
        with page.expect_download() as download:
            page.frame_locator("#figures").locator("[data-save=pattern-space]").click()
        assert len(ElementTree.parse(download.value.path()).findall(".//{*}path")) > 60

        expect(page.locator("#problem")).to_be_hidden()
        page.click("#quit button")
        expect(page.locator("main")).to_contain_text("has quit")
        assert app.process.wait(30) == 0
    assert errors == []
