"""Which photos are one specimen, and which photo a number means. Empty files stand for photos."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_collection import groups, photos, table

from hybridwing_collection.labels import list_photos
from hybridwing_collection.record import gather
from hybridwing_collection.rows import Sheet
from hybridwing_collection.sheets import read_sheet


def numbered(folder, numbers, names=None):
    names = names or [f"IMG_{place + 100}.jpg" for place in range(len(numbers))]
    rows = [f"{name},venus,{number}" for name, number in zip(names, numbers, strict=True)]
    sheet = read_sheet(table(folder, "filename,subspecies,specimen", *rows))
    return sheet, [folder / name for name in names]


@pytest.mark.parametrize("others", [[], ["7", "8", "9"]])
@pytest.mark.parametrize(
    ("placeholder", "count"),
    [
        ("no number", 2),
        ("sin número", 16),
        ("0", 2),
        ("CAM000000", 3),
        ("x", 2),
        ("9999", 16),
        ("-1", 3),
        ("s.n.", 2),
    ],
)
def test_a_placeholder_joins_nothing_and_is_named(tmp_path, placeholder, count, others):
    sheet, paths = numbered(tmp_path, [placeholder] * count + others)
    assert len(groups(paths, sheet)) == len(paths)
    assert f"{placeholder!r} on {count} rows" in gather(sheet, paths).gaps(paths)[0]
    photos(tmp_path, *(path.name for path in paths))
    labels = list_photos([(sheet.source, tmp_path)]).labels
    assert len({label.specimen for label in labels}) == len(paths)


@given(st.integers(1, 4), st.integers(2, 6), st.sampled_from(["{}", "{:03}", "S{}"]))
def test_a_series_from_zero_keeps_every_specimen_whole(tmp_path_factory, shots, count, form):
    numbers = [form.format(number) for number in range(count + 1) for _ in range(shots)]
    sheet, paths = numbered(tmp_path_factory.mktemp("t"), numbers)
    assert list(map(len, groups(paths, sheet))) == [shots] * (count + 1)


def test_letters_and_many_photos_are_no_placeholders(tmp_path):
    sheet, paths = numbered(tmp_path, list("AABBCC"))
    assert len(groups(paths, sheet)) == 3
    shots = [f"IMG_{n}_{view}.{kind}" for n in range(5) for view in "dv" for kind in ("jpg", "CR2")]
    stack = [f"CAM7_stack{n}.jpg" for n in range(30)]
    for names in (shots, stack):
        sheet, paths = numbered(tmp_path, ["CAM7"] * len(names), names)
        assert len(groups(paths, sheet)) == 1


def test_under_a_placeholder_the_names_and_the_occurrence_still_join_photos(tmp_path):
    rows = ["a_d.jpg,s.no,", "a_v.jpg,s.no,", "b.jpg,s.no,u1", "c.jpg,s.no,u1", "e.jpg,s.no,u2"]
    sheet = read_sheet(table(tmp_path, "filename,catalogNumber,occurrenceID", *rows))
    assert groups([tmp_path / row.split(",")[0] for row in rows], sheet) == [[0, 1], [2, 3], [4]]


def test_a_number_with_three_names_is_a_placeholder(tmp_path):
    rows = ["a.jpg,venus,99", "b.jpg,hydara,99", "c.jpg,cyrbia,99"]
    sheet = read_sheet(table(tmp_path, "filename,subspecies,specimen", *rows))
    assert len(groups([tmp_path / f"{letter}.jpg" for letter in "abc"], sheet)) == 3


@pytest.mark.parametrize(
    ("name", "view"),
    [
        *((f"{folder}/a.jpg", "") for folder in ("Tena 12.v.2019", "Drawer D", "box_v", "3-V")),
        *((f"{stem}.jpg", "") for stem in ("Tena 12.v.2019", "12-V-2019_3", "a 3.v.19", "v.2019")),
        *((f"{stem}.jpg", "") for stem in ("plate D fig 1", "Tafel V Abb. 2", "drawer_V_12")),
        ("plate D fig 1 v.jpg", "ventral"),
        ("hydara_v_01.jpg", "ventral"),
        ("Tena 12.v.2019_d.jpg", "dorsal"),
        ("12_v_01.jpg", "ventral"),
        ("Drawer D ventral/a.jpg", "ventral"),
    ],
)
def test_a_letter_in_a_folders_name_or_a_date_is_no_view(name, view):
    assert gather(Sheet(), [Path(name)]).entries[0].view == view


def test_lettered_drawers_hold_different_specimens_and_lettered_forms_are_names(tmp_path):
    assert len(groups([Path("Drawer D/IMG_1.jpg"), Path("Drawer V/IMG_1.jpg")])) == 2
    photos(tmp_path, "kind_d/a.jpg", "V/venus/a.jpg")
    labels = list_photos([(tmp_path, tmp_path)]).labels
    assert {label.name for label in labels} == {"kind_d", "venus"}


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("18866_CAM000101_d.JPG", "CAM000101"),
        ("CAM000101d2.JPG", "CAM000101"),
        ("cam-000101 copy.jpg", "CAM000101"),
        ("CAM000101/IMG_0435.jpg", "CAM000101"),
        ("CAM000101a_v.jpg", "CAM000101a"),
        ("x_CAM000101a.jpg", "CAM000101a"),
        ("NHMUK010427965_1.jpg", "10427965"),
        ("435_d1.jpg", "435"),
        ("CAM0001011.jpg", None),
        ("IMG_0435.jpg", None),
        ("DSC18866.jpg", None),
        ("drawer 435.jpg", None),
        ("CAM102d2.jpg", None),
        ("CAM000101 and 10427965.jpg", None),
        ("CAM000101 notes.txt", None),
    ],
)
def test_a_number_finds_the_photos_whose_names_hold_it(tmp_path, name, number):
    numbers = ["CAM000101", "CAM000101a", "10427965", "435", "D2"] + ["18866"] * ("DSC" in name)
    sheet = read_sheet(table(tmp_path, "CAMID,subspecies", *(f"{each},venus" for each in numbers)))
    [entry] = gather(sheet, [tmp_path / name]).entries
    assert (entry.row and entry.row.specimen) == number


def test_a_row_for_each_side_gets_that_sides_photo(tmp_path):
    sheet = read_sheet(table(tmp_path, "CAMID,view", "CAM1,dorsal", "CAM1,ventral"))
    entries = gather(sheet, [tmp_path / "CAM1_d.jpg", tmp_path / "CAM1_v.jpg"]).entries
    assert [(entry.view, entry.row.number) for entry in entries] == [("dorsal", 2), ("ventral", 3)]
    sheet = read_sheet(table(tmp_path, "CAMID,view", "CAM1,ventral", "CAM1,dorsal"))
    for names, views in ((["CAM1_d"], ["dorsal"]), (["CAM1", "CAM1_v"], ["dorsal", "ventral"])):
        entries = gather(sheet, [tmp_path / f"{name}.jpg" for name in names]).entries
        assert [entry.view for entry in entries] == views


def test_a_download_that_was_saved_under_its_number_is_found(tmp_path):
    lines = "accessURI,catalogNumber", "https://x.invalid/9f2c,CAM7", "https://x.invalid/77aa,2"
    paths = [tmp_path / "CAM7.jpg", tmp_path / "0002.jpg"]
    entries = gather(read_sheet(table(tmp_path, *lines)), paths).entries
    assert [bool(entry.row) for entry in entries] == [True, False]


@pytest.mark.parametrize("header", ["Cropped_image_name", "Ausschnitt"])
def test_crops_go_by_their_own_names_and_not_by_the_catalogues_numbers(tmp_path, header):
    lines = f"image,{header},catalogNumber", *(f"drawer.tif,000{n}.jpg,{n + 1}" for n in (1, 2))
    paths = [tmp_path / "0001.jpg", tmp_path / "0002.jpg"]
    entries = gather(read_sheet(table(tmp_path, *lines)), paths).entries
    assert [entry.row.specimen for entry in entries] == ["2", "3"]


def test_two_columns_that_fit_the_photos_names_are_an_error(tmp_path):
    path = table(tmp_path, "ItemNumber,catalogNumber", "1,2", "2,3")
    paths = [tmp_path / "0001.jpg", tmp_path / "0002.jpg"]
    with pytest.raises(ValueError, match="both catalogNumber and ItemNumber fit.*--column"):
        gather(read_sheet(path), paths)
    entries = gather(read_sheet(path, columns={"filename": "ItemNumber"}), paths).entries
    assert [entry.row.specimen for entry in entries] == ["2", "3"]


@pytest.mark.parametrize(
    ("number", "own", "others"),
    [
        ("ENT 2019.1", ["ENT 2019.1"], ["ENT 2019.1.2"]),
        ("ENT 2019.1", [], ["ENT 2019.1.2"]),
        ("CAM101", ["CAM101"], ["CAM101-2", "CAM101b", "CAM101/IMG_1"]),
        ("CAM101", ["7_CAM101_d", "8_CAM101_v"], ["9_CAM101-2_d"]),
        ("CAM101", ["CAM101_d", "CAM101_d2"], []),
        ("CAM101", ["CAM101-1", "CAM101-2"], []),
        ("MCZ-ENT-101", ["MCZ-ENT-101_d"], ["MCZ-ENT-101.1_d"]),
        ("A1", ["B1/A1"], ["A1/B3"]),
        ("A1", [], ["A1/B2", "A1/B3"]),
    ],
)
def test_a_looser_fit_never_adds_to_a_closer_one(tmp_path, number, own, others):
    sheet = read_sheet(table(tmp_path, "CAMID,subspecies", f"{number},venus", "B2,venus"))
    entries = gather(sheet, [tmp_path / f"{name}.jpg" for name in own + others]).entries
    taken = [entry.row is sheet.rows[0] for entry in entries]
    assert taken == [True] * len(own) + [False] * len(others)


def test_a_word_on_one_row_for_each_side_is_a_specimen(tmp_path):
    numbers = ["Holotype", "Paratype A", "Paratype 2", "no number", "no number"]
    sides = [f"{number},{view}" for number in numbers for view in ("dorsal", "ventral")]
    rows = [f"DSC{place}.jpg,{side}" for place, side in enumerate(sides)]
    sheet = read_sheet(table(tmp_path, "filename,specimen,view", *rows))
    paths = [tmp_path / row.split(",")[0] for row in rows]
    assert list(map(len, groups(paths, sheet))) == [2, 2, 2, 1, 1, 1, 1]
