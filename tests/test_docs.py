"""Every `hybridwing` command in the docs' code blocks is parsed, and run on the sample data if it can be.

A new page is picked up by itself. It runs in a folder that `lay_out` fills with the files that the docs name.
"""

import glob
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

import hybridwing_samples as samples
from drawers import draw_drawer
from helpers import ROOT, make_zip, read_rows, set_options
from hybridwing_api.entering.starting import starter_files
from hybridwing_cli.main import app
from tiny import TINY_TIMM, species_folder

pytestmark = pytest.mark.slow

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# A command that holds one of these is only parsed.
CANNOT_RUN = {
    "download ": "it needs Zenodo; test_download.py has a server of its own",
    "DATA": "it measures a figure on the real photos",
    "pack RUN": "it packs such a run",
    "hybridwing app": "it runs until it is ended; tests/tools/curating works it in a browser",
    "hybridwing demo": "test_training.py runs it, and it has no option that shrinks it",
}
# Added to each command that trains, so that it takes a second and downloads nothing.
SHRUNK = {
    "train": [*TINY_TIMM, "epochs=1", "size=48", "members=1", "batch_size=16"],
    "crossval": ["epochs=1", "size=48", "members=2", "batch_size=16"],
    "species train": [*TINY_TIMM, "epochs=1", "size=32"],
}


def commands_of(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    lines = re.findall(r"^hybridwing .*", blocks.replace("\\\n", ""), re.MULTILINE)
    return [re.sub(r" \[[A-Z .]+\]", "", line) for line in lines]  # Less any [OPTIONAL ...] part.


def python_in(page):
    return re.search(r"```python\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)[1]


def collection(folder, table, rows):
    """Some of the sample's photos, and a table of them."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for row in rows:
        shutil.copy(next(samples.FOLDER.rglob(row["filename"])), folder)
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    Path(table).write_text("\n".join(map(",".join, lines)))


def lay_out(page):
    train, val = read_rows(samples.TRAIN_TABLE), read_rows(samples.REFERENCE)
    Path("drawers").mkdir()
    draw_drawer(2, 2)[0].save("drawers/A12.jpg")
    if page == "species.md":
        for name in ("photos", "new", "other-photos"):
            species_folder(Path(name), seed=len(name))
    elif page == "clines.md":
        shutil.copytree(samples.ZONE, "zone")
        shutil.copy(samples.ZONE_TABLE, "zone.csv")
    elif page == "training.md":
        rows = [row | {"fold": str(number % 2)} for number, row in enumerate(train[4:20])]
        collection("IMAGES", "LABELS", rows)
    elif page in ("challenge.md", "hosting.md", "results.md"):
        collection("photos/train", "photos/train/butterfly_anomaly_train.csv", train[::3])
        collection("photos/val", "photos/val/ref_val.csv", val[2::3])
        collection("photos/test", "photos/test/ref_test.csv", val)
        Path("entropy.py").write_text(python_in("challenge.md"))
        for name in ("entries", "other"):
            Path(name).mkdir()
        for name in ("ada", "ben"):
            make_zip(Path(f"entries/{name}.zip"), starter_files())
        shutil.copy(samples.TRAIN_TABLE, "collection.csv")
        for name, rows in (
            ("other/predictions.txt", val),
            ("results.csv", train),
            ("adapted.csv", train),
        ):
            Path(name).write_text(
                "\n".join(["filename,score", *(f"{row['filename']},0" for row in rows)])
            )
    else:
        collection("photos", "collection.csv", [*train[7:17], train[-1]])
        shutil.copy("collection.csv", "decisions.csv")  # The report's export has its own tests.


@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if commands_of(path)])
def test_a_pages_commands_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(page)
    program = get_command(app)
    for line in commands_of(PAGES[page]):
        words = shlex.split(line, comments=True)[1:]
        words = [each for word in words for each in sorted(glob.glob(word)) or [word]]
        command, arguments = program, words
        while hasattr(command, "commands"):
            command, arguments = command.commands[arguments[0]], arguments[1:]
        command.make_context(line, list(arguments))
        if not any(part in line for part in CANNOT_RUN):
            shrunk = SHRUNK.get(" ".join(words[: len(words) - len(arguments)]), [])
            assert not program.main([*words, *set_options(shrunk)], standalone_mode=False), line
            assert "--out" not in words or Path(words[words.index("--out") + 1]).exists(), line


def test_the_pages_that_newcomers_follow_have_commands():
    curators = ("adapting", "clines", "drawers", "measuring", "screening", "species", "tables")
    for page in ("README", *curators, "challenge", "hosting", "training"):
        assert commands_of(PAGES[f"{page}.md"])


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (*PAGES.values(), ROOT / "CHANGELOG.md", ROOT / "sample_data/README.md"):
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
