import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import hybridwing_samples as samples
from helpers import CHALLENGE, ROOT, SHARED, cli, kill_when, needs_shared, read_rows, visible
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing_api import score
from hybridwing_api.screening.predict import predict
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_ingest.program import list_files, run_submission

pytestmark = pytest.mark.slow

SOME = sorted(samples.VAL.iterdir())


def run(sources, out, model="challenge", rate=0.05):
    predict(sources, out, model=model, false_alarm_rate=rate)
    return {row["filename"]: row for row in read_rows(out)}


def test_odd_names_and_bad_files_each_get_a_row(tmp_path):
    folder = tmp_path / "photos"
    (folder / "box 2").mkdir(parents=True)
    for name in ('a, "b".jpg', "蝶.JPG", "=cmd.jpg", "box 2/c.jpg"):
        shutil.copy(SOME[0], folder / name)
    (folder / "empty.jpg").touch()
    Image.new("RGB", (300, 200), "white").save(folder / "card.png")
    rows = run([folder], tmp_path / "out.csv")
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(['a, "b".jpg', "蝶.JPG", "'=cmd.jpg", "box 2/c.jpg"], "ok"),
        "empty.jpg": "empty file",
        "card.png": "no wings found",
    }
    assert [rows["card.png"][key] for key in ("score", "flagged", "subspecies")] == [
        "",
        "false",
        "",
    ]
    assert list(rows["蝶.JPG"])[:6] == [
        "filename",
        "score",
        "flagged",
        "subspecies",
        "second_subspecies",
        "status",
    ]
    assert visible(tmp_path) == ["out.csv", "photos"]


def test_names_that_would_clash_are_written_in_full(tmp_path):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        shutil.copy(SOME[0], tmp_path / folder / "a.jpg")
    rows = run([tmp_path / "one", tmp_path / "two", tmp_path / "one/a.jpg"], tmp_path / "out.csv")
    assert list(rows) == [str(tmp_path / folder / "a.jpg") for folder in ("one", "two")]


def test_a_photo_is_never_overwritten(tmp_path):
    photo = shutil.copy(SOME[0], tmp_path / "a.jpg")
    with pytest.raises(HybridwingError, match="photo's name"):
        run([photo], photo)


@pytest.mark.parametrize(
    "folder", [samples.VAL, pytest.param(CHALLENGE / "val", marks=needs_shared)]
)
def test_scores_agree_with_ingestion(tmp_path, folder):
    photos = list_files(folder)[:30]
    rows = run(photos, tmp_path / "out.csv")
    ingested = run_submission(ROOT / "submission", photos)
    assert {name: float(row["score"]) for name, row in rows.items()} == pytest.approx(
        ingested, abs=0.001
    )


@pytest.mark.parametrize("model", ["challenge", "collections"])
def test_a_photo_gets_the_same_verdict_in_any_batch(tmp_path, model):
    detector, random = Detector.load(model), np.random.default_rng(0)
    (tmp_path / "empty.jpg").touch()
    Image.new("RGB", (300, 200), "white").save(tmp_path / "card.png")
    photos = [*SOME[::5], tmp_path / "empty.jpg", tmp_path / "card.png"]
    alone = {photo: detector.predict(photo) for photo in photos}
    assert len({verdict.subspecies for verdict in alone.values()}) > 2
    for batch in (photos[-2:], *(list(random.choice(photos, 5)) for _ in range(4))):
        for photo, trace in zip(batch, detector.trace_batch(batch), strict=True):
            score = pytest.approx(alone[photo].score, abs=1e-5)
            chances = pytest.approx(alone[photo].probabilities, abs=1e-4)
            assert trace.verdict == replace(alone[photo], score=score, probabilities=chances)


def test_flags_follow_the_false_alarm_rate_and_the_csv_can_be_scored(tmp_path, detector):
    pure = detector.model.calibration["pure_scores"]
    for rate in (0.01, 0.05, 0.5):
        threshold = detector.threshold_at(rate)
        assert rate - 0.01 < sum(value > threshold for value in pure) / len(pure) <= rate
    rows = run([samples.VAL], tmp_path / "out.csv", rate=0.01).values()
    assert all(
        (row["flagged"] == "true") == (float(row["score"]) > detector.threshold_at(0.01))
        for row in rows
    )
    assert score(samples.REFERENCE, tmp_path / "out.csv", tmp_path, resamples=0)["photos"] == len(
        rows
    )


