"""`measure --ruler` gives the right scale, or none and the reason."""

import itertools
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw

import hybridwing_api as api
from helpers import SHARED, needs_shared, read_rows
from hybridwing.errors import HybridwingError
from hybridwing_api.measuring import measure as measuring
from hybridwing_api.measuring.rulers import units
from hybridwing_api.measuring.rulers.reader import find_scale
from hybridwing_api.measuring.sizes import best_forewings

pytestmark = pytest.mark.slow

# The millimetres from tick to tick, and every how many ticks a longer kind comes.
MM, HALF_MM, PLAIN = (1, (5, 10)), (0.5, (2, 10, 20)), (1, ())
EIGHTHS, SIXTEENTHS = (25.4 / 8, (2, 4, 8)), (25.4 / 16, (2, 4, 8, 16))
TENTHS, TWENTIETHS = (2.54, (5, 10)), (1.27, (2, 10, 20))


def ruler(*edges, scale=10, light=False):
    """90 mm long, with `scale` pixels to each."""
    picture = Image.new("L", (90 * 30, 24 * 30), 30 if light else 230)
    for spacing, ranks in edges:
        draw = ImageDraw.Draw(picture)
        for count, left in enumerate(30 * np.arange(1, 89, spacing)):
            length = 75 + 35 * sum(count % every == 0 for every in ranks)
            draw.rectangle((round(left), 0, round(left) + 5, length), 230 if light else 30)
        picture = picture.rotate(180)
    return picture.resize((90 * scale, 24 * scale))


def turned(picture, degrees):
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=150)


@pytest.mark.parametrize(
    ("edges", "note"),
    [
        ([MM], "millimetres"),
        ([HALF_MM], "half millimetres"),
        ([EIGHTHS], "1/8 inch"),
        ([SIXTEENTHS], "1/16 inch"),
        ([MM, TENTHS], "millimetres"),
    ],
)
def test_a_ruler_is_read_at_any_turn_and_size(edges, note):
    random = np.random.default_rng(0)
    for scale, light in itertools.product((7, 13), (False, True)):
        photo = turned(ruler(*edges, scale=scale, light=light), random.uniform(0, 360))
        read = find_scale(photo, scale * random.uniform(27, 42))
        assert read.pixels_per_mm == pytest.approx(scale, rel=0.005)
        assert read.note == f"ruler: {note}"


@pytest.mark.parametrize("forewing", [24, 33, 46])
@pytest.mark.parametrize(
    ("edge", "reason"), [(TENTHS, units.MISFIT), (TWENTIETHS, units.MISFIT), (PLAIN, units.NO_UNIT)]
)
def test_what_may_be_inches_gives_no_scale(edge, reason, forewing):
    read = find_scale(turned(ruler(edge), 20), 10 * forewing)
    assert read.pixels_per_mm is None and read.note.startswith(reason)


@pytest.mark.parametrize("other", [SIXTEENTHS, TENTHS])
@pytest.mark.parametrize("forewing", [15, 70])
def test_two_edges_overrule_the_wings(other, forewing):
    read = find_scale(turned(ruler(MM, other), 20), 10 * forewing)
    assert read.pixels_per_mm == pytest.approx(10, rel=0.005)


def test_rulers_that_disagree_or_slant_give_no_scale():
    photo = Image.new("L", (1100, 700), 150)
    photo.paste(ruler(MM), (50, 50))
    slanted = photo.transform(
        photo.size, Image.Transform.PERSPECTIVE, (1, 0, 0, 0, 1, 0, 6e-5, 0), 2
    )
    assert find_scale(slanted, 330).note == units.SLANTED
    photo.paste(ruler(MM, scale=11), (50, 400))
    assert find_scale(photo, 330).note == units.DISAGREE


def test_patterns_that_are_no_rulers_give_no_scale():
    random = np.random.default_rng(0)
    bars = np.repeat(np.arange(200) % 2, random.choice([3, 3, 6, 9], 200))
    lines = np.where(np.arange(800) % 50 < 3, 0, np.arange(800) % 10 > 0)
    noise = random.random((300, 300))
    for pattern in np.tile(bars, (60, 1)), np.outer(lines, lines), noise, noise[:5], noise * 0:
        photo = Image.fromarray((255 * pattern).astype(np.uint8))
        for forewing in 100, 200, 330:
            assert find_scale(photo, forewing).pixels_per_mm is None


