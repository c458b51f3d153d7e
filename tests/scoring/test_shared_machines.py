"""Results on real machines: with permissions, other users, damage, and disks that have no locks."""

import errno
import multiprocessing
import os
import shutil
import stat
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import ROOT, make_zip, needs_posix, read_rows
from hybridwing.errors import HybridwingError
from hybridwing_io.outputs import Output, OutputError, claim_file
from hybridwing_io.spreadsheets import write_csv
from tiny import QUICK, SMALL_HEAD, TINY_TIMM, train_sample

pytestmark = pytest.mark.slow

SMALL = [*TINY_TIMM, *QUICK, SMALL_HEAD]
PHOTOS = sorted(samples.VAL.iterdir())[:3]
LAB, ANA, BEN = 61000, 61001, 61002  # A group and two of its users.
needs_root = pytest.mark.skipif(
    os.name != "posix" or os.getuid() != 0, reason="only root can act as other users"
)


def predict(out, photos=PHOTOS, **options):
    return api.predict(photos, out, model="challenge", **options)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("force", [False, True])
def test_a_write_protected_result_is_kept(tmp_path, force):
    predict(tmp_path / "r.csv", PHOTOS[0])
    (tmp_path / "r.csv").chmod(0o444)
    with pytest.raises(OutputError, match="r.csv is write-protected"):
        predict(tmp_path / "r.csv", force=force)
    assert len(read_rows(tmp_path / "r.csv")) == 1


def test_a_write_protected_model_is_kept(tmp_path, tiny_model):
    run = shutil.copytree(tiny_model.parent, tmp_path / "run")
    (run / "model/weights.safetensors").chmod(0o444)
    with pytest.raises(OutputError, match="weights.safetensors is write-protected"):
        train_sample(run, "paper-cpu", *SMALL, force=True)


@needs_posix
@pytest.mark.parametrize("kept", [0o600, 0o664])
def test_a_result_keeps_its_permissions(tmp_path, kept):
    source = "class Model:\n def load(self): pass\n def predict(self, image): return 1"
    entry = make_zip(tmp_path / "s.zip", {"model.py": source})
    commands = {
        "r.csv": lambda: predict(tmp_path / "r.csv"),
        # This one deletes its earlier result before it begins.
        "predictions.txt": lambda: api.ingest(entry, samples.VAL, tmp_path),
    }
    for name, command in commands.items():
        command()
        assert mode(tmp_path / name) == mode(entry)
        (tmp_path / name).chmod(kept)
        command()
        assert mode(tmp_path / name) == kept


@needs_posix
def test_a_model_that_is_trained_again_stays_private(tmp_path, tiny_model):
    run = shutil.copytree(tiny_model.parent, tmp_path / "run")
    modes = {run / "model": 0o700, run / "model/model.json": 0o600, run / "log.csv": 0o600}
    for path, private in modes.items():
        path.chmod(private)
    train_sample(run, "paper-cpu", *SMALL, force=True)
    assert {path: mode(path) for path in modes} == modes


@needs_posix
def test_a_private_results_draft_is_private_too(tmp_path):
    output = Output(tmp_path / "a.csv", "test")
    output.write_text("first")
    output.path.chmod(0o600)
    with output.replacing() as draft:
        draft.write_text("second")
        assert mode(draft) == 0o600


@pytest.fixture
def shared_folder():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users.
        os.chown(folder, 0, LAB)
        yield Path(folder)


def write_as(user, path, umask=0o022):
    """Whether that user's command succeeds."""

    def command():
        os.setgroups([LAB])
        os.setgid(user)
        os.setuid(user)
        os.umask(umask)
        with claim_file(path, "test", [], force=False) as output:
            output.write_text(str(user))

    process = multiprocessing.get_context("fork").Process(target=command)
    process.start()
    process.join()
    return process.exitcode == 0


