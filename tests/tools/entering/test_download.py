import hashlib
import io
import signal
import subprocess
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from helpers import COMMAND, cli, kill_when, needs_posix, visible
from hybridwing_api.entering.download import TABLES, download
from hybridwing_api.entering.polite import request_spacing
from hybridwing_io.outputs import OutputError

_buffer = io.BytesIO()
Image.fromarray(np.random.default_rng(0).integers(0, 255, (400, 600, 3), np.uint8)).save(
    _buffer, "JPEG"
)
PHOTO = _buffer.getvalue()
MD5 = hashlib.md5(PHOTO).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, route = self.server, self.path.strip("/")
        server.hits[route] += 1
        server.times.append(time.monotonic())
        status, headers, body = 200, {}, PHOTO
        if "hybridwing" not in self.headers["User-Agent"]:
            status = 403
        elif route == "redirect":
            status, headers, body = 302, {"Location": "/photo"}, b""
        elif route == "busy" and server.hits[route] <= 6:
            status, headers, body = 429, {"Retry-After": "0"}, b"later"
        elif route in ("always-busy", "long-pause", "endless-pause"):
            seconds = {"always-busy": 0, "long-pause": 900, "endless-pause": 90_000}[route]
            status, headers, body = 429, {"Retry-After": seconds}, b"later"
        elif route == "forbidden":
            status = 403
        elif route == "spent":
            headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(time.time() + 1)}
        elif route == "page":
            body = b"<!DOCTYPE html><html>Sign in</html>"
        elif route == "gone":
            status = 404
        elif route == TABLES["val"]:
            body = f"filename,file_url\na.jpg,{server.url}/photo\n".encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        cut = route in ("cut", "stall") or (route == "cut-once" and server.hits[route] == 1)
        self.wfile.write(body[: len(body) * 2 // 3] if cut else body)
        if route == "stall":
            server.closing.wait(30)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.hits, running.times, running.closing = Counter(), [], threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.closing.set()
        running.shutdown()


def table(folder, server, routes, md5=""):
    lines = [f"{name},{server.url}/{route},{md5}" for name, route in routes.items()]
    (folder / "table.csv").write_text("\n".join(["filename,file_url,md5", *lines]))
    return str(folder / "table.csv")


@pytest.mark.parametrize("md5", ["", MD5.upper()])
@pytest.mark.slow
def test_gets_through_a_difficult_server_and_resumes(tmp_path, server, md5):
    routes = {f"{route}.jpg": route for route in ("redirect", "busy", "cut-once")}
    labels = table(tmp_path, server, routes, md5)
    assert download(labels, tmp_path / "out") == []
    assert {
        path.name: path.read_bytes() for path in (tmp_path / "out").glob("*.jpg")
    } == dict.fromkeys(routes, PHOTO)
    assert server.hits["busy"] == 7

    server.hits.clear()
    (tmp_path / "out/busy.jpg").unlink()
    server.hits["busy"] = 6
    assert download(labels, tmp_path / "out") == []
    assert server.hits == {"busy": 7} and (tmp_path / "out/busy.jpg").read_bytes() == PHOTO


def test_failures_are_listed_and_leave_nothing(tmp_path, server):
    routes = {
        "ok.jpg": "photo",
        "../up.jpg": "photo",
        "page.jpg": "page",
        "cut.jpg": "cut",
        "gone.jpg": "gone",
    }
    result = cli("download", table(tmp_path, server, routes), "--out", tmp_path / "out")
    assert result.returncode == 1
    for cause in (
        "../up.jpg: the filename leaves",
        "page.jpg: not an image",
        "cut.jpg: the body was cut",
        "gone.jpg: 404",
    ):
        assert cause in result.stderr
    assert (visible(tmp_path), visible(tmp_path / "out")) == (["out", "table.csv"], ["ok.jpg"])


def test_a_wrong_checksum_keeps_the_old_file(tmp_path, server):
    (tmp_path / "a.jpg").write_bytes(b"old")
    [failure] = download(
        table(tmp_path, server, {"a.jpg": "photo"}, "f" * 32), tmp_path, force=True
    )
    assert MD5 in failure and (tmp_path / "a.jpg").read_bytes() == b"old"


def test_max_side_keeps_only_a_smaller_copy(tmp_path, server):
    for _ in range(2):
        assert (
            download(
                table(tmp_path, server, {"a.JPG": "photo"}, MD5), tmp_path / "out", max_side=150
            )
            == []
        )
    assert [Image.open(path).size for path in (tmp_path / "out").glob("*.JPG")] == [(150, 100)]
    assert server.hits["photo"] == 1


def test_waits_when_the_allowance_is_spent(tmp_path, server):
    assert (
        download(table(tmp_path, server, {"a.jpg": "spent", "b.jpg": "photo"}), tmp_path, workers=1)
        == []
    )
    assert server.times[1] - server.times[0] > 0.9


def test_zenodo_is_asked_within_both_its_limits():
    assert (
        3600 / request_spacing("zenodo.org") <= 2000
        and 60 / request_spacing("www.zenodo.org") <= 60
    )
    assert request_spacing("notzenodo.org") == 0


def test_a_word_names_the_organisers_table(tmp_path, server):
    assert download("val", tmp_path, organisers=server.url) == []
    assert visible(tmp_path) == ["a.jpg", "ref_val.csv"]


@pytest.mark.slow
def test_a_kill_or_a_full_disk_leaves_no_half_photo(tmp_path, server):
    out = tmp_path / "out"
    kill_when(
        lambda: any(path.stat().st_size for path in out.glob(".*.part")),
        "download",
        table(tmp_path, server, {"a.jpg": "stall"}),
        "--out",
        out,
    )
    assert not (out / "a.jpg").exists()
    labels = table(tmp_path, server, {"a.jpg": "photo"})
    assert cli("download", labels, "--out", out, disk_bytes=20_000).returncode == 1
    assert visible(out) == []


@pytest.mark.parametrize(("md5", "max_side"), [(MD5, None), (MD5, 150), ("", None), ("", 150)])
def test_another_photo_of_the_same_name_is_neither_replaced_nor_accepted(
    tmp_path, server, md5, max_side
):
    labels, mine = table(tmp_path, server, {"a.jpg": "photo"}, md5), tmp_path / "a.jpg"
    Image.new("RGB", (150, 100), "red").save(mine)
    before = mine.read_bytes()
    try:
        [message] = download(labels, tmp_path, max_side=max_side)
    except OutputError as error:
        message = str(error)
        assert not server.hits
    assert "a.jpg" in message and "--force" in message and mine.read_bytes() == before
    assert download(labels, tmp_path, max_side=max_side, force=True) == []
    assert mine.read_bytes() != before


def test_a_namesake_from_another_table_is_kept(tmp_path, server):
    assert download(table(tmp_path, server, {"a.jpg": "photo"}, MD5), tmp_path) == []
    with pytest.raises(OutputError, match="a.jpg"):
        download(table(tmp_path, server, {"a.jpg": "photo"}, "f" * 32), tmp_path)


def test_a_photo_that_is_always_busy_fails_alone(tmp_path, server):
    [failure] = download(
        table(tmp_path, server, {"a.jpg": "always-busy", "b.jpg": "photo"}), tmp_path
    )
    assert failure.startswith("a.jpg: 429") and (tmp_path / "b.jpg").exists()


@pytest.mark.parametrize(
    ("route", "cause"), [("forbidden", "blocked"), ("endless-pause", "over an hour")]
)
def test_a_server_that_blocks_us_is_left_alone(tmp_path, server, route, cause):
    failures = download(table(tmp_path, server, {f"{n}.jpg": route for n in range(40)}), tmp_path)
    assert server.hits[route] < 10 and cause in failures[-1]


@pytest.mark.parametrize("route", ["stall", "long-pause"])
@needs_posix
@pytest.mark.slow
def test_a_waiting_download_keeps_its_folder_and_answers_ctrl_c(tmp_path, server, route):
    arguments = [
        "download",
        table(tmp_path, server, {"a.jpg": route}),
        "--out",
        str(tmp_path / "out"),
    ]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        while not server.hits:
            assert first.poll() is None
            time.sleep(0.01)
        second = cli(*arguments)
        first.send_signal(signal.SIGINT)
        said = first.communicate(timeout=20)[1]  # Before the server gives up, at 30 s.
    assert second.returncode == 1 and "another hybridwing command" in second.stderr
    assert first.returncode and ("Waiting 900 s" in said) == (route == "long-pause")
