"""What `pack FOLDER` takes, and what it leaves. Every key here is made up as the tests run."""

import gzip
import io
import json
import pickle
import py_compile
import random
import socket
import string
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import openpyxl
import pytest
from safetensors.numpy import save

import hybridwing_api as api
from helpers import ROOT, cli, make_zip, needs_posix
from hybridwing_api.entering import file_texts, label_tables, secret_search, trial, working_copy

pytestmark = pytest.mark.slow

STARTER = {"metadata", "model.py", "requirements.txt"}
HEX = "".join(random.Random(0).choices("0123456789abcdef", k=40))
MIXED = "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=40))
TOKEN = "hf_" + MIXED[:34]
WEIGHTS = save({"w": np.ones(1, np.float32)})
ANSWERS = "".join(f"CAM{number}.jpg;{number % 2}\n" for number in range(12))
on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux shows what compiled code opens"
)


def zipped(files):
    file = io.BytesIO()
    return make_zip(file, files).getvalue()


def tarred(name, content):
    file, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=file, mode="w:xz") as tar:
        tar.addfile(member, io.BytesIO(content))
    return file.getvalue()


SECRETS = {
    "server.pem": "-----BEGIN " + "PRIVATE KEY-----",
    "sweep.ipynb": f'"wandb.login(key=\\"{HEX}\\")"',
    "train.ipynb": f'"login(\\"{TOKEN}\\")"',
    "db.ini": "password = " + "moa5dfg99950j6\n",
    "db.json": '{"password": "${FROM_THE_SHELL}", "old":{"password":"' + 'correct-horse-battery"}}',
    "db.yaml": "url: postgres://me:" + "s3cr3t@localhost/wings",
    "login.sh": f"wandb login {HEX}",
    "fetch.sh": f'curl -H "Authorization: Bearer {HEX}"',
    "run.sh": f"export WANDB_API_KEY={HEX}",
    "sweep.py": f"wandb.login(key='{HEX}')",
    "k.json": f'{{"username": "a", "key": "{HEX[:32]}"}}',
    "settings.json": json.dumps({"runs": [{"remote": "AKIA" + MIXED[:16].upper()}]}),
    "notes.md": f"The key for the cluster is {MIXED}.",
    "todo": "Ask about ghp_" + MIXED[:36],
    "powershell.txt": TOKEN.encode("utf-16"),
    "long.log": "x " * 32_760 + TOKEN,  # Across the first two pieces that are read.
    "notes.gz": gzip.compress(TOKEN.encode()),
    "backup.dat": zipped({"old.tar.xz": tarred("train.py", f"login('{TOKEN}')".encode())}),
    "cut.zip": zipped({"a.txt": "a"})[:-30],
    **{f"m{n}.pkl": pickle.dumps({"w": np.ones(9), "hub": TOKEN}, n) for n in (0, 2, 5)},
    "m.pt": zipped({"m/data.pkl": pickle.dumps({"wandb_key": HEX}, 2), "m/data/0": bytes(9)}),
    "m.safetensors": save({"w": np.ones(1, np.float32)}, {"hub": TOKEN}),
}
HARMLESS = {
    "hub.json": json.dumps({"use_auth_token": None, "_commit_hash": HEX, "cache_key": HEX}),
    "hub.pkl": pickle.dumps({"pad_token": "PAD", "_commit_hash": HEX, "pixels": b"AKIA" * 99}),
    "plain.safetensors": WEIGHTS,
    "weights.pt": zipped({"data/0": b"\0\1" + MIXED.encode()}),
    "tokenizer.json": '{"vocab": {"password": 12345, "secret": 7, "token": 8, "sk-": 9, "APARTMENTS12": 1}}',
    "vocab.txt": "password\nsecret\ntoken\nkey\n" + MIXED,
    "special_tokens_map.json": '{"bos_token": "<|startoftext|>", "pad_token": "[PAD]"}',
    "config.json": json.dumps(
        {
            "secretary": "bird",
            "tokenizer_class": "XLMRobertaTokenizerFast",
            "key": "a",
            "sha256": HEX,
        }
        | {"model_key": "laion/CLIP-ViT-B-32-laion2B-s34B-b79K", "version": "11.8.0.89"}
    ),
    "cacert.pem": "-----BEGIN CERTIFICATE-----\n" + MIXED,
    "options.py": "password = args.password2",
    "secrets.py": "import os\ntoken = os.environ.get('HF_TOKEN')\npassword = ''",
    "hub.py": "hf_hub_download_with_a_very_long_name_indeed = 'task-specific-head'",
    "columns.py": "COLUMNS = 'filename,hybrid_stat,view'",
    "net.py": f"SHA256 = '{HEX}'",
    "classes.csv": "index,subspecies\n0,hydara\n",
}


