import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridwing.errors import HybridwingError
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_score.tables import TableError
from hybridwing_train.labels import Specimen, locate, read_specimens, soft_targets

HEADER = ["filename", "hybrid_stat", "subspecies", "parent_subspecies_1", "parent_subspecies_2"]
names = st.text("ab ,;'\"é蝶=<", max_size=6).map(lambda middle: f"x{middle}.jpg")
habits = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "xlsx"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "case": st.sampled_from([str, str.upper, str.title]),
        **{
            habit: st.booleans()
            for habit in ("bom", "spaces", "gaps", "title", "extra", "words", "comma")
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
    (folder / "table.csv").write_bytes(
        text.getvalue().encode("utf-8-sig" if habit["bom"] else "utf-8")
    )
    return folder / "table.csv"


@given(st.lists(names, min_size=2, max_size=2, unique=True), habits)
def test_training_tables_read_alike(tmp_path_factory, files, habit):
    no, yes = ("non-hybrid", "hybrid") if habit["words"] else ("0", "1.0")
    rows = [[files[0], no, "8.0", "", "NA"], [files[1], yes, "", "venus", "8"]]
    path = save(tmp_path_factory.mktemp("t"), HEADER, rows, habit)
    assert read_specimens(path) == [Specimen(files[0], ("8",)), Specimen(files[1], ("8", "venus"))]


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
    assert read_predictions(path, reference)[0].tolist() == [0.25, -0.0015]


def test_the_platforms_unquoted_names_may_hold_commas_and_quotes(tmp_path):
    (tmp_path / "r.csv").write_text(
        'filename,hybrid_stat,ssp_indicator\n"a,1.jpg",0,major\n"""b.jpg",1,major\n'
    )
    (tmp_path / "p.txt").write_text('"b.jpg,2\na,1.jpg,0.5\nother.jpg,3\n')
    scores, others = read_predictions(tmp_path / "p.txt", read_reference(tmp_path / "r.csv"))
    assert (scores.tolist(), others) == ([0.5, 2], 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,maybe,8,,", "row 2: hybrid_stat is 'maybe'"),
        ("a.jpg,-1,8,,", "row 2: hybrid_stat is '-1'"),
        ("a.jpg,0,8,,\n\na.jpg,0,9,,", "row 4: a.jpg is already in row 2"),
        ("a.jpg,1,,8,", "row 2: a hybrid needs two different parents"),
        ("a.jpg,0,#REF!,,", "row 2: a non-hybrid needs a subspecies"),
        ("a.jpg,0,,,", "row 2: a non-hybrid needs a subspecies"),
        ("a.jpg,1,,8,0,9,0", "row 2: more cells than the header"),
        ('"a.jpg,0,8,,\nb.jpg,0,8,,', "unclosed quote"),
        ("", "no rows"),
        ("\xe9.jpg,0,8,,", "not UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_file_and_the_cause(tmp_path, rows, cause):
    (tmp_path / "labels.csv").write_bytes(f"{','.join(HEADER)}\n{rows}\n".encode("latin-1"))
    with pytest.raises(TableError, match=f"labels.csv.*{cause}"):
        read_specimens(tmp_path / "labels.csv")


def test_only_the_challenges_codes_get_the_challenges_names(tmp_path):
    (tmp_path / "t.csv").write_text(
        f"CAMID,{','.join(HEADER)}\nC1,a.jpg,hybrid,,8.0E+00,Notabilis\n"
    )
    specimens = read_specimens(tmp_path / "t.csv")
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
