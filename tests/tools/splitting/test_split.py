import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from typer.testing import CliRunner

import hybridwing_api as api
import hybridwing_samples as samples
from drawers import draw_drawer, draw_pinned
from helpers import SHARED, needs_shared, read_rows, visible
from hybridwing import Detector
from hybridwing.detector import Trace, Verdict
from hybridwing.errors import HybridwingError
from hybridwing.photos.files import find_photos
from hybridwing.status import OK
from hybridwing_api.splitting.names import crop_name, stem_of_crop, stems_of
from hybridwing_api.splitting.network import load_network
from hybridwing_api.splitting.noticing import DRAWER, noticing_drawers
from hybridwing_api.splitting.order import reading_order
from hybridwing_api.splitting.teaching.__main__ import train
from hybridwing_cli.main import app
from hybridwing_collection.specimens import group_photos
from hybridwing_io.outputs import OutputError
from pages import exported

EDGES = "left", "top", "right", "bottom"
LINING = 228, 226, 218


def boxes_in(folder):
    return np.array([[int(row[edge]) for edge in EDGES] for row in read_rows(folder / "boxes.csv")])


def assert_fit(boxes, true):
    """Each box holds its specimen, to within 1% of its wingspan, with little to spare."""
    spare = (np.array(true) - boxes) * [1, 1, -1, -1]
    shares = spare / np.ptp(true[0][::2])
    assert shares.min() > -0.01 and shares.max() < 0.15


@pytest.fixture
def drawer(tmp_path):
    (tmp_path / "photos").mkdir()
    draw_drawer(2, 2)[0].save(tmp_path / "photos/a.jpg")
    return tmp_path / "photos/a.jpg"


@pytest.mark.parametrize("lining", [LINING, (70, 72, 78)])
@pytest.mark.slow
def test_every_specimen_is_cut_out_in_reading_order(tmp_path, lining):
    picture, true = draw_drawer(3, 4, lining=lining, gap=3)
    picture.save(tmp_path / "a.png")
    result = CliRunner().invoke(app, ["split", str(tmp_path / "a.png"), "--out", str(tmp_path)])
    assert "cut out 12 specimens" in result.output
    assert_fit(boxes := boxes_in(tmp_path), true)
    rows = read_rows(tmp_path / "boxes.csv")
    assert [row["filename"] for row in rows] == visible(tmp_path / "crops")
    assert {(row["source"], row["overview"]) for row in rows} == {("a.png", "a.png")}
    sizes = [Image.open(tmp_path / "crops" / row["filename"]).size for row in rows]
    assert np.array_equal(sizes, boxes[:, 2:] - boxes[:, :2])


def test_boxes_are_in_the_upright_photo(tmp_path):
    (picture, true), exif = draw_drawer(2, 3), Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    api.split(tmp_path / "a.jpg", tmp_path / "out")
    assert_fit(boxes_in(tmp_path / "out"), true)


def test_a_neighbours_wing_tip_is_painted_out_and_the_specimen_is_not(tmp_path):
    specimen, picture = draw_pinned(), Image.new("RGB", (1100, 400), LINING)
    alone = picture.copy()
    alone.paste(specimen, (400, 100), specimen)
    for left in (400 - specimen.width - 6, 400, 400 + specimen.width + 6):
        picture.paste(specimen, (left, 100), specimen)
    picture.save(tmp_path / "a.png")
    path, origin = list(api.split(tmp_path / "a.png", tmp_path / "out").crops.items())[1]

    def changed(crop):
        return (np.abs(np.array(crop, int) - alone.crop(origin[2:])).max(axis=2) > 60).sum()

    assert changed(Image.open(path)) < changed(picture.crop(origin[2:])) / 10


@needs_shared
def test_a_crop_with_no_neighbour_in_it_is_not_retouched(tmp_path):
    paths = sorted(SHARED.glob("data/relatives/Heliconius_erato_*"))[:6]
    cuts = [Image.open(path).convert("RGBA") for path in paths]
    picture = draw_drawer(2, 3, gap=90, specimens=cuts)[0]
    picture.save(tmp_path / "a.png")
    crops = api.split(tmp_path / "a.png", tmp_path / "out").crops
    changes = [np.array(Image.open(crop), int) - picture.crop(crops[crop][2:]) for crop in crops]
    assert [(np.abs(each).max(axis=2) > 100).sum() for each in changes] == [0] * 6