@needs_root
@pytest.mark.parametrize("folder_mode", [0o777, 0o770, 0o2770, 0o1777])
@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_two_users_share_a_folder(shared_folder, folder_mode, umask):
    shared_folder.chmod(folder_mode)
    for _ in range(2):
        assert write_as(ANA, shared_folder / "ana.csv", umask)
        assert write_as(BEN, shared_folder / "ben.csv", umask)
    assert mode(shared_folder / "ben.csv") == 0o666 & ~umask
    assert not write_as(BEN, shared_folder / "ana.csv")


@needs_root
def test_two_users_share_a_result_and_its_lock(shared_folder):
    shared_folder.chmod(0o770)
    result = shared_folder / "ours.csv"
    assert write_as(ANA, result)
    os.chown(result, -1, LAB)
    result.chmod(0o660)
    with claim_file(result, "test", [], force=False):
        assert not write_as(BEN, result)
    assert write_as(BEN, result) and write_as(ANA, result)
    assert (mode(result), result.stat().st_gid) == (0o660, LAB)


@needs_root
def test_a_closed_hidden_folder_that_an_earlier_release_left_locks_nobody_out(shared_folder):
    shared_folder.chmod(0o777)
    (shared_folder / ".hybridwing").mkdir(0o755)
    os.chown(shared_folder / ".hybridwing", ANA, ANA)
    for user in BEN, BEN, ANA, BEN:
        assert write_as(user, shared_folder / f"{user}.csv")


@pytest.mark.parametrize("name", [".r.csv.progress", ".hybridwing/r.csv.sha256", ".hybridwing"])
@pytest.mark.parametrize("is_folder", [False, True])
def test_damaged_bookkeeping_does_not_block_force(tmp_path, name, is_folder):
    (tmp_path / "r.csv").write_text("old")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).mkdir() if is_folder else (tmp_path / name).write_bytes(b"\xff\0 \n" * 999)
    with pytest.raises(OutputError, match="--force"):
        predict(tmp_path / "r.csv")
    predict(tmp_path / "r.csv", force=True)
    predict(tmp_path / "r.csv")
    assert len(read_rows(tmp_path / "r.csv")) == len(PHOTOS)


def interrupted(out, monkeypatch):
    """Leaves the journal of a command that had judged every photo."""

    def stop(output):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "replacing", stop)
        predict(out)


def test_damage_in_a_journal_costs_only_the_photos_that_it_touched(tmp_path, monkeypatch, capsys):
    interrupted(tmp_path / "r.csv", monkeypatch)
    journal = tmp_path / ".r.csv.progress"
    journal.write_bytes(journal.read_bytes().replace(b": 0.", b": 9.", 1)[:-9])
    predict(tmp_path / "r.csv")
    assert "1 of 3 photos are done" in capsys.readouterr().err
    predict(tmp_path / "fresh.csv")
    for row, fresh in zip(*map(read_rows, tmp_path.glob("*.csv")), strict=True):
        assert float(row["score"]) == pytest.approx(float(fresh["score"]), abs=1e-5)


def deny(patch, names, failure):
    opened = Image.open

    def open_or_fail(file, *arguments):
        if getattr(file, "name", "") in names:
            raise failure
        return opened(file, *arguments)

    patch.setattr(Image, "open", open_or_fail)


@pytest.mark.parametrize("failure", [PermissionError(errno.EACCES, "Denied"), MemoryError()])
def test_a_photo_that_the_machine_failed_on_is_tried_again(tmp_path, monkeypatch, capsys, failure):
    with monkeypatch.context() as patch:
        deny(patch, [PHOTOS[0].name], failure)
        interrupted(tmp_path / "r.csv", monkeypatch)
    predict(tmp_path / "r.csv")
    assert "2 of 3 photos are done" in capsys.readouterr().err
    assert {row["status"] for row in read_rows(tmp_path / "r.csv")} == {"ok"}


