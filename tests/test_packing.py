import json
import shutil
import zipfile

import pytest

import hybridwing_samples as samples
from helpers import ROOT, cli, kill_when
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing.saved import BUILT_IN
from hybridwing_cli.check import check
from hybridwing_cli.pack import pack
from hybridwing_ingest.program import list_files, run_submission
from tiny import FAMILIES, train_tiny

PHOTOS = list_files(samples.VAL)[::6]
FORMAT_1 = ROOT / "tests/format_1"


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_scores_the_same_from_its_zip(tmp_path, family):
    model = train_tiny(family, tmp_path)
    expected = {verdict.path.name: verdict.score for verdict in Detector.load(model).screen(PHOTOS)}
    pack(model, tmp_path / "s.zip")
    for folder in ("run", "backbone"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    assert run_submission(tmp_path / "s.zip", PHOTOS) == pytest.approx(expected, abs=1e-4)


def test_the_built_in_zip_is_reproducible_small_and_sound(tmp_path):
    pack(None, tmp_path / "a.zip")
    pack(
        shutil.copytree(BUILT_IN, tmp_path / "copy", copy_function=shutil.copy), tmp_path / "b.zip"
    )
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    assert (tmp_path / "a.zip").stat().st_size < 25e6
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert (
            archive.read("requirements.txt") == (ROOT / "submission/requirements.txt").read_bytes()
        )
    assert check(tmp_path / "a.zip") == []


def test_a_kill_or_a_full_disk_leaves_a_whole_zip(tmp_path):
    out = tmp_path / "s.zip"
    out.write_bytes(b"old")
    assert cli("pack", "--out", out, disk_bytes=100_000).returncode == 1
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == b"old"
    kill_when(
        lambda: (tmp_path / ".s.zip.part").exists() or out.stat().st_size != 3, "pack", "--out", out
    )
    assert out.read_bytes() == b"old" or zipfile.ZipFile(out).testzip() is None


def test_a_model_of_format_1_gives_its_recorded_scores():
    expected = json.loads((FORMAT_1 / "expected_scores.json").read_text())
    detector = Detector.load(FORMAT_1 / "model")
    assert expected and {
        name: detector.predict(FORMAT_1 / name).score for name in expected
    } == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (
            "model.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 2'),
            "has format 2",
        ),
        ("model.json", lambda data: data[:99], "is corrupt"),
        ("model.json", lambda data: b"[]", "is corrupt"),
        (
            "weights.safetensors",
            lambda data: data[:-1] + bytes([data[-1] ^ 1]),
            "fails its checksum",
        ),
    ],
)
def test_a_corrupt_or_newer_model_is_refused_by_name(tmp_path, name, damage, cause):
    model = shutil.copytree(FORMAT_1 / "model", tmp_path / "mine")
    (model / name).write_bytes(damage((model / name).read_bytes()))
    with pytest.raises(HybridwingError, match=f"mine.*{cause}"):
        pack(model, tmp_path / "s.zip")