@pytest.fixture(autouse=True)
def small_trial_photos(monkeypatch):
    monkeypatch.setattr(trial, "PHOTO_SIZE", (300, 200))


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def entry(tmp_path, load="pass", files=(), score="1", more=""):
    code = (
        "from pathlib import Path\nHERE = Path(__file__).resolve().parent\nclass Model:\n"
        f" def load(self): {load}\n def predict(self, image): return {score}\n{more}"
    )
    return fill(api.init(tmp_path / "mine"), {"model.py": code, **dict(files)})


def packed(folder, **options):
    with zipfile.ZipFile(api.pack(folder, folder.parent / "s.zip", **options)) as archive:
        return set(archive.namelist()) - STARTER


def test_only_what_the_entry_reads_goes_in_and_the_rest_is_listed(tmp_path):
    needed = {"net/__init__.py": "", "net/layers.py": "", "data/large.bin": bytes(2_000_000)}
    others = {
        "Antworten.csv": ANSWERS,
        "notes.md": TOKEN,
        ".env": "",
        "data/b.txt": "",
        "log.txt": "",
    }
    load = "import net.layers; (HERE / 'data/large.bin').read_bytes(); open(HERE / 'log.txt', 'a')"
    folder = entry(tmp_path, load, needed | others | {"env/bin/activate": ""})
    py_compile.compile(folder / "net/layers.py")
    result = cli("pack", folder, "--out", tmp_path / "s.zip")
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert set(archive.namelist()) == STARTER | {*needed}
    assert {line.strip() for line in result.stderr.splitlines()} >= {*others, "env/"}
    assert result.stdout.splitlines()[1].split() == ["2.0", "MB", "data/large.bin"]


@on_linux
def test_files_of_compiled_code_and_of_late_imports_go_in(tmp_path, caplog):
    load = (
        "import safetensors.numpy as s; [s.load_file(p) for p in HERE.glob('parts/*.safetensors')]"
    )
    more = (
        "def on_a_gpu():\n from fast import kernels\n open(HERE / 'gpu.bin')\n"
        "if __name__ == '__main__':\n import train\n open('labels.csv')"
    )
    needed = {
        "parts/a.safetensors": WEIGHTS,
        "fast/kernels.py": "from . import tiles",
        "fast/tiles.py": "",
    }
    others = dict.fromkeys(
        ("old.safetensors", "train.py", "fast/bench.py", "gpu.bin", "labels.csv"), ""
    )
    assert packed(entry(tmp_path, load, needed | others, more=more)) == {*needed}
    assert "the code names gpu.bin. " in caplog.text


@on_linux
def test_weights_that_compiled_code_finds_only_on_this_machine_are_refused(tmp_path):
    load = f"import safetensors.numpy as s; s.load_file({str(tmp_path / 'mine/w.safetensors')!r})"
    with pytest.raises(ValueError, match="w.safetensors, and not the zip's copy"):
        packed(entry(tmp_path, load, {"w.safetensors": WEIGHTS}))


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        ("len(list(HERE.glob('names/*')))", "other scores"),
        ("(HERE / 'names/a').stat().st_size", "its zip does not"),
    ],
)
def test_a_zip_that_behaves_unlike_its_folder_is_not_written(tmp_path, score, cause):
    folder = entry(tmp_path, files={"names/a": ""}, score=score)
    with pytest.raises(ValueError, match=f"(?s){cause}.*--include"):
        packed(folder)
    assert not (tmp_path / "s.zip").exists()
    assert packed(folder, include=["names"]) == {"names/a"}


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("heads/head_{k}.json", [3, 12]),
        ("heads/{k}.json", ["small", "very_big"]),
        ("heads/{k}/w.json", ["erato", "hydara"]),
        ("head_{k}.json", ["erato", "hydara"]),
        ("{k}.json", ["small", "big"]),
    ],
)
def test_files_like_one_that_was_read_go_in_but_no_labels(tmp_path, caplog, name, keys):
    needed, table = {name.format(k=k): "1" for k in keys}, name.format(k="truth")
    files = needed | {table: ANSWERS, "notes.txt": "", "heads/notes.md": ""}
    folder = entry(tmp_path, f"k = {keys}[0]; open(HERE / f'{name}')", files)
    assert packed(folder) == {*needed}
    assert f"tables of labels (--include FILE puts one in):\n  {table}" in caplog.text
    fill(folder, {name.format(k=keys[1]): TOKEN})
    with pytest.raises(ValueError, match="may hold a secret"):
        packed(folder)


