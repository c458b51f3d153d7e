"""No command loses a file of the user's."""

import shutil

import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import cli, kill_when, make_zip, set_options
from hybridwing import Detector, __version__
from hybridwing_io.outputs import Output, OutputError
from tiny import QUICK, SMALL_HEAD, TINY_TIMM, species_folder, train_sample

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, *QUICK, SMALL_HEAD]
PHOTO = samples.VAL / "drawn_val_01.jpg"
SUBMISSION = "class Model:\n def load(self): pass\n def predict(self, image): return image.getpixel((60, 60))[0]"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    make_zip(folder / "s.zip", {"model.py": SUBMISSION})
    for name in "ab":
        api.ingest(folder / "s.zip", samples.VAL, folder / name)
    settings = [*TINY_TIMM, "size=32", "min_photos=5", "epochs=1"]
    api.train_species(species_folder(folder / "species"), folder / "classifier", settings=settings)
    return folder


# A file that each command writes into `out`, and the call that does so.
COMMANDS = {
    "p.csv": lambda given, out, **force: api.predict(PHOTO, out / "p.csv", **force),
    "p.html": lambda given, out, **force: api.predict(
        PHOTO, out / "p.csv", report=out / "p.html", **force
    ),
    "s.csv": lambda given, out, **force: api.predict_species(
        PHOTO, given / "classifier", out / "s.csv", **force
    ),
    "s.zip": lambda given, out, **force: api.pack(None, out / "s.zip", **force),
    "predictions.txt": lambda given, out, **force: api.ingest(
        given / "s.zip", samples.VAL, out, **force
    ),
    "scores.json": lambda given, out, **force: api.score(
        samples.REFERENCE, given / "a/predictions.txt", out, resamples=0, **force
    ),
    "details.json": lambda given, out, **force: api.evaluate(
        given / "s.zip", samples.VAL, samples.REFERENCE, out, **force
    ),
    "leaderboard.html": lambda given, out, **force: api.compare(
        samples.REFERENCE, [given / "a", given / "b"], out, **force
    ),
    "report.html": lambda given, out, **force: api.evaluate_species(
        given / "classifier", given / "species", out, **force
    ),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_only_its_own_unchanged_output(tmp_path, given, name):
    for _ in range(2):
        COMMANDS[name](given, tmp_path)
    edited = (tmp_path / name).read_bytes() + b"my decision"
    (tmp_path / name).write_bytes(edited)
    with pytest.raises(OutputError, match=f"{name}.*--force"):
        COMMANDS[name](given, tmp_path)
    assert (tmp_path / name).read_bytes() == edited
    COMMANDS[name](given, tmp_path, force=True)
    assert (tmp_path / name).read_bytes() != edited


@pytest.mark.parametrize("name", ["submission.zip", "scores.json", "audit.json"])
def test_long_commands_stop_before_any_work(tmp_path, given, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match=f"{name}.*--force"):
        if name == "audit.json":
            api.audit(given / "s.zip", samples.VAL, samples.REFERENCE, tmp_path)
        else:
            api.demo(tmp_path)
    assert not (tmp_path / "run").exists() and (tmp_path / name).read_text() == "mine"


def test_one_commands_output_is_not_anothers_to_replace(tmp_path, given):
    api.predict(PHOTO, tmp_path / "a.csv")
    with pytest.raises(OutputError, match="--force"):
        api.pack(None, tmp_path / "a.csv")
    with pytest.raises(OutputError, match="--force"):
        api.evaluate_species(given / "classifier", given / "species", given / "classifier")


def test_an_edit_made_while_the_command_works_is_kept(tmp_path):
    output = Output(tmp_path / "a.csv", "test")
    output.write_text("first")
    with pytest.raises(OutputError), output.replacing() as draft:
        draft.write_text("second")
        output.path.write_text("my decision")
    assert output.path.read_text() == "my decision"


def test_not_even_force_writes_over_an_input(tmp_path, tiny_model):
    (tmp_path / "link.csv").symlink_to(tiny_model / "model.json")
    reference = shutil.copy(samples.REFERENCE, tmp_path / "scores.json")
    for command in (
        lambda: api.pack(tiny_model.parent, tiny_model / "weights.safetensors", force=True),
        lambda: api.predict(PHOTO, tmp_path / "link.csv", model=tiny_model, force=True),
        lambda: api.score(reference, samples.REFERENCE, tmp_path, force=True),
    ):
        with pytest.raises(OutputError, match="is an input"):
            command()


def test_a_mistyped_path_keeps_earlier_results(tmp_path, given):
    api.evaluate(given / "s.zip", samples.VAL, samples.REFERENCE, tmp_path)
    for command in (
        lambda: api.score(samples.REFERENCE, tmp_path / "typo.txt", tmp_path),
        lambda: api.score(samples.REFERENCE, given, tmp_path),
        lambda: api.score(tmp_path / "predictions.txt", samples.REFERENCE, tmp_path),
        lambda: api.evaluate(given / "typo.zip", samples.VAL, samples.REFERENCE, tmp_path),
        lambda: api.evaluate(given / "s.zip", given / "typo", samples.REFERENCE, tmp_path),
    ):
        with pytest.raises(ValueError):
            command()
        assert (tmp_path / "scores.json").exists()


def test_train_takes_only_its_own_folder_and_deletes_only_its_own_cache(tmp_path):
    (tmp_path / "run.json").write_text('{"distance": "10 km"}')
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/mine.json").write_text("mine")
    with pytest.raises(OutputError, match="not a run's.*--force"):
        train_sample(tmp_path, "paper-cpu", *SMALL)
    train_sample(tmp_path, "paper-cpu", *SMALL, force=True)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["mine.json"]
    with pytest.raises(OutputError, match="finished run"):
        train_sample(tmp_path, "paper-cpu", *SMALL)
    assert (
        Detector.load(train_sample(tmp_path, "paper-cpu", *SMALL, seed=1, force=True)).model.seed
        == 1
    )


def test_a_second_train_stops_and_a_killed_one_leaves_no_lock(tmp_path):
    def second_is_refused():
        if not (tmp_path / "run.json").exists():
            return False
        with pytest.raises(OutputError, match="another hybridwing command"):
            train_sample(tmp_path, "paper-cpu", *SMALL, seed=1, force=True)
        return True

    slow = set_options([*SMALL, "epochs=9999", "validate_every=9999"])
    kill_when(
        second_is_refused,
        "train",
        samples.TRAIN_TABLE,
        samples.TRAIN,
        "--out",
        tmp_path,
        "--recipe",
        "paper-cpu",
        *slow,
    )
    assert train_sample(tmp_path, "paper-cpu", *SMALL).exists()


def test_the_console_gets_words_not_tracebacks(tmp_path, given):
    printed = cli(
        "ingest", given / "s.zip", samples.VAL, "--out", tmp_path / "蝶", PYTHONIOENCODING="cp1252"
    )
    assert printed.returncode == 0 and "\\u8776" in printed.stdout
    assert (
        "or name a table"
        in cli("score", tmp_path, tmp_path / "蝶/predictions.txt", "--out", tmp_path).stderr
    )
    assert cli("--version").stdout == f"hybridwing {__version__}\n"
