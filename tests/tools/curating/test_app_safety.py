"""Whom the app answers, what it hands out, and what it says when something is wrong."""

import io
import shutil
import sys

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from apps import App, drawn_collection, wait_for
from helpers import cli, needs_posix, read_rows
from pages import save

pytestmark = [pytest.mark.slow, needs_posix]
MARKUP = "<img src=x onerror=window.top.ran=1>"
NAMES = f"{MARKUP}.jpg", "=1+1 & #é%41.jpg", "c.jpg"
READS = "", "welcome", "folders", "status", "steps/choose", "report", "picture", "result"
WRITES = "decisions", "do/open", "do/sample", "do/quit", "do/start"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    photos = home / MARKUP
    rows = drawn_collection(photos, NAMES)
    rows = [*rows, rows[0] | {"filename": f"gone{MARKUP}.jpg"}]
    save(
        photos / "table.csv",
        [row | {MARKUP: MARKUP + str(n % 2), "subspecies": MARKUP} for n, row in enumerate(rows)],
    )
    (home / "secret.csv").write_text("filename\nprivate")
    shutil.copy(photos / "c.jpg", home / "outside.jpg")
    (photos / "link.jpg").symlink_to(home / "secret.csv")
    with App(home) as started:
        started.home, started.photos, started.before = home, photos, contents(photos)
        started.open(photos)
        assert not (photos / "hybridwing-results").exists()  # Only looking writes nothing.
        started.do("use_table", path=photos / "table.csv")
        started.screen()
        yield started


def test_it_listens_on_loopback_alone_and_needs_no_torch(app):
    server = psutil.Process(app.process.pid)
    listening = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", app.port)]
    assert all(app.ask(f"steps/{step}").ok for step in ("choose", "screen", "teach", "measure"))
    assert not any("libtorch" in each.path for each in server.memory_maps())


@pytest.mark.parametrize(
    "fault",
    [
        {"key": None},
        {"key": ""},
        {"key": "é"},
        {"headers": {"Host": "photos.example"}},
        {"headers": {"Host": "127.0.0.1.example"}},
        {"headers": {"Host": "localhost:80@photos.example"}},
        {"headers": {"Origin": "http://photos.example"}},
        {"headers": {"Origin": "http://127.0.0.1:1"}},
        {"headers": {"Origin": "null"}},
        {"headers": {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}},
        {"headers": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}},
    ],
    ids=str,
)
def test_a_request_without_the_key_or_from_elsewhere_is_refused(app, fault):
    replies = [app.ask(path, **fault) for path in READS] + [
        app.ask(path, [], **fault) for path in WRITES
    ]
    assert {reply.status_code for reply in replies} == {403}
    assert not any(app.key in reply.text for reply in replies)
    assert app.ask("status", headers={"Origin": app.origin}).ok


def test_it_hands_out_its_results_and_nothing_else(app):
    results = app.photos / "hybridwing-results"
    (results / "built-in/linked.csv").symlink_to(app.home / "secret.csv")
    assert (
        app.ask("result", name="decisions.csv").content == (results / "decisions.csv").read_bytes()
    )
    for name in (
        "../../secret.csv",
        app.home / "secret.csv",
        "built-in/linked.csv",
        "../table.csv",
        "app.json",
    ):
        assert "is not among this collection's results" in app.ask("result", name=name).text
    assert (
        "sandbox"
        in app.ask("result", name="built-in/report.html", shown="").headers[
            "Content-Security-Policy"
        ]
    )

    for kind in ("photo", "original"):
        assert (
            Image.open(io.BytesIO(app.ask("picture", photo=NAMES[1], kind=kind).content)).width
            > 100
        )
        for name in ("../outside.jpg", app.home / "outside.jpg", "link.jpg", "table.csv"):
            reply = app.ask("picture", photo=name, kind=kind)
            assert reply.status_code == 400 and "private" not in reply.text


def test_names_and_cells_stay_text_and_no_photo_changes(app, browser):
    page = browser.new_page()
    page.goto(f"{app.address}#{app.collection}")
    report = page.frame_locator("#report")
    for step in ("choose", "screen", "teach", "measure"):
        page.click(f"[data-step={step}]")
        expect(page.locator("main h2").first).to_have_text(
            {"choose": "Your photos"}.get(step, step.title())
        )
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
    page.click("[data-step=review]")
    card = report.locator("article", has=report.get_by_role("heading", name=NAMES[1]))
    card.locator("img").first.evaluate("picture => picture.decode()")
    card.get_by_text("Pure", exact=True).click()
    expect(report.locator("#controls .unexported")).to_have_text("Saved")
    assert report.locator("img[src=x]").count() == 0 and page.evaluate("window.ran") is None
    rows = read_rows(app.photos / "hybridwing-results/decisions.csv")
    assert [row["filename"] for row in rows if row["decision"]] == [f"'{NAMES[1]}"]
    assert contents(app.photos) == app.before


def test_an_error_is_a_sentence_that_names_the_cause(app):
    (app.home / "empty").mkdir()
    for folder, cause in (
        ("empty", "no photos in"),
        ("lost", "is not there"),
        ("secret.csv", "not a folder"),
    ):
        said = app.ask("do/open", [("path", str(app.home / folder))]).text
        assert cause in said and folder in said
    assert "choose a folder" in app.ask("status", collection="other").text
    app.do("start", job="measure", along="height", pixels_per_mm="")
    assert app.finish().startswith("“Clines” needs one column named height")
    taken = cli("app", "--no-browser", "--port", app.port)
    assert taken.stderr.startswith(f"Error: port {app.port} is in use")


def test_results_that_she_has_edited_are_kept_and_stop_nothing(app):
    results = app.photos / "hybridwing-results"
    (results / "built-in/specimens.csv").write_text("her own notes")
    app.screen()
    (kept,) = results.glob("earlier/built-in specimens *.csv")
    assert kept.read_text() == "her own notes" and kept.name in app.ask("steps/screen").text


def test_a_job_that_the_system_kills_says_so_and_one_that_is_stopped_does_not(app):
    app.do("start", job="screen", among="")
    assert "another job is running" in app.ask("do/start", [("job", "screen"), ("among", "")]).text
    (worker,) = wait_for(psutil.Process(app.process.pid).children)
    wait_for(lambda: worker.cpu_times().user > 0.2)
    worker.kill()
    assert "was ended by the system" in app.finish()

    app.do("start", job="screen", among="")
    (worker,) = wait_for(psutil.Process(app.process.pid).children)
    app.do("stop")
    assert not worker.is_running() and app.finish() == ""
    assert '"job": null' in (app.photos / "hybridwing-results/app.json").read_text()


def test_the_browser_is_started_without_the_key_and_its_address_works_once(tmp_path):
    opened = tmp_path / "opened.txt"
    (tmp_path / "browser.py").write_text(
        f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])"
    )
    with App(tmp_path, BROWSER=f"{sys.executable} {tmp_path / 'browser.py'} %s") as app:
        address = wait_for(lambda: opened.exists() and opened.read_text())
        assert address.startswith(app.origin) and app.key not in address
        assert app.session.get(address).url == app.address
        assert app.session.get(address).status_code == 403
