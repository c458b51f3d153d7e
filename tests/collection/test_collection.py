"""The record of a collection. No photo is opened, so empty files stand for them."""

import csv
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helpers import ROOT
from hybridwing.errors import HybridwingError
from hybridwing_collection import matching
from hybridwing_collection.identities import photo_identity
from hybridwing_collection.labels import list_photos
from hybridwing_collection.names import Name, read_name
from hybridwing_collection.record import gather
from hybridwing_collection.rows import Sheet
from hybridwing_collection.sheets import read_sheet
from hybridwing_train.crossval.folds import name_folds


def photos(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return [folder / name for name in names]


def table(folder, *lines, name="t.csv"):
    (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / name


def taught(folder, *lines):
    """Each teaching photo's name, of a table whose photos are a.jpg to f.jpg; and the notes."""
    photos(folder, *(f"{letter}.jpg" for letter in "abcdef"))
    listing = list_photos([(table(folder, *lines), folder)])
    return {label.filename: label.name for label in listing.labels}, " ".join(listing.notes)


def groups(paths, sheet=Sheet()):  # noqa: B008
    return [specimen.photos for specimen in gather(sheet, paths).specimens]


def test_the_record_needs_no_torch():
    code = "import sys, hybridwing_collection.labels, hybridwing_collection.export; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "written",
    [
        "notabilis",
        " Notabilis.",
        "H.e.notabilis",
        "H. erato ssp.notabilis",
        "Heliconius erato ssp. Notabilis",
        "HELICONIUS ERATO NOTABILIS",
        "Heliconius Erato Notabilis",
        "Heliconius_erato_notabilis",
        "Heliconius erato f. notabilis",
        "Heliconius erato var. notabilis",
        "Heliconius erato race notabilis",
        "Heliconius erato notabilis f. rubra Riffarth, 1900",
        "notabilis Salvin & Godman, 1868",
        "heliconius erato notabilis salvin 1868",
        "ssp. notabilis",
        "notabilis ♂",
        "<i>Heliconius erato notabilis</i>",
        "notabilis (pure)",
        "Heliconius (Heliconius) erato notabilis",
        "Heliconius erato (Linnaeus, 1758) notabilis Salvin & Godman, 1868",
    ],
)
def test_ranks_subgenera_and_authors_are_no_part_of_a_name(written):
    name = read_name(written)
    assert (name.ancestry, name.hybrid, name.doubtful) == (("notabilis",), False, False)
    assert name.species in ("", "erato")


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Heliconius melpomene", Name((), "melpomene")),
        ("Heliconius erato Linnaeus, 1758", Name((), "erato")),
        ("Heliconius erato L.", Name((), "erato")),
        ("Heliconius sp.", Name()),
        ("melpomene", Name(("melpomene",))),
        ("H. m. melpomene", Name(("melpomene",), "melpomene")),
        ("hydara (hybrid)", Name(("hydara",), hybrid=True)),
        ("hydara x venus, hybrid zone", Name(("hydara", "venus"), hybrid=True)),
        ("pure hydara (hybrid zone)", Name(("hydara",))),
        ("F1", Name(hybrid=True)),
        ("hydara x venus F2", Name(("hydara", "venus"), hybrid=True)),
        ("venus-hydara hybrid", Name(("hydara", "venus"), hybrid=True)),
        ("? x hydara", Name(("hydara",), hybrid=True)),
        ("H. erato cyrbia × H. himera", Name(("cyrbia", "himera"), "erato", True)),
        *((own, Name((own.lower(),))) for own in ("race 1", "Form A", "Ecuador 2019", "red form")),
    ],
)
def test_species_crosses_and_a_users_own_names(written, name):
    assert read_name(written) == name


