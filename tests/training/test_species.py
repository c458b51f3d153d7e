import html
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import softmax

from helpers import cli, read_rows
from hybridwing.errors import HybridwingError
from hybridwing_io.outputs import claim_folder
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.species import report
from hybridwing_train.species.calibrate import calibrate
from hybridwing_train.species.evaluate import evaluate_species
from hybridwing_train.species.index import index_collection, split
from hybridwing_train.species.train import train_species
from tiny import BLUE, SPECIES, TINY_TIMM, species_folder

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, "size=32", "batch_size=8", "min_photos=5"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return species_folder(tmp_path_factory.mktemp("species"))


@pytest.fixture(scope="module")
def run(tmp_path_factory, folder):
    out = tmp_path_factory.mktemp("run")
    groups = tmp_path_factory.mktemp("groups") / "groups.csv"
    groups.write_text("Species;Group\nRED admiral;Warm\n")
    train_species(
        folder, out, load_recipe("species", "cpu", [*SMALL, "imbalance=none"]), groups=groups
    )
    return out


def test_the_cpu_recipe_learns_and_reports(run):
    metrics = json.loads((run / "metrics.json").read_text())
    assert (metrics["photos"], metrics["top1"], metrics["mean_recall"], metrics["top3"]) == (
        6,
        1,
        1,
        1,
    )
    assert [(row["group"], row["photos"]) for row in metrics["groups"]] == [
        ("(no group)", 3),
        ("Warm", 3),
    ]
    assert (
        "Too few photos to support 99.5%" in metrics["notes"][0]
        and "Rarity (2)" in metrics["notes"][1]
    )
    page = (run / "report.html").read_text()
    assert html.escape(BLUE) in page and BLUE not in page
    offsets = json.loads((run / "model/model.json").read_text())["calibration"]["adjusted"][
        "offsets"
    ]
    assert offsets[1] > offsets[0] > offsets[2]  # The rarer the species, the greater its lift.


@pytest.mark.parametrize(
    "settings",
    [
        ["pretrained=false"],
        [*TINY_TIMM, "imbalance=oversample"],
        [*TINY_TIMM, "imbalance=weighted_loss"],
    ],
)
def test_the_thesis_recipe_trains(tmp_path, folder, settings):
    recipe = load_recipe(
        "species",
        "resnet152",
        ["size=32", "batch_size=40", "min_photos=5", "epochs=1", *settings],
    )
    train_species(folder, tmp_path, recipe)
    assert 0 < float(read_rows(tmp_path / "log.csv")[0]["loss"]) < 10
    assert json.loads((tmp_path / "metrics.json").read_text())["photos"] == 6


def test_evaluate_leaves_out_what_the_model_has_seen(tmp_path, folder, run):
    copy = shutil.copytree(folder, tmp_path / "copy")
    Image.new("RGB", (40, 40), SPECIES["Red Admiral"][0]).save(copy / "=Green/mislabelled.png")
    result = evaluate_species(run, copy, tmp_path / "out")
    assert (result["photos"], result["top1"]) == (7, pytest.approx(6 / 7))
    assert result["confused"] == [{"true": "=Green", "predicted": "Red Admiral", "photos": 1}]
    assert result["mean_recall"] == pytest.approx(2.5 / 3) and result[
        "mean_precision"
    ] == pytest.approx(2.75 / 3)
    assert "mislabelled.png" in (tmp_path / "out/report.html").read_text()


def test_predict_names_species_and_marks_photos(tmp_path, folder, run):
    (tmp_path / "bad.jpg").touch()
    result = cli(
        "species",
        "predict",
        folder / "=Green",
        tmp_path / "bad.jpg",
        "--model",
        run,
        "--out",
        tmp_path / "s.csv",
    )
    assert result.returncode == 0, result.stderr
    *good, bad = read_rows(tmp_path / "s.csv")
    threshold = json.loads((run / "model/model.json").read_text())["calibration"]["plain"][
        "threshold"
    ]
    assert {row["species"] for row in good} == {"'=Green"}
    assert all(
        (row["accepted"] == "true")
        == (row["status"] == "ok" and float(row["confidence"]) >= round(threshold, 6))
        for row in good
    )
    assert (bad["species"], bad["accepted"], bad["status"]) == ("", "false", "empty file")


