"""What `pack FOLDER` takes, and what it leaves."""

import zipfile

import openpyxl
import pytest

import hybridwing_api as api
from helpers import cli, make_zip, needs_posix
from hybridwing_api.entering.private_files import why_private

STARTER = {"metadata", "model.py", "requirements.txt"}
HEX = "0123456789abcdef" * 2
TOKEN = "hf_" + "aB" * 17  # Made up, like every key here.
PRIVATE = {
    **dict.fromkeys(
        (
            "kaggle.json", "keys/id_rsa", "secrets.env", "HF_TOKEN.txt", "credentials", "ref_val.csv.gz",
            "client_secret_12.json", "ref_val.csv", ".env",
        ),
        "",
    ),
    "server.pem": "-----BEGIN " + "PRIVATE KEY-----",
    "sweep.ipynb": f'"wandb.login(key=\\"{HEX}\\")"',
    "db.ini": "password = " + "moa5dfg99950j6\n",
    "db.json": '{"password":"' + 'correct-horse-battery"}',
    "login.sh": f"wandb login {HEX}",
    "fetch.sh": f'curl -H "Authorization: Bearer {HEX}"',
    "answers.json": '[{"filename": "a.jpg", "hybrid_stat": 1}]',
    "notes.txt": "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "k.json": f'{{"username": "a", "key": "{HEX}"}}',
    "train.ipynb": f'"login(\\"{TOKEN}\\")"',
    "run.sh": f"export WANDB_API_KEY={HEX}",
    "sweep.py": f"wandb.login(key='{HEX}')",
    "db.yaml": "url: postgres://me:" + "s3cr3t@localhost/wings",
    "powershell.txt": TOKEN.encode("utf-16"),
    "long.log": "x " * 2_097_655 + TOKEN,  # Across the first two pieces that are read.
    "answers.csv": "Filename;Hybrid Stat\na.jpg;1\n",
}  # fmt: skip
ENVIRONMENTS = {
    "conda": "conda-meta/history",
    "venv": "pyvenv.cfg",
    "old": "bin/activate",
    "windows": "Lib/site-packages/a.py",
    "python": "lib/python3.10/site-packages/a.py",
    "__pypackages__": "3.10/lib/a.py",
}
NEEDED = {
    "weights.pt": b"\0\1" + TOKEN.encode(),
    "tokenizer.json": '{"vocab": {"password": 12345, "secret": 7, "token": 8, "sk-": 9}}',
    "special_tokens_map.json": '{"bos_token": "<|startoftext|>", "pad_token": "[PAD]"}',
    "added_tokens.json": "{}",
    "token_to_id.json": "{}",
    "cacert.pem": "-----BEGIN CERTIFICATE-----",
    "options.py": "password = args.password2",
    "tokens.txt": "a\nb",
    "secrets.py": "import os\ntoken = os.environ.get('HF_TOKEN')\npassword = ''",
    "env/__init__.py": "hf_hub_download_with_a_very_long_name_indeed = 'task-specific-head'",
    "env.py": "COLUMNS = 'filename,hybrid_stat'",
    "lib/net.py": f"SHA256 = '{HEX}{HEX}'",
    "classes.csv": "index,subspecies\n0,hydara\n",
}


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def names(path):
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist())


def test_only_what_a_submission_needs_goes_in_and_all_is_accounted_for(tmp_path):
    marks = {f"{name}/{file}": "" for name, mark in ENVIRONMENTS.items() for file in (mark, "a")}
    folder = fill(api.init(tmp_path / "mine"), PRIVATE | NEEDED | marks)
    fill(folder, {"large.bin": bytes(2_000_000)})
    make_zip(folder / "backup.zip", {"old/kaggle.json": ""})
    book = openpyxl.Workbook()
    for row in (["filename", "hybrid_stat"], ["a.jpg", 1]):
        book.active.append(row)
    book.save(folder / "book.xlsx")
    result = cli("pack", folder, "--out", tmp_path / "s.zip")
    assert names(tmp_path / "s.zip") == STARTER | {*NEEDED, "large.bin"}
    for name in (*PRIVATE, *ENVIRONMENTS, "backup.zip", "book.xlsx"):
        assert f"\n  {name}: " in result.stderr
    assert result.stdout.splitlines()[1].split() == ["2.0", "MB", "large.bin"]
    assert all(name in result.stdout for name in NEEDED)
    assert TOKEN not in result.stderr and HEX not in result.stderr


@needs_posix
def test_links_are_followed_only_to_what_would_go_in_anyway(tmp_path):
    outside = fill(tmp_path / "outside", {"a.jpg": "", "id_rsa": ""})
    folder = fill(api.init(tmp_path / "mine"), {"runs/3.pt": "", ".aws/config": "", "id_rsa": ""})
    links = {
        "photos": outside, "b.jpg": outside / "a.jpg", "up": "..", "runs/loop": "..", "broken": "no",
        "settings": ".aws/config", "plain.txt": "id_rsa", "best.pt": "runs/3.pt", "latest": "runs",
    }  # fmt: skip
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (tmp_path / "shortcut").symlink_to(folder)
    inside = STARTER | {"runs/3.pt", "best.pt", "latest/3.pt"}
    assert names(api.pack(tmp_path / "shortcut", tmp_path / "s.zip")) == inside
    packed = api.pack(folder, tmp_path / "s.zip", include=["photos", folder / ".aws/config"])
    assert names(packed) == inside | {"photos/a.jpg", ".aws/config"}


def test_an_environment_made_in_the_folder_itself_is_left_out(tmp_path):
    files = dict.fromkeys(("pyvenv.cfg", "bin/python", "lib/python3.11/site-packages/a.py"), "")
    folder = fill(api.init(tmp_path / "mine"), files)
    assert names(api.pack(folder, tmp_path / "s.zip")) == STARTER


def test_a_key_in_model_py_stops_the_zip_unless_it_is_asked_for(tmp_path):
    folder, out = api.init(tmp_path / "mine"), tmp_path / "s.zip"
    with (folder / "model.py").open("a") as file:
        file.write(f"KEY = {TOKEN!r}\n")
    with pytest.raises(ValueError, match="holds a key.*--include model.py"):
        api.pack(folder, out)
    for wrong in ("missing.pt", "..", "."):
        with pytest.raises(ValueError, match="no such file or folder in"):
            api.pack(folder, out, include=[wrong])
    assert not out.exists()
    assert cli("pack", folder, "--out", out, "--include", "model.py").returncode == 0
    assert names(out) == STARTER


def test_a_key_inside_an_archive_keeps_the_archive_out(tmp_path):
    assert why_private(make_zip(tmp_path / "a.zip", {"train.py": f"login('{TOKEN}')"})).endswith(
        "train.py"
    )
    assert why_private(make_zip(tmp_path / "b.zip", {"train.py": "login()"})) is None
