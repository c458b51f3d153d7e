"""A species classifier accepts only photos that are like their species' training photos."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import hybridwing_api as api
from helpers import ROOT, read_rows
from hybridwing.errors import HybridwingError
from hybridwing.saved.models import load_model, save_model
from hybridwing_train.species.likeness import (
    MOST_PHOTOS,
    Embedded,
    fit_likeness,
    least_likeness,
    likeness_as_unknown,
    sample_rows,
)
from tiny import TINY_TIMM, species_folder

pytestmark = pytest.mark.slow

FORMAT_1 = ROOT / "tests/format_1"
SMALL = [*TINY_TIMM, "size=32", "batch_size=16", "min_photos=5", "epochs=2"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return species_folder(tmp_path_factory.mktemp("species"))


@pytest.fixture(scope="module")
def with_strangers(tmp_path_factory, folder):
    """The strangers are red admirals with white stripes."""
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("with") / "strangers")
    shutil.rmtree(copy / "Rarity")
    (copy / "A stranger").mkdir()
    for number in range(5):
        pixels = np.array(Image.open(folder / f"Red Admiral/{number}.png"))
        pixels[::8] = 255
        Image.fromarray(pixels).save(copy / f"A stranger/{number}.png")
    return copy


@pytest.fixture(scope="module")
def run(tmp_path_factory, folder):
    return api.train_species(folder, tmp_path_factory.mktemp("run"), settings=SMALL).parent


def clusters(species, seed):
    """Training, validation and test photos of made-up species, with fewer photos than features."""
    random = np.random.default_rng(seed)
    means, spread = random.normal(0, 0.6, (species, 96)), random.uniform(0.2, 2, 96)
    for count in (8, 40, 40):
        labels = np.repeat(np.arange(species), count)
        embeddings = (means[labels] + random.normal(size=(len(labels), 96))) * spread
        yield Embedded(embeddings.astype(np.float32), labels)


def greatest(likeness, photos):
    return likeness(torch.from_numpy(photos.embeddings)).amax(dim=1).numpy()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("known", "most_errors"), [(2, 0.5), (3, 0.5), (25, 0.15)])
def test_a_limit_from_known_species_holds_back_unknown_ones(known, most_errors, seed):
    """With few species the limit is rough, as the model's caveat says."""
    *parts, test = clusters(known + 20, seed)
    training, validation = (Embedded(*(a[part.labels < known] for a in part)) for part in parts)
    likeness = fit_likeness(training, known)
    as_unknown = likeness_as_unknown(training, validation, known)
    limit = least_likeness(greatest(likeness, validation), as_unknown, 0.1)
    passes = greatest(likeness, test) >= limit
    assert passes[test.labels >= known].mean() < most_errors
    assert passes[test.labels < known].mean() > min(0.75, 1 - most_errors)


def test_a_species_with_one_photo_or_none_has_a_finite_likeness():
    embeddings = np.array([[1, 0, 5], [0, 1, 5]], np.float32)
    likeness = fit_likeness(Embedded(embeddings, np.array([0, 2])), 3)
    expected = np.array([[1, 0, -1], [-1, 0, 1]])
    assert likeness(torch.from_numpy(embeddings)).numpy() == pytest.approx(expected, abs=1e-4)


def test_only_common_species_are_sampled():
    labels = np.repeat([0, 1], [3 * MOST_PHOTOS, 8])
    rows = sample_rows(np.arange(0, len(labels), 2), labels, 0)
    assert np.bincount(labels[rows]).tolist() == [MOST_PHOTOS, 4] and not (rows % 2).any()


@pytest.mark.parametrize("adjust", [False, True])
def test_predict_holds_back_strangers_and_says_why(tmp_path, run, with_strangers, adjust):
    tally = api.predict_species(with_strangers, run, tmp_path / "s.csv", adjust=adjust)
    rows = read_rows(tmp_path / "s.csv")
    assert {(r["accepted"], r["status"]) for r in rows if "A stranger" in r["filename"]} == {
        ("false", "unfamiliar: unlike the training photos of that species")
    }
    assert tally.unfamiliar == sum(row["status"] != "ok" for row in rows)
    assert tally.accepted > len(rows) / 2 and "the limit on likeness is rough" in tally.caveat


def test_the_reports_show_the_cost_and_the_catch(tmp_path, run, with_strangers):
    left_out = json.loads((run / "metrics.json").read_text())["left_out_in_turn"]
    said = f"held back {left_out['unfamiliar']} of 6 test photos"
    assert left_out["unfamiliar"] > 3 and said in (run / "report.html").read_text()

    photos = shutil.copytree(with_strangers, tmp_path / "photos")
    Image.new("RGB", (40, 40), (40, 200, 40)).save(photos / "Red Admiral/mislabelled.png")
    result = api.evaluate_species(run, photos, tmp_path / "out")
    assert (result["photos"], result["top1"]) == (7, pytest.approx(6 / 7))
    assert [each["filename"] for each in result["mistakes"]] == ["Red Admiral/mislabelled.png"]
    assert (result["unknown_species"]["photos"], result["unknown_species"]["accepted"]) == (5, 0)
    assert "Unknown species accepted" in (tmp_path / "out/report.html").read_text()

    for name in {path.name for path in photos.iterdir()} - {"A stranger"}:
        shutil.rmtree(photos / name)
    with pytest.raises(HybridwingError, match="no photo is left.*does not know: A stranger"):
        api.evaluate_species(run, photos, tmp_path / "none")


def test_a_fine_tuned_network_has_a_limit_too_even_with_two_species(tmp_path, with_strangers):
    settings = [*SMALL, "min_photos=12", "epochs=1"]
    model = api.train_species(with_strangers, tmp_path / "r", recipe="resnet152", settings=settings)
    assert len(load_model(model, "species").method.classes) == 2
    tally = api.predict_species(with_strangers / "=Green", model, tmp_path / "s.csv")
    assert (tally.accepted, tally.unfamiliar) == (0, 11)


def test_the_limit_can_be_turned_off(tmp_path, folder, with_strangers):
    model = api.train_species(folder, tmp_path / "run", settings=[*SMALL, "target_unknown=1"])
    tally = api.predict_species(with_strangers / "A stranger", model, tmp_path / "s.csv")
    assert not tally.unfamiliar and "may accept species that it was not trained on" in tally.caveat


def test_a_released_model_keeps_its_results_also_when_saved_again(tmp_path):
    save_model(load_model(FORMAT_1 / "species", "species"), "card", tmp_path / "again")
    expected = read_rows(FORMAT_1 / "expected_species.csv")
    for model in FORMAT_1 / "species", tmp_path / "again":
        api.predict_species(sorted(FORMAT_1.glob("*.jpg")), model, tmp_path / "s.csv")
        for row, recorded in zip(read_rows(tmp_path / "s.csv"), expected, strict=True):
            assert list(row) == list(recorded)
            for column, value in recorded.items():
                if column.endswith("confidence"):
                    assert float(row[column]) == pytest.approx(float(value), abs=1e-3)
                else:
                    assert row[column] == value
