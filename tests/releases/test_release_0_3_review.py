"""What a curator stored with the reports of 0.3.0 opens whole."""

import hashlib
import json
import os
import re
import shutil

import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing_collection.labels import list_photos
from pages import exported, imported, shown

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/release_0_3/review"
RECORDED = json.loads((RELEASED / "recorded.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The photos and the stored files, with a report made from each of the two tables."""
    folder = tmp_path_factory.mktemp("released")
    photos = folder / "photos"
    photos.mkdir()
    for name in RECORDED["results"].keys() - RECORDED["unreadable"].keys():
        shutil.copy(samples.VAL / name, photos)
    (photos / "IMG_1.jpg").write_text("not a photo")
    (photos / "empty.jpg").touch()
    for stored in ("collection.csv", "decisions.csv", "local_storage.json"):
        content = (RELEASED / stored).read_bytes()
        # That release knew an unreadable photo by its whole path, which is another one here.
        for name, identity in RECORDED["unreadable"].items():
            here = hashlib.sha256(os.fsencode(photos / name)).hexdigest()[:24]
            content = content.replace(identity.encode(), here.encode())
        (folder / stored).write_bytes(content)
    last_change = max(json.loads(entry)["time"] for entry in in_browser(folder).values())
    os.utime(folder / "decisions.csv", (last_change / 1000 + 60,) * 2)
    for table in ("collection", "decisions"):
        screen(photos, folder / f"{table}.csv", folder / f"from_{table}")
    return folder


def screen(photos, labels, stem):
    report = stem.with_suffix(".html")
    api.predict(photos, stem.with_suffix(".csv"), model="challenge", labels=labels, report=report)
    return report.as_uri()


def in_browser(folder):
    return json.loads((folder / "local_storage.json").read_text("utf-8"))


def open_with_storage(page, folder, table):
    page.goto((folder / f"from_{table}.html").as_uri())
    page.evaluate("stored => Object.assign(localStorage, stored)", in_browser(folder))
    page.reload()


def test_the_commands_read_its_export(folder):
    assert RECORDED["results"] == {
        row["filename"]: [row["specimen"], row["label"], row["decision"]]
        for row in read_rows(folder / "from_decisions.csv")
    }
    listing = list_photos([(folder / "decisions.csv", folder / "photos")])
    taught = zip(listing.paths, listing.labels, strict=True)
    assert {path.name: label.name for path, label in taught} == RECORDED["taught"]


@pytest.mark.parametrize("table", ["collection", "decisions"])
def test_a_report_shows_its_export_and_writes_it_again(page, folder, tmp_path, table):
    page.goto((folder / f"from_{table}.html").as_uri())
    if table == "collection":
        imported(page, folder / "decisions.csv")
    assert shown(page) == RECORDED["exported"]
    again = read_rows(exported(page, "#export-decisions", tmp_path / "again.csv"))
    for new, old in zip(again, read_rows(folder / "decisions.csv"), strict=True):
        new["photo_id"] = re.sub(r" v\w+", "", new["photo_id"])  # That release wrote no stamps.
        if old["Image"] in RECORDED["unreadable"]:
            del new["photo_id"], old["photo_id"]
        assert new == old


@pytest.mark.parametrize("table", ["collection", "decisions"])
def test_a_report_shows_what_it_left_in_the_browser(page, folder, table):
    open_with_storage(page, folder, table)
    assert shown(page) == RECORDED["in_browser"]
    assert page.text_content("#controls .unexported") == RECORDED["unexported"]


def test_its_decisions_on_unreadable_photos_follow_the_folder_once_opened(page, folder, tmp_path):
    open_with_storage(page, folder, "collection")
    moved = shutil.copytree(folder / "photos", tmp_path / "moved")
    page.goto(screen(moved, folder / "collection.csv", tmp_path / "r"))
    assert shown(page) == RECORDED["in_browser"]
