import shutil

import pytest

import hybridwing_samples as samples
from helpers import read_rows
from hybridwing.saved.atlas import Atlas
from hybridwing_api import predict
from hybridwing_api.screening.label_check import check_label
from hybridwing_collection.names import read_name

MIMICS = ("hydara", "guarica", "melpomene")
ALIKE = {name: [other for other in MIMICS if other != name] for name in MIMICS}
SPECIES = dict.fromkeys(("hydara", "guarica", "cyrbia"), "erato") | dict.fromkeys(
    ("melpomene", "cythera"), "melpomene"
)
ATLAS = Atlas(SPECIES, ALIKE, ALIKE)
CHANCES = dict.fromkeys(SPECIES, 0.005) | {"hydara": 0.97, "melpomene": 0.015}


@pytest.mark.parametrize(
    ("name", "check"),
    [
        *(
            (name, "agrees")
            for name in ("hydara", " Hydara", "H. e. hydara", "H.e.hydara", "erato hydara")
        ),
        ("Heliconius erato hydara Hewitson, 1867", "agrees"),
        ("Heliconius_erato_hydara", "agrees"),
        ("guarica", "agrees"),
        ("H. m. melpomene", "other species"),
        ("H. melpomene hydara", "other species"),
        ("cythera", "disagrees"),
        ("Heliconius cydno hydara", "unknown"),
        ("cyrbia × hydara", "agrees"),
        ("H. erato cyrbia", "disagrees"),
        *(
            (name, "unknown")
            for name in ("hidara", "cf. cyrbia", "?", "", "cyrbia x nova", "Heliconius melpomene")
        ),
    ],
)
def test_names_are_read_as_people_write_them(name, check):
    assert check_label(read_name(name), CHANCES, ATLAS) == check


def test_a_mimic_agrees_where_the_model_cannot_tell_the_species():
    assert check_label(read_name("melpomene"), CHANCES | {"melpomene": 0.3}, ATLAS) == "agrees"


def test_predict_checks_labels_joins_sides_and_counts_the_gaps(tmp_path):
    for name, source in zip("abcd", ("01", "02", "03", "04"), strict=True):
        shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", tmp_path / f"{name}.jpg")
    (tmp_path / "t.csv").write_text(
        "filename,subspecies,specimen\na.jpg,lativitta,7\nb.jpg,cyrbia,7\nc.jpg,nova,\ngone.jpg,cyrbia,8\n",
    )
    tally = predict(tmp_path, tmp_path / "out.csv", model="challenge", labels=tmp_path / "t.csv")
    a, b, c, d = read_rows(tmp_path / "out.csv")
    assert list(a)[7:] == [
        "species",
        "view",
        "mount",
        "label",
        "label_check",
        "specimen",
        "specimen_score",
        "decided_by",
    ]
    assert [row["label_check"] for row in (a, b, c, d)] == ["agrees", "disagrees", "unknown", ""]
    assert a["specimen_score"] == b["specimen_score"] and c["specimen_score"] == c["score"]
    assert min(a["score"], b["score"]) < a["specimen_score"] < max(a["score"], b["score"])
    assert tally.notes == [
        "Rows without a photo: 1 (gone.jpg).",
        "Photos without a row: 1 (d.jpg).",
        "Specimens whose rows have different names: 1 (7).",
    ]
    with pytest.raises(ValueError, match="is an input"):
        predict(tmp_path, tmp_path / "t.csv", labels=tmp_path / "t.csv", force=True)


def test_among_limits_the_names_but_not_what_a_label_is_checked_against(tmp_path):
    (tmp_path / "t.csv").write_text("filename,subspecies\ndrawn_val_01.jpg,cyrbia\n")
    options = {"model": "challenge", "labels": tmp_path / "t.csv", "among": ["H. e. cyrbia"]}
    predict(samples.VAL / "drawn_val_01.jpg", tmp_path / "out.csv", **options)
    [row] = read_rows(tmp_path / "out.csv")
    assert (row["subspecies"], row["label_check"]) == ("cyrbia", "disagrees")
