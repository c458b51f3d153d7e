"""A table's decisions teach what the report shows of them."""

import pytest

from hybridwing_collection.labels import list_photos
from hybridwing_collection.sheets import read_sheet

HEADER = "filename,subspecies,specimen,decision,decision_name,decision_other_parent,suggested_name"
# The cells of one specimen's two rows; what each teaches; and what each taught in 0.3.0.
CASES = [
    ("hybrid,,malleti,", "hybrid,,malleti,", ["malleti x ?"] * 2, ["malleti x venus"] * 2),
    ("hybrid,,malleti,", ",,,", ["malleti x ?"] * 2, ["malleti x venus"] * 2),
    ("hybrid,,,", ",,,", ["venus x ?"] * 2, ["venus x ?"] * 2),
    ("pure,cyrbia,malleti,", "pure,cyrbia,,", ["cyrbia"] * 2, ["cyrbia"] * 2),
    ("pure,,,", "pure,cyrbia,,", ["cyrbia"] * 2, ["venus", "cyrbia"]),
    ("pure,,,", ",cyrbia,,", ["cyrbia"] * 2, ["venus", "cyrbia"]),
    ("pure,H. e. cyrbia,,", "pure,cyrbia,,", ["cyrbia"] * 2, ["cyrbia"] * 2),
    ("pure,etylus,,", "pure,cyrbia,,", [], ["etylus", "cyrbia"]),
    ("hybrid,a,b,", "hybrid,a,c,", [], ["a x b", "a x c"]),
    ("pure,,,", "hybrid,,,", [], []),
]


def source(folder, first, second):
    for name in "abc":
        (folder / f"{name}.jpg").touch()
    rows = [HEADER, f"a.jpg,venus,1,{first}", f"b.jpg,venus,1,{second}", "c.jpg,hydara,2,,,,"]
    (folder / "t.csv").write_text("\n".join(rows))
    return folder / "t.csv", folder


@pytest.mark.parametrize(("first", "second", "taught"), [case[:3] for case in CASES])
def test_a_specimens_rows_teach_one_thing(tmp_path, first, second, taught):
    listing = list_photos([source(tmp_path, first, second)])
    assert [label.name for label in listing.labels[:-1]] == taught
    assert ("may share the number; if so, give each" in " ".join(listing.notes)) == (not taught)


def test_an_unknown_parent_is_written_as_unknown(tmp_path):
    table, _ = source(tmp_path, *CASES[0][:2])
    assert read_sheet(table).rows[0].shown_name == "? x malleti"


def test_a_run_that_0_3_began_keeps_its_labels(tmp_path):
    from hybridwing_train.engine import format_3_tables

    for first, second, _, released in CASES:
        labels = format_3_tables.list_photos([source(tmp_path, first, second)]).labels
        assert [label.name for label in labels[:-1]] == released


def test_a_confirmed_name_teaches_without_its_rows_species_as_stored_runs_have_it(tmp_path):
    (tmp_path / "a.jpg").touch()
    table = tmp_path / "decisions.csv"
    table.write_text("filename,species,decision,suggested_name\na.jpg,erato,pure,venus")
    (label,) = list_photos([(table, tmp_path)]).labels
    assert (label.name, label.species) == ("venus", "")
