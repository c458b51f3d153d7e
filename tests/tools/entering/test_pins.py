"""`check` asks pip about the pins. The index is a folder of empty wheels, served on the loopback."""

import contextlib
import functools
import http.server
import socket
import threading

import pytest

import hybridwing_api as api
from helpers import cli, make_zip
from hybridwing_api.entering.pins import check_pins

pytestmark = pytest.mark.slow

LINUX = "cp310-cp310-manylinux_2_28_x86_64"
WHEELS = [
    ("torch", "2.6.0", LINUX, ""),
    ("numpy", "2.2.6", LINUX, ""),
    ("numpy", "2.3.0", "cp311-cp311-manylinux_2_28_x86_64", ""),
    ("scipy", "1.15.0", "cp310-cp310-macosx_14_0_arm64", ""),
    ("tqdm", "5.0", "py3-none-any", "Requires-Python: >=3.11\n"),
    ("seaborn", "0.13", "py3-none-any", "Requires-Dist: numpy<2\n"),
    ("timm", "1.0.9", "py3-none-any", "Requires-Dist: torch>=3; sys_platform == 'win32'\n"),
    ("open_clip_torch", "4.0", "py3-none-any", "Requires-Dist: torch>=2.6\n"),
]


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """Points pip at the index, and yields the addresses that it asks for."""
    for name, version, tag, extra in WHEELS:
        folder = tmp_path / "index" / name.replace("_", "-")
        folder.mkdir(parents=True, exist_ok=True)
        info = f"{name}-{version}.dist-info"
        files = {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{extra}",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n",
        }
        make_zip(folder / f"{name}-{version}-{tag}.whl", files)
    (tmp_path / "index/numpy/numpy-1.19.5.tar.gz").touch()
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("PIP_NO_INDEX", "0")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


def entry(folder, *lines):
    (api.init(folder / "entry") / "requirements.txt").write_text("\n".join(lines))
    return folder / "entry"


def assert_each_says(remarks, *texts):
    assert len(remarks) == len(texts), remarks
    for remark, text in zip(remarks, texts, strict=True):
        assert text in remark


def test_pins_that_the_platform_cannot_install_are_faults(tmp_path, fetched):
    pins = ("torch==9.9.9", "numpy==2.3.0", "scipy==1.15.0", "tqdm==5.0", "torch==2.5.1+cu121")
    findings = api.check(entry(tmp_path, *pins))
    assert_each_says(
        findings.faults,
        "no torch==9.9.9",
        "up to 2.2.6",
        "no scipy==1.15.0",
        ">=3.11",
        "+suffix",
    )
    assert findings.unchecked == findings.warnings == []


def test_sound_pins_pass_and_large_wheels_are_not_fetched(tmp_path, fetched):
    findings = api.check(entry(tmp_path, "torch==2.6", "numpy==2.2.6", "seaborn==0.13"))
    assert findings.faults == findings.unchecked == []
    assert_each_says(findings.warnings, "reinstall torch", "needs numpy<2, but 2.2.6 is pinned")
    assert "/torch/" in fetched and not any("torch-2" in address for address in fetched)


def test_what_a_pin_needs_can_reinstall_torch_too(tmp_path, fetched):
    findings = api.check(entry(tmp_path, "timm==1.0.9", "open-clip-torch", "numpy==1.19.5"))
    assert findings.faults == []
    assert_each_says(
        findings.warnings, "open-clip-torch needs torch>=2.6, which makes the platform reinstall"
    )
    assert_each_says(findings.unchecked, "numpy==1.19.5 has no wheel")


def test_an_index_that_is_down_is_no_proof_against_a_pin(tmp_path, fetched, monkeypatch):
    with contextlib.closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        findings = api.check(entry(tmp_path, "numpy==2.1.0"))
    assert findings.faults == []
    assert_each_says(findings.unchecked, "numpy==2.1.0 installs is unchecked")


def test_with_no_index_the_zip_is_written_and_called_unchecked(tmp_path, caplog):
    packed = api.pack(entry(tmp_path, "torch==2.6.0", "timm==1.0.22"), tmp_path / "s.zip")
    assert "Unchecked: whether torch==2.6.0" in caplog.text and "timm" not in caplog.text
    result = cli("check", packed)
    assert result.returncode == 3 and "is unchecked: no fault was found" in result.stderr
    assert "reinstall torch" in result.stdout and "ready" not in result.stdout + result.stderr


def test_a_folder_of_wheels_is_no_proof_against_a_pin(tmp_path, fetched, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index/tqdm"))
    findings = check_pins(["tqdm==4.1"])
    assert not findings.faults and "unchecked" in findings.unchecked[0]
