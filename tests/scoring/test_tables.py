import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_zip
from hybridwing.errors import HybridwingError
from hybridwing_collection.labels import list_photos
from hybridwing_collection.matching import locate
from hybridwing_collection.record import gather
from hybridwing_collection.sheets import read_sheet
from hybridwing_io.outputs import Output
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import TableError, read_table
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_train.data.targets import soft_targets

HEADER = ["filename", "hybrid_stat", "subspecies", "parent_subspecies_1", "parent_subspecies_2"]
names = st.text("ab ,;'\"é蝶=<", max_size=6).map(lambda middle: f"x{middle}.jpg")
habits = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "xlsx"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "case": st.sampled_from([str, str.upper, str.title]),
        **{
            habit: st.booleans() for habit in ("spaces", "gaps", "title", "extra", "words", "comma")
        },
    }
)


def save(folder, header, rows, habit):
    """Write rows of file name and labels as a person with these habits might."""
    pad = " " * habit["spaces"]
    lines = [[pad + habit["case"](cell) + pad for cell in header]] if header else []
    for name, *cells in rows:
        cells = [cell.replace(".", ",") if habit["comma"] else cell for cell in cells]
        lines += [[name, *(pad + habit["case"](cell) + pad for cell in cells)]] + [[]] * habit[
            "gaps"
        ]
    lines = [["Wings, batch 2"], []] * habit["title"] + [
        line + ["note"] * (habit["extra"] and bool(line)) for line in lines
    ]
    if habit["separator"] == "xlsx":
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    text = io.StringIO()
    csv.writer(text, delimiter=habit["separator"], lineterminator=habit["newline"]).writerows(lines)
    (folder / "table.csv").write_bytes(text.getvalue().encode(habit["encoding"]))
    return folder / "table.csv"


@given(st.lists(names, min_size=2, max_size=2, unique=True), habits)
def test_training_tables_read_alike(tmp_path_factory, files, habit):
    no, yes = ("non-hybrid", "hybrid") if habit["words"] else ("0", "1.0")
    rows = [[files[0], no, "8.0", "", "NA"], [files[1], yes, "", "venus", "8"]]
    path = save(tmp_path_factory.mktemp("t"), HEADER, rows, habit)
    assert [(*row.filenames, str(row.name)) for row in read_sheet(path).rows] == [
        (files[0], "8"),
        (files[1], "8 x venus"),
    ]


@given(st.lists(names, min_size=2, max_size=2, unique=True), habits, st.booleans())
def test_references_and_predictions_read_alike(tmp_path_factory, files, habit, headed):
    rows = [[files[0], "0", "minor"], [files[1], "hybrid", "mimic"]]
    reference = read_reference(
        save(
            tmp_path_factory.mktemp("r"), ["filename", "hybrid_stat", "ssp_indicator"], rows, habit
        )
    )
    assert reference.filenames == files
    assert (reference.labels.hybrid.tolist(), reference.labels.group.tolist()) == (
        [False, True],
        [1, 2],
    )

    rows = [[files[1], "-1.5e-3"], [files[0], "0.25"]]
    path = save(tmp_path_factory.mktemp("p"), ["filename", "score"] * headed, rows, habit)
    assert read_predictions(path, reference).scores.tolist() == [0.25, -0.0015]


def test_the_platforms_unquoted_names_may_hold_commas_and_quotes(tmp_path):
    (tmp_path / "r.csv").write_text(
        'filename,hybrid_stat,ssp_indicator\n"a,1.jpg",0,major\n"""b.jpg",1,major\n'
    )
    (tmp_path / "p.txt").write_text('"b.jpg,2\na,1.jpg,0.5\nother.jpg,3\n')
    read = read_predictions(tmp_path / "p.txt", read_reference(tmp_path / "r.csv"))
    assert read.scores.tolist() == [0.5, 2] and read.notes[0].startswith("1 predictions are for")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,0,8,,\n\na.jpg,0,9,,", "row 4: a.jpg is already in row 2"),
        ("a.jpg,1,,8,0,9,0", "row 2: more cells than the header"),
        ('"a.jpg,0,8,,\nb.jpg,0,8,,', "unclosed quote"),
        ("", "no rows"),
        ("\x81.jpg,0,8,,", "not UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_file_and_the_cause(tmp_path, rows, cause):
    (tmp_path / "labels.csv").write_bytes(f"{','.join(HEADER)}\n{rows}\n".encode("latin-1"))
    with pytest.raises(TableError, match=f"labels.csv.*{cause}"):
        gather(read_sheet(tmp_path / "labels.csv"), [tmp_path / "a.jpg"])


def test_only_the_challenges_codes_get_the_challenges_names(tmp_path):
    (tmp_path / "t.csv").write_text(
        f"CAMID,{','.join(HEADER)}\nC1,a.jpg,hybrid,,8.0E+00,Notabilis\n"
    )
    (tmp_path / "a.jpg").touch()
    specimens = list_photos([(tmp_path / "t.csv", tmp_path)]).labels
    assert specimens[0].ancestry == ("lativitta", "notabilis")
    assert soft_targets(specimens, ["hydara", "lativitta", "notabilis"]).tolist() == [[0, 0.5, 0.5]]


def test_photos_are_located_at_any_depth_but_never_guessed(tmp_path):
    for name in ("a.jpg", "hybrid/B.JPG", "hybrid/c.jpg", "non-hybrid/c.jpg", "__MACOSX/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = locate(["a.jpg", "b.jpg", "hybrid/c.jpg", "d.jpg"], tmp_path)
    assert found == [tmp_path / "a.jpg", tmp_path / "hybrid/B.JPG", tmp_path / "hybrid/c.jpg", None]
    with pytest.raises(HybridwingError, match="c.jpg is in two places"):
        locate(["c.jpg"], tmp_path)


def test_a_cambridge_table_keeps_its_own_codes(tmp_path):
    rows = ["C1,a.jpg,0,1,,", "C2,b.jpg,0,2,,", "C3,c.jpg,1,,1,2"]
    for count in (2, 3):
        (tmp_path / "t.csv").write_text("\n".join([f"CAMID,{','.join(HEADER)}", *rows[:count]]))
        assert [str(row.name) for row in read_sheet(tmp_path / "t.csv").rows] == [
            "1",
            "2",
            "1 x 2",
        ][:count]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("1,venus x hydara,,", "hydara x venus"),
        ("1,H. e. venus × Heliconius erato hydara,,", "hydara x venus"),
        ("1,,,", "? x ?"),
        ("1,unknown,?,", "? x ?"),
        ("1,hydara,,", "hydara x ?"),
        ("1,? x hydara,,", "hydara x ?"),
        ("0,Heliconius melpomene xenoclea,,", "xenoclea"),
        ("0,erato,,", "erato"),
    ],
)
def test_crosses_and_names_are_read_as_people_write_them(tmp_path, written, name):
    (tmp_path / "t.csv").write_text(f"{','.join(HEADER)}\na.jpg,{written}\n", encoding="utf-8")
    assert str(read_sheet(tmp_path / "t.csv").rows[0].name) == name