@pytest.mark.parametrize(
    "row",
    [
        *(
            f"0,{name},,"
            for name in (
                "", "?", "Unknown", "#REF!", "hydara?", "cf. cyrbia", "Heliconius erato cf. cyrbia",
                "H. erato nr. venus", "Heliconius erato ssp. nov.", "Heliconius erato", "hydara/venus",
                "hydara or venus", "hydara x venus", "hydara (hybrid)", "hydara (hybrid zone)",
            )
        ),
        "maybe,hydara,,", "-1,hydara,,", ",hydara,,", "unsure,hydara,,", "0,hydara,hydara,venus",
        "1,hydara x venus,hydara,erato",
    ],
)  # fmt: skip
def test_a_doubtful_row_teaches_nothing_and_is_counted(tmp_path, row):
    header = "filename,hybrid_stat,subspecies,parent_subspecies_1,parent_subspecies_2"
    names, notes = taught(tmp_path, header, "a.jpg,0,cyrbia,,", f"b.jpg,{row}")
    assert names == {"a.jpg": "cyrbia"} and "1 (b.jpg)" in notes


def test_where_only_hybrids_are_marked_the_others_are_pure(tmp_path):
    names, _ = taught(
        tmp_path, "file,race,hybrid", "a,venus,", "b,hydara/venus,yes", "c,H. himera,"
    )
    assert names == {"a": "venus", "b": "hydara x venus", "c": "himera"}


def test_a_slip_gets_a_suggestion_and_a_name_in_the_wrong_species_teaches_nothing(tmp_path):
    rows = [f"{letter},H. erato hydara" for letter in "abcd"]
    names, notes = taught(tmp_path, "file,taxon", *rows, "e,hydaraP", "f,H. melpomene hydara")
    assert "hydarap (1): did you mean hydara?" in notes and "f" not in names and "1 (f)" in notes


@pytest.mark.parametrize("dash", ["-", " – ", "_", " "])
def test_two_names_run_together_are_not_taught_as_a_third(tmp_path, dash):
    rows = "a,venus", "b,hydara", f"c,venus{dash}hydara", f"d,yellow{dash}band"
    names, notes = taught(tmp_path, "file,taxon", *rows)
    assert names.keys() == {"a", "b", "d"} and "did you mean hydara x venus?" in notes


def test_a_models_subspecies_under_another_species_teaches_nothing(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    rows = table(tmp_path, "file,taxon", "a,H. melpomene hydara", "b,H. erato venus")
    listing = list_photos([(rows, tmp_path)], {"hydara": "erato", "venus": "erato"})
    assert [label.name for label in listing.labels] == ["venus"]
    assert "knows hydara as a subspecies of H. erato: 1 (a)" in listing.notes[0]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("catalogNumber,scientificName,associatedMedia", "7,Heliconius erato cyrbia Godart,https://x.invalid/a.jpg"),
        ("catalogNumber,specificEpithet,infraspecificEpithet,accessURI", "7,erato,cyrbia,a.jpg"),
        ("catalogNumber,species,infraspecificEpithet,scientificName,file", "7,Heliconius erato,,H. erato cyrbia,a"),
        ("Museum specimen number,Image filename,Taxonomic Name", "7,a.jpg,Heliconius erato ssp. cyrbia"),
        ("NHM_Specimen,Image_filename,Species,Subspecies,hybrid_stat", "7,a.jpg,erato,cyrbia,valid subspecies"),
        ("CAMID,Image_name,View,Taxonomic_Name", "7,a.CR2,Dorsal,Heliconius erato ssp. cyrbia"),
    ],
)  # fmt: skip
def test_other_collections_headers_are_read(tmp_path, header, row):
    photos(tmp_path, "a.jpg")
    [label] = list_photos([(table(tmp_path, header, row), tmp_path)]).labels
    assert (label.name, label.species, label.row.specimen) == ("cyrbia", "erato", "7")


