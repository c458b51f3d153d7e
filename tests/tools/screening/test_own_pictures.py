"""The pictures that hybridwing draws are never taken for photos."""

import shutil

import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, read_rows
from hybridwing.photos.files import find_photos
from hybridwing_collection.matching import list_folder
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.outputs import Output, OutputError

PHOTOS = ["a.jpg", "b.jpg", "c.jpg"]


@pytest.fixture
def photos(tmp_path):
    """Three photos, with an interrupted `measure` among them."""
    return shutil.copytree(ROOT / "tests/release_0_3/measure/photos", tmp_path / "moved")


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_photos([folder])]


def add(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(samples.VAL / "drawn_val_01.jpg", folder / name)
    return list(names)


def test_predict_scores_no_mask_even_if_the_hidden_folders_are_lost(tmp_path, detector):
    photos = tmp_path / "photos"
    names = add(photos, "hydara/a.JPG", "masks/mine.png")
    api.measure(photos, photos)
    copy = shutil.copytree(photos, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    for folder in photos, copy:
        assert (folder / "masks/hydara/a.JPG.png").exists()
        assert [verdict.path for verdict in detector.screen(folder)] == [folder / n for n in names]
        assert [row.filenames[0] for row in read_sheet(folder).rows] == names
        assert [path.name for path in list_folder(folder) if path.suffix == ".png"] == ["mine.png"]
    api.predict(photos, tmp_path / "results.csv", model="challenge")
    assert [row["filename"] for row in read_rows(tmp_path / "results.csv")] == names


def test_a_renamed_folder_or_a_retouched_mask_is_still_ours(photos):
    (photos / "patterns/masks").rename(photos / "old")
    (photos / "old/a.jpg.png").write_bytes(b"retouched")
    assert found(photos) == PHOTOS


def test_the_users_own_are_read_wherever_they_lie(photos):
    own = add(photos, "curves.png", "masks/a.jpg.png", "patterns/d.png", "patterns/masks/e.png")
    with Output(photos / "fetched.png", "photo of 0123").replacing() as draft:
        shutil.copy(photos / "a.jpg", draft)
    assert sorted(found(photos)) == sorted([*PHOTOS, *own, "fetched.png"])


def test_a_runs_figures_are_no_photos(tmp_path, tiny_model):
    own = add(tmp_path, "a.jpg")
    run = next(path for path in (tiny_model, *tiny_model.parents) if (path / "run.json").exists())
    shutil.copytree(run, tmp_path / "run")
    add(tmp_path, "run/model/typical_wings.png")
    assert (tmp_path / "run/curves.png").exists() and found(tmp_path) == own


def test_what_is_named_outright_is_read(photos):
    masks = photos / "patterns/masks"
    assert found(masks) == ["a.jpg.png", "b.jpg.png"]
    assert find_photos([masks / "a.jpg.png"]) == [masks / "a.jpg.png"]
    with pytest.raises(OutputError, match="is an input"):  # It would delete them as outdated.
        api.measure(masks, photos / "patterns")