def test_a_nas_thumbnail_is_no_photo(tmp_path):
    for name in ("Blue/a.jpg", "Blue/@eaDir/a.jpg/SYNOPHOTO_THUMB_XL.jpg", "@eaDir/Blue/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert index_collection(tmp_path).paths == [tmp_path / "Blue/a.jpg"]


def test_a_table_names_the_same_collection(tmp_path, folder):
    table = tmp_path / "t.csv"
    table.write_text(
        "filename,species\nRed Admiral/0.png,Red Admiral\nRed Admiral/1.png, red  admiral\nno.png,x\n"
    )
    collection = index_collection(table, folder)
    assert (collection.species, collection.missing) == (["Red Admiral"] * 2, ["no.png"])
    with pytest.raises(HybridwingError, match="min_photos=50"):
        train_species(folder, tmp_path / "run", load_recipe("species", "resnet152"))


def test_a_folder_of_species_takes_no_other_folder_of_images(tmp_path, folder):
    with pytest.raises(HybridwingError, match="--images needs a table"):
        train_species(folder, tmp_path / "run", load_recipe("species", "cpu"), images=tmp_path)
    assert index_collection(folder, folder) == index_collection(folder)


@given(st.integers(0, 999))
def test_copies_never_straddle_the_split(seed):
    random = np.random.default_rng(seed)
    digests = random.integers(0, 150, 300)
    parts = split(digests % 3, digests.astype(str), 0.1, 0.2, seed)
    assert len(set(zip(digests, parts, strict=True))) == len(set(digests))
    assert set(parts) == {0, 1, 2}


def test_calibration_recovers_the_temperature_and_meets_its_target():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (8000, 4))
    labels = random.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    calibration = calibrate(2 * logits[:4000], labels[:4000], np.zeros(4), 0.9)
    assert calibration.temperature == pytest.approx(2, rel=0.1) and not calibration.caveat
    chances = calibration.probabilities(2 * logits[4000:])
    accepted = calibration.is_confident(chances.max(axis=1))
    assert np.mean((chances.argmax(axis=1) == labels[4000:])[accepted]) == pytest.approx(
        0.9, abs=0.02
    )
    assert calibrate(logits, logits.argmin(axis=1), np.zeros(4), 0.9).threshold is None


def test_the_report_calls_photos_new_only_when_it_knows(tmp_path, folder, run):
    def claims_so(model):
        evaluate_species(model, folder, tmp_path / "out")
        return "was not trained on" in (tmp_path / "out/report.html").read_text()

    assert claims_so(run)
    moved = shutil.copytree(run / "model", tmp_path / "other/model")
    assert not claims_so(moved)
    other_split = (run / "split.csv").read_text(encoding="utf-8").replace(",train,", ",test,", 5)
    (tmp_path / "other/split.csv").write_text(other_split, encoding="utf-8")
    assert not claims_so(moved)


def test_one_mistake_in_2500_is_not_100_percent(tmp_path, run):
    result = json.loads((run / "metrics.json").read_text()) | {"top1": 2499 / 2500}
    with claim_folder(tmp_path, report.OUTPUTS, [], False) as outputs:
        report.write_report(result, [], outputs)
    page = (tmp_path / "report.html").read_text()
    assert "99.96% of the photos were named rightly" in page and "<td>0.9996 " in page


def test_the_table_comes_first_and_worst_first_and_focus_stays_in_view(tmp_path, run, page):
    result = json.loads((run / "metrics.json").read_text()) | {"mistakes": []}
    for row, recall in zip(result["species"], (1, 0.25, 0.5), strict=True):
        row["recall"] = recall
    with claim_folder(tmp_path, report.OUTPUTS, [], False) as outputs:
        report.write_report(result, [], outputs)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h2").all_text_contents()[-2:] == ["Species", "Mistakes"]
    assert page.get_by_text("No mistakes").is_visible()
    recalls = page.locator("#species td:nth-child(2)").all_text_contents()
    assert recalls == ["0.250", "0.500", "1.000"]

    page.locator("#species button").last.focus()
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
        names = page.locator("#species th").first.bounding_box()
        assert page.locator(":focus").bounding_box()["x"] >= names["x"] + names["width"]