@needs_shared
@pytest.mark.slow
def test_crops_of_real_specimens_are_named_as_they_are_alone(tmp_path):
    paths = sorted(SHARED.glob("data/relatives/Heliconius_erato_*"))[:9]
    cuts = [Image.open(path).convert("RGBA") for path in paths]
    draw_drawer(3, 3, specimens=cuts)[0].save(tmp_path / "a.jpg")
    crops, detector = api.split(tmp_path / "a.jpg", tmp_path / "out").crops, Detector.load()
    names = [[detector.predict(path).subspecies for path in each] for each in (paths, crops)]
    assert len(crops) == 9 and np.equal(*names).sum() >= 7


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 20), st.floats(-0.04, 0.04))
def test_rows_are_read_in_order_though_they_slope(seed, rows, columns, slope):
    random = np.random.default_rng(seed)
    row, column = np.indices((rows, columns)).reshape(2, -1)
    centres = np.c_[110 * column, 70 * row + 110 * column * slope]
    centres += random.uniform(-8, 8, centres.shape)
    extents = centres[:, None] + random.uniform(0.8, 1, (len(row), 1, 1)) * [[-50, -30], [50, 30]]
    shuffled = random.permutation(len(row))
    assert shuffled[reading_order(extents[shuffled])].tolist() == list(range(len(row)))


WORDS = st.sampled_from(["d", "v", "D", "dorsal", "ventral", "drawer", "7", "001", "c"])
SOURCES = st.builds(str.join, st.sampled_from("_ /-"), st.lists(WORDS, min_size=1, max_size=3))


@given(
    st.lists(SOURCES, min_size=2, max_size=30, unique_by=lambda name: stems_of([name])[0].lower())
)
def test_no_two_crops_are_one_specimen_by_their_names(sources):
    stems = stems_of([f"{source}.jpg" for source in sources])
    names = {crop_name(stem, number): stem for stem in stems for number in (1, 7)}
    nothing = [None] * 2 * len(stems)
    assert group_photos(list(map(Path, names)), nothing, nothing) == list(range(len(nothing)))
    assert list(map(stem_of_crop, names)) == list(names.values())


def test_sources_of_one_name_keep_their_crops_apart():
    assert stems_of(["a.jpg", "A.tif", "x/a.jpg", "../b.jpg"]) == ["a_jpg", "A_tif", "x_a", "b"]
    with pytest.raises(HybridwingError, match="x/a.jpg, x_a.jpg would have the same names"):
        stems_of(["x/a.jpg", "x_a.jpg"])


@pytest.mark.slow
def test_predict_tells_where_each_crop_is_from(drawer, tmp_path, page):
    out, sides = tmp_path / "out", [drawer.with_name(f"CAM12345_{view}.jpg") for view in "dv"]
    api.split([shutil.copy(drawer, side) for side in sides], out)
    (out / "crops/sorted").mkdir()
    next((out / "crops").glob("*004*.jpg")).rename(out / "crops/sorted/renamed.jpg")
    moved = next((out / "crops").glob("*003*.jpg"))
    moved.rename(out / "crops/sorted" / moved.name)
    labels = ["filename,subspecies", "CAM12345,hydara", "CAM12345_v_002_ventral.jpg,lativitta"]
    (tmp_path / "labels.csv").write_text("\n".join(labels))
    tally = api.predict(
        out, tmp_path / "r.csv", report=tmp_path / "r.html", specimens=tmp_path / "s.csv",
        labels=tmp_path / "labels.csv",
    )  # fmt: skip
    assert tally.photos == tally.specimens == 8

    def origins(table):
        keys = "source", "box_number", *EDGES
        return {Path(row["filename"]).name: [row[key] for key in keys] for row in read_rows(table)}

    cut, screened = origins(out / "boxes.csv"), origins(tmp_path / "r.csv")
    assert screened == origins(tmp_path / "s.csv") and not any(screened.pop("renamed.jpg"))
    assert screened.items() < cut.items()
    page.goto((tmp_path / "r.html").as_uri())
    link = page.get_by_role("link", name="No. 2 in CAM12345_v.jpg")
    assert link.get_attribute("href") == "./out/overviews/CAM12345_v.png"
    page.fill("#threshold", "0")
    flagged = origins(exported(page, "#export-list", tmp_path / "flagged.csv"))
    flagged.pop("renamed.jpg", None)
    assert flagged and flagged.items() <= cut.items()


def test_predict_says_that_a_drawer_is_one(drawer, tmp_path):
    Image.new("RGB", (600, 400), LINING).save(drawer.with_name("blank.jpg"))
    shutil.copy(samples.VAL / "drawn_val_01.jpg", drawer.parent)
    tally = api.predict(drawer.parent, tmp_path / "r.csv")
    rows = read_rows(tmp_path / "r.csv")
    assert ["hybridwing split" in row["status"] for row in rows] == [True, False, False]
    assert "`hybridwing split`: 1 (a.jpg)" in tally.notes[0] and "source" not in rows[0]
    measured = api.measure(drawer.parent, tmp_path / "m", pictures=False)
    assert any("`hybridwing split`: 1 (a.jpg)" in note for note in measured.notes)