def test_a_whole_photo_model_too_gives_no_number_for_nonsense(tmp_path, tiny_model):
    Image.new("RGB", (300, 200), "white").save(tmp_path / "card.png")
    rows = run([tmp_path / "card.png", SOME[0]], tmp_path / "out.csv", tiny_model)
    assert [bool(row["score"]) for row in rows.values()] == [False, True]


def test_a_killed_run_keeps_the_old_file_and_carries_on(tmp_path):
    folder = shutil.copytree(samples.VAL, tmp_path / "photos")
    out, journal = tmp_path / "out.csv", tmp_path / ".out.csv.progress"
    out.write_text("old")

    def some_are_done():
        return journal.exists() and journal.read_bytes().count(b"\n") > 3

    kill_when(some_are_done, "predict", folder, "--force", "--model", "challenge", "--out", out)
    assert out.read_text() == "old"
    shutil.copy(SOME[-1], folder / SOME[0].name)  # A photo that changed must be scored again.
    assert (
        "Carrying on"
        in cli("predict", folder, "--force", "--model", "challenge", "--out", out).stderr
    )
    assert read_rows(out) == list(run([folder], tmp_path / "fresh.csv").values())
    assert not journal.exists()


def test_a_full_disk_keeps_the_old_report(tmp_path):
    (tmp_path / "r.html").write_text("old")
    result = cli(
        "predict",
        samples.VAL,
        "--force",
        "--out",
        tmp_path / "r.csv",
        "--report",
        tmp_path / "r.html",
        disk_bytes=40_000,
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert (tmp_path / "r.html").read_text() == "old"


def test_the_docs_screening_example_runs(tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    shutil.copytree(samples.VAL, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    exec(example)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(SOME) and lines[0].startswith(SOME[0].name) and lines[0].endswith("ok")


def test_an_incremental_run_reads_only_what_has_changed_and_gives_the_same_table(tmp_path, capsys):
    photos, journal = tmp_path / "photos", tmp_path / ".kept.csv.progress"
    photos.mkdir()
    for number in range(4):
        shutil.copy(SOME[number], photos / f"{number}.jpg")
    predict(photos, tmp_path / "kept.csv", incremental=True)
    (photos / "0.jpg").unlink()
    for name, source in (("1.jpg", SOME[20]), ("new.jpg", SOME[21])):
        shutil.copy(source, photos / name)
    for done in (2, 4):
        predict(photos, tmp_path / "kept.csv", incremental=True)
        assert f"{done} of 4 photos are done" in capsys.readouterr().err
        assert journal.read_bytes().count(b"\n") == 4  # Nothing of the old photos stays.
    predict(photos, tmp_path / "fresh.csv")
    for kept, fresh in zip(
        *(read_rows(tmp_path / f"{each}.csv") for each in ("kept", "fresh")), strict=True
    ):
        assert float(kept.pop("score")) == pytest.approx(float(fresh.pop("score")), abs=1e-4)
        assert kept == fresh


DRAWN_MODEL = ROOT / "tests/format_2/wings"


def screened(folder, lines, model=DRAWN_MODEL):
    """Each line is a drawn photo's number, a name for it, and its other cells."""
    for line in lines:
        number, name = line.split(",")[:2]
        shutil.copy(samples.VAL / f"drawn_val_{number}.jpg", folder / name)
    rows = [line.partition(",")[2] for line in lines]
    (folder / "t.csv").write_text("\n".join(["filename,specimen,subspecies", *rows]), "utf-8")
    options = {"model": model, "labels": folder / "t.csv", "specimens": folder / "s.csv"}
    tally = predict(folder, folder / "r.csv", **options)
    return tally, read_rows(folder / "r.csv"), read_rows(folder / "s.csv")


def test_unlike_wings_under_one_number_are_kept_apart_with_their_flags(tmp_path):
    lines = ["01,a.jpg,7,", "02,b.jpg,7,", "10,c.jpg,7,", "05,e.jpg,8,", "05,f.jpg,8,"]
    tally, rows, specimens = screened(tmp_path, lines)
    assert [row["flagged"] for row in rows] == ["false", "false", "true", "false", "false"]
    assert [row["filename"] for row in specimens] == ["a.jpg | b.jpg", "c.jpg", "e.jpg | f.jpg"]
    assert "wings are unlike" in tally.notes[0] and "2 (7 (a.jpg), 7 (c.jpg))" in tally.notes[0]
    again = gather(read_sheet(tmp_path / "r.csv"), sorted(tmp_path.glob("*.jpg")))
    assert len(again.specimens) == 3


def test_a_photo_that_its_like_outweighs_is_named(tmp_path):
    tally, _, _ = screened(tmp_path, ["09,a.jpg,7,", "10,b.jpg,7,"])
    assert (tally.flagged, tally.notes) == (1, [])
    lines = ["09,a.jpg,7,", *(f"01,{name}.jpg,7," for name in "bcdefg")]
    tally, _, _ = screened(tmp_path, lines, ROOT / "tests/format_2/specimens")
    assert tally.flagged == 0 and tally.notes[0].endswith("are under it: 1 (a.jpg).")


def test_a_rows_unlike_photos_keep_the_flag_and_are_named(tmp_path):
    for name, number in ("a", "01"), ("b", "02"), ("c", "10"):
        shutil.copy(samples.VAL / f"drawn_val_{number}.jpg", tmp_path / f"{name}.jpg")
    (tmp_path / "t.csv").write_text("filename,specimen\na.jpg|b.jpg|c.jpg,7")
    tally = predict(tmp_path, tmp_path / "r.csv", model=DRAWN_MODEL, labels=tmp_path / "t.csv")
    *_, hybrid = read_rows(tmp_path / "r.csv")
    assert (tally.specimens, tally.flagged, hybrid["specimen_score"]) == (1, 1, hybrid["score"])
    assert tally.notes == [
        "Specimens whose photos look so unlike that they may show two butterflies: 1 (7)."
    ]


@needs_shared
def test_real_sides_stay_one_specimen_and_another_butterflys_underside_hides_no_flag(tmp_path):
    museum = SHARED / "data/museum"
    rows = [row for row in read_rows(museum / "specimens.csv") if row["subspecies"] == "lativitta"]
    pure, hybrid = (
        [row for row in rows if row["hybrid_stat"] == kind] for kind in ("non-hybrid", "hybrid")
    )
    other = next(
        row for row in read_rows(museum / "specimens.csv") if row["subspecies"] == "cyrbia"
    )
    pairs = {"1": pure[:2], "2": hybrid[:2], "3": [hybrid[2], pure[3]], "4": [other, pure[5]]}
    for number, pair in pairs.items():
        for row in pair:
            shutil.copy(
                museum / row["view"] / row["filename"], tmp_path / f"{number}_{row['view']}.png"
            )
    tally = predict(tmp_path, tmp_path / "r.csv")
    flags = {row["specimen"]: row["flagged"] == "true" for row in read_rows(tmp_path / "r.csv")}
    assert flags == {
        "1": False,
        "2": True,
        "3": True,
        "4_dorsal.png": False,
        "4_ventral.png": False,
    }
    assert tally.notes[1].endswith("two butterflies: 1 (3).")


def test_a_cross_is_spelled_one_way(tmp_path):
    crosses = ["notabilis x lativitta", "lativitta × notabilis"] * 2
    lines = [f"{9 + n:02},{n}.jpg,{n + 1},{cross}" for n, cross in enumerate(crosses)]
    _, rows, specimens = screened(tmp_path, lines, "challenge")
    assert {row["label"] for row in rows} == {"notabilis x lativitta"}
    assert len({row["subspecies"] for row in rows}) == 2  # Each parent is the likelier somewhere.
    assert len({row["predicted_scientific_name"] for row in specimens}) == 1
