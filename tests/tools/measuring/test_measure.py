import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import SHARED, needs_shared, read_rows
from hybridwing.errors import HybridwingError
from hybridwing.status import OK, UNFAMILIAR
from hybridwing_api.measuring import measure as measuring
from hybridwing_api.measuring.along import read_along
from hybridwing_api.measuring.gallery import picture_names
from hybridwing_api.measuring.marks import FORE, HIND, PALE, find_marks
from hybridwing_api.measuring.pictures import draw_mask
from hybridwing_api.measuring.readings import PATTERN_SHAPE
from hybridwing_api.measuring.space import principal_components
from hybridwing_api.measuring.subjects import list_subjects
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.outputs import OutputError
from hybridwing_io.tables import TableError
from pages import exported

HOSTILE = "</script>=zone&"
LATIVITTA, NOTABILIS = samples.VAL / "drawn_val_01.jpg", samples.VAL / "drawn_val_05.jpg"


@pytest.fixture(scope="module", autouse=True)
def load_each_model_once():
    from functools import cache

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measuring, "_load", cache(measuring._load))
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Five of each parent, two hybrids, one with an odd label, a grey photo and an empty file."""
    folder, lines = tmp_path_factory.mktemp("study"), ["filename,subspecies,index,Altitude"]
    (folder / "photos").mkdir()
    wanted = {"01 02 03 04 05": "lativitta", "13 14 15 16 17": "notabilis"}
    wanted |= {"41 42": "lativitta x notabilis", "23": HOSTILE}
    for height, (numbers, name) in enumerate(wanted.items()):
        for number in numbers.split():
            shutil.copy(next(samples.FOLDER.rglob(f"drawn_train_{number}.jpg")), folder / "photos")
            lines.append(f"drawn_train_{number}.jpg,{name},mine,{400 + 300 * height} m")
    Image.open(LATIVITTA).convert("L").save(folder / "photos/grey.jpg")
    (folder / "photos/empty.jpg").touch()
    (folder / "table.csv").write_text("\n".join(lines))
    options = {"between": ("H. erato notabilis", "lativitta"), "along": "altitude"}
    done = api.measure(
        folder / "photos", folder, labels=folder / "table.csv", pixels_per_mm=2, **options
    )
    return folder, done


@pytest.mark.slow
def test_specimens_get_their_traits_components_and_index(study):
    folder, done = study
    rows = read_rows(folder / "specimens.csv")
    assert (done.specimens, done.measured) == (15, 13)
    assert list(rows[0])[:5] == ["filename", "specimen", "subspecies", "index", "Altitude"]

    def of(group, column):
        return [row[column] for row in rows if row["group"] == group]

    for name, end, state in (("notabilis", 0, "absent"), ("lativitta", 1, "present")):
        index = list(map(float, of(name, "hybridwing_index")))
        assert np.mean(index) == pytest.approx(end, abs=1e-4) and np.ptp(index) < 0.5
        assert set(of(name, "dennis") + of(name, "rays")) == {state}
    assert set(of("notabilis", "band_shape")) == {"split"}
    assert all(0.2 < float(at) < 0.95 for at in of("lativitta x notabilis", "hybridwing_index"))
    assert [status.split(":")[0] for status in of("unlabelled", "status")] == [
        "empty file",
        "greyscale",
    ]
    assert of("unlabelled", "pc1") == ["", ""] and all(of("notabilis", "pc10"))


def test_each_wing_has_a_row_and_a_cutout_that_agree_with_the_mask(study):
    folder, _ = study
    wings = [row for row in read_rows(folder / "wings.csv") if "_01" in row["filename"]]
    assert len({(wing["kind"], wing["side"]) for wing in wings}) == 4
    mask = Image.open(folder / "masks/drawn_train_01.jpg.png")
    counts = np.bincount(np.ravel(mask))
    areas = np.array([float(wing["area_px"]) for wing in wings])
    assert mask.mode == "P" and counts[1:].sum() == pytest.approx(areas.sum(), rel=0.03)
    for count, colour in zip(counts[2:], ("red", "pale"), strict=True):
        assert count == pytest.approx(areas @ [float(wing[colour]) for wing in wings], rel=0.15)
    assert float(wings[0]["area_mm2"]) == pytest.approx(areas[0] / 4)
    left, right = (np.array(Image.open(folder / wing["cutout"]), float) for wing in wings[:2])
    assert left.shape == (128, 256, 4) and np.abs(left - right).mean() < 20


@pytest.mark.slow
def test_the_page_shows_a_specimens_wings_and_saves_its_figures(study, page, tmp_path):
    page.goto((study[0] / "measure.html").as_uri())
    x, y, name = page.evaluate(
        "(({x, y, point}) => [x, y, point.name])(document.querySelector('svg').spots[0])"
    )
    page.locator("#pattern-space svg").click(position={"x": x, "y": y})
    assert page.locator("#specimen b").text_content() == name
    assert page.evaluate("document.querySelector('#specimen img').decode().then(() => true)")
    words = {}
    for figure in "pattern-space", "index-by-group", "index-along", "components", "mean-patterns":
        saved = exported(page, f"[data-save={figure}]", tmp_path / "figure.svg")
        words[figure] = " ".join(ElementTree.parse(saved).getroot().itertext())
    assert HOSTILE in words["pattern-space"] and HOSTILE not in words["index-by-group"]
    assert "notabilis × lativitta (2)" in words["index-by-group"]
    assert all("yellow or white" in words[figure] for figure in ("components", "mean-patterns"))
    assert "Altitude (m)" in words["index-along"] and "PC10" in words["components"]


def _place_in_large_frame(photo, path):
    """Three times the size, on its side, off centre, and stored with an EXIF turn."""
    frame = Image.new("RGB", (3000, 2000), photo.getpixel((photo.width // 3, 1)))
    large = photo.resize((3 * photo.width, 3 * photo.height)).transpose(Image.Transpose.ROTATE_90)
    frame.paste(large, (1900, 300))
    exif = Image.Exif()
    exif[0x0112] = 6
    frame.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)
    return np.array([1900, 300, 1900 + large.width, 300 + large.height])


PINNED = SHARED / "data/museum/dorsal/10427965_D_lowres.png"


@pytest.mark.parametrize("source", [LATIVITTA, pytest.param(PINNED, marks=needs_shared)])
@pytest.mark.slow
def test_lengths_and_masks_are_in_the_originals_frame(source, tmp_path):
    photo = Image.open(source).convert("RGB")
    box = _place_in_large_frame(photo, tmp_path / "large.jpg")
    api.measure([source, tmp_path / "large.jpg"], tmp_path / "out")
    rows = read_rows(tmp_path / "out/wings.csv")
    for small, large in zip(rows[:4], rows[4:], strict=True):
        assert (small["kind"], small["side"]) == (large["kind"], large["side"])
        assert float(large["length_px"]) == pytest.approx(3 * float(small["length_px"]), rel=0.07)
        assert float(large["red"]) == pytest.approx(float(small["red"]), abs=0.05)
        one, other = (
            np.array(ImageOps.fit(Image.open(tmp_path / "out" / row["cutout"]), (32, 16)), float)
            for row in (small, large)
        )
        assert np.abs(one - other)[..., :3].mean() < 20
    small, large = (
        Image.open(tmp_path / f"out/masks/{name}.png") for name in (source.name, "large.jpg")
    )
    assert large.size == (1024, 683)
    part = large.resize(small.size[::-1], box=tuple(box * 1024 / 3000))
    assert (np.rot90(np.array(small)) == np.array(part)).mean() > 0.9


def test_sides_are_never_mixed_and_typical_wings_stand_in(tmp_path):
    for name, source in {"a_d": LATIVITTA, "a_v": NOTABILIS, "b_v": LATIVITTA}.items():
        shutil.copy(source, tmp_path / f"{name}.jpg")
    options = {"between": ("notabilis", "lativitta"), "pictures": False}
    done = api.measure(tmp_path, tmp_path / "out", model="challenge", **options)
    first, second = read_rows(tmp_path / "out/specimens.csv")
    assert (first["filename"], first["specimen"], first["rays"]) == ("a_d.jpg", "a", "present")
    assert float(first["index"]) > 0.5 and "typical notabilis" in done.notes[0]
    assert (second["status"], second["rays"]) == ("no photo of the upper side", "")
    api.measure(tmp_path, tmp_path / "out", view="ventral", **options)
    first, second = read_rows(tmp_path / "out/specimens.csv")
    assert (first["filename"], first["rays"], second["rays"]) == ("a_v.jpg", "absent", "present")
    assert not (tmp_path / "out/masks").exists()


def test_unlike_photos_of_one_number_are_not_averaged(tmp_path):
    for name, source in {"a": LATIVITTA, "b": NOTABILIS, "c": LATIVITTA, "d": LATIVITTA}.items():
        shutil.copy(source, tmp_path / f"{name}.jpg")
    (tmp_path / "t.csv").write_text("filename,specimen\na.jpg,1\nb.jpg,1\nc.jpg,2\nd.jpg,2")
    done = api.measure(tmp_path, tmp_path / "out", labels=tmp_path / "t.csv", pictures=False)
    unlike, alike = read_rows(tmp_path / "out/specimens.csv")
    assert unlike["status"].startswith("several specimens") and not unlike["dennis"]
    assert {unlike["filename"], unlike["other_photos"]} == {"a.jpg", "b.jpg"}
    assert (alike["status"], alike["other_photos"], alike["dennis"]) == ("ok", "d.jpg", "present")
    assert any("unlike butterflies: 1" in note for note in done.notes)


def test_a_table_needs_no_names_and_its_pc1_moves_all_of_ours(tmp_path, page):
    table, photos = tmp_path / "t.csv", [LATIVITTA, NOTABILIS]
    table.write_text(f"filename,altitude,pc1\n{LATIVITTA.name},400,x\n{NOTABILIS.name},,y")
    options = {"between": ("notabilis", "lativitta"), "along": "altitude", "pictures": False}
    done = api.measure(photos, tmp_path / "out", labels=table, **options)
    row = read_rows(tmp_path / "out/specimens.csv")[0]
    assert row["pc1"] == "x" and "hybridwing_pc10" in row and "pc2" not in row
    assert any("hybridwing_pc1" in note for note in done.notes)
    page.goto((tmp_path / "out/measure.html").as_uri())
    assert "unlabelled (1)" in page.locator("#index-along").text_content()
    with pytest.raises(TableError, match="needs a column named subspecies"):
        api.predict(photos, tmp_path / "a.csv", labels=table)


def test_a_name_that_a_review_confirmed_is_a_group_and_no_ruler_means_no_millimetres(tmp_path):
    table = tmp_path / "decisions.csv"
    table.write_text("filename,decision,suggested_name\na.png,pure,lativitta")
    photo = Image.open(LATIVITTA)
    photo.crop((0, 0, photo.width, int(0.88 * photo.height))).save(tmp_path / "a.png")
    api.measure(tmp_path / "a.png", tmp_path / "out", labels=table, ruler=True, pictures=False)
    assert read_rows(tmp_path / "out/specimens.csv")[0]["group"] == "lativitta"
    assert not any(row["pixels_per_mm"] for row in read_rows(tmp_path / "out/wings.csv"))
    assert "millimetres" not in json.loads((tmp_path / "out/measure.json").read_text())["methods"]


def test_unfamiliar_patterns_are_marked_and_shape_no_component(tmp_path, monkeypatch):
    strangers = {"drawn_val_09.jpg": "", "drawn_val_10.jpg": "ventral"}

    def read(detector, trace, view, read=measuring.read):
        reading = read(detector, trace, strangers.get(name := trace.verdict.path.name, view))
        reading.row["status"] = UNFAMILIAR if name in strangers else OK
        return reading

    monkeypatch.setattr(measuring, "read", read)
    familiar, photos = [LATIVITTA, NOTABILIS], [samples.VAL / name for name in strangers]
    api.measure(familiar, tmp_path / "a", pictures=False)
    done = api.measure(familiar + photos, tmp_path / "b", pictures=False)
    alone, rows = (read_rows(tmp_path / name / "specimens.csv") for name in "ab")
    assert [row["pc1"] for row in alone] == [row["pc1"] for row in rows[:2]] and rows[2]["pc1"]
    assert rows[2]["status"] == rows[3]["status"] == UNFAMILIAR
    assert read_rows(tmp_path / "b/wings.csv")[-1]["status"] == UNFAMILIAR
    assert any(note.startswith("Unfamiliar") for note in done.notes)


def test_a_run_resumes_and_keeps_what_the_user_changed(tmp_path, monkeypatch, capsys):
    for source in LATIVITTA, NOTABILIS:
        shutil.copy(source, tmp_path)
    out = tmp_path / "out"
    mask = out / f"masks/{LATIVITTA.name}.png"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(measuring, "write_wings", lambda *_: 1 / 0)
        api.measure(tmp_path, out)
    mask.unlink()
    assert api.measure(tmp_path, out).photos == 2 and mask.exists()
    assert "2 of 2 photos are done" in capsys.readouterr().err
    mask.write_bytes(b"retouched")
    with pytest.raises(OutputError, match="has been changed"):
        api.measure(tmp_path / LATIVITTA.name, out)
    api.measure(tmp_path / NOTABILIS.name, out)
    assert mask.read_bytes() == b"retouched" and len(list(out.glob("cutouts/*.png"))) == 4


def test_a_collection_with_no_usable_photo_still_says_why(tmp_path):
    (tmp_path / "a.jpg").write_text("no photo")
    assert api.measure(tmp_path, tmp_path, between=("notabilis", "lativitta")).measured == 0
    assert read_rows(tmp_path / "specimens.csv")[0]["status"].startswith("not an image")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"between": ("notabilis", "lativita")}, "Did you mean lativitta"),
        ({"between": ("notabilis", "Notabilis")}, "twice"),
        ({"between": ("H. melpomene notabilis", "lativitta")}, "subspecies of H. erato"),
        ({"along": "altitude"}, "--along needs a table"),
        ({"learn": ["optix=HH,HL,LL"]}, "--learn needs a table"),
        ({"pixels_per_mm": float("nan")}, "above 0"),
        ({"view": "top"}, "dorsal or ventral"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(HybridwingError, match=message):
        api.measure(LATIVITTA, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["400", " 1.5 ", "NA", "", "\N{MINUS SIGN}2", "1e3"], [400, 1.5, None, None, -2, 1000]),
        (["1,5", "1,200", "1.200,5", "-0,25"], [1.5, 1.2, 1200.5, -0.25]),
        (["1,200.5", "1,200", "1 200", "800-900"], [1200.5, 1200, 1200, None]),
        (["1,200", "400"], "thousands or decimals"),
        (["1.200", "950", "1.450"], "thousands or decimals"),
        (["-1.204", "-1.450"], [-1.204, -1.45]),
        (["1.200", "0.950", "2"], [1.2, 0.95, 2]),
        (["400 m", "900 ft"], "mixes the units"),
        (["3000 ft", "950"], "mixes the units"),
        (["3 h", "9"], [3, 9]),
        (["high", "low"], "needs numbers"),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected, tmp_path):
    names = [f"{number}.jpg" for number in range(len(cells))]
    lines = (f"{name};hydara;{cell}" for name, cell in zip(names, cells, strict=True))
    (tmp_path / "t.csv").write_text("\n".join(["filename;subspecies;h", *lines]), "utf-8")
    collection = gather(read_sheet(tmp_path / "t.csv"), [tmp_path / name for name in names])
    subjects = list_subjects(collection, names)
    arguments = "H", collection.sheet, subjects
    if isinstance(expected, str):
        with pytest.raises(HybridwingError, match=expected):
            read_along(*arguments)
    else:
        read_along(*arguments)
        assert [subject.along for subject in subjects] == expected


@pytest.mark.parametrize("filename", ["/abs/a.jpg", "../../a.jpg", "C:/a.jpg", "n" * 250 + ".jpg"])
def test_pictures_stay_in_their_folders(filename, tmp_path):
    names = picture_names(filename, [{"kind": "forewing", "side": "left"}] * 2)
    for name, folder in zip(names, ("cutouts", "cutouts", "masks"), strict=True):
        path = (tmp_path / name).resolve()
        assert path.is_relative_to(tmp_path.resolve() / folder) and len(path.name) < 240
    assert len(set(names)) == 3


@pytest.mark.parametrize("exposure", [1, 0.5])
def test_blue_sheen_and_the_grey_margin_are_no_marks(detector, exposure):
    def shares(name):
        plate = detector.model.atlas.typical[name, "dorsal"] * [exposure, exposure, exposure, 1]
        marks = find_marks(plate.astype(np.uint8)[None], [False])
        seen = marks.inside[0, :, None]
        return (marks.colours[0] * seen).sum(axis=(2, 3)) / seen.sum(axis=(2, 3))

    assert shares("chestertonii")[FORE].sum() < 0.02 and shares("hydara")[HIND].sum() < 0.02
    assert shares("chestertonii")[HIND, PALE] > 0.15


def test_components_are_those_of_a_plain_decomposition():
    patterns = np.random.default_rng(0).integers(256, size=(6, *PATTERN_SHAPE), dtype=np.uint8)
    cells = patterns[:, :, :2].reshape(6, 4, 12, 2, 24, 2).mean(axis=(3, 5)).reshape(6, -1) / 255
    left, values, _ = np.linalg.svd(cells - cells.mean(axis=0), full_matrices=False)
    found = principal_components(patterns, np.ones(6, bool))
    assert np.allclose(abs(found.scores), abs(left * values)[:, :5], atol=1e-3)
    assert sum(found.explained) == pytest.approx(1)


def _only(kind, source, path):
    """The photo, with its other kind of wing painted out."""
    detector, _ = measuring._load(measuring.DEFAULT_MODEL, None)
    wings = measuring.read(detector, detector.trace(source)).wings
    pixels = np.array(photo := Image.open(source))
    others = np.array(draw_mask(photo.size, [each for each in wings if each[0].wing.kind != kind]))
    pixels[ndimage.binary_dilation(others, iterations=4)] = np.median(pixels, axis=(0, 1))
    Image.fromarray(pixels).save(path)


@pytest.mark.slow
def test_lone_wings_get_their_own_traits_and_nothing_else(tmp_path):
    shutil.copy(LATIVITTA, tmp_path / "a.jpg")
    shutil.copy(NOTABILIS, tmp_path / "b.jpg")
    for name, kind in zip("cdef", ["forewing", "hindwing"] * 2, strict=True):
        _only(kind, LATIVITTA, tmp_path / f"{name}.png")
    lines = "filename,specimen a.jpg,1 b.jpg,2 c.png,3 d.png,4 e.png,5 f.png,5"
    (table := tmp_path / "t.csv").write_text(lines.replace(" ", "\n"))
    options = {"between": ("notabilis", "lativitta"), "pixels_per_mm": 2}
    done = api.measure(tmp_path, out := tmp_path / "out", labels=table, **options)
    whole, _, fore, hind, apart = read_rows(out / "specimens.csv")
    of_fore, of_hind = ["dennis", "band_colour", "forewing_length_mm"], ["rays", "hindwing_bar"]
    for row, shown, unseen in (fore, of_fore, of_hind), (hind, of_hind, of_fore):
        assert row["status"].startswith("lone wing") and all(map(row.get, shown))
        assert row[shown[0]] == apart[shown[0]] == whole[shown[0]] == "present"
        assert not any(row[column] for column in [*unseen, "pc1", "index"])
    assert float(apart["index"]) == pytest.approx(float(whole["index"]), abs=0.1)
    wings = [row for row in read_rows(out / "wings.csv") if row["filename"] == "c.png"]
    assert {row["kind"] for row in wings} == {"forewing"} and (out / "masks/c.png.png").exists()
    assert all(float(row["red"]) > 0.05 and (out / row["cutout"]).exists() for row in wings)
    assert done.measured == 5 and any("taken as upper sides" in note for note in done.notes)
    only = api.measure(tmp_path / "d.png", tmp_path / "only", pictures=False, **options)
    assert (only.measured, only.explained) == (1, [])


def test_a_wing_that_fills_its_photo_has_the_size_that_it_has_among_the_others(tmp_path):
    detector, _ = measuring._load(measuring.DEFAULT_MODEL, None)
    _only("forewing", LATIVITTA, path := tmp_path / "a.png")
    outline, _ = measuring.read(detector, detector.trace(LATIVITTA)).wings[0]
    rim = outline.rim()
    Image.open(path).crop((*rim.min(axis=1) - 5, *rim.max(axis=1) + 5)).save(path)
    api.measure(path, tmp_path / "out")
    [wing] = read_rows(tmp_path / "out/wings.csv")
    assert float(wing["area_px"]) == pytest.approx(outline.area, rel=0.04)
    mask = np.array(Image.open(tmp_path / "out/masks/a.png.png"))
    assert (mask > 0).sum() == pytest.approx(outline.area, rel=0.04)