def test_and_in_training_too(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(HybridwingError, match="over 5%"):
        names = [path.name for path in (samples.TRAIN / "hybrid").iterdir()]
        deny(patch, names, PermissionError(errno.EACCES, "Denied"))
        train_sample(tmp_path, "paper-cpu", *SMALL)
    train_sample(tmp_path, "paper-cpu", *SMALL)
    assert (tmp_path / "left_out.txt").read_text() == ""


@needs_posix
def test_a_disk_without_locks_is_used_with_a_warning(tmp_path, monkeypatch, caplog):
    def refuse(*arguments):
        raise OSError(getattr(errno, code), "No locks")

    monkeypatch.setattr("fcntl.flock", refuse)
    for code in "ENOSYS", "EOPNOTSUPP", "ENOLCK":  # noqa: B007
        assert predict(tmp_path / "r.csv").photos == len(PHOTOS)
    assert train_sample(tmp_path / "run", "paper-cpu", *SMALL).exists()
    assert "Cannot lock" in caplog.text


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="open files can't be listed")
def test_a_cache_is_not_in_use_when_it_is_deleted(tmp_path, monkeypatch):
    """Windows refuses to delete a file that is open or mapped."""
    unlink, deleted = Path.unlink, []

    def unlink_as_on_windows(path, **options):
        opened = map(os.path.realpath, Path("/proc/self/fd").iterdir())
        if path.parent.name == "cache":
            assert str(path) not in Path("/proc/self/maps").read_text() + str(list(opened))
            deleted.append(path.suffix)
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", unlink_as_on_windows)
    train_sample(tmp_path, "paper-cpu", *SMALL)
    assert ".photos" in deleted and not (tmp_path / "cache").exists()


def test_a_tables_name_chooses_its_format(tmp_path):
    photos = [shutil.copy(PHOTOS[0], tmp_path / "=1+1.jpg"), PHOTOS[1]]
    for name in "r.csv", "r.tsv", "r.XLSX", "r.XLSX":
        predict(tmp_path / name, photos)
    rows = read_rows(tmp_path / "r.csv")
    assert (tmp_path / "r.tsv").read_text().splitlines()[0].split("\t") == list(rows[0])
    header, first, _ = openpyxl.load_workbook(tmp_path / "r.XLSX").active.rows
    cells = {title.value: cell for title, cell in zip(header, first, strict=True)}
    assert list(cells) == list(rows[0])
    assert (cells["filename"].value, cells["filename"].data_type) == ("=1+1.jpg", "s")
    assert cells["score"].value == float(rows[0]["score"]) and cells["flagged"].data_type == "b"

    api.predict_species(photos, ROOT / "tests/format_1/species", tmp_path / "s.xlsx")
    assert openpyxl.load_workbook(tmp_path / "s.xlsx").active.max_row == 3


@pytest.mark.parametrize(
    ("table", "page"), [("r.xls", None), ("r.json", None), ("r.csv.gz", None), ("r.csv", "r.pdf")]
)
def test_a_name_that_promises_another_format_is_refused(tmp_path, table, page):
    with pytest.raises(HybridwingError, match="end the name in"):
        predict(tmp_path / table, report=page and tmp_path / page)
    assert not (tmp_path / table).exists()


ODD_TEXTS = ["=A1", "#N/A", "007", "1e5", " x ", "a_x1200_b", "TRUE", "a\nb", "蝶", "<b>&", "@"]


@given(st.lists(st.sampled_from(ODD_TEXTS), min_size=1, max_size=3).map("".join))
def test_text_stays_text_in_a_workbook(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "texts.xlsx"
    write_csv(Output(path, "test"), [text, "odd"], [[text, "a\x01\udce9"]])
    header, row = openpyxl.load_workbook(path).active.rows
    assert {(cell.value, cell.data_type) for cell in (header[0], row[0])} == {(text, "s")}
    assert row[1].value == r"a\x01\udce9"


def test_what_a_workbook_cannot_hold_is_refused_not_cut(tmp_path):
    with pytest.raises(OutputError, match="characters in a cell"):
        write_csv(Output(tmp_path / "a.xlsx", "test"), ["note"], [["x" * 40_000]])
    assert not (tmp_path / "a.xlsx").exists()