@pytest.mark.parametrize(
    ("name", "other"), [("{k}.txt", "notes.txt"), ("heads/{k}.txt", "heads/7.txt")]
)
def test_pack_asks_about_files_that_the_code_could_name(tmp_path, name, other):
    load = f"k = 1; p = HERE / f'{name}'; p.exists() and open(p)"
    folder = entry(tmp_path, load, {"1.txt": "", other: ""})
    with pytest.raises(ValueError, match=f"(?s)may need files.*{other}.*--include"):
        packed(folder)
    assert other not in packed(folder, include=["model.py"])


@pytest.mark.parametrize("limit", [None, "LARGE_FILE", "LARGE_FOLDER"])
def test_the_trial_changes_none_of_the_users_files(tmp_path, monkeypatch, limit):
    if limit:
        monkeypatch.setattr(working_copy, limit, 0)
    load = (
        "(HERE / 'log.txt').write_text('run'); c = HERE / 'cache'; c.mkdir(exist_ok=True); "
        "(c / 'a').unlink(True); open(c / 'b', 'a').write('!'); open(c / 'new', 'w'); "
        "(c / 'b').replace(c / 'c'); __import__('shutil').rmtree(c)"
    )
    folder = entry(
        tmp_path, load, dict.fromkeys(("log.txt", "cache/a", "cache/b", "cache/c"), "hers")
    )

    def content():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = content()
    assert packed(folder) == set() and content() == before


def test_a_write_to_the_users_folder_by_its_full_path_is_stopped(tmp_path):
    folder = entry(tmp_path, f"open({str(tmp_path / 'mine/log.txt')!r}, 'w')", {"log.txt": "hers"})
    with pytest.raises(ValueError, match="would change .*log.txt"):
        packed(folder)
    assert (folder / "log.txt").read_text() == "hers"