def with_notes(folder, notes):
    lines = [f"{number}.jpg,hydara,{note}" for number, note in enumerate(notes)]
    (folder / "t.csv").write_text("\n".join(["filename,species,note", *lines]))
    return read_table(folder / "t.csv", ["filename", "species"])


@given(
    st.lists(
        st.sampled_from(["", "fine", '"', '"torn', '5" pin', '"old" label']), min_size=2, max_size=6
    )
)
def test_a_stray_quote_never_loses_a_row_in_silence(tmp_path_factory, notes):
    try:
        assert len(with_notes(tmp_path_factory.mktemp("t"), notes).rows) == len(notes)
    except TableError as error:
        first = next(row for row, note in enumerate(notes, 2) if note in ('"', '"torn'))
        assert f"row {first}:" in str(error)


def test_a_real_note_may_run_over_several_lines(tmp_path):
    notes = ['"torn\nleft, right, and both"', '"see\n1.jpg"', '"said ""worn""\n"']
    assert with_notes(tmp_path, notes).columns["filename"] == ["0.jpg", "1.jpg", "2.jpg"]


@given(
    st.lists(st.text("aeinéñüÖ×’– 1_", max_size=12), min_size=1, max_size=4),
    st.sampled_from(["cp1252", "utf-16", "utf-8", "utf-8-sig"]),
)
def test_excels_encodings_are_read(tmp_path_factory, middles, encoding):
    path, written = (
        tmp_path_factory.mktemp("t") / "t.txt",
        [f"M{middle}r.jpg" for middle in middles],
    )
    path.write_text(
        "filename\tx\r\n" + "".join(f"{name}\t1\r\n" for name in written), encoding, newline=""
    )
    assert read_table(path, ["filename"]).columns["filename"] == written


@pytest.mark.parametrize(
    ("name", "start"), [("=a.jpg", b"filename"), ("Müller.jpg", b"\xef\xbb\xbffilename")]
)
def test_our_csv_opens_in_excel_and_in_our_reader(tmp_path, name, start):
    write_csv(Output(tmp_path / "t.csv", "test"), ["filename"], [[name]])
    assert (tmp_path / "t.csv").read_bytes().startswith(start)
    assert read_table(tmp_path / "t.csv", ["filename"]).filenames() == [name]


def test_a_damaged_workbook_is_named(tmp_path):
    openpyxl.Workbook().save(tmp_path / "whole.xlsx")
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole:
        parts = {name: whole.read(name) for name in whole.namelist()}
    path = make_zip(tmp_path / "t.xlsx", parts | {"xl/worksheets/sheet1.xml": "<worksheet><sheetD"})
    with pytest.raises(TableError, match="t.xlsx is not a readable"):
        read_sheet(path)


@pytest.mark.parametrize("name", ["д1Öu.jpg", "×♂é.jpg", "u✅uoé.jpg"])
def test_utf_8_is_never_taken_for_windows_1252(tmp_path, name):
    (tmp_path / "t.csv").write_text(f"filename,hybrid_stat\n{name},0\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv", ["filename"]).filenames() == [name]


@pytest.mark.parametrize("stray", [None, " "])
def test_stray_cells_far_away_cost_nothing(tmp_path, stray):
    book = openpyxl.Workbook()
    for row in (["filename", "subspecies"], [], ["a.jpg", "venus"]):
        book.active.append(row)
    for cell in ("A300", "XFD1"):
        book.active[cell] = stray
        book.active[cell].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["filename"], whole=True)
    assert (table.rows, table.cells) == ([3], [["a.jpg", "venus", *[""] * bool(stray)]])


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 300 * 10**6
    with pytest.raises(TableError, match="unpacks to 300 MB, and the limit is 250 MB"):
        read_sheet(tmp_path / "t.xlsx")
