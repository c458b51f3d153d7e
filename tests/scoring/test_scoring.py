import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hybridwing_samples as samples
from helpers import ROOT, cli, read_rows
from hybridwing_api import compare, score
from hybridwing_io import pages
from hybridwing_io.tables import TableError
from hybridwing_score.metrics import LEADERBOARD

pytestmark = pytest.mark.slow

ROWS = read_rows(samples.REFERENCE)


def predictions(path, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        "".join(
            f"{row['filename']},{int(row['hybrid_stat']) + noise * random.random():.4f}\n"
            for row in ROWS
        )
    )
    return path


def test_equals_the_organisers_program(tmp_path):
    cases = sorted(path.parent for path in ROOT.glob("tests/scoring_cases/*/ref.csv"))
    assert len(cases) == 8
    for case in cases:
        score(case / "ref.csv", case / "predictions.txt", tmp_path, resamples=0)
        expected, ours = (
            json.loads((folder / "scores.json").read_text()) for folder in (case, tmp_path)
        )
        assert list(ours) == list(expected)
        assert ours == pytest.approx(expected, abs=1e-9), case.name


def test_the_folder_runs_with_the_platforms_command_line(tmp_path):
    shutil.copytree(ROOT / "scoring", tmp_path / "program")
    predictions(tmp_path / "res" / "predictions.txt")
    (tmp_path / "ref").mkdir()
    shutil.copy(samples.REFERENCE, tmp_path / "ref" / "only.csv")
    subprocess.run(
        [sys.executable, tmp_path / "program/score.py", tmp_path, tmp_path / "out"], check=True
    )
    assert json.loads((tmp_path / "out/scores.json").read_text()) == dict.fromkeys(LEADERBOARD, 1)
    details = json.loads((tmp_path / "out/details.json").read_text())
    assert details["groups"]["minor"] == {
        "hybrids": 3, "non_hybrids": 8, "threshold": 0, "found": 3, "false_alarms": 0,
        "recall": 1, "f1": 1, "precision": 1, "roc_auc": 1, "average_precision": 1,
    }  # fmt: skip
    assert {row["name"]: row["flagged"] for row in details["subspecies"]}["hydara x lativitta"] == 2
    assert (tmp_path / "out/detailed_results.html").read_text().count("<img") == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[1:], "no prediction for drawn_val_01.jpg"),
        (lambda lines: [*lines, lines[0]], "more than one prediction for drawn_val_01.jpg"),
        (
            lambda lines: ["drawn_val_01.jpg,nan", *lines[1:]],
            "no finite score for drawn_val_01.jpg",
        ),
        (
            lambda lines: ["drawn_val_01.jpg,-inf", *lines[1:]],
            "no finite score for drawn_val_01.jpg",
        ),
        (
            lambda lines: ["drawn_val_01.jpg,0,5", *lines[1:]],
            "row 1: a comma may be a decimal mark",
        ),
    ],
)
def test_bad_predictions_are_named_and_leave_no_scores(tmp_path, change, cause):
    path = predictions(tmp_path / "predictions.txt")
    score(samples.REFERENCE, path, tmp_path, resamples=0)
    path.write_text("\n".join(change(path.read_text().splitlines())))
    result = cli("score", samples.REFERENCE, path, "--out", tmp_path)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "scores.json").exists()


def test_a_missing_group_gets_words_not_numbers(tmp_path):
    reference = tmp_path / "ref.csv"
    lines = samples.REFERENCE.read_text().replace("hydara", "<b>hydara").splitlines()
    reference.write_text("\n".join(line for line in lines if "mimic" not in line))
    result = score(reference, predictions(tmp_path / "p.txt"), tmp_path, resamples=20)
    assert list(result["scores"]) == [key for key in LEADERBOARD if key.startswith("A_")]
    assert "no hybrids in the mimic group" in result["notes"][0]
    assert "&lt;b&gt;hydara" in (tmp_path / "detailed_results.html").read_text()


def test_target_moves_the_threshold(tmp_path):
    path = predictions(tmp_path / "p.txt", noise=0.9)
    alarms = [
        score(samples.REFERENCE, path, tmp_path, target=t, resamples=0)["groups"]["A"][
            "false_alarms"
        ]
        for t in (0.95, 0.5)
    ]
    assert alarms == [0, 8]


def test_compare_tells_apart_only_what_differs(tmp_path):
    files = [
        predictions(tmp_path / f"{name}.txt", noise)
        for name, noise in (("bad", -900), ("good", 0), ("same", 0.5))
    ]
    result = compare(samples.REFERENCE, files, tmp_path)
    assert [entry["name"] for entry in result["entries"]] == [str(files[i]) for i in (1, 2, 0)]
    assert ["can't be told apart" in pair["verdict"] for pair in result["pairs"]] == [
        True,
        False,
        False,
    ]
    with pytest.raises(TableError, match="each once"):
        compare(samples.REFERENCE, [files[0], files[0]], tmp_path)