@needs_posix
def test_another_programs_change_to_a_large_file_is_reported(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(working_copy, "LARGE_FILE", 0)
    load = "__import__('os').system(f'echo run >> {HERE}/log.txt')"
    packed(entry(tmp_path, load, {"log.txt": "hers"}))
    assert "log.txt changed during the trial run" in caplog.text


def test_both_ends_of_a_long_pickle_are_searched(tmp_path, monkeypatch):
    monkeypatch.setattr(file_texts, "PICKLE_END", 1000)
    for content in ([TOKEN, bytes(9000)], [bytes(9000), TOKEN]):
        (tmp_path / "m.pkl").write_bytes(pickle.dumps(content))
        assert "Hugging Face" in secret_search.find_secret(tmp_path / "m.pkl")


def test_an_entry_that_draws_at_random_is_packed(tmp_path):
    assert packed(entry(tmp_path, score="__import__('random').random() * 1e6")) == set()


@pytest.mark.parametrize(
    ("load", "cause"),
    [
        ("import nflows", "this machine lacks nflows"),
        ("raise RuntimeError('Found no NVIDIA driver on your system')", "needs a GPU"),
        ("import huggingface_hub as h; h.hf_hub_download('no/such', 'model')", "network"),
    ],
)
def test_an_entry_that_cannot_run_here_needs_its_files_named(tmp_path, caplog, load, cause):
    if "GPU" in cause and pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has a GPU")
    folder = entry(tmp_path, f"{load}; import net", {"net.py": "", "w.pt": "", "notes.md": TOKEN})
    with pytest.raises(ValueError, match=f"(?s)can't run here.*{cause}.*--include"):
        packed(folder)
    assert packed(folder, include=["w.pt"]) == {"net.py", "w.pt"}
    assert "Unchecked: whether the zip holds all" in caplog.text


def test_labels_go_in_only_if_read_or_named_and_are_pointed_out(tmp_path, caplog):
    tables = {
        "read.csv": ANSWERS,
        "extra/named.json": '[{"hybrid_stat": 1}]',
        "extra/other.txt": ANSWERS,
    }
    folder = entry(
        tmp_path, "open(HERE / 'read.csv')", tables | {"extra/a.txt": "", "extra/.env": ""}
    )
    book = openpyxl.Workbook()
    book.active.append(["filename", "Hybrid Stat"])
    book.save(folder / "extra/book.xlsx")
    inside = packed(folder, include=["extra", folder / "extra/named.json"])
    assert inside == {"read.csv", "extra/named.json", "extra/a.txt"}
    assert (
        "labels (--include FILE puts one in):\n  extra/book.xlsx\n  extra/other.txt" in caplog.text
    )
    assert caplog.text.count("extra/other.txt") == 1
    assert {
        name for name in inside if f"{name} goes in, and looks like" in caplog.text
    } == inside - {"extra/a.txt"}


def test_a_secret_in_what_would_go_in_stops_the_zip_and_nothing_else_does(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a key was tried out"))
    folder = entry(
        tmp_path, files={f"extra/{name}": text for name, text in (SECRETS | HARMLESS).items()}
    )
    with pytest.raises(ValueError, match="may hold a secret") as refusal:
        packed(folder, include=["extra"])
    message = str(refusal.value)
    assert {name for name in SECRETS | HARMLESS if f"extra/{name}," in message} == {*SECRETS}
    assert "backup.dat, in old.tar.xz, in old.tar, in train.py, line 1" in message
    assert MIXED[:16] not in message and HEX[:16] not in message
    assert not (tmp_path / "s.zip").exists()


def test_a_key_in_model_py_stops_the_zip_unless_it_is_allowed(tmp_path):
    folder = entry(tmp_path, more=f"KEY = {TOKEN!r}\n")
    with pytest.raises(ValueError, match="(?s)model.py, line 6.*--allow-secret"):
        packed(folder, include=["model.py"])
    for wrong in ("missing.pt", "..", "."):
        with pytest.raises(ValueError, match="no such file or folder in"):
            packed(folder, include=[wrong])
    assert packed(folder, allow_secret=["model.py"]) == set()


def test_our_own_code_and_models_raise_no_alarm():
    files = [path for path in (ROOT / "submission").rglob("*.*") if path.suffix != ".pyc"]
    assert [
        path for path in files if secret_search.find_secret(path) or label_tables.holds_labels(path)
    ] == []


@needs_posix
def test_a_link_goes_in_as_the_file_that_the_entry_reads_through_it(tmp_path):
    outside = fill(tmp_path / "outside", {"a.jpg": "", "w.pt": ""})
    load = "open(HERE / 'best.pt'); open(HERE / 'cache/w.pt')"
    folder = entry(tmp_path, load, {"runs/3.pt": ""})
    links = {
        "cache": outside, "b.jpg": outside / "a.jpg", "up": "..", "runs/loop": "..", "broken": "no",
        "best.pt": "runs/3.pt", "latest": "runs", "itself": "itself",
    }  # fmt: skip
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (tmp_path / "shortcut").symlink_to(folder)
    assert packed(tmp_path / "shortcut") == {"best.pt", "cache/w.pt"}
    assert packed(folder, include=["cache", "runs"]) == {
        "best.pt",
        "cache/w.pt",
        "cache/a.jpg",
        "runs/3.pt",
    }


@needs_posix
@pytest.mark.parametrize("place", [".venv", "."])
def test_the_environment_that_runs_the_entry_stays_out(tmp_path, place):
    folder = entry(tmp_path, "import seaborn")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / place], check=True)
    [packages] = (folder / place).glob("lib/*/site-packages")
    fill(packages, {"ours.pth": "\n".join(sys.path), "seaborn.py": "import typer"})
    command = [
        folder / place / "bin/python",
        "-m",
        "hybridwing_cli",
        "pack",
        folder,
        "--out",
        "s.zip",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert set(archive.namelist()) == STARTER
