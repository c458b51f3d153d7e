import shutil
from pathlib import Path

import pytest

import hybridwing_samples as samples
from helpers import read_rows
from hybridwing.atlas import Atlas
from hybridwing.errors import HybridwingError
from hybridwing_api import predict
from hybridwing_api.screening.label_check import check_label, join, read_entries

ALIKE = {"hydara": ["melpomene"], "melpomene": ["hydara"]}
ATLAS = Atlas(same_forewing=ALIKE, same_hindwing=ALIKE)
CHANCES = {"hydara": 0.99, "melpomene": 0.005, "cyrbia": 0.005}


def entries(folder, text):
    (folder / "t.csv").write_text(text, encoding="utf-8")
    return read_entries(folder / "t.csv")


@pytest.mark.parametrize(
    ("name", "check"),
    [
        *(
            (name, "agrees")
            for name in ("hydara", " Hydara", "H. e. hydara", "H.e.hydara", "erato hydara")
        ),
        ('"Heliconius erato hydara Hewitson, 1867"', "agrees"),
        ("Heliconius_erato_hydara", "agrees"),
        ("H. m. melpomene", "agrees"),
        ("cyrbia × hydara", "agrees"),
        ("H. erato cyrbia", "disagrees"),
        *(
            (name, "unknown")
            for name in ("hidara", "?", "", "cyrbia x nova", "Heliconius melpomene")
        ),
    ],
)
def test_names_are_read_as_people_write_them(tmp_path, name, check):
    [entry] = entries(tmp_path, f"File name,Subspecies\na.jpg,{name}\n")
    assert check_label(entry, CHANCES, ATLAS) == check


def test_rows_find_their_photos_but_never_by_a_guess(tmp_path):
    photos = [Path(name) for name in ("p/A.JPG", "p/b.png", "p/c.jpg", "p/box/c.jpg")]
    table = entries(tmp_path, "Image;Taxon\na.jpg;1\nb;2\nc.jpg;3\nbox\\c.jpg;4\n")
    assert [join(table, photos)[photo].written for photo in photos] == list("1234")
    with pytest.raises(HybridwingError, match="c.jpg could be"):
        join(table[:3], photos)


def test_predict_checks_labels_joins_sides_and_counts_the_gaps(tmp_path):
    for name, source in zip("abcd", ("01", "02", "03", "04"), strict=True):
        shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", tmp_path / f"{name}.jpg")
    entries(
        tmp_path,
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
    ]
    assert [row["label_check"] for row in (a, b, c, d)] == ["agrees", "disagrees", "unknown", ""]
    assert a["specimen_score"] == b["specimen_score"] and c["specimen_score"] == c["score"]
    assert min(a["score"], b["score"]) < a["specimen_score"] < max(a["score"], b["score"])
    assert tally.notes == [
        "Rows without a photo: 1 (gone.jpg).",
        "Photos without a row: 1 (d.jpg).",
    ]
    with pytest.raises(ValueError, match="is an input"):
        predict(tmp_path, tmp_path / "t.csv", labels=tmp_path / "t.csv", force=True)
