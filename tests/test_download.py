import hashlib
import io
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from helpers import cli, kill_when
from hybridwing_cli.download import TABLES, download, request_spacing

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
def test_gets_through_a_difficult_server_and_resumes(tmp_path, server, md5):
    routes = {f"{route}.jpg": route for route in ("redirect", "busy", "cut-once")}
    labels = table(tmp_path, server, routes, md5)
    assert download(labels, tmp_path / "out") == []
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == dict.fromkeys(
        routes, PHOTO
    )
    assert server.hits["busy"] == 7

    server.hits.clear()
    (tmp_path / "out/busy.jpg").write_bytes(PHOTO[:999])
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
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["ok.jpg", "out", "table.csv"]


def test_a_wrong_checksum_keeps_the_old_file(tmp_path, server):
    (tmp_path / "a.jpg").write_bytes(b"old")
    [failure] = download(table(tmp_path, server, {"a.jpg": "photo"}, "f" * 32), tmp_path)
    assert MD5 in failure and (tmp_path / "a.jpg").read_bytes() == b"old"


def test_max_side_keeps_only_a_smaller_copy(tmp_path, server):
    for _ in range(2):
        assert (
            download(
                table(tmp_path, server, {"a.JPG": "photo"}, MD5), tmp_path / "out", max_side=150
            )
            == []
        )
    assert [Image.open(path).size for path in (tmp_path / "out").iterdir()] == [(150, 100)]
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
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "ref_val.csv"]


def test_a_kill_or_a_full_disk_leaves_no_half_photo(tmp_path, server):
    out = tmp_path / "out"
    kill_when(
        lambda: any(path.stat().st_size for path in out.glob(".*")),
        "download",
        table(tmp_path, server, {"a.jpg": "stall"}),
        "--out",
        out,
    )
    assert not (out / "a.jpg").exists()
    labels = table(tmp_path, server, {"a.jpg": "photo"})
    assert cli("download", labels, "--out", out, disk_bytes=20_000).returncode == 1
    assert list(out.iterdir()) == []