def test_a_drawer_whose_butterflies_pass_for_wings_keeps_no_score(drawer):
    for path, is_drawer in ((drawer, True), (samples.VAL / "drawn_val_01.jpg", False)):
        scored = Trace(Verdict(path, OK, 0.9, flagged=True, wing_quality=0.1))
        verdict = noticing_drawers(scored).verdict
        assert verdict == (Verdict(path, DRAWER) if is_drawer else scored.verdict)


def test_a_damaged_table_of_boxes_does_not_stop_the_screening(drawer, tmp_path, caplog):
    api.split(drawer, tmp_path / "out")
    boxes = tmp_path / "out/boxes.csv"
    boxes.write_text(boxes.read_text().replace("a.jpg,2,", "a.jpg,two,"))
    assert api.predict(tmp_path / "out", tmp_path / "r.csv").photos == 4
    assert "row 3: a box's number and edges must be whole numbers" in caplog.text


def test_a_second_run_adds_drawers_and_cuts_none_twice(drawer, tmp_path):
    out = tmp_path / "out"
    api.split(drawer, out)
    (out / "crops/checked").mkdir()
    (out / "crops/a_002.jpg").rename(out / "crops/checked/a_002.jpg")
    draw_drawer(1, 2)[0].save(drawer.with_name("=b.jpg"))
    assert [path.name for path in api.split(drawer.with_name("=b.jpg"), out).crops] == [
        "=b_001.jpg",
        "=b_002.jpg",
    ]
    table = (out / "boxes.csv").read_bytes()
    drawer.rename(drawer.with_name("renamed.jpg"))
    again = api.split(drawer.parent, out)
    assert not again.crops and "cut before: 2" in again.notes[0]
    assert len(api.split(drawer.parent, out, force=True).crops) == 2  # Not the renamed one's.
    assert len(find_photos([out])) == len(boxes_in(out)) == 6
    assert (out / "boxes.csv").read_bytes() == table.replace(b",a.jpg,", b",renamed.jpg,")

    draw_drawer(1, 3)[0].save(drawer)
    with pytest.raises(OutputError, match="checked.a_002.jpg is an earlier crop"):
        api.split(drawer, out, force=True)


def test_a_crops_name_passes_to_another_specimen_only_by_force(drawer):
    out = drawer.parent / "out"
    api.split(drawer.parent, out)
    assert len(find_photos([out])) == 4  # The crops, and not the overview.
    drawer.write_bytes(drawer.read_bytes()[:2000])
    with pytest.raises(HybridwingError, match="damaged"):
        api.split(drawer.parent, out, force=True)
    draw_drawer(1, 2)[0].save(drawer)
    with pytest.raises(OutputError, match="another photo called a.jpg was cut"):
        api.split(drawer.parent, out)
    assert len(find_photos([out])) == len(boxes_in(out)) == 4

    (out / "crops/a_004.jpg").write_text("retouched")
    done = api.split(drawer.parent, out, force=True)
    assert visible(out / "crops") == ["a_001.jpg", "a_002.jpg", "a_004.jpg"]
    assert done.photos == 1 and "a_003.jpg" in done.notes[0] and "a_004.jpg" in done.notes[1]
    for own in ("crops", "overviews/a.png"):
        with pytest.raises(OutputError):
            api.split(out / own, out, force=True)


def test_photos_without_a_specimen_are_named(drawer, tmp_path):
    drawer.with_name("empty.jpg").touch()
    shutil.copy(samples.VAL / "drawn_val_01.jpg", drawer.with_name("detached.jpg"))
    Image.new("RGB", (3, 900)).save(drawer.with_name("strip.png"))
    done = api.split(drawer.parent, tmp_path / "out")
    assert len(done.crops) == 4 and done.skipped["empty.jpg"] == "empty file"
    assert sorted(done.skipped) == ["detached.jpg", "empty.jpg", "strip.png"]
    for out in ("out", "new"):
        with pytest.raises(HybridwingError, match="no specimen was found\nempty.jpg: empty file"):
            api.split(drawer.with_name("empty.jpg"), tmp_path / out)
    assert len(boxes_in(tmp_path / "out")) == 4 and not (tmp_path / "new").exists()


@pytest.mark.slow
def test_the_finder_can_be_taught_again(tmp_path):
    specimen = draw_pinned(110)
    card = Image.new("RGB", specimen.size, (215, 215, 215))
    card.paste(specimen, mask=specimen)
    ImageOps.expand(card, 4, (215, 215, 215)).save(tmp_path / "a.png")
    network = train([tmp_path / "a.png"], [samples.VAL / "drawn_val_01.jpg"], steps=8)
    assert network.out.weight.shape == load_network().out.weight.shape
    assert all(weight.isfinite().all() for weight in network.parameters())
