"""Which column is taken for what, and what Darwin Core's say."""

import json
import shutil
import zipfile

import pytest
from test_collection import photos, table, taught
from typer.testing import CliRunner

import hybridwing_api as api
import hybridwing_samples as samples
import misread_tables
from helpers import ROOT, make_zip, read_rows
from hybridwing_cli.main import app
from hybridwing_collection.labels import list_photos
from hybridwing_collection.sheets import read_sheet
from hybridwing_io import cells
from hybridwing_io.tables import TableError, read_table
from hybridwing_train.species.index import index_collection
from pages import exported

ERATO = "Heliconius erato"


def test_a_second_subspecies_and_numbered_photos_are_read_and_the_rest_is_named(tmp_path):
    names, notes = taught(
        tmp_path,
        "voucher,image_path1,image_path2,subsp,subspecies II,site",
        "1,a.jpg,b.jpg,cyrbia,no,Loja",
        "2,c.jpg,,notabilis,lativitta,Puyo",
        "3,d.jpg,,venus,?,",
    )
    assert list(names.values()) == ["cyrbia", "cyrbia", "lativitta x notabilis", "venus x ?"]
    assert "image_path1 and image_path2 as filename, subsp as subspecies" in notes
    assert "Not read as labels: site." in notes


def test_a_column_for_each_side_gives_its_photos_their_view(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    path = table(tmp_path, "foto ventral,foto dorsal,race", "a.jpg,b.jpg,venus")
    labels = list_photos([(path, tmp_path)]).labels
    assert [(label.view, label.specimen) for label in labels] == [("ventral", "0"), ("dorsal", "0")]


def test_unrelated_columns_of_photos_are_an_error_until_they_are_chosen(tmp_path):
    path = table(tmp_path, "front,back,race", "a.jpg,b.jpg,venus")
    with pytest.raises(TableError, match="front and back all name photos.*--column"):
        read_sheet(path)
    [row] = read_sheet(path, columns={"filename": ["front", "back"]}).rows
    assert row.filenames == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("header", "cell", "is_doubted"),
    [
        ("remarks", "possible hybrid with cyrbia", True),
        ("Kreuzung", "venus × cyrbia", True),
        ("estado", "Híbrido", True),
        ("putative_hybrid", "x", True),
        ("segunda subespecie", "cyrbia", True),
        ("remarks", "probably a hybrid with lativitta", True),
        ("remarks", "looks like notabilis x lativitta", True),
        ("remarks", "hybrid, det. Brown 1975", True),
        ("Híbrido", "sí", True),
        ("Hybride", "ja", True),
        ("hybride ?", "oui", True),
        ("Kreuzung", "✓", True),
        ("Hybride", "nein", False),
        ("Híbrido", "não", False),
        ("notas", "no híbrido", False),
        ("localidad", "zona híbrida, Mera", False),
        ("locality", "hybrid zone", False),
        ("remarks", "not a hybrid", False),
        ("remarks", "from the hybrid zone", False),
        ("in hybrid zone", "yes", False),
        ("size", "5 x 7", False),
        ("well", "F1", False),
        ("mimic of", "cyrbia", False),
    ],
)
def test_a_hybrid_in_an_unread_column_is_never_taught_as_pure(tmp_path, header, cell, is_doubted):
    names, notes = taught(tmp_path, f"file,race,{header}", "a,cyrbia,", f'b,venus,"{cell}"')
    assert ("b" not in names) == is_doubted
    assert (f"the column {header} hints at a hybrid: 1 (row 3)" in notes) == is_doubted
    assert ("non-hybrid in hybrid_stat" in notes) == is_doubted


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("venus x hydara transect", "venus x hydara transect", 3),
        ("hybrid with hydara", "hybrid with hydara", 1),
        ("hybrid (det. Brown)", "looks like venus x hydara", 1),
    ],
)
def test_only_a_title_that_most_rows_share_is_no_hint(tmp_path, first, second, count):
    rows = f"a,venus,{first}", f"b,venus,{second}", "c,venus,"
    assert len(taught(tmp_path, "file,race,project", *rows)[0]) == count


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (f"{ERATO} notabilis - lativitta", None),
        (f"{ERATO} notabilis trans. lativitta", None),
        (f"{ERATO} notabilis (Hybride)", "notabilis x ?"),
        ("notabilis (lativitta)", None),
        ("notabilis - lativitta", None),
        ("notabilis (híbrido)", "notabilis x ?"),
        ("notabilis (no híbrido)", "notabilis"),
        ("notabilis (x lativitta)", "lativitta x notabilis"),
    ],
)
def test_what_follows_a_name_may_make_it_a_hybrid(tmp_path, written, name):
    names, notes = taught(tmp_path, "file,taxon", "a,venus", f"b,{written}")
    assert names.get("b") == name
    assert "did you mean" not in notes


