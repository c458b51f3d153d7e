"""The curator's own table: corrected in the app, and taken into decisions.csv as it changes."""

import os
import tempfile
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import read_rows
from hybridwing.errors import HybridwingError
from hybridwing_api.curating import choosing, steps
from hybridwing_api.curating.whole_table import read_decided, rewrite, take_in_table
from hybridwing_api.curating.workspace import Workspace
from hybridwing_collection.identities import photo_identity
from hybridwing_collection.labels import list_photos
from hybridwing_io.files import checksum
from pages import save


def open_with(folder, photos, rows=(), **chosen):
    """No photo is opened, so none needs to be real."""
    for name in photos:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
        os.utime(folder / name, (0, zlib.crc32(name.encode()) % 10**9))
    workspace = Workspace(folder)
    with workspace.changing() as own:
        for name, value in chosen.items():
            setattr(own, name, value)
    if rows:
        change_table(workspace, rows)
    return workspace


def change_table(workspace, rows):
    table = workspace.photos / "table.csv"
    earlier = table.stat().st_mtime_ns if table.exists() else 0
    os.utime(save(table, rows), ns=(0, earlier + 10**9))
    with workspace.changing() as own:
        own.table = table.name


def taken_in(workspace, *columns):
    workspace.look_for_photos()
    take_in_table(workspace)
    return [tuple(row[column] for column in columns) for row in read_rows(workspace.decisions)]


def edit(workspace, **by_stem):
    rows = [
        row | by_stem.get(next(iter(row.values()))[:1], {})
        for row in read_rows(workspace.decisions)
    ]
    save(
        workspace.decisions,
        [dict.fromkeys((key for row in rows for key in row), "") | row for row in rows],
    )


def row(name, subspecies="hydara", **more):
    return {"filename": f"{name}.jpg", "subspecies": subspecies, "site": "Napo"} | more


def test_changes_to_her_table_come_in_and_her_decisions_and_edits_stay(tmp_path):
    workspace = open_with(tmp_path, ["a.jpg", "b.jpg", "c.jpg", "d.jpg"], list(map(row, "abcd")))
    take_in_table(workspace)
    edit(
        workspace,
        a={"decision": "hybrid", "site": "Tena"},
        b={"site": "Puyo", "box": "7"},
        c={"decision_note": "torn"},
    )
    edited = workspace.decisions.read_bytes()
    (tmp_path / "e.jpg").write_text("new")
    (tmp_path / "c.jpg").unlink()
    change_table(workspace, [row("e"), row("b", site="Mera"), row("a", "venus")])
    assert taken_in(
        workspace, "filename", "subspecies", "site", "box", "decision", "decision_note"
    ) == [
        ("e.jpg", "hydara", "Napo", "", "", ""),
        ("b.jpg", "hydara", "Mera", "7", "", ""),
        ("a.jpg", "venus", "Tena", "", "hybrid", ""),
        ("d.jpg", "", "", "", "", ""),
        ("c.jpg", "hydara", "Napo", "", "", "torn"),
    ]
    assert [path.read_bytes() for path in (workspace.folder / "earlier").iterdir()] == [edited]


def test_a_table_may_be_chosen_after_deciding_and_may_go_missing(tmp_path):
    workspace = open_with(tmp_path, ["a.jpg", "b.jpg"])
    take_in_table(workspace)
    edit(workspace, b={"decision": "pure"})
    change_table(workspace, [{"Image": "D:\\box\\B.JPG", "decision": "keep", "race": "venus"}])
    expected = [("D:\\box\\B.JPG", "keep", "pure"), ("a.jpg", "", "")]
    assert taken_in(workspace, "Image", "decision", "hybridwing_decision") == expected
    (tmp_path / "table.csv").unlink()
    assert taken_in(workspace, "Image", "decision", "hybridwing_decision") == expected


TABLES = st.lists(
    st.tuples(st.sampled_from("abcde"), st.sampled_from(["hydara", "venus"])),
    min_size=1,
    unique_by=lambda each: each[0],
)
WEEKS = st.tuples(
    TABLES,
    st.sets(st.sampled_from("abcde"), min_size=1),
    st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["pure", "hybrid", ""])),
)


@settings(max_examples=25)
@given(st.lists(WEEKS, min_size=2, max_size=4))
def test_no_change_of_table_or_photos_loses_a_decision_or_keeps_an_old_label(weeks):
    with tempfile.TemporaryDirectory() as folder:
        decided = {}
        for table, photos, decisions in weeks:
            for path in Path(folder).glob("*.jpg"):
                path.unlink()
            workspace = open_with(
                Path(folder), [f"{name}.jpg" for name in photos], [row(*each) for each in table]
            )
            found = taken_in(workspace, "filename", "subspecies", "decision")
            assert len(found) == len({name for name, _, _ in found})
            assert {name[0]: word for name, _, word in found if word} == {
                name: word for name, word in decided.items() if word
            }
            assert {(name[0], label) for name, label, _ in found} >= set(table)
            decided |= {name[0]: decisions[name[0]] for name, _, _ in found if name[0] in decisions}
            edit(workspace, **{name: {"decision": word} for name, word in decided.items()})


