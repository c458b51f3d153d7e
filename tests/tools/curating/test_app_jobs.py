"""The sample, drawers, and photos that can't be written beside."""

import pytest

from apps import App, drawn_collection
from drawers import draw_drawer
from helpers import needs_posix, read_rows
from pages import save

pytestmark = [pytest.mark.slow, needs_posix]


def test_the_sample_is_ready_to_teach_and_to_measure(tmp_path):
    with App(tmp_path) as app:
        app.collection = app.do("sample")["collection"]
        assert "82 of 82 photos found a row" in app.ask("steps/choose").text
        assert "You can teach now" in app.ask("steps/teach").text
        assert 'value="HH,HL,LL"' in app.ask("steps/measure").text


def test_a_drawer_is_offered_for_cutting_and_its_crops_take_its_place(tmp_path):
    photos = tmp_path / "archive"
    drawn_collection(photos, ["a.jpg"])
    draw_drawer(2, 2)[0].save(photos / "A12.jpg")
    photos.chmod(0o555)
    with App(tmp_path) as app:
        app.open(photos)
        app.screen()
        assert "1 photo of a whole drawer" in app.ask("steps/screen").text
        app.screen("split")
        assert "of a whole drawer" not in app.ask("steps/screen").text
        (results,) = tmp_path.glob("Documents/hybridwing/archive-*")
        rows = read_rows(results / "built-in/results.csv")
        assert [row["source"] for row in rows] == ["", *["A12.jpg"] * 4]
        assert len(read_rows(results / "decisions.csv")) == 5
        assert app.ask("picture", photo=rows[1]["filename"], kind="overview").ok
        photos.chmod(0o755)
        (photos / "A12.jpg").rename(photos / "Cabinet 1.jpg")
        app.screen()
        app.screen("split")
        assert [row["source"] for row in read_rows(results / "built-in/results.csv")] == [
            "",
            *["Cabinet 1.jpg"] * 4,
        ]
        # Teaching counts the crops too, though they lie apart from the photos.
        decided = read_rows(results / "decisions.csv")
        save(
            results / "decisions.csv",
            [row | {"decision": "pure", "decision_name": "venus"} for row in decided[:2]],
        )
        app.do("start", job="teach")
        assert "needs 5 pure specimens, and has venus (2)" in app.finish()
    assert sorted(path.name for path in photos.iterdir()) == ["Cabinet 1.jpg", "a.jpg", "table.csv"]