def test_a_subfolder_that_hints_at_a_hybrid_is_not_pure_and_the_others_are_named(tmp_path):
    hinting = ["hybrids", "F1", "F1 female", "Hybrids_2019", "x notabilis", "box 2/Híbridos"]
    plain = ["to check", "hybrid zone", "non-hybrid", "dorsal"]
    photos(tmp_path, *(f"lativitta/{folder}/a.jpg" for folder in hinting + plain))
    listing = list_photos([(tmp_path, tmp_path)])
    assert {label.filename.split("/")[1] for label in listing.labels} == set(plain)
    hints, unread = listing.notes[-2:]
    assert all(f"lativitta/{folder}" in hints for folder in hinting)
    assert "lativitta/to check" in unread
    assert "dorsal" not in unread


def test_a_title_or_a_stated_status_outranks_a_hint(tmp_path):
    rows = "a,venus,Hybrid survey 1", "b,venus,Hybrid survey 2"
    assert len(taught(tmp_path, "file,race,study", *rows)[0]) == 2
    assert taught(tmp_path, "file,race,hybrid,note", "a,venus,no,hybrid?")[0] == {"a": "venus"}


def test_a_chosen_column_outranks_the_usual_one_and_holds_nothing_else(tmp_path):
    path = table(tmp_path, "Wings", "#,subspecies,Species,voucher", "a,wrong,venus,7")
    columns = {"filename": "#", "Subspecies": " species", "specimen": ""}
    [row] = read_sheet(path, columns=columns).rows
    assert (row.filenames, str(row.name), row.name.species, row.specimen) == (
        ["a"],
        "venus",
        "",
        "",
    )
    assert read_table(path, ["filename"], columns={"filename": "#"}).filenames() == ["a"]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"colour": "race"}, "'colour' is not a role.*filename, subspecies"),
        ({"subspecies": "raza"}, "no column headed raza; there are file, race"),
        ({"subspecies": ["race", "file"]}, "subspecies is given twice"),
    ],
)
def test_a_wrong_choice_is_named(tmp_path, columns, cause):
    with pytest.raises(TableError, match=cause):
        read_sheet(table(tmp_path, "file,race", "a,venus"), columns=columns)