def decide(workspace, name, word):
    """As the report does."""
    take_in_table(workspace)
    cells = {"decision": word, "photo_id": f"p{photo_identity(workspace.photos / name)}"}
    rows = read_rows(workspace.decisions)
    save(workspace.decisions, [each | cells if name in each.values() else each for each in rows])


def as_commands_see_it(workspace):
    """Each photo's content, with its specimen's number, label and decision."""
    taken_in(workspace)
    return {
        entry.path.read_text(): (entry.row.specimen, entry.row.label, entry.row.decision.decision)
        for entry in read_decided(workspace).entries
    }


NAMES = ["IMG_1.jpg", "IMG_2.jpg", "box/IMG_1.jpg", "box/IMG_3.jpg"]
MOVES = st.tuples(
    st.sampled_from(["swap", "move", "new", "pure", "hybrid"]), st.permutations(NAMES)
)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(MOVES, min_size=4, max_size=10), st.booleans())
def test_a_decision_is_always_on_the_butterfly_that_it_was_made_on(moves, has_table):
    """All files are as long, as uncompressed TIFFs are."""
    numbers = {name: f"S{place}" * has_table for place, name in enumerate(NAMES, 1)}
    rows = [{"filename": name, "specimen": number} for name, number in numbers.items()]
    with tempfile.TemporaryDirectory() as scratch:
        folder, decided = Path(scratch), {}
        workspace = open_with(folder, NAMES[2:3], rows * has_table)
        start = [("new", [name, name]) for name in NAMES]
        for number, (move, (name, other, *_)) in enumerate(start + moves):
            first, second = folder / name, folder / other
            if move == "new":
                first.write_text(f"butterfly {number:02}")
                os.utime(first, (number, number))
            elif move == "swap" and first.exists() and second.exists():
                first.rename(folder / "spare")
                second.rename(first)
                (folder / "spare").rename(second)
            elif move == "move" and first.exists():
                first.replace(second)
            elif move in ("pure", "hybrid") and first.exists():
                decide(workspace, name, decided.setdefault(first.read_text(), move))
            present = {
                (folder / each).read_text(): each for each in NAMES if (folder / each).exists()
            }
            assert as_commands_see_it(workspace) == {
                content: (numbers[each], "", decided.get(content, ""))
                for content, each in present.items()
            }
            with workspace.changing() as own:  # So that it is taken in again.
                own.matches = {str(number): ""}
        assert sum(bool(each["decision"]) for each in read_rows(workspace.decisions)) == len(
            decided
        )


def test_retouching_a_photo_keeps_its_row_and_its_decision(tmp_path):
    rows = [
        {"image 1": "10.jpg", "image 2": "11.jpg", "specimen": "0043", "subspecies": "venus"},
        {"image 1": "CAM7.jpg", "image 2": "", "specimen": "0044", "subspecies": "venus"},
    ]
    workspace = open_with(tmp_path, ["10.jpg", "11.jpg", "CAM7.jpg"], rows)
    decide(workspace, "CAM7.jpg", "hybrid")
    both = " | ".join(f"p{photo_identity(tmp_path / name)}" for name in ("10.jpg", "11.jpg"))
    edit(workspace, **{"1": {"decision": "pure", "photo_id": both, "specimen": "43"}})
    for name in ("10.jpg", "CAM7.jpg"):
        (tmp_path / name).write_text(f"brighter {name}")
    pure = "0043", "venus", "pure"
    for retouched in (["CAM7.jpg"], []):
        found = as_commands_see_it(workspace)
        assert found == {
            "brighter 10.jpg": pure,
            "11.jpg": pure,
            "brighter CAM7.jpg": ("0044", "venus", "hybrid"),
        }
        assert workspace.settings.retouched == retouched
        change_table(workspace, rows)
    assert len(read_rows(workspace.decisions)) == 2 and workspace.settings.orphans == []


