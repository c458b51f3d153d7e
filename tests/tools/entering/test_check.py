"""`check` agrees with the platform both ways, and names the real cause."""

import socket
import zipfile

import pytest

import hybridwing_api as api
from helpers import cli, make_zip
from hybridwing_api.entering import trial

pytestmark = pytest.mark.slow


def model(body="return image.width / 3", top="", load="pass"):
    return f"{top}\nclass Model:\n    def load(self): {load}\n    def predict(self, image):\n        {body}\n"


GOOD = {
    "model.py": model(),
    "metadata": "description: a test\n",
    "requirements.txt": "numpy\r\nPillow==11.0.0\n",
}


def check(folder, files):
    return api.check(
        make_zip(
            folder / "s.zip",
            {name: text for name, text in (GOOD | files).items() if text is not None},
        )
    )


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"metadata": "description: x\ncommand: y"}, "`command:` line"),
        ({"metadata.yaml": "command: y"}, "metadata.yaml has a `command:`"),
        *(
            ({"requirements.txt": line}, "`numpy==VERSION`")
            for line in ("numpy>=1", "numpy==1.*", "numpy==latest", "numpy ")
        ),
        ({"requirements.txt": "numpy\n\nscipy"}, "line 2 (''): blank lines"),
        ({"requirements.txt": "# mine"}, "comments"),
        ({"requirements.txt": "open_clip_torch"}, "spell it open-clip-torch"),
        ({"requirements.txt": "flask"}, "not on the whitelist"),
        ({"model.py": model(top="import timm")}, "add timm to requirements.txt"),
        ({"model.py": model(top="import hybridwing")}, "imports hybridwing, which is neither"),
        ({"model.py": model("raise KeyError('k')")}, "predict() on colour-0.jpg: KeyError"),
        ({"model.py": model("return '0.5'")}, "not a finite number"),
        ({"model.py": model(load="1 / 0")}, "failed in load(): ZeroDivisionError"),
        (
            {"model.py": model(load="open('weights.pt')"), "weights.pt": "1"},
            "Path(__file__).parent",
        ),
        ({"model.py": "try: pass\nexcept* OSError: pass"}, "not valid Python 3.10"),
        (
            {"model.py": model(top="import parts.net"), "parts\\net.py": ""},
            "made on Windows with backslashes",
        ),
    ],
)
def test_what_fails_on_the_platform_is_a_fault(tmp_path, files, advice):
    [fault] = check(tmp_path, files).faults
    assert advice in fault


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"metadata": None}, "no `metadata`"),
        ({"model.py": model("return image.getpixel((0, 0))[0]")}, "on grey.jpg"),
        ({"unused.py": "print 'old'"}, "unused.py, line 1"),
        ({"model.py": model("time.sleep(0.4); return 1", "import time")}, "too slow"),
        (
            {"model.py": "\ufeff" + model(top="import itertools\ndef rare(): itertools.batched")},
            "model.py uses something that came with Python 3.12",
        ),
    ],
)
def test_what_runs_there_is_a_warning_at_most(tmp_path, files, warning):
    findings = check(tmp_path, files)
    assert (findings.faults, findings.unchecked) == ([], []) and any(
        warning in each for each in findings.warnings
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"model.py": model(top="import nflows")}, "this machine lacks nflows"),
        (
            {
                "model.py": model(top="from numpy import float_"),
                "requirements.txt": "numpy==1.26.0",
            },
            "zip pins 1.26.0",
        ),
    ],
)
def test_this_machines_gaps_are_not_blamed_on_the_zip(tmp_path, files, cause):
    findings = check(tmp_path, files)
    assert findings.faults == [] and cause in findings.unchecked[-1]


def test_a_file_outside_the_zip_and_the_network_are_noticed(tmp_path):
    (tmp_path / "weights.txt").write_text("1")
    [fault] = check(
        tmp_path, {"model.py": model(load=f"open({str(tmp_path / 'weights.txt')!r}).read()")}
    ).faults
    assert "weights.txt, which is outside the zip" in fault
    with socket.create_server(("127.0.0.1", 0)) as server:
        load = f"socket.create_connection({server.getsockname()})"
        findings = check(tmp_path, {"model.py": model(top="import socket", load=load)})
    assert findings.faults == [] and "needs the network" in findings.warnings[0]


def test_a_hang_is_named_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setitem(trial.TIMEOUTS, "idle", 3)
    [fault] = check(tmp_path, {"model.py": model(top="import time", load="time.sleep(500)")}).faults
    assert "load(): it hangs" in fault and "model.py, line 3" in fault


def test_check_exits_zero_only_for_a_sound_zip(tmp_path):
    optional = "import numpy\ntry:\n    import typer\nexcept ImportError:\n    pass"
    assert (
        cli(
            "check", make_zip(tmp_path / "good.zip", GOOD | {"model.py": model(top=optional)})
        ).returncode
        == 0
    )
    wrapped = cli(
        "check", make_zip(tmp_path / "w.zip", {f"mine/{name}": text for name, text in GOOD.items()})
    )
    assert wrapped.returncode == 1 and "wrapping folder mine/" in wrapped.stderr
    assert "no model.py" in cli("check", make_zip(tmp_path / "e.zip", {"metadata": ""})).stderr


def test_a_zip_that_is_too_slow_is_not_called_ready(tmp_path):
    slow = GOOD | {"model.py": model("time.sleep(0.3); return 1", "import time")}
    result = cli("check", make_zip(tmp_path / "slow.zip", slow))
    assert result.returncode == 0 and "may be stopped at its limit of 600 s" in result.stdout
    assert "is ready" not in result.stdout


def test_a_started_entry_packs_without_litter_and_a_broken_one_does_not(tmp_path):
    folder = api.init(tmp_path / "mine")
    for name in (
        ".git/config",
        "__pycache__/model.pyc",
        "env/pyvenv.cfg",
        "env/lib/a.py",
        "data/weights.txt",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    for _ in range(2):
        with zipfile.ZipFile(api.pack(folder, folder / "entry.zip")) as archive:
            assert archive.namelist() == ["metadata", "model.py", "requirements.txt"]
    (folder / "requirements.txt").write_text("numpy>=1\n")
    with pytest.raises(ValueError, match="no zip was written"):
        api.pack(folder, tmp_path / "broken.zip")
    with pytest.raises(ValueError, match="requirements.txt.*--force"):
        api.init(folder)
    assert not (tmp_path / "broken.zip").exists()
