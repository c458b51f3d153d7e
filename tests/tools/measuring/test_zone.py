"""From the drawn zone's photos and messy tables to calls, sites, clines and the page."""

import json
import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows
from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing_api.measuring import measure as measuring
from hybridwing_api.measuring.subjects import list_subjects
from hybridwing_api.measuring.zones.coordinates import read_degrees
from hybridwing_api.measuring.zones.scores import read_option, read_scores
from hybridwing_api.screening import journal
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_samples.draw_zone import CLINES, true_states
from pages import exported, save

LEARN = ["optix=HH,HL,LL", "wnta=HH,HL,LL"]
TRUE, SCORED = list(true_states()), read_rows(samples.ZONE_TABLE)


@pytest.fixture(scope="module", autouse=True)
def read_each_photo_once():
    known, map_batches = {}, journal.map_batches

    def remembering(work, paths, **options):
        new = [path for path in paths if path not in known]
        known.update(zip(new, map_batches(work, new, **options), strict=True))
        return (known[path] for path in paths)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measuring, "_load", cache(measuring._load))
        patch.setattr(journal, "map_batches", remembering)
        yield


def measure(folder, rows, dialect=None, **options):
    """The notes as one text, and the specimens."""
    table = save(folder / "table.csv", rows, **dialect or {})
    photos = [samples.ZONE / name for name in sorted({row["filename"] for row in rows})]
    done = api.measure(photos, folder, labels=table, pictures=False, **options)
    return "\n".join(done.notes), read_rows(folder / "specimens.csv")


def clines_in(folder):
    return {(row["species"], row["trait"]): row for row in read_rows(folder / "clines.csv")}


def methods_in(folder):
    return json.loads((folder / "measure.json").read_text())["methods"]


@pytest.fixture(scope="module")
def zone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zone")
    between = "notabilis", "lativitta"
    return folder, *measure(folder, SCORED, learn=LEARN, along="km", between=between)


@pytest.mark.slow
def test_the_drawn_states_and_clines_are_found(zone):
    folder, notes, specimens = zone
    for gene, (centre, width) in CLINES.items():
        assert [row[gene] for row in specimens] == [row[gene] for row in SCORED]
        assert [row[f"{gene}_called"] for row in specimens] == [row[gene] for row in TRUE]
        assert all(float(row[f"{gene}_chance"]) > 0.5 for row in specimens)
        cline = clines_in(folder)["erato", gene]
        assert float(cline["centre_low"]) < centre < float(cline["centre_high"])
        assert float(cline["width_low"]) < width < float(cline["width_high"])
    assert {"index", "rays"} <= {trait for _, trait in clines_in(folder)}
    assert "centres of optix and wnta in H. erato differ" in notes
    assert read_rows(folder / "centres.csv")[0]["differ"] == "true"
    sites = read_rows(folder / "sites.csv")
    assert [row["specimens"] for row in sites] == ["6"] * 10
    assert float(sites[0]["optix_H"]) > 0.9 > float(sites[0]["optix_H_low"])
    assert float(sites[-1]["optix_L"]) == float(sites[-1]["rays_present"]) == 1


def test_the_record_has_the_settings_counts_and_citations(zone):
    record = json.loads((zone[0] / "measure.json").read_text())
    assert record["settings"]["learn"]["optix"] == ["HH", "HL", "LL"]
    for words in __version__, "60 of 60 specimens", "not genotyped", "10 sites", "30 of 30 scored":
        assert words in record["methods"]
    assert len(record["citations"]) == len(re.findall(r" \d{4}\)", record["methods"])) + 1


def test_a_messy_table_gives_the_same_clines_and_sites(zone, tmp_path):
    def messy(number, row):
        optix = {"HL": ["l/h", " H L"], "": ["NA", "?"]}.get(
            row["optix"], [row["optix"].lower()] * 2
        )
        return {
            "filename": row["filename"],
            "species": ["H. erato", "Erato "][number % 2],
            "KM": f"{row['km']},0",
            "dwc:decimalLatitude": f"{row['latitude'][1:]} S",
            "decimalLongitude": row["longitude"].replace(".", ","),
            "Optix ": optix[number % 2],
        }

    rows = [messy(*each) for each in enumerate(SCORED)]
    measure(tmp_path, rows, {"delimiter": ";"}, learn={"optix": ["LL", "HH", "HL"]}, along="km")
    ours, tidy = (clines_in(folder)["erato", "optix"] for folder in (tmp_path, zone[0]))
    for column in "centre", "width":
        assert float(ours[column]) == pytest.approx(float(tidy[column]), rel=0.02)
    ours, tidy = (read_rows(folder / "sites.csv") for folder in (tmp_path, zone[0]))
    for column in "km", "latitude", "longitude", "specimens":
        assert [row[column] for row in ours] == [row[column] for row in tidy]