def test_help_and_score_never_import_torch(tmp_path):
    for arguments in (
        ["--help"],
        ["score", samples.REFERENCE, predictions(tmp_path / "p.txt"), "--out", tmp_path],
    ):
        result = cli(*arguments, PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
        assert result.returncode == 0 and "typer" in imported and "torch" not in imported


@pytest.mark.parametrize("header", ["filename,label,anomaly_score", "image;label;anomaly_score"])
def test_an_unclear_score_column_is_refused_with_the_columns_listed(tmp_path, header):
    separator = header[-14]
    lines = [separator.join([row["filename"], row["hybrid_stat"], "0.5"]) for row in ROWS]
    (tmp_path / "p.csv").write_text("\n".join([header, *lines]))
    with pytest.raises(TableError, match="which column.*label, anomaly_score"):
        score(samples.REFERENCE, tmp_path / "p.csv")


def test_a_lone_column_of_any_name_is_the_score(tmp_path):
    path = predictions(tmp_path / "p.csv")
    path.write_text("filename,anomaly\n" + path.read_text())
    assert score(samples.REFERENCE, path, resamples=0)["scores"]["challenge_score"] == 1


def test_a_photo_that_predict_could_not_judge_ranks_last(tmp_path):
    unjudged = next(
        row for row in ROWS if (row["hybrid_stat"], row["ssp_indicator"]) == ("1", "minor")
    )
    lines = [
        f"{row['filename']},," + "empty file"
        if row is unjudged
        else f"{row['filename']},{int(row['hybrid_stat']) - 5},ok"
        for row in ROWS
    ]
    (tmp_path / "p.csv").write_text("\n".join(["filename,score,status", *lines]))
    result = score(samples.REFERENCE, tmp_path / "p.csv", resamples=0)
    assert result["scores"]["A_score_minor_recall"] == pytest.approx(2 / 3)
    assert "1 of 33 photos have no score" in result["notes"][-1]


def test_scores_that_rounding_has_tied_get_a_note(tmp_path):
    for noise, is_noted in ((0.00001, True), (0.5, False)):
        notes = score(samples.REFERENCE, predictions(tmp_path / "p.txt", noise), resamples=0)[
            "notes"
        ]
        assert any("four decimals" in note for note in notes) == is_noted


def test_an_exact_tie_is_no_lead_and_shares_its_rank(tmp_path):
    noises = {"bad": -900, "one": 0, "two": 0.5}
    files = [predictions(tmp_path / f"{name}.txt", noise) for name, noise in noises.items()]
    result = compare(samples.REFERENCE, files, tmp_path)
    page = (tmp_path / "leaderboard.html").read_text()
    assert "one.txt and two.txt are tied for first place" in page and "lead " not in page
    assert all(row in page for row in ("1. one.txt", "1. two.txt", "3. bad.txt"))
    assert [entry["rank"] for entry in result["entries"]] == [1, 1, 3]
    compare(samples.REFERENCE, files[:2], tmp_path)
    assert "one.txt leads with 1.000" in (tmp_path / "leaderboard.html").read_text()


def test_one_miss_in_thousands_is_not_shown_as_none(tmp_path):
    rows = [("pure", 0, 0.5), ("missed", 1, 0), *((f"h{n}", 1, 1) for n in range(2499))]
    (tmp_path / "ref.csv").write_text(
        "filename,hybrid_stat,ssp_indicator\n"
        + "".join(f"{name}.jpg,{hybrid},mimic\n" for name, hybrid, _ in rows)
    )
    (tmp_path / "p.txt").write_text("".join(f"{name}.jpg,{value}\n" for name, _, value in rows))
    shown = cli(
        "score", tmp_path / "ref.csv", tmp_path / "p.txt", "--out", tmp_path, "--resamples", 0
    )
    assert "0.9996" in shown.stdout and "1.000" not in shown.stdout
    assert "Mimic recall</td><td>0.9996<" in (tmp_path / "detailed_results.html").read_text()


@given(st.integers(1, 10**7), st.integers(0, 3), st.booleans())
def test_only_none_and_all_are_shown_as_none_and_all(whole, few, nearly_all):
    part = max(whole - few, 0) if nearly_all else min(few, whole)
    for shown in (float(pages.figure(part / whole)), float(pages.percent(part / whole)[:-1]) / 100):
        assert (shown == 0, shown == 1) == (part == 0, part == whole)
        assert shown == pytest.approx(part / whole, abs=0.00051)