def test_a_torn_forewing_does_not_count():
    whole, torn = ({"kind": "forewing", "quality": quality} for quality in (0.95, 0.4))
    assert best_forewings([torn, whole, {"kind": "hindwing", "quality": 1}]) == [whole]


@pytest.fixture(scope="module", autouse=True)
def load_the_model_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measuring, "_load", cache(measuring._load))
        yield


@pytest.fixture
def photos(tmp_path, drawn):
    """`large` is decoded at half its size."""
    for name, edges in {"mm": [MM], "tenths": [TENTHS], "&none": []}.items():
        photo = Image.new("RGB", (1080, 920), (185, 185, 185))
        photo.paste(drawn.crop((0, 0, 1080, 660)))
        photo.paste(ruler(*edges), (90, 660))
        photo.save(tmp_path / f"{name}.jpg")
    Image.open(tmp_path / "mm.jpg").resize((3240, 2760)).save(tmp_path / "large.jpg")
    (tmp_path / "empty.jpg").touch()
    return tmp_path


def measure(photos, **options):
    """The notes as one text, and a forewing's row of each photo."""
    done = api.measure(photos, photos / "out", pictures=False, **options)
    rows = read_rows(photos / "out/wings.csv")
    return "\n".join(done.notes), {
        row["filename"][:-4]: row for row in rows if row["kind"] == "forewing"
    }


def test_the_tables_and_the_page_give_the_scale_or_the_reason(photos):
    notes, wings = measure(photos, ruler=True)
    assert "millimetres from a ruler" in next(photos.parent.rglob("measure.json")).read_text()
    assert float(wings["mm"]["pixels_per_mm"]) == pytest.approx(10, rel=0.005)
    assert float(wings["large"]["pixels_per_mm"]) == pytest.approx(30, rel=0.005)
    assert wings["tenths"]["pixels_per_mm"] == wings["&none"]["length_mm"] == ""
    assert wings["tenths"]["scale_note"].startswith(units.MISFIT)
    assert f"({units.NO_RULER}): 1 (&none.jpg)" in notes

    specimens = {row["filename"][:-4]: row for row in read_rows(photos / "out/specimens.csv")}
    for name, column in itertools.product(("mm", "large"), ("length_mm", "area_mm2")):
        expected = pytest.approx(float(wings["mm"][column]), rel=0.08)
        assert float(specimens[name][f"forewing_{column}"]) == expected
    assert specimens["tenths"]["forewing_length_mm"] == specimens["empty"]["forewing_quality"] == ""

    page = (photos / "out/measure.html").read_text("utf-8")
    assert page.count("with its ticks marked") == 3 and "<b>&amp;none.jpg</b>" in page


def test_a_column_comes_before_the_ruler(photos):
    table = photos / "table.csv"
    table.write_text("filename,scale\ntenths.jpg,10\nlarge.jpg,31\nmm.jpg,\n")
    _, wings = measure(photos, ruler=True, labels=table, pixels_per_mm="scale")
    assert (float(wings["large"]["pixels_per_mm"]), wings["tenths"]["scale_note"]) == (31, "given")
    assert wings["mm"]["scale_note"] == "ruler: millimetres"
    with pytest.raises(HybridwingError, match="leaves no photo to --ruler"):
        measure(photos, ruler=True, pixels_per_mm=10)


def test_a_scale_that_no_butterfly_fits_is_pointed_out(photos, tmp_path):
    def doubts(scale):
        done = api.measure(
            min(photos.iterdir()), tmp_path / str(scale), pixels_per_mm=scale, pictures=False
        )
        return [note for note in done.notes if "check their scale" in note]

    assert doubts(0.1) and doubts(1000) and not doubts(10)


def test_a_resumed_run_reads_each_ruler_once(photos, monkeypatch):
    for options in {}, {"ruler": True}:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(measuring, "write_wings", lambda *_: 1 / 0)
            measure(photos, **options)
    monkeypatch.delattr(measuring, "read_ruler")
    assert measure(photos, ruler=True)[1]["mm"]["scale_note"] == "ruler: millimetres"


@needs_shared
@pytest.mark.parametrize(("name", "scale"), [("IMG_1960", 19.98), ("52_SAG_calibrated_D", 14.64)])
def test_real_rulers(name, scale):
    photo = Image.open(next((SHARED / "data/originals").rglob(f"{name}.jpg")))
    read = find_scale(turned(photo.reduce(2), 37), 33 * scale / 2)
    assert read.pixels_per_mm == pytest.approx(scale / 2, rel=0.01)