@pytest.mark.parametrize(
    ("cell", "files"),
    [
        ("https://x.invalid/f/s%201.jpg?download=1", ["s 1.jpg"]),
        ("https://x.invalid/files/a.jpg/content", ["a.jpg"]),
        ("D:\\Imaging\\A.JPG", ["a.jpg"]),
        ("a.tif", ["a.jpg"]),
        ("a", ["a.jpg", "a.CR2"]),
        ("a.CR2", ["a.jpg", "a.CR2"]),
        ("435", ["000435.jpg"]),
        ("a.jpg | b.jpg", ["a.jpg", "b.jpg"]),
        ("a.jpg;b.jpg", ["a.jpg", "b.jpg"]),
        ("a.jpg\nb.jpg", ["a.jpg", "b.jpg"]),
        ("a|b", ["a.jpg", "b.jpg"]),
        ("https://x.invalid/a|https://x.invalid/b", ["a.jpg", "b.jpg"]),
        ("a;b, c.jpg", ["a;b, c.jpg"]),
        ("CAM1", ["CAM1_d.jpg", "CAM1_v.jpg"]),
    ],
)
def test_a_cell_finds_its_photos_which_are_one_specimen(tmp_path, cell, files):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["filename", "subspecies"], [cell, "venus"]])
    collection = gather(read_sheet(tmp_path / "t.csv"), photos(tmp_path, *files, "other.jpg"))
    assert [bool(entry.row) for entry in collection.entries] == [True] * len(files) + [False]
    assert len(collection.specimens) == 2 and not collection.missing


@pytest.mark.parametrize("start", ["", "D:\\Imaging\\", "https://x.invalid/"])
@pytest.mark.parametrize("boxes", [(1, 2), (1,), (1, 3)])
def test_a_namesake_in_another_box_never_lends_its_label(tmp_path, start, boxes):
    paths = photos(tmp_path, "box1/IMG_1.jpg", "box2/IMG_1.jpg")
    rows = [f"{start}box{box}/IMG_1.jpg,kind {box}" for box in boxes]
    sheet = read_sheet(table(tmp_path, "filename,subspecies", *rows))
    for screened in (paths, paths[1:]):
        entry = gather(sheet, screened).entries[-1]
        assert (entry.row and entry.row.label) == ("kind 2" if 2 in boxes else None)


def test_a_bare_name_that_fits_two_folders_is_an_error(tmp_path):
    sheet = read_sheet(table(tmp_path, "filename,subspecies", "c.jpg,venus"))
    with pytest.raises(HybridwingError, match="c.jpg is in two places"):
        gather(sheet, photos(tmp_path, "one/c.jpg", "two/c.jpg"))


parts = st.lists(st.sampled_from(["a", "b", "photos", "1"]), max_size=3)
files = st.tuples(parts, st.sampled_from(["x.jpg", "x.png", "X.jpg", "01.jpg", "1.jpg", "x_d.jpg"]))


@given(st.lists(files.map(lambda file: "/".join([*file[0], file[1]])), min_size=1, unique=True))
@example(["a/x.jpg", "photos/a/x.jpg"])
def test_the_names_that_predict_writes_find_their_own_photos(names):
    paths = [Path("/data/photos", name) for name in names]
    assert matching.match(names, paths).photos == {
        name: [path] for name, path in zip(names, paths, strict=True)
    }


def test_matching_takes_linear_work_however_many_photos_share_a_name(monkeypatch):
    endings, ending = [], matching._ending
    monkeypatch.setattr(matching, "_ending", lambda *args: endings.append(0) or ending(*args))
    names = [f"{number}/dorsal.jpg" for number in range(2000)]
    found = matching.match(names[:-9], [Path("photos", name) for name in names[9:]]).photos
    assert found == {name: [Path("photos", name)] for name in names[9:-9]}
    assert len(endings) < 15 * len(names)


def test_repeated_rows_and_rows_without_a_photo_are_taken(tmp_path):
    names, notes = taught(tmp_path, "filename,subspecies", "a.jpg,venus", ",hydara", "a.jpg,Venus")
    assert names == {"a.jpg": "venus"} and "Rows without a photo: 1 (row 3)" in notes


def test_a_workbooks_numbers_keep_the_zeros_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["photo", "subspecies", "catalog number", "lot", "length"])
    book.active.append([435, "venus", 435, 2019.1, 3.14159])
    for column, shown in ((1, "000000"), (3, '"CAM"000000'), (4, "0.00"), (5, "0.00")):
        book.active.cell(2, column).number_format = shown
    book.save(tmp_path / "t.xlsx")
    assert read_sheet(tmp_path / "t.xlsx").rows[0].cells == [
        "000435",
        "venus",
        "CAM000435",
        "2019.10",
        "3.14159",
    ]


