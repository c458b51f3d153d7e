"""Ranking a class's entries, and models against a collection's labels."""

import shutil

import pytest
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import make_zip, read_rows
from hybridwing_ingest import platform_facts
from hybridwing_score import compare as comparison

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


@pytest.mark.slow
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
    assert result["notes"][0].startswith("Columns read in labels.csv")
    assert "unsure: 1 (e.jpg)" in result["notes"][1] and "lost.jpg" in result["notes"][2]
    with pytest.raises(ValueError, match="no prediction for lost.jpg"):
        api.score(tmp_path / "labels.csv", entries[0])


@pytest.mark.slow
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


def ranked(folder, hybrids, pure, **missed):
    """Each entry finds all the hybrids but those that it is given."""
    names = [f"{number}.jpg" for number in range(hybrids + pure)]
    rows = (f"{name},{int(number < hybrids)}" for number, name in enumerate(names))
    (folder / "t.csv").write_text("\n".join(["filename,hybrid_stat", *rows]))
    for entry, misses in missed.items():
        lines = (f"{name},{int(n < hybrids and n not in misses)}" for n, name in enumerate(names))
        (folder / entry).write_text("\n".join(lines))
    result = api.compare(folder / "t.csv", [folder / entry for entry in missed], folder / "out")
    return result, (folder / "out/leaderboard.html").read_text()


@pytest.mark.slow
def test_the_leader_is_tested_against_every_other_entry(tmp_path):
    result, page = ranked(tmp_path, 100, 100, best=range(30), twin=range(38), unlike=range(61, 100))
    assert result["pairs"][0]["verdict"] == "best is ahead of twin"
    headline = "best leads with 0.700, but its lead over unlike could be chance."
    assert headline in page and headline in comparison.summarise(result)
    _, page = ranked(tmp_path, 100, 100, best=range(30), twin=range(38), poor=range(10, 100))
    assert "its lead over every other entry is more than chance" in page


def test_entries_that_agree_on_ten_hybrids_may_still_differ(tmp_path):
    [pair] = ranked(tmp_path, 10, 100, one=[], two=[])[0]["pairs"]
    assert all(low < -0.1 and high > 0.1 for low, high in pair["intervals"].values())


@pytest.fixture
def ranked_scores(monkeypatch):
    """The scores that reach the leaderboard, for each entry."""
    seen, compare = [], comparison.compare

    def spy(reference, entries, **options):
        seen.extend(list(entry.scores) for entry in entries.values())
        return compare(reference, entries, **options)

    monkeypatch.setattr(comparison, "compare", spy)
    return seen


def test_a_specimen_is_ranked_by_its_photos_evidence(tmp_path, ranked_scores):
    odd, grey = "unfamiliar: another species", "greyscale: colour is missing"
    specimens = [
        ((0.95, "ok"), (0.25, "ok"), 0.9),  # Evidence of 54 and -6.
        ((0.2, "ok"), (0.99, odd), 0.2),
        ((0.95, odd), (0.25, odd), 0.9),
        ((0.3, "ok"), (0.99, grey), 0.3),
        ((0.99, grey), ("", "empty file"), 0),
    ]
    labels, ours, logits = (
        ["filename,specimen,hybrid_stat"],
        ["filename,score,status"],
        ["filename,score"],
    )
    for number, (*photos, _) in enumerate(specimens):
        for side, (score, status) in enumerate(photos):
            labels.append(f"{number}{side}.jpg,S{number},{number % 2}")
            ours.append(f"{number}{side}.jpg,{score},{status}")
            logits.append(f"{number}{side}.jpg,{number - 4 * side}")
    for name, lines in {"labels.csv": labels, "ours.csv": ours, "logits.csv": logits}.items():
        (tmp_path / name).write_text("\n".join(lines))
    result = api.compare(
        tmp_path / "labels.csv", [tmp_path / "ours.csv", tmp_path / "logits.csv"], tmp_path
    )
    assert ranked_scores == [pytest.approx([each[-1] for each in specimens]), [-2, -1, 0, 1, 2]]
    assert "logits.csv: 5 specimens have their photos' mean score" in result["notes"][-1]


@pytest.mark.slow
def test_compare_ranks_by_the_specimen_scores_that_predict_gives(tmp_path, ranked_scores):
    photos = tmp_path / "photos"
    photos.mkdir()
    lines = ["filename,specimen,subspecies"]
    for place, number in enumerate(("01", "10", "02", "11", "03", "12")):
        shutil.copy(samples.VAL / f"drawn_val_{number}.jpg", photos / f"{place}.jpg")
        lines.append(
            f"{place}.jpg,S{place // 2},{'lativitta x notabilis' if place < 2 else 'lativitta'}"
        )
    Image.open(photos / "5.jpg").convert("L").save(photos / "5.jpg")
    (labels := tmp_path / "labels.csv").write_text("\n".join(lines))
    tables = tmp_path / "labelled.csv", tmp_path / "bare.csv"
    api.predict(photos, tables[0], labels=labels, model="challenge")
    api.predict(photos, tables[1], model="challenge")
    api.compare(labels, tables, tmp_path / "out")
    own = [float(row["specimen_score"]) for row in read_rows(tables[0])[::2]]
    assert ranked_scores == [pytest.approx(own, abs=1e-4)] * 2


def test_an_unfamiliar_photo_counts_where_predict_counted_it(tmp_path, ranked_scores):
    (tmp_path / "labels.csv").write_text(
        "filename,specimen,hybrid_stat\na.jpg,S1,1\nb.jpg,S1,1\nc.jpg,S2,0"
    )
    for name, third in (("same.csv", "S2,0.1"), ("regrouped.csv", "S1,0.9")):
        (tmp_path / name).write_text(
            "filename,score,status,specimen,specimen_score\n"
            f"a.jpg,0.25,ok,S1,0.9\nb.jpg,0.95,unfamiliar,S1,0.9\nc.jpg,0.1,ok,{third}"
        )
    api.compare(
        tmp_path / "labels.csv", [tmp_path / "same.csv", tmp_path / "regrouped.csv"], tmp_path
    )
    assert ranked_scores == [[0.9, 0.1], [0.25, 0.1]]


def test_an_unknown_header_is_an_error_though_the_score_needs_no_such_column(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("".join(f"{row['filename']},0.5\n" for row in read_rows(samples.REFERENCE)))
    with pytest.raises(ValueError, match="no column headed nope"):
        api.score(samples.REFERENCE, file, tmp_path / "out", columns={"specimen": "nope"})


def test_a_copy_is_called_one_and_the_columns_read_are_no_warning(tmp_path):
    (tmp_path / "t.csv").write_text("Image name,hybrid_stat\na.jpg,1\nb.jpg,0\n")
    entries = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for file in entries:
        file.write_text("a.jpg,0.9\nb.jpg,0.1\n")
    result = api.compare(tmp_path / "t.csv", entries, tmp_path / "out")
    assert result["pairs"][0]["verdict"].endswith("all their scores are the same")
    page = (tmp_path / "out/leaderboard.html").read_text()
    assert page.index('class="headline"') < page.index('<p class="soft names">Columns read')
