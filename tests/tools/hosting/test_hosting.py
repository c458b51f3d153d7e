"""Competitions of two phases, with training data, from plain tables."""

import datetime
import json
import shutil
import subprocess
import sys

import pytest
import yaml
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows
from hybridwing_api.hosting.photo_sets import read_phase_set, without_repeats
from hybridwing_collection.labels import list_photos

ROWS = read_rows(samples.REFERENCE)
PLAIN = ["filename", "hybrid_stat"]
GROUPED = [*PLAIN, "ssp_indicator"]
DATES = {"start": "2130-03-01", "final_start": "2130-05-01 17:00-05:00", "end": "2130-05-07"}


def table(path, rows, columns=PLAIN):
    lines = [columns, *([row[column] for column in columns] for row in rows)]
    path.write_text("\n".join(map(",".join, lines)))
    return path


def hosted(folder, development, final=None, photos=samples.VAL, **options):
    options = (DATES | {"final": (photos, final)} if final else {}) | options
    shutil.unpack_archive(
        api.bundle(photos, development, folder / "c.zip", **options), folder / "c"
    )
    return folder / "c", yaml.safe_load((folder / "c/competition.yaml").read_text())


def originals(root, task):
    [reference] = (root / task["reference_data"]).iterdir()
    rows = read_rows(reference)
    inputs = sorted(path.name for path in (root / task["input_data"]).iterdir())
    assert inputs == [row["filename"] for row in rows] and "drawn" not in "".join(inputs)
    return sorted(row["original_filename"] for row in rows)


def names(rows):
    return [row["filename"] for row in rows]


