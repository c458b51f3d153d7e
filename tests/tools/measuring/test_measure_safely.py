"""`measure` gives no wrong result in silence: pictures, scales, species and specimens."""

import itertools
import shutil
from functools import cache
from xml.etree import ElementTree

import pytest
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import CHALLENGE, needs_posix, needs_shared, read_rows
from hybridwing.errors import HybridwingError
from hybridwing_api.measuring import measure as measuring
from hybridwing_api.measuring.subjects import UNLIKE, list_subjects, take_in
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.outputs import OutputError
from pages import exported

LATIVITTA, NOTABILIS = samples.VAL / "drawn_val_01.jpg", samples.VAL / "drawn_val_05.jpg"
BETWEEN = "notabilis", "lativitta"


@pytest.fixture(scope="module", autouse=True)
def load_the_model_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measuring, "_load", cache(measuring._load))
        yield


def put(folder, **sources):
    folder.mkdir(exist_ok=True)
    for name, source in sources.items():
        shutil.copy(source, folder / f"{name}.jpg")
    return folder


def measure(folder, lines=(), **options):
    """The notes as one text, and the specimens."""
    if lines:
        options["labels"] = folder / "table.csv"
        options["labels"].write_text("\n".join(lines), "utf-8")
    done = api.measure(folder, folder / "out", pictures=False, **options)
    return "\n".join(done.notes), read_rows(folder / "out/specimens.csv")


def pictures(out):
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*.png")}


@pytest.mark.slow
def test_no_picture_goes_without_a_word(tmp_path):
    photos, out = put(tmp_path / "photos", a=LATIVITTA, b=NOTABILIS), tmp_path / "out"
    api.measure(photos, out)
    before = pictures(out)
    done = api.measure(photos / "a.jpg", out, pictures=False)
    assert pictures(out) == before and "left as they were: 10" in done.notes[-1]
    (out / "masks/b.jpg.png").write_bytes(b"retouched")
    (out / "cutouts/b.jpg.forewing-left.png").chmod(0o444)
    deleted, kept = api.measure(photos / "a.jpg", out, force=True).notes[-2:]
    assert "deleted" in deleted and ": 3 (" in deleted and "kept" in kept and ": 2 (" in kept
    assert len(pictures(out)) == 7


@needs_posix
def test_another_studys_pictures_are_not_deleted_through_a_link(tmp_path):
    api.measure(NOTABILIS, tmp_path / "other")
    (tmp_path / "out/masks").mkdir(parents=True)
    (tmp_path / "out/masks/other").symlink_to(tmp_path / "other/masks")
    api.measure(LATIVITTA, tmp_path / "out")
    assert len(pictures(tmp_path / "other")) == 5


@needs_posix
def test_two_photos_never_share_a_picture(tmp_path):
    with pytest.raises(OutputError, match="would have one name"):
        api.measure(put(tmp_path, **{"a:1": LATIVITTA, "a_1": NOTABILIS}), tmp_path / "out")


def test_a_resumed_run_keeps_no_picture_of_another(tmp_path, monkeypatch):
    first = put(tmp_path / "first", a=LATIVITTA)
    second = put(tmp_path / "second", a=samples.VAL / "drawn_val_02.jpg")
    out, drawn = tmp_path / "out", []
    for photos in first, second:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(measuring, "write_wings", lambda *_: 1 / 0)
            api.measure(photos, out)
        drawn.append(pictures(out))
    api.measure(first, out)
    assert pictures(out) == drawn[0] != drawn[1]


@pytest.fixture
def sizes(tmp_path):
    photo = Image.open(LATIVITTA)
    photo.save(tmp_path / "a.jpg")
    photo.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "b.jpg")
    photo.resize((2 * photo.width, 2 * photo.height)).save(tmp_path / "c.jpg")
    Image.new("RGB", (200, 200), "white").save(tmp_path / "label.jpg")
    return tmp_path


def wings_by_photo(folder, column):
    rows = read_rows(folder / "out/wings.csv")
    return {row["filename"][0]: row[column] for row in rows if row["kind"] == "forewing"}


def test_one_scale_holds_only_for_photos_of_one_size(sizes):
    notes, _ = measure(sizes, pixels_per_mm=3)
    assert "a.jpg is 336 × 224, c.jpg is 672 × 448" in notes
    for column in "length_mm", "area_mm2", "pixels_per_mm":
        assert wings_by_photo(sizes, column) == {"a": "", "b": "", "c": ""}
    (sizes / "c.jpg").unlink()
    measure(sizes, pixels_per_mm="3")
    assert wings_by_photo(sizes, "pixels_per_mm") == {"a": "3.000000", "b": "3.000000"}


@pytest.mark.slow
def test_a_column_gives_each_photo_its_scale(sizes):
    table = ["filename;Scale", "a.jpg;3,5", "b.jpg;NA", "c.jpg;7"]
    notes, _ = measure(sizes, table, pixels_per_mm="scale")
    lengths = wings_by_photo(sizes, "length_mm")
    assert float(lengths["a"]) == pytest.approx(float(lengths["c"]), rel=0.03) and not lengths["b"]
    assert float(lengths["a"]) == pytest.approx(
        float(wings_by_photo(sizes, "length_px")["a"]) / 3.5
    )
    assert "Photos with no Scale: 2 (b.jpg, label.jpg)" in notes
    measure(sizes, ["filename;Scale", "a.jpg|c.jpg;3", "b.jpg;4"], pixels_per_mm="scale")
    assert wings_by_photo(sizes, "pixels_per_mm") == {"a": "", "b": "4.000000", "c": ""}