def test_a_refiled_specimen_gets_its_new_label_and_a_replaced_one_is_set_aside(tmp_path):
    workspace = open_with(
        tmp_path, ["hydara/CAM1.jpg", "venus/CAM2.jpg", "venus/CAM3.jpg"], table="."
    )
    decide(workspace, "hydara/CAM1.jpg", "pure")
    decide(workspace, "venus/CAM2.jpg", "hybrid")
    (tmp_path / "hydara/CAM1.jpg").rename(tmp_path / "venus/CAM1.jpg")
    (tmp_path / "venus/CAM3.jpg").replace(tmp_path / "venus/CAM2.jpg")
    assert as_commands_see_it(workspace) == {
        "hydara/CAM1.jpg": ("", "venus", "pure"),
        "venus/CAM3.jpg": ("", "venus", ""),
    }
    assert workspace.settings.orphans == ["venus/CAM2.jpg"]


def test_what_she_typed_in_a_spreadsheet_outlasts_a_rename_and_a_spell_without_her_table(tmp_path):
    workspace = open_with(tmp_path, ["a.jpg", "b.jpg"], [row("a"), row("b")])
    take_in_table(workspace)
    edit(workspace, a={"decision": "hybrid"}, b={"site": "Tena"})
    with workspace.changing() as own:
        own.table = ""
    take_in_table(workspace)
    (tmp_path / "a.jpg").rename(tmp_path / "z.jpg")
    change_table(workspace, [row("z"), row("b")])
    assert taken_in(workspace, "filename", "site", "decision") == [
        ("z.jpg", "Napo", "hybrid"),
        ("b.jpg", "Tena", ""),
    ]


def test_a_save_that_comes_between_reading_and_writing_is_kept(tmp_path):
    workspace = open_with(tmp_path, ["a.jpg"])
    take_in_table(workspace)
    read = checksum(workspace.decisions)
    edit(workspace, a={"decision": "pure"})
    with pytest.raises(HybridwingError, match="just been changed"):
        rewrite(workspace, read, ["filename"], [["a.jpg"]])
    assert read_rows(workspace.decisions)[0]["decision"] == "pure"


def test_unknown_headers_are_offered_and_her_choices_reach_the_commands(tmp_path):
    workspace = open_with(tmp_path, ["7.jpg", "8.jpg"], table="table.csv")
    (tmp_path / "table.csv").write_text(
        "Mi colección\nNº;Raza;race\n7;venus;100 m\n9;cyrbia;200 m\n", "cp1252"
    )
    shown = steps.choose(workspace, workspace.settings)
    assert [each.header for each in shown["columns"]] == ["Nº", "Raza", "race"] and shown["unread"]
    with pytest.raises(HybridwingError, match="only one column"):
        choosing.corrected({}, shown["columns"], ["filename", "subspecies", "subspecies"])
    with workspace.changing() as own:
        own.columns = choosing.corrected({}, shown["columns"], ["filename", "subspecies", ""])
    assert [
        name for _, name in steps.choose(workspace, workspace.settings)["match"]["unmatched"]
    ] == ["9"]
    with workspace.changing() as own:
        own.matches = {"9": "8.jpg"}
    take_in_table(workspace)
    listing = list_photos([(workspace.decisions, tmp_path)])
    assert [
        (path.name, label.name) for path, label in zip(listing.paths, listing.labels, strict=True)
    ] == [("7.jpg", "venus"), ("8.jpg", "cyrbia")]


def test_a_subfolder_of_hybrids_is_not_taught_as_pure_by_way_of_decisions_csv(tmp_path):
    photos = ["venus/a.jpg", "venus/F1/b.jpg", "hybridwing-results/cut/crops/c.jpg"]
    workspace = open_with(tmp_path, photos, table=".")
    take_in_table(workspace)
    assert [path.name for path in list_photos([(workspace.decisions, tmp_path)]).paths] == ["a.jpg"]


def test_teaching_says_what_it_still_needs_in_specimens(tmp_path):
    rows = [
        row(name, "notabilis", specimen=f"CAM{ord(name[0])}") for name in ("a1", "a2", "b", "c")
    ]
    rows += [row("d", "hybrid", specimen="CAM1"), row("e", "cf. venus", specimen="CAM2")]
    workspace = open_with(tmp_path, [each["filename"] for each in rows], rows)
    needs = steps.teach(workspace, workspace.settings)["needs"]
    assert (needs.lacking, needs.advised, needs.hybrids) == (2, {"notabilis": 17}, 1)


def test_only_the_columns_that_can_serve_are_offered_for_measuring(tmp_path):
    cells = zip("abcdefgh", ["HH", "H", "HL", "LL", "", "NA", "HH", "LL"], strict=True)
    rows = [
        row(name, height=f"{n}00 m", ro=state, remark=name)
        for n, (name, state) in enumerate(cells, 1)
    ]
    workspace = open_with(tmp_path, ["a.jpg"], rows)
    offered = steps.measure(workspace, workspace.settings)
    assert (offered["numbers"], offered["states"]) == (["height"], {"ro": ["HH", "HL", "LL"]})
