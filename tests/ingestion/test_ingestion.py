import shutil
import struct
import subprocess
import sys
import time

import pytest
from filelock import FileLock
from PIL import Image

from helpers import COMMAND, ROOT, cli, make_zip
from hybridwing_api import ingest
from hybridwing_api.entering.check import check
from hybridwing_ingest import platform_facts
from hybridwing_ingest.program import LABEL_FOLDERS, list_files
from hybridwing_ingest.submission import SubmissionError


def model(body="return image.width / 3", top=""):
    return f"{top}\nclass Model:\n    def load(self): pass\n    def predict(self, image):\n        {body}\n"


GOOD = {
    "model.py": model(),
    "metadata": "description: a test\n",
    "requirements.txt": "numpy\nPillow==11.0.0\n",
}


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "hybrid").mkdir(parents=True)
    for width, name in enumerate(["a b,c.JPG", "蝶.png", "hybrid/deep.png"], 1):
        Image.new("RGB", (width, 4)).save(folder / name)
    (folder / "notes.txt").write_text("not a photo")
    return folder


def test_the_folder_runs_with_the_platforms_command_line(tmp_path, photos):
    program = shutil.copytree(ROOT / "ingestion", tmp_path / "program")
    submission = tmp_path / "submission"
    submission.mkdir()
    # The helper shares its name with one of the ingestion program's own modules.
    (submission / "program.py").write_text("DIVISOR = 3")
    (submission / "model.py").write_text(
        model("assert image.tile; return image.width / DIVISOR", "from program import DIVISOR")
    )
    subprocess.run(
        [sys.executable, program / "ingest.py", photos, tmp_path / "out", program, submission],
        check=True,
    )
    assert (tmp_path / "out/predictions.txt").read_text() == "a b,c.JPG,0.3333\n蝶.png,0.6667\n"


@pytest.mark.parametrize(
    ("name", "code"), [("model.py", model("return 9")), ("helper.py", "DIVISOR = 100")]
)
def test_a_users_own_module_never_stands_in_for_the_submissions(
    tmp_path, photos, monkeypatch, name, code
):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "mine"))
    files = {
        "model.py": model("return image.width / DIVISOR", "from helper import DIVISOR"),
        "helper.py": "DIVISOR = 4",
    }
    predictions = ingest(make_zip(tmp_path / "s.zip", files), photos, tmp_path / "out")
    assert "a b,c.JPG,0.25\n" in predictions.read_text()


@pytest.mark.slow
def test_the_command_reads_label_folders_and_installs_nothing(tmp_path, photos):
    # Were it installed, a version that does not exist would fail the run.
    submission = make_zip(tmp_path / "s.zip", GOOD | {"requirements.txt": "nflows==0.0.0.1\n"})
    assert cli("ingest", submission, photos, "--out", tmp_path, PIP_NO_INDEX="1").returncode == 0
    assert "deep.png,1.0\n" in (tmp_path / "predictions.txt").read_text()
    asked = cli("ingest", submission, photos, "--out", tmp_path, "--install", PIP_NO_INDEX="1")
    assert "pip could not install nflows" in asked.stderr

    shutil.copy(photos / "hybrid/deep.png", photos)
    with pytest.raises(SubmissionError, match="deep.png is in two places"):
        list_files(photos, LABEL_FOLDERS)


@pytest.mark.parametrize(
    "body", ["raise ValueError('no')", "return float('nan')", "import os; os._exit(0)"]
)
def test_a_failed_run_leaves_no_predictions(tmp_path, photos, body):
    earlier = ingest(make_zip(tmp_path / "good.zip", GOOD), photos, tmp_path)
    with pytest.raises(SubmissionError, match="a b,c.JPG|ended its process early"):
        ingest(make_zip(tmp_path / "s.zip", {"model.py": model(body)}), photos, tmp_path)
    assert not earlier.exists()


@pytest.mark.slow
def test_a_thread_left_running_does_not_hang_the_run(tmp_path, photos):
    top = "import threading\nthreading.Thread(target=threading.Event().wait).start()"
    submission = make_zip(tmp_path / "s.zip", {"model.py": model(top=top)})
    subprocess.run(
        [*COMMAND, "ingest", submission, photos, "--out", tmp_path], check=True, timeout=60
    )


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.slow
def test_the_submission_ends_with_the_command(tmp_path, photos, ending):
    lock, started = tmp_path / "alive", tmp_path / "started"
    top = f"import filelock, time\nalive = filelock.FileLock({str(lock)!r})\n"
    top += f"alive.acquire()\nopen({str(started)!r}, 'w')"
    submission = make_zip(tmp_path / "s.zip", {"model.py": model("time.sleep(90)", top)})
    with subprocess.Popen([*COMMAND, "ingest", submission, photos, "--out", tmp_path]) as command:
        while not started.exists():
            assert command.poll() is None
            time.sleep(0.01)
        getattr(command, ending)()
    with FileLock(lock, timeout=30) as taken:
        assert taken.is_locked


def test_a_run_past_the_platforms_limit_is_reported_and_finished(
    tmp_path, photos, monkeypatch, capsys
):
    monkeypatch.setattr(platform_facts, "TIME_LIMIT", 0.01)
    assert ingest(make_zip(tmp_path / "s.zip", GOOD), photos, tmp_path).exists()
    assert "the platform would stop it" in capsys.readouterr().err


@pytest.mark.parametrize(
    "entry", ["../out.txt", "a/../../out.txt", "..\\out.txt", "C:/out.txt", "absolute"]
)
def test_an_entry_outside_the_folder_is_refused(tmp_path, entry):
    entry = str(tmp_path / "out.txt") if entry == "absolute" else entry
    with pytest.raises(SubmissionError, match="points outside"):
        check(make_zip(tmp_path / "s.zip", GOOD | {entry: "x"}))


def test_a_zip_past_the_limits_is_refused_unopened(tmp_path):
    with pytest.raises(SubmissionError, match="10,001 entries"):
        check(make_zip(tmp_path / "many.zip", {f"{number}": "" for number in range(10_001)}))

    path = make_zip(tmp_path / "large.zip", {f"{number}": "x" for number in range(6)})
    start, *entries = path.read_bytes().split(b"PK\x01\x02")
    claims = [entry[:20] + struct.pack("<I", 4 * 10**9) + entry[24:] for entry in entries]
    path.write_bytes(b"PK\x01\x02".join([start, *claims]))
    with pytest.raises(SubmissionError, match="would unpack to 24.0 GB"):
        check(path)