@pytest.mark.parametrize(
    ("cell", "message"), [("600 dpi", "is in dpi"), ("0", "above 0"), ("", "only empty cells")]
)
def test_a_column_that_is_no_scale_is_refused(cell, message, sizes):
    with pytest.raises(HybridwingError, match=message):
        measure(sizes, ["filename,scale", f"a.jpg,{cell}"], pixels_per_mm="scale")
    with pytest.raises(HybridwingError, match="is neither"):
        measure(sizes, pixels_per_mm="3,5")


@pytest.mark.parametrize("name", ["lativitta", "postman"])
def test_namesakes_of_two_species_are_not_pooled(name, tmp_path):
    put(tmp_path, **{f"e{n}": LATIVITTA for n in range(5)}, m0=samples.VAL / "drawn_val_09.jpg")
    table = ["filename,species,subspecies", f"m0.jpg,melpomene,{name}"]
    table += [f"e{n}.jpg,erato,{name}" for n in range(5)]
    if name == "postman":  # The model can't say which species has that name.
        with pytest.raises(HybridwingError, match=r"H\. erato and H\. melpomene"):
            measure(tmp_path, table, between=("notabilis", name))
    written = "H. erato postman" if name == "postman" else name
    notes, rows = measure(tmp_path, table, between=("notabilis", written))
    assert f"your 5 pure H. erato {name}" in notes and "another species: 1 (m0.jpg)" in notes
    assert float(rows[0]["index"]) == pytest.approx(1, abs=1e-4)
    assert [row["group"] for row in rows[4:]] == [f"{name}, H. erato", f"{name}, H. melpomene"]


@pytest.mark.slow
def test_a_mimic_is_left_out_of_the_cline(tmp_path, page):
    put(tmp_path, a=LATIVITTA, b=LATIVITTA, c=LATIVITTA)
    table = ["filename,species,km", "a.jpg,erato,1", "b.jpg,erato,2", "c.jpg,melpomene,3"]
    measure(tmp_path, table, between=BETWEEN, along="km")
    page.goto((tmp_path / "out/measure.html").as_uri())
    for figure in "#index-along svg", "#index-by-group svg":
        shown = page.locator(figure).evaluate("svg => svg.spots.map((spot) => spot.point.name)")
        assert shown == ["a.jpg", "b.jpg"]


@needs_shared
@pytest.mark.parametrize("label", ["", "lativitta"])
@pytest.mark.slow
def test_the_wings_tell_a_mimic_where_the_table_does_not(label, tmp_path):
    reference = read_rows(CHALLENGE / "ref_val.csv")
    for name, count in ("lativitta", 5), ("malleti", 3):
        own = [row["filename"] for row in reference if row["subspecies_ref"] == name][:count]
        put(tmp_path, **{f"{name}{n}": CHALLENGE / "val" / each for n, each in enumerate(own)})
    table = ["filename,subspecies", *(f"{path.name},{label}" for path in tmp_path.iterdir())]
    notes, rows = measure(tmp_path, table, between=BETWEEN)
    assert [row["group"].endswith("H. melpomene") for row in rows] == [False] * 5 + [True] * 3
    assert "look like another species (a column named species settles that): 3" in notes
    assert not label or "your 5 pure H. erato lativitta" in notes


def test_all_who_lack_a_place_along_the_column_are_counted_and_named(tmp_path):
    put(tmp_path, **dict.fromkeys("abcdef", LATIVITTA))
    table = ["filename,km", "a.jpg,1", "b.jpg,NA", "c.jpg,", "d.jpg,far", f"e.jpg,{'9' * 400}"]
    notes, _ = measure(tmp_path, table, between=BETWEEN, along="km")
    assert "Specimens with no km: 3 (b.jpg, c.jpg, f.jpg)" in notes
    assert "Specimens whose km is not one number: 2 (d.jpg: far, e.jpg: 9" in notes


@pytest.mark.slow
def test_a_control_character_breaks_no_saved_figure(tmp_path, page):
    put(tmp_path, a=LATIVITTA, b=NOTABILIS)
    table = ["filename,subspecies,specimen,k\x02m", "a.jpg,,x\x1b,1", "b.jpg,my\x01own\uffff,y,2"]
    measure(tmp_path, table, between=BETWEEN, along="km")
    page.goto((tmp_path / "out/measure.html").as_uri())
    words = ""
    for figure in "pattern-space", "index-by-group", "index-along", "components", "mean-patterns":
        saved = exported(page, f"[data-save={figure}]", tmp_path / "figure.svg")
        words += " ".join(ElementTree.parse(saved).getroot().itertext())
    assert "my\ufffdown" in words and "k\ufffdm" in words


def test_unlike_photos_are_told_in_any_order_even_with_one_between_them(tmp_path):
    detector, _ = measuring._load(measuring.DEFAULT_MODEL, None)
    row = measuring.read(detector, detector.trace(LATIVITTA)).row
    side = row["sides"]["dorsal"]
    rows = [
        row | {"sides": {"dorsal": side | {"values": side["values"] | {"rays": share}}}}
        for share in (0, 0.1, 0.12)
    ]
    names = [f"{number}.jpg" for number in range(len(rows))]
    (tmp_path / "t.csv").write_text("\n".join(["filename,specimen", *(f"{n},7" for n in names)]))
    sheet = read_sheet(tmp_path / "t.csv", needs_names=False)
    collection = gather(sheet, [tmp_path / name for name in names])
    for order in itertools.permutations(rows):
        [subject] = subjects = list_subjects(collection, names)
        take_in(subjects, order, "dorsal")
        assert subject.status == UNLIKE and not subject.values