@pytest.fixture(scope="module")
def competition(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    return hosted(
        folder,
        table(folder / "a.csv", ROWS[0::2]),
        table(folder / "b.csv", ROWS[1::2]),
        training=(samples.TRAIN, samples.TRAIN_TABLE),
        credit="Drawn by <b>a program</b> (MIT)",
    )


def test_each_phase_has_its_own_photos_dates_and_limits(competition):
    root, description = competition
    for phase, rows in zip(description["phases"], (ROWS[0::2], ROWS[1::2]), strict=True):
        assert originals(root, description["tasks"][phase["tasks"][0]]) == names(rows)
        assert phase["hide_prediction_output"] and phase["hide_score_output"]
    keys = ("start", "end", "max_submissions_per_day", "max_submissions")
    assert [[phase[key] for key in keys] for phase in description["phases"]] == [
        ["2130-03-01 00:00:00", "2130-05-01 21:59:59", 5, 100],
        ["2130-05-01 22:00:00", "2130-05-07 23:59:59", 1, 1],
    ]
    assert [phase["hide_output"] for phase in description["phases"]] == [False, True]
    assert description["leaderboards"][0]["submission_rule"] == "Force_Last"
    assert description["registration_auto_approve"] is False
    for page in ("pages/overview.md", "pages/terms.md", "public_data/README.md"):
        assert "Drawn by &#60;b&#62;a program&#60;/b&#62; (MIT)" in (root / page).read_text()


def test_entrants_download_the_training_data_and_nothing_of_the_phases(competition):
    root, description = competition
    [public] = {root / phase["public_data"] for phase in description["phases"]}
    given = list_photos([(public / "train.csv", public / "train")])
    own = list_photos([(samples.TRAIN_TABLE, samples.TRAIN)])

    def lessons(listing):
        pixels = (Image.open(path).tobytes() for path in listing.paths)
        return sorted(zip(pixels, (label.name for label in listing.labels), strict=True))

    assert lessons(given) == lessons(own)
    assert len(list(public.rglob("*.*"))) == len(own.paths) + 2
    secret = {path.stem.encode() for path in root.rglob("input_data/*")} | {b"drawn_val"}
    for folder in (public, root / "starting_kit", root / "pages"):
        for path in folder.rglob("*.*"):
            assert not any(name in path.read_bytes() for name in secret)


@pytest.mark.parametrize("phase", [0, 1])
def test_the_final_phases_log_carries_nothing_out(competition, tmp_path, phase):
    root, description = competition
    task = {part: root / str(path) for part, path in description["tasks"][phase].items()}
    (tmp_path / "model.py").write_text(
        "import sys\nclass Model:\n def load(self): pass\n def predict(self, image):\n"
        "  print('seen'); print('seen', file=sys.stderr); raise ValueError('seen')"
    )
    program = task["ingestion_program"]
    options = yaml.safe_load((program / "metadata.yaml").read_text())["command"].split()[6:]
    command = [program / "ingest.py", task["input_data"], tmp_path, program, tmp_path, *options]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert result.returncode == 1 and "the submission failed" in result.stderr
    assert ("seen" in result.stdout + result.stderr) == (phase == 0)


@pytest.mark.slow
def test_the_platform_scores_a_plain_table_by_the_leaderboards_columns(competition, tmp_path):
    root, description = competition
    shutil.copytree(root / description["tasks"][1]["reference_data"], tmp_path / "ref")
    rows = read_rows(tmp_path / "ref/ref_test.csv")
    scores = {row["filename"]: int(row["hybrid_stat"]) for row in rows}
    scores[max(scores, key=scores.get)] = -1  # One of the four hybrids ranks last.
    (tmp_path / "res").mkdir()
    (tmp_path / "res/predictions.txt").write_text("".join(f"{k},{v}\n" for k, v in scores.items()))
    command = [sys.executable, root / "scoring_program/score.py", tmp_path, tmp_path / "out"]
    subprocess.run(command, check=True)
    figures = json.loads((tmp_path / "out/scores.json").read_text())
    assert [column["key"] for column in description["leaderboards"][0]["columns"]] == list(figures)
    assert list(figures.values()) == pytest.approx([0.75, 0.75 + 0.25 * 4 / 16, 0.75])
    here = api.score(tmp_path / "ref/ref_test.csv", tmp_path / "res/predictions.txt", resamples=0)
    assert here["scores"] == figures


@pytest.mark.parametrize(
    ("development", "final", "ranked_by"),
    [
        (ROWS[0::2], ROWS[1::2], "challenge_score"),
        (ROWS[23::2], ROWS[24::2], "mimic_recall"),
        (ROWS[:12], ROWS[23:], "recall"),
    ],
)
def test_the_leaderboard_ranks_by_a_figure_that_both_phases_have(
    tmp_path, development, final, ranked_by
):
    tables = table(tmp_path / "a", development, GROUPED), table(tmp_path / "b", final, GROUPED)
    assert hosted(tmp_path, *tables)[1]["leaderboards"][0]["columns"][0]["key"] == ranked_by


def test_what_an_earlier_set_gives_away_is_left_out(tmp_path, caplog):
    photos = shutil.copytree(samples.VAL, tmp_path / "photos")
    with Image.open(samples.TRAIN / "hybrid/drawn_train_41.jpg") as public:
        public.reduce(2).save(photos / "copy.jpg", quality=70)
    rows = [row | {"specimen": f"S{number}"} for number, row in enumerate(ROWS)]
    copy = {"filename": "copy.jpg", "hybrid_stat": "1", "specimen": "C"}
    underside = rows[1] | {"specimen": "S0"}
    columns = [*PLAIN, "specimen"]
    root, description = hosted(
        tmp_path,
        table(tmp_path / "a.csv", [*rows[0::2], copy], columns),
        table(tmp_path / "b.csv", [underside, *rows[3::2], rows[8] | {"specimen": ""}], columns),
        photos,
        training=(samples.TRAIN, samples.TRAIN_TABLE),
    )
    kept = [originals(root, task) for task in description["tasks"]]
    assert kept == [names(rows[0::2]), names(rows[3::2])]
    assert "among the training photos: 1 (copy.jpg)" in caplog.text
    assert "development photos: 2 (drawn_val_02.jpg, drawn_val_09.jpg)" in caplog.text


@pytest.mark.parametrize(
    ("final", "options", "cause"),
    [
        (ROWS[0::2], {}, "all the final photos.*among the development photos"),
        (ROWS[1:8:2], {}, "final phase has only non-hybrids"),
        (ROWS[1::2], {"final_start": None}, "needs both --final"),
        (ROWS[1::2], {"end": "2130-04-30"}, "final phase would end.*before it starts"),
        (ROWS[1::2], {"start": datetime.date(2131, 1, 1)}, "development phase would end"),
        (ROWS[1::2], {"start": "1/3/2130"}, "--start is '1/3/2130'"),
    ],
)
def test_a_competition_that_cannot_work_is_refused(tmp_path, final, options, cause):
    tables = table(tmp_path / "a.csv", ROWS[0::2]), table(tmp_path / "b.csv", final)
    with pytest.raises(ValueError, match=cause):
        hosted(tmp_path, *tables, **options)
    assert not (tmp_path / "c.zip").exists()


def test_a_specimens_other_side_is_known_by_its_name(tmp_path):
    sets = []
    for side, sources in (("d", ("01", "02")), ("v", ("13", "20", "33"))):
        (tmp_path / side).mkdir()
        rows = [f"CAM{number}_{side}.jpg,{number % 2}" for number in range(len(sources))]
        for row, source in zip(rows, sources, strict=True):
            shutil.copy(samples.VAL / f"drawn_val_{source}.jpg", tmp_path / side / row[:-2])
        (tmp_path / f"{side}.csv").write_text("\n".join(["filename,hybrid_stat", *rows]))
        sets.append(read_phase_set(side, tmp_path / side, tmp_path / f"{side}.csv", {}))
    assert without_repeats(sets[1], sets[:1]).filenames == ["CAM2_v.jpg"]


@pytest.mark.parametrize(
    ("earlier", "later", "is_one"),
    [
        ("Quito", "", True),
        ("", "Quito", True),
        ("PUCE Quito", "quito", True),
        ("Quito", "Lima", False),
    ],
)
def test_a_number_is_one_specimen_unless_both_tables_name_different_collections(
    tmp_path, earlier, later, is_one
):
    sets = []
    for side, collection in enumerate((earlier, later)):
        numbers = "S1", f"T{side}"
        rows = [
            row | {"specimen": n, "collection": collection}
            for row, n in zip(ROWS[2 * side :], numbers, strict=False)
        ]
        columns = [*PLAIN, "specimen", *["collection"] * bool(collection)]
        sets.append(
            read_phase_set("a", samples.VAL, table(tmp_path / f"{side}.csv", rows, columns), {})
        )
    assert without_repeats(sets[1], sets[:1]).filenames == names(ROWS[2 + is_one : 4])


def test_a_choice_of_groups_holds_for_the_tables_that_have_it(tmp_path):
    first = table(tmp_path / "a.csv", ROWS[0::2], GROUPED)
    rows = [row | {"Grupo": row["ssp_indicator"]} for row in ROWS[1::2]]
    final = table(tmp_path / "b.csv", rows, [*PLAIN, "Grupo"])
    with pytest.raises(ValueError, match="no column headed Gruppe"):
        hosted(tmp_path, first, final, columns={"ssp_indicator": "Gruppe"})
    root, _ = hosted(tmp_path, first, final, columns={"ssp_indicator": "Grupo"})
    assert "ssp_indicator" in read_rows(root / "final/reference_data/ref_test.csv")[0]