def test_a_mistyped_place_is_named_and_flattens_no_cline(zone, tmp_path):
    rows = [dict(row) for row in SCORED]
    rows[0]["km"], rows[1]["longitude"] = "4000", "78.170"
    notes, _ = measure(tmp_path, rows, learn=LEARN[0], along="km")
    assert "far beyond the others': 1 (drawn_zone_01.jpg: 4000)" in notes
    assert "check their coordinates: 1 (drawn_zone_02.jpg" in notes
    ours, tidy = (clines_in(folder)["erato", "optix"] for folder in (tmp_path, zone[0]))
    assert float(ours["centre"]) == pytest.approx(float(tidy["centre"]), abs=1)
    assert f"optix in H. erato, along km: centre {float(ours['centre']):.1f}" in notes
    assert "1 left out of the clines (no usable km)" in methods_in(tmp_path)


def test_a_specimen_put_at_the_wrong_end_is_named(tmp_path):
    rows = [TRUE[0] | {"km": "78"}, *TRUE[1:]]
    notes, _ = measure(tmp_path, rows, learn=LEARN[0], along="km")
    assert "check their scores and places: 1 (drawn_zone_01.jpg)" in notes


def test_a_score_corrected_in_specimens_csv_leaves_no_stale_calls(zone, tmp_path):
    rows = [dict(row) for row in zone[2]]
    rows[1]["optix"] = "HL"
    notes, specimens = measure(tmp_path, rows, learn=LEARN[0])
    assert specimens[1]["optix_called"] == "HL" != rows[1]["optix_called"]
    assert "hybridwing_optix_called" not in specimens[1] and "earlier run's calls" in notes
    assert specimens[1]["wnta_called"] == rows[1]["wnta_called"]


@pytest.mark.slow
def test_a_look_is_never_said_to_differ_from_its_own_allele(tmp_path, page):
    rows = [row | {"red": "HH" if row["optix"] == "HH" else "L"} for row in TRUE]
    for row in rows:
        del row["species"]
    notes, _ = measure(tmp_path, rows, learn=[LEARN[0], "red=HH,L"], along="km")
    pairs = {
        (r["trait"], r["other_trait"]): r["differ"] for r in read_rows(tmp_path / "centres.csv")
    }
    assert pairs["optix", "red"] == pairs["optix", "rays"] == ""
    assert pairs["optix", "red_allele"] == pairs["red", "rays"] == "false"
    [said] = re.findall("The centres of .*", notes)
    assert "optix and red_allele" in said and "not shown to differ" in said
    assert "specimens was inferred from their wings" in methods_in(tmp_path)
    page.goto((tmp_path / "measure.html").as_uri())
    assert page.locator("#pairs p").all_text_contents() == [said]
    page.get_by_label("red", exact=True).check()
    assert "dominance alone can set apart" in page.inner_text("#pairs")


def test_a_wrong_score_is_doubted_and_kept(tmp_path):
    rows = [dict(row) for row in TRUE]
    rows[0]["optix"] = "LL"
    notes, specimens = measure(tmp_path, rows, learn=LEARN[0])
    assert [row["optix_called"] for row in specimens] == [row["optix"] for row in rows]
    assert specimens[0]["optix_basis"] == "doubted: the wings look HH"
    assert "in doubt, kept as you gave them: 1 (drawn_zone_01.jpg)" in notes


def test_what_cannot_be_learned_gets_a_message_and_no_numbers(tmp_path):
    rows = [
        row | {"sex": "fm"[number % 2] * (number % 3 > 0), "few": row["optix"] * (number % 3 == 0)}
        for number, row in enumerate(SCORED)
    ]
    notes, specimens = measure(tmp_path, rows, learn=["sex=f,m", "few=HH,HL,LL"], along="km")
    assert "sex in H. erato gets no calls, as the wings don't show it" in notes
    assert "few in H. erato gets no calls: score at least 5 of each state" in notes
    for column in "sex", "few":
        assert all(row[f"{column}_called"] == row[column] for row in specimens)
        assert not any(row[f"{column}_chance"] for row in specimens)
        assert not clines_in(tmp_path)["erato", column]["centre"]


