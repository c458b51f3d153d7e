"""A `measure` that release 0.3 was killed in. tests/release_0_3/measure/make.py made it."""

import hashlib
import json
import os
import re
import shutil

import pytest

import hybridwing_api as api
from helpers import ROOT, read_rows
from hybridwing.photos.files import find_photos
from hybridwing_api.screening.journal import _line
from hybridwing_io.files import file_identity

FIXTURE = ROOT / "tests/release_0_3/measure"


@pytest.fixture
def photos(tmp_path):
    """A stored row is tied to its photo's place and date, so each is tied anew, as 0.3 would have."""
    photos = shutil.copytree(FIXTURE / "photos", tmp_path / "photos")
    journal = photos / "patterns/.wings.csv.progress"
    settings, lines = (FIXTURE / "settings.txt").read_text(), []
    for name, line in zip(("a.jpg", "b.jpg"), journal.read_bytes().split(b"\n")[1:], strict=True):
        key = hashlib.sha256(os.fsencode(f"{settings} {file_identity(photos / name)}")).hexdigest()
        lines.append(_line(key.encode(), json.loads(line.split(b" ", 3)[3])))
    journal.write_bytes(b"".join(lines))
    return photos


def test_the_same_command_finishes_it(photos):
    """Its stored rows are outdated, so those photos are measured again."""
    out = photos / "patterns"
    options = {"between": ("notabilis", "lativitta"), "along": "altitude", "pixels_per_mm": 2}
    assert api.measure(photos, out, labels=FIXTURE / "table.csv", **options).measured == 3
    for name in "wings.csv", "specimens.csv":
        recorded = read_rows(FIXTURE / "finished" / name)
        for row, then in zip(read_rows(out / name), recorded, strict=True):
            for column, cell in then.items():
                if re.fullmatch(r"-?\d+\.\d+", cell):
                    # 0.3 went by the finder's coarse outlines, so every number has moved a little.
                    within = 0.3 if column.startswith("pc") else 0.06
                    now, was = float(row[column]), float(cell)
                    if column.startswith("pc"):  # A component has no direction of its own.
                        now, was = abs(now), abs(was)
                    assert now == pytest.approx(was, rel=0.05, abs=within), column
                # A drawn hindwing is too regular for its side to be told.
                elif then.get("kind") != "hindwing" or column not in ("side", "cutout"):
                    assert row[column] == cell, column
    cutouts = {out / row["cutout"] for row in read_rows(out / "wings.csv")}
    masks = {out / f"masks/{name}.jpg.png" for name in "abc"}
    assert set(out.rglob("*.png")) == cutouts | masks
    assert not [*out.rglob("*.part"), *out.rglob("*.progress")]


def test_its_pictures_are_no_photos(photos):
    assert [path.name for path in find_photos([photos])] == ["a.jpg", "b.jpg", "c.jpg"]