def test_a_tab_file_that_never_quotes_keeps_its_rows(tmp_path):
    lines = ["place\tfilename\ttaxon", '"Finca Alta, 3 km N\ta.jpg\tvenus', '"Pinas"\tb.jpg\tvenus']
    rows = read_sheet(table(tmp_path, *lines)).rows
    assert [row.cells[0] for row in rows] == ['"Finca Alta, 3 km N', "Pinas"]


def test_a_number_is_text_and_holds_within_its_collection(tmp_path):
    cells = ["101,A", "101,B", "2019.1,A", "2019.10,A", "8,A", "8.0,a"]
    rows = [f"{letter}.jpg,{cell}" for letter, cell in zip("abcdef", cells, strict=True)]
    sheet = read_sheet(table(tmp_path, "filename,catalogNumber,institutionCode", *rows))
    assert groups([tmp_path / f"{letter}.jpg" for letter in "abcdef"], sheet) == [
        [0],
        [1],
        [2],
        [3],
        [4, 5],
    ]


def test_numbers_that_a_spreadsheet_has_cut_short_are_not_merged(tmp_path):
    with pytest.raises(ValueError, match="row 3: a spreadsheet has cut"):
        read_sheet(table(tmp_path, "filename,specimen", "a,1.01E+02", "b,1.23457E+11"))


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        (["a_d.jpg", "a_V.JPG"], True),
        (["a dorsal.jpg", "a ventral.png"], True),
        (["CAM1d.jpg", "CAM1v.jpg"], True),
        (["a.jpg", "a_v.jpg"], True),
        (["7/dorsal.jpg", "7/ventral.jpg"], True),
        (["dorsal/1_D_low.png", "ventral/1_V_low.png"], True),
        (["a.JPG", "a.CR2"], True),
        (["a_d.jpg", "b_v.jpg"], False),
        (["one/a_d.jpg", "two/a_v.jpg"], False),
        (["7/dorsal.jpg", "8/dorsal.jpg"], False),
        (["a.jpg", "a.png"], False),
        (["d.jpg", "v.jpg"], False),
        (["a_c.jpg", "a_d.jpg", "a_v.jpg"], False),
    ],
)
def test_photos_whose_names_differ_only_by_a_view_are_one_specimen(names, is_one):
    assert len(groups([Path(name) for name in names])) == (1 if is_one else len(names))


def test_two_tables_of_one_collection_keep_a_specimen_in_one_fold(tmp_path):
    sources = []
    for side, kinds in (("top", "ab"), ("bottom", "ab"), ("elsewhere", "cd")):
        photos(tmp_path, *(f"{side}{number}.jpg" for number in range(24)))
        rows = [f"{side}{number}.jpg,kind {kinds[number % 2]},{number}" for number in range(24)]
        sources.append(
            (table(tmp_path, "filename,subspecies,specimen", *rows, name=f"{side}.csv"), tmp_path)
        )
    labels = list_photos(sources).labels
    folds = name_folds(labels, [label.filename for label in labels], 0).tolist()
    assert folds[:24] == folds[24:48] and len({label.specimen for label in labels}) == 48


def test_folders_serve_as_labels(tmp_path):
    expected = {
        "H. erato cyrbia/box 1/a.jpg": "cyrbia",
        "erato/dorsal/a.jpg": "erato",
        "hybrid/a.jpg": "? x ?",
        "hydara x venus/a.jpg": "hydara x venus",
        "melpomene/malleti/a.jpg": "malleti",
        "non-hybrid/venus/a_v.jpg": "venus",
    }
    photos(tmp_path, *expected, "loose.jpg", "unknown/a.jpg")
    labels = list_photos([(tmp_path, tmp_path)]).labels
    assert {label.filename: label.name for label in labels} == expected
    assert labels[-1].view == "ventral"


