"""Ranking a class's entries, and models against a collection's labels."""

import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import make_zip
from hybridwing_ingest import platform_facts

MODEL = "class Model:\n def load(self): pass\n def predict(self, image): return {}"
COLLECTION = """Image name;Catalog number;Subspecies;Decision
a_d.jpg;1;lativitta x notabilis;
a_v.jpg;1;lativitta x notabilis;
b.jpg;2;lativitta;hybrid
c.jpg;3;lativitta;
d.jpg;4;;pure
e.jpg;5;notabilis;unsure
lost.jpg;6;notabilis;
"""


def test_a_broken_entry_is_a_row_that_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(platform_facts, "TIME_LIMIT", 4)
    bodies = {"flat": "0.5", "raises": "int('<b>')", "hangs": "__import__('time').sleep(99)"}
    zips = [
        make_zip(tmp_path / f"{name}.zip", {"model.py": MODEL.format(body)})
        for name, body in bodies.items()
    ]
    zips.append(make_zip(tmp_path / "wrapped.zip", {"entry/model.py": MODEL.format(1)}))
    (tmp_path / "cut.zip").write_bytes(b"PK")
    (tmp_path / "short.txt").write_text("drawn_val_01.jpg,1")
    entries = [*zips, tmp_path / "cut.zip", tmp_path / "short.txt"]
    result = api.compare(samples.REFERENCE, entries, tmp_path / "out", images=samples.VAL)
    assert [entry["short_name"] for entry in result["entries"]] == ["flat.zip"]
    causes = ["ValueError", "still running", "wrapping folder", "readable zip", "no prediction"]
    page = (tmp_path / "out/leaderboard.html").read_text()
    for entry, cause in zip(result["broken"], causes, strict=True):
        assert cause in entry["error"] and cause in page
    assert "&lt;b&gt;" in page and "<b>" not in page

    with pytest.raises(ValueError, match="(?s)no entry could be scored.*cut.zip"):
        api.compare(samples.REFERENCE, entries[-2:], tmp_path / "out", images=samples.VAL)
    with pytest.raises(ValueError, match="flat.zip.*--images"):
        api.compare(samples.REFERENCE, entries, tmp_path / "out")
    with pytest.raises(ValueError, match="lacks drawn_val_01.jpg"):
        api.compare(samples.REFERENCE, entries, tmp_path / "out", images=samples.TRAIN)


def test_predicts_tables_are_ranked_by_a_collections_specimens(tmp_path):
    (tmp_path / "labels.csv").write_text(COLLECTION)
    photos = ["a_d", "a_v", "b", "c", "d", "e", "unlisted"]
    tables = {
        "good": ("box/", [0.9, None, 0.6, 0.5, 0.1, 1, 1]),
        "half": ("", [0.9, 0, 0.6, 0.5, 0.1, 0, 0]),
        "short": ("", [0.9, 0.9, 0.6, 0.5]),
    }
    for name, (folder, scores) in tables.items():
        lines = [
            f"{folder}{photo}.jpg," + (",empty file" if score is None else f"{score},ok")
            for photo, score in zip(photos, scores, strict=False)
        ]
        (tmp_path / f"{name}.csv").write_text("\n".join(["filename,score,status", *lines]))
    entries = [tmp_path / f"{name}.csv" for name in tables]
    result = api.compare(tmp_path / "labels.csv", entries, tmp_path)
    assert (result["count"], result["unit"], result["ranked_by"]) == (4, "specimens", "recall")
    figures = [(each["scores"]["recall"], each["scores"]["roc_auc"]) for each in result["entries"]]
    assert figures == [(1, 1), (0.5, 0.75)]
    assert [entry["error"] for entry in result["broken"]] == ["no prediction for d.jpg"]
    assert "unsure: 1 (e.jpg)" in result["notes"][0] and "lost.jpg" in result["notes"][1]
    with pytest.raises(ValueError, match="no prediction for lost.jpg"):
        api.score(tmp_path / "labels.csv", entries[0])


def test_submissions_get_the_figures_that_score_gives_them(tmp_path):
    names = [f"{number}_{side}.jpg" for number in "abcd" for side in "dv"]
    table = tmp_path / "t.csv"
    table.write_text(
        "\n".join(["filename,hybrid_stat", *(f"{name},{int(name < 'c')}" for name in names)])
    )
    for entry in ("one", "two"):
        (tmp_path / entry).mkdir()
        lines = (
            f"{name},{score}" for name, score in zip(names, (9, 1, 8, 2, 4, 3, 5, 0), strict=True)
        )
        (tmp_path / entry / "predictions.txt").write_text("\n".join(lines))
    ranked = api.compare(table, [tmp_path / "one", tmp_path / "two"], tmp_path / "out")
    assert (
        ranked["entries"][0]["scores"]
        == api.score(table, tmp_path / "one/predictions.txt")["scores"]
    )