def test_a_choice_holds_for_the_tables_that_have_its_header(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    tables = (
        table(tmp_path, "file,raza", "a,venus"),
        table(tmp_path, "file,race", "b,hydara", name="u.csv"),
    )
    labels = list_photos(
        [(each, tmp_path) for each in tables], columns={"subspecies": "raza"}
    ).labels
    assert [label.name for label in labels] == ["venus", "hydara"]
    assert index_collection(tables[0], columns={"species": "raza"}).species == ["venus"]


@pytest.mark.parametrize(
    "command",
    [
        "predict . --labels t.csv --out r.csv",
        "train t.csv . --recipe demo --out run",
        "crossval t.csv . --out run",
        "species train t.csv --out run",
        "species evaluate model t.csv --out run",
    ],
)
def test_each_command_takes_the_option(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    photos(tmp_path, "a.jpg")
    table(tmp_path, "file,species", "a,venus")
    result = CliRunner().invoke(app, [*command.split(), "--column", "species=Art"])
    assert "no column headed Art" in str(result.exception)
    assert (
        "write ROLE=HEADER" in CliRunner().invoke(app, [*command.split(), "--column", "Art"]).output
    )


@pytest.mark.slow
def test_an_export_needs_no_column_option_even_after_a_second_round(tmp_path, page):
    photo = samples.VAL / "drawn_val_01.jpg"
    labels = table(tmp_path, "Bild,Rasse,race", "drawn_val_01,lativitta,100 m")
    columns = {"filename": "Bild", "subspecies": "Rasse"}
    for turn in "12":
        api.predict(
            photo, tmp_path / "r.csv", labels=labels, columns=columns, report=tmp_path / "r.html"
        )
        assert read_rows(tmp_path / "r.csv")[0]["label_check"] == "agrees"
        page.goto((tmp_path / "r.html").as_uri())
        labels, columns = tmp_path / f"{turn}.csv", None
        exported(page, "#export-decisions", labels)
    assert read_rows(tmp_path / "1.csv") == read_rows(tmp_path / "2.csv")


@pytest.mark.parametrize(
    ("row", "name"),
    [
        (f"{ERATO} venus;{ERATO} venus x hydara;;SUBSPECIES;venus", "hydara x venus"),
        (f"{ERATO} venus;venus × hydara;;;", "hydara x venus"),
        (f"{ERATO} venus;hybrid;;;venus", "venus x ?"),
        (f"{ERATO};H. e. venus;;SPECIES;", "venus"),
        (f"{ERATO} venus;an older name;none;subspecies;venus", "venus"),
        (f"{ERATO} f. venus;;;;", "venus"),
        (f"{ERATO} venus;H. erato venus, Mera/Pastaza;;;", "venus"),
        (f"{ERATO} venus;H. erato venus, near Mera;;;venus", "venus"),
        (f"{ERATO} venus;H. erato venus/hydara, Mera;;;", None),
        (f"{ERATO} venus;H. erato venus?, Mera;;;", None),
        (f"{ERATO} venus;cf. venus;;;venus", None),
        *((f"{ERATO} venus;;{each};;venus", None) for each in ("Cf.", "AFF", "?", "prope")),
        ("Heliconius Kluk, 1780;;;GENUS;", None),
        ("Heliconius Kluk, 1780;;;;", None),
        ("Heliconius Kluk;;;;", None),
        ("Nymphalidae;;;FAMILY;", None),
        (f"{ERATO} f. rubra;;;;", None),
        (f"{ERATO} var. rubra;;;;rubra", None),
        (f"{ERATO} rubra;;;FORM;rubra", None),
    ],
)
@pytest.mark.parametrize("prefix", ["", "dwc:"])
def test_darwin_cores_doubts_teach_no_pure_subspecies(tmp_path, prefix, row, name):
    terms = "scientificName verbatimIdentification identificationQualifier taxonRank infraspecificEpithet"
    header = ";".join(["ac:accessURI", *(prefix + term for term in terms.split())])
    names, _ = taught(tmp_path, header, f"a.jpg;{ERATO} cyrbia;;;;", f"b.jpg;{row}")
    assert names.get("b.jpg") == name


def test_a_form_that_the_model_knows_as_a_subspecies_is_one(tmp_path):
    photos(tmp_path, "a.jpg")
    sources = [(table(tmp_path, "file,taxon", "a,H. melpomene f. rosina"), tmp_path)]
    assert list_photos(sources, {"rosina": "melpomene"}).labels[0].name == "rosina"


def archive_files(media_file="multimedia.txt"):
    def part(tag, kind, file, key, terms):
        fields = "".join(
            f'<field index="{n}" term="http://rs.tdwg.org/{term}"/>'
            for n, term in enumerate(terms, 1)
        )
        return (
            f'<{tag} encoding="UTF-8" fieldsTerminatedBy="\\t" fieldsEnclosedBy="" ignoreHeaderLines="1" '
            f'rowType="http://rs.tdwg.org/{kind}"><files><location>{file}</location></files>'
            f'<{key} index="0"/>{fields}</{tag}>'
        )

    core = part(
        "core",
        "dwc/terms/Occurrence",
        "occurrence.txt",
        "id",
        ["dwc/terms/scientificName", "dwc/terms/locality"],
    )
    media = part(
        "extension",
        "ac/terms/Multimedia",
        media_file,
        "coreid",
        ["ac/terms/accessURI", "ac/terms/subjectOrientationLiteral"],
    )
    return {
        "meta.xml": f'<archive xmlns="http://rs.tdwg.org/dwc/text/">{core}{media}</archive>',
        "occurrence.txt": f'\n91\t{ERATO} venus\t"Finca\n92\t{ERATO} cyrbia\t\n93\t{ERATO} cyrbia\t\n',
        "multimedia.txt": "\n92\thttps://x.invalid/c.jpg\t\n91\thttps://x.invalid/a.jpg\tdorsal\n91\thttps://x.invalid/b.jpg\tventral\n",
    }  # fmt: skip


@pytest.mark.parametrize("form", ["zip", "zipped folder", "folder"])
def test_an_archives_photos_are_joined_to_their_occurrences(tmp_path, form):
    photos(tmp_path, "p/a.jpg", "p/b.jpg", "p/c.jpg")
    files = {"dwca/" * (form != "zip") + name: text for name, text in archive_files().items()}
    source = make_zip(tmp_path / "t.zip", files)
    if form == "folder":
        shutil.unpack_archive(source, tmp_path)
        source = tmp_path / "dwca"
    labels = list_photos([(source, tmp_path / "p")]).labels
    assert [(label.name, label.view, label.specimen) for label in labels] == [
        ("venus", "dorsal", "0"),
        ("venus", "ventral", "0"),
        ("cyrbia", "dorsal", "2"),
    ]


def test_gbifs_simple_download_is_read(tmp_path):
    text = f"gbifID\tcatalogNumber\tidentifier\tscientificName\n9\tCAM1\t\t{ERATO} venus\n"
    [row] = read_sheet(make_zip(tmp_path / "t.zip", {"0001.csv": text})).rows
    assert (row.filenames, str(row.name)) == (["CAM1"], "venus")


def test_a_bad_or_huge_archive_is_refused(tmp_path, monkeypatch):
    for files, cause in (
        ({"a.txt": "", "b.txt": ""}, "0 files named meta.xml"),
        (archive_files("../elsewhere.txt"), "lies outside it"),
        (archive_files() | {"meta.xml": "<archive"}, "not a readable Darwin Core Archive"),
    ):
        with pytest.raises(TableError, match=f"t.zip.*{cause}"):
            read_sheet(make_zip(tmp_path / "t.zip", files))
    monkeypatch.setattr(cells, "MOST_UNPACKED", 10**6)
    with pytest.raises(TableError, match="unpacks to 2 MB, and the limit is 1 MB"):
        read_sheet(make_zip(tmp_path / "t.zip", archive_files() | {"eml.xml": " " * 2 * 10**6}))


def test_a_run_that_the_third_release_began_keeps_its_reading_of_the_tables(tmp_path):
    sources = misread_tables.lay_out(tmp_path)
    assert "kluk" not in {label.name for label in list_photos(sources[2:3]).labels}
    run = shutil.copytree(ROOT / "tests/release_0_3/misread_run", tmp_path / "run")
    edited = sources[0][0].read_text()
    sources[0][0].write_text(edited.replace("p4.jpg,lativitta", "p4.jpg,hydara"))
    with pytest.raises(ValueError, match="labels have changed"):
        misread_tables.begin(sources, run, resume=True)
    sources[0][0].write_text(edited)
    model = misread_tables.begin(sources, run, resume=True)
    assert "kluk" in json.loads((model / "model.json").read_text())["classes"]


@pytest.mark.slow
def test_every_command_that_reads_a_reference_takes_its_columns(tmp_path):
    rows = read_rows(samples.REFERENCE)
    lines = [f"{row['filename']},{row['hybrid_stat']},{row['ssp_indicator']}" for row in rows]
    table, columns = tmp_path / "t.csv", {"filename": "Bild", "hybrid_stat": "Bastard"}
    table.write_text("\n".join(["Bild,Bastard,Gruppe", *lines]))
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for file in files:
        file.write_text("\n".join(f"{row['filename']},{row['hybrid_stat']}" for row in rows))
    grouped = columns | {"ssp_indicator": "Gruppe"}
    expected = api.score(samples.REFERENCE, files[0], resamples=0)["scores"]
    assert api.score(table, files[0], columns=grouped, resamples=0)["scores"] == expected
    assert len(api.score(table, files[0], columns=columns, resamples=0)["scores"]) < len(expected)
    assert len(api.compare(table, files, tmp_path / "compared", columns=columns)["entries"]) == 2
    bundled = api.bundle(
        samples.VAL,
        table,
        tmp_path / "b.zip",
        training=(samples.TRAIN, samples.TRAIN_TABLE),
        columns=grouped,
    )
    with zipfile.ZipFile(bundled) as archive:
        assert sum(name.startswith("input_data/") for name in archive.namelist()) == len(rows)


@pytest.mark.parametrize(
    "command", ["adapt", "measure", "score", "evaluate", "compare", "audit", "bundle", "download"]
)
def test_a_header_that_is_not_there_is_named_by_every_command(tmp_path, command):
    table, photos, file = tmp_path / "t.csv", samples.VAL, tmp_path / "a.txt"
    table.write_text("filename,subspecies,file_url\ndrawn_val_01.jpg,hydara,")
    file.write_text("drawn_val_01.jpg,1")
    arguments = {
        "adapt": [table, photos],
        "measure": [photos, "--labels", table],
        "score": [table, file],
        "compare": [table, file, tmp_path / "t.csv"],
        "bundle": [photos, table],
        "download": [table],
    }.get(command, ["challenge", photos, table])
    line = [command, *arguments, "--out", tmp_path / "out.zip", "--column", "filename=Bild"]
    assert "Bild" in str(CliRunner().invoke(app, list(map(str, line))).exception)