def test_scores_from_the_ends_alone_give_unsure_calls_between_them_and_no_cline(tmp_path):
    looks = [row | {"base": "dark" if row["optix"] == "HH" else "red"} for row in TRUE]
    rows = [row | {"base": row["base"] * (row["km"] in ("4", "14", "78"))} for row in looks]
    notes, specimens = measure(tmp_path, rows, learn=["base=dark,red"], along="km")
    assert "no frequencies or cline until you score some from 22 to 67" in notes
    assert all(float(row["base_chance"]) <= 0.5 for row in specimens if not row["base"])
    assert not clines_in(tmp_path)["erato", "base"]["centre"]


def test_species_are_never_pooled_and_a_dominant_allele_has_its_own_cline(tmp_path):
    rows = [row | {"rays": "HH" if row["optix"] == "HH" else "L"} for row in TRUE]
    for row in rows[::15]:
        row |= {"species": "melpomene", "rays": ""}
    notes, specimens = measure(tmp_path, rows, learn=["rays=HH,L"], along="km")
    assert not any(row["rays_called"] for row in specimens[::15])
    assert "rays in H. melpomene gets no calls" in notes
    sites, clines = read_rows(tmp_path / "sites.csv"), clines_in(tmp_path)
    assert [row["specimens"] for row in sites if row["species"] == "melpomene"] == ["1"] * 4
    for row in sites[:10]:
        assert float(row["rays_allele_H"]) ** 2 == pytest.approx(float(row["rays_HH"]), abs=0.01)
    look, allele = (float(clines["erato", name]["centre"]) for name in ("rays", "rays_allele"))
    assert look < allele - 2 and ("erato", "hybridwing_rays") in clines
    assert not clines["melpomene", "rays"]["centre"]
    assert "For rays in H. erato" in (methods := methods_in(tmp_path))
    assert "rays in H. melpomene" not in methods and "could not be called" not in methods


def test_one_site_has_a_row_a_map_and_no_cline_and_stale_tables_go(tmp_path, page):
    rows = [row | {"subspecies": "notabilis"} for row in SCORED[:6]]
    rows[0] |= {"subspecies": "notabilis x lativitta", "latitude": "south"}
    notes, _ = measure(tmp_path, rows, learn=LEARN, along="km")
    [site] = read_rows(tmp_path / "sites.csv")
    assert (site["specimens"], site["hybrids"], site["hybrids_by_flag"]) == ("6", "1", "0")
    assert not any(row["centre"] for row in clines_in(tmp_path).values())
    assert "at 1 site of" in methods_in(tmp_path) and "Sigmoid" not in methods_in(tmp_path)
    assert "not one place in degrees: 1 (drawn_zone_01.jpg: south" in notes
    page.goto((tmp_path / "measure.html").as_uri())
    assert "km" in page.locator("#map svg").text_content() and "NaN" not in page.inner_html("main")
    (tmp_path / "centres.csv").write_text("my own")
    assert "none: 1 (clines.csv)" in measure(tmp_path, rows)[0]
    assert (tmp_path / "centres.csv").exists() and not (tmp_path / "clines.csv").exists()


def test_a_specimen_is_found_by_search_or_keys_and_stays_pinned(zone, page):
    page.goto((zone[0] / "measure.html").as_uri())
    name = page.locator("#specimen b")
    page.fill("#search", "ZONE_4")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert name.text_content() == "drawn_zone_41.jpg" and page.locator(".ring").count() == 3
    figure = page.locator("#pattern-space svg")
    x, y, first = figure.evaluate("({spots: [{x, y, point}]}) => [x, y, point.name]")
    figure.hover(position={"x": x, "y": y})
    assert name.text_content() == "drawn_zone_41.jpg"
    page.keyboard.press("Escape")
    figure.hover(position={"x": x + 0.01, "y": y})
    assert name.text_content() == first
    page.locator("#pattern-space").press("ArrowRight")
    assert name.text_content() != first and page.locator("#specimen.pinned").count()


@pytest.mark.slow
def test_wings_unlike_any_that_were_scored_get_unsure_calls_that_the_page_lists(tmp_path, page):
    rows = [row | {"wnta": row["wnta"] * (row["optix"] != "HL")} for row in TRUE]
    _, specimens = measure(tmp_path, rows, learn=LEARN[1])
    red = [row for row in specimens if row["optix"] == "HL"]
    assert {row["wnta_basis"] for row in red} == {"unsure: unlike every scored specimen"}
    assert max(float(row["wnta_chance"]) for row in red) < 0.7
    page.goto((tmp_path / "measure.html").as_uri())
    page.click("[data-search='wnta:unsure']")
    assert page.locator("#found option").all_text_contents() == [row["specimen"] for row in red]


