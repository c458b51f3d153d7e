import shutil
import zipfile

import pytest

import hybridwing_samples as samples
from helpers import ROOT, cli, kill_when, visible
from hybridwing import Detector
from hybridwing.saved.models import BUILT_IN
from hybridwing_api.entering.check import check
from hybridwing_api.entering.pack import pack
from hybridwing_ingest.program import list_files, run_submission
from tiny import FAMILIES, train_tiny

pytestmark = pytest.mark.slow

PHOTOS = list_files(samples.VAL)[::6]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_scores_the_same_from_its_zip(tmp_path, family):
    model = train_tiny(family, tmp_path)
    expected = {verdict.path.name: verdict.score for verdict in Detector.load(model).screen(PHOTOS)}
    pack(model, tmp_path / "s.zip")
    for folder in ("run", "backbone"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    assert run_submission(tmp_path / "s.zip", PHOTOS) == pytest.approx(expected, abs=1e-4)


def test_the_built_in_zip_is_reproducible_small_and_sound(tmp_path, caplog):
    pack(None, tmp_path / "a.zip")
    pack(
        shutil.copytree(BUILT_IN["challenge"], tmp_path / "copy", copy_function=shutil.copy),
        tmp_path / "b.zip",
    )
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    assert (tmp_path / "a.zip").stat().st_size < 25e6
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert (
            archive.read("requirements.txt") == (ROOT / "submission/requirements.txt").read_bytes()
        )
    assert check(tmp_path / "a.zip").faults == []
    assert "lawful" not in caplog.text


def test_a_kill_or_a_full_disk_leaves_a_whole_zip(tmp_path):
    out = tmp_path / "s.zip"
    out.write_bytes(b"old")
    assert cli("pack", "--force", "--out", out, disk_bytes=100_000).returncode == 1
    assert visible(tmp_path) == ["s.zip"] and out.read_bytes() == b"old"
    kill_when(
        lambda: (tmp_path / ".s.zip.part").exists() or out.stat().st_size != 3,
        "pack",
        "--force",
        "--out",
        out,
    )
    assert out.read_bytes() == b"old" or zipfile.ZipFile(out).testzip() is None