def test_a_decision_outranks_the_label_for_the_whole_specimen(tmp_path):
    names, notes = taught(
        tmp_path,
        "filename,subspecies,specimen,decision,hybridwing_decision,decision_name,decision_note,suggested_name",
        "a.jpg,venus,1,keep,hybrid,,,",
        "b.jpg,venus,1,keep,,,,",
        "c.jpg,venus,2,lend,Non-hybrid,H. e. hydara,,",
        "d.jpg,venus,3,yes,,,only a note,",
        "e.jpg,venus,4,,unsure,,,",
        "f.jpg,,5,,pure,,,cyrbia",
    )
    assert list(names.values()) == ["venus x ?", "venus x ?", "hydara", "venus", "cyrbia"]
    assert "unsure: 1 (e.jpg)" in notes


def test_a_users_own_decision_column_decides_nothing(tmp_path):
    assert taught(tmp_path, "filename,subspecies,decision", "a.jpg,venus,yes")[0] == {
        "a.jpg": "venus"
    }


def test_the_flagged_list_teaches_only_what_was_decided(tmp_path):
    header = "filename,score,subspecies,second_subspecies,label,decision,note"
    rows = [
        "a.jpg,0.9,venus,,hydara,,",
        "b.jpg,0.9,venus,,hydara,pure,",
        "c.jpg,0.9,venus,,,hybrid,",
    ]
    names, notes = taught(tmp_path, header, *rows)
    assert names == {"b.jpg": "hydara", "c.jpg": "? x ?"} and "not decided: 1 (a.jpg)" in notes


def test_the_decisions_of_the_second_release_open_whole():
    sheet = read_sheet(ROOT / "tests/format_2/review/decisions.csv")
    assert {row.specimen: (*row.decision[:4], bool(row.doubt)) for row in sheet.rows} == {
        "S1": ("pure", "lativitta", "", "both photos", False),
        "S2": ("pure", "lativitta", "", "", False),
        "S3": ("pure", "etylus", "", "", False),
        "S4": ("unsure", "", "", "", True),
        "S5": ("", "", "", '=worn, "look again"; é', True),
        "S8": ("hybrid", "", "", "", False),
        "S9": ("hybrid", "lativitta", "", "", False),
        "S10": ("hybrid", "lativitta", "notabilis", "clear cross", False),
    }


def test_a_decision_stays_with_its_photo_among_the_cameras_namesakes(tmp_path):
    first, second, own = photos(tmp_path, "box1/IMG_1.jpg", "box2/IMG_1.jpg", "box2/CAM7.jpg")
    rows = [f"{path.name},hybrid,,p{photo_identity(path)}" for path in (second, own)]
    sheet = read_sheet(table(tmp_path, "filename,decision,decision_note,photo_id", *rows))
    own.write_text("retouched")
    assert [bool(entry.row) for entry in gather(sheet, [first, second, own]).entries] == [
        False,
        True,
        True,
    ]
    alone = gather(sheet, [first])
    assert alone.entries[0].row is None and alone.unclear == ["IMG_1.jpg"]


def test_numbered_boxes_are_apart_even_if_only_one_is_here(tmp_path):
    sheet = read_sheet(table(tmp_path, "filename,subspecies", "box1/IMG_1.jpg,venus"))
    assert gather(sheet, photos(tmp_path, "box2/IMG_1.jpg")).entries[0].row is None


def test_one_number_with_two_names_is_reported_and_shares_no_decision(tmp_path):
    rows = ["a.jpg,venus,7,", "b.jpg,hydara,7,hybrid", "c.jpg,venus,s.n.,", "d.jpg,venus,s.n.,"]
    names, _ = taught(tmp_path, "filename,subspecies,specimen,decision", *rows)
    assert (names["a.jpg"], names["b.jpg"]) == ("venus", "hydara x ?")
    collection = gather(read_sheet(tmp_path / "t.csv"), [tmp_path / name for name in names])
    assert len(collection.specimens) == 3
    assert collection.gaps(list(names)) == [
        "Not taken for one specimen, as it is no number: 's.n.' on 2 rows.",
        "Specimens whose rows have different names: 1 (7).",
    ]


def test_a_gbif_table_needs_no_column_for_photos_that_are_named_after_their_specimens(tmp_path):
    header = "catalogNumber,scientificName,verbatimScientificName,Note,Note"
    assert taught(tmp_path, header, "a,Heliconius erato,H. erato venus,,")[0] == {"a": "venus"}