OUTSIDE = """svg => [...svg.querySelectorAll("text")].filter((text) => {
    const [own, frame] = [text.getBoundingClientRect(), svg.getBoundingClientRect()];
    return own.left < frame.left || own.right > frame.right || own.bottom > frame.bottom;
}).map((text) => text.textContent)"""


@pytest.mark.slow
def test_figures_are_saved_alike_from_any_window_with_nothing_clipped(zone, page, tmp_path):
    saved = []
    for width in 1200, 360:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((zone[0] / "measure.html").as_uri())
        assert not any(svg.evaluate(OUTSIDE) for svg in page.locator(".figure svg").all())
        paths = (
            exported(page, f"[data-save={figure}]", tmp_path / f"{figure}.svg")
            for figure in ("clines", "map", "mean-patterns")
        )
        saved.append([path.read_text() for path in paths])
    clines, map_, means = (ElementTree.fromstring(each) for each in saved[0])
    assert saved[0] == saved[1] and clines.get("width") == "680"
    assert "optix: allele L; centre" in "".join(clines.itertext())
    assert "notabilis (typical wings)" in "".join(means.itertext())
    # The scale bar, against the first and last sites, which lie 61 km apart from west to east.
    bar = float(re.search(r"h([\d.]+)", map_.find(".//*[@class='scale-bar']").get("d"))[1])
    km = float(re.search(r"(\d+) km", " ".join(map_.itertext()))[1])
    across = [float(each.get("cx")) for each in map_.findall(".//{*}circle")]
    assert (across[18] - across[0]) * km / bar == pytest.approx(61, rel=0.02)


@pytest.mark.parametrize(
    ("states", "cells", "expected"),
    [
        (
            "HH,HL,LL",
            ["hh", "LH", "L/L", "H", "L-", "n/a"],
            ["HH", "HL", "LL", "HH HL", "HL LL", ""],
        ),
        ("H,LL", ["h", "HL", "HH", "ll", "H_", "L"], ["H", "H", "H", "LL", "H", ""]),
        ("DD,Dd,dd", ["dD", "dd", "DD", "D-"], ["Dd", "dd", "DD", "DD Dd"]),
        ("none,Full rays", ["None", "full  rays", "unknown"], ["none", "Full rays", ""]),
        ("0,1,2", ["1.0", "0", "2,0"], ["1", "0", "2"]),
        ("-,+", ["+", "-", ""], ["+", "-", ""]),
        ("HH,HL,LL", ["HH+hh", "HH+LL", "+HL", "H+L"], ["HH", "", "HL", "HL"]),
        ("HH,HL,LL", ["HH", "HLL"], "'HLL' in row 3"),
        ("sr/sr,Sr/sr,Sr/Sr", ["sr/Sr", "Sr/-", "sr/sr"], ["Sr/sr", "Sr/sr Sr/Sr", "sr/sr"]),
        ("HH,HL,LK", ["HH", "LL"], "'LL' in row 3"),
        ("HH,HL,LL", ["", "NA"], "is empty for all"),
        ("HH,hh ,HH", [], "a state twice"),
        ("HH,HL,LL,H", [], "only the three genotypes"),
        ("HH", [], "two or more states"),
    ],
)
def test_scores_are_read_as_people_write_them(states, cells, expected, tmp_path):
    """A plus between two cells stands for a specimen's two views."""
    rows = [
        {"filename": f"{number}_{view}.jpg", "specimen": f"CAM{number + 1}", "Gene": part}
        for number, cell in enumerate(cells)
        for view, part in zip("dv", cell.split("+") if len(cell) > 1 else [cell], strict=False)
    ]

    def read():
        [(name, listed)] = read_option([f"gene={states}"]).items()
        sheet, names = read_sheet(save(tmp_path / "t.csv", rows)), [r["filename"] for r in rows]
        subjects = list_subjects(gather(sheet, list(map(Path, names))), names)
        allowed = read_scores(name, listed, sheet, subjects).allowed
        return ["" if own.all() else " ".join(np.array(listed)[own]) for own in allowed]

    if isinstance(expected, str):
        with pytest.raises(HybridwingError, match=expected):
            read()
    else:
        assert read() == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, -1.5) for cell in ("-1,500", "−1.5°", "S 1.5", "1°30'S", "1º 29′ 60″ s", "-1 30")),
        ("0°30'N", 0.5),
        ("-5e-04", -0.0005),
        *((cell, None) for cell in ("91", "1.5 W", "-1.5 N", "1 75", "9853000", "1.5-1.6", "")),
    ],
)
def test_a_latitude_is_read_as_people_write_it(cell, expected):
    assert read_degrees(cell, "NS", 90) == pytest.approx(expected)
